from collections.abc import Callable
from functools import partial
from typing import Any

from django.db.models import OuterRef, Prefetch, QuerySet, Subquery
from django.http import Http404
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.generic import TemplateView

from core.exports import Sheet
from core.listing import Listing
from core.models import AuditRecord, Job
from core.views.base import Crumbs, DetailPage, Page
from inventory import cabling, captures, snapshots
from inventory.filters import DeviceFilter
from inventory.forms.devices import MomentForm
from inventory.intents import UNMANAGED_KINDS
from inventory.models import Device, Endpoint, Port, StateRecord
from inventory.sheets import writing
from inventory.states import parsed, state_of
from inventory.views import access
from inventory.views.base import FabricTablePage, fabric_crumbs
from inventory.views.devices import device_crumbs
from lossless.state import Port as ReadPort
from lossless.state import State
from lossless.wanted import Wanted
from lossless.wording import natural, ranges
from portal import topology
from portal.port_settings import Setting, settings_of, wanted_on
from portal.tables import DeviceTable
from portal.topology.graph import Graph
from portal.views.base import HealthTablePage
from telemetry import health
from telemetry.models import Finding

MAIN_SETTINGS = ("mtu", "tagged_vlans", "pfc_priorities", "pause", "trust", "ets_percent", "ecn", "willing")
RECENT = 8


class DeviceList(HealthTablePage, FabricTablePage):
    title = "Devices"
    template_name = "portal/devices.html"
    queryset = Device.objects.annotate(
        first_address=Subquery(Endpoint.objects.filter(device=OuterRef("pk")).values("address")[:1])
    )
    table_class = DeviceTable
    filterset_class = DeviceFilter
    shown_filters = ("q", "fabric", "platform", "site", "rack", "tag")
    health_of = health.as_felt_by_each
    empty_text = "No devices yet."

    def get_table(self, **options: Any) -> Any:
        """Without the columns that would be empty, since the rest need the room."""
        table = super().get_table(**options)
        devices = [row.record for row in table.paginated_rows]
        if not any(device.site or device.rack for device in devices):
            table.columns.hide("site")
        if not any(device.tags for device in devices):
            table.columns.hide("tags")
        return table

    def export_sheet(self, rows: QuerySet[Device]) -> Sheet:
        return writing.devices(rows)


def _port_columns(settings: dict[str, tuple[Setting, ...]]) -> dict[str, Callable[[ReadPort], Any]]:
    def setting_at(place: int, port: ReadPort) -> Any:
        setting = settings[port.name][place]
        return natural(setting.in_force) if setting.known else None

    labels = [setting.label for setting in next(iter(settings.values()), ())]
    return {
        "Port": lambda port: natural(port.name),
        "Link": lambda port: None if port.link_up is None else (port.link_up, port.speed_mbps or 0),
        **{label: partial(setting_at, place) for place, label in enumerate(labels)},
    }


class _StatePage(Page):
    def describe(
        self, state: State, rows: dict[str, int], far_ends: dict[int, cabling.End], wanted: dict[str, Wanted]
    ) -> dict[str, Any]:
        """What `portal/state.html` shows. A switch's unused ports are left out unless asked for."""
        bundled = {member for port in state.ports for member in port.members}
        in_use = [
            port
            for port in state.ports
            if port.link_up is not False
            or port.name in wanted
            or port.name in bundled
            or rows.get(port.name) in far_ends
        ]
        shown = state.ports if self.request.GET.get("ports") == "all" or not in_use else in_use
        settings = {
            port.name: tuple(settings_of(port, state, wanted.get(port.name), MAIN_SETTINGS)) for port in shown
        }
        listing = Listing(self.request, "ports", shown, _port_columns(settings))
        # Most of a switch's ports are set alike.
        cells = {
            each: render_to_string("portal/setting_cells.html", {"settings": each})
            for each in {settings[port.name] for port in listing.page}
        }
        return {
            "state": state,
            "vlans": None if state.vlans is None else ranges(state.vlans).replace(",", ", "),
            "addressed": [port for port in state.ports if port.addresses],
            "unused": len(state.ports) - len(shown),
            "listing": listing,
            "ports": [
                {
                    "port": port,
                    "left_alone": port.kind in UNMANAGED_KINDS,
                    "pk": rows.get(port.name),
                    "far": far_ends.get(rows.get(port.name, 0)),
                    "settings": settings[port.name],
                    "cells": cells[settings[port.name]],
                }
                for port in listing.page
            ],
        }


class DeviceDetail(_StatePage, DetailPage):
    queryset = (
        Device.objects.select_related(
            "fabric__evaluation", "current", "results", "poll", "maintenance", "capture"
        )
        .defer("poll__data", "capture__text")
        .prefetch_related(Prefetch("endpoints", Endpoint.objects.select_related("credential")))
    )
    template_name = "portal/device.html"

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object.fabric, "Devices", "devices")

    def get(self, *args: Any, **kwargs: Any) -> Any:
        if not self.object.managed:
            return redirect("device_record", self.object.pk)
        return super().get(*args, **kwargs)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        device = self.object
        columns = ("name", "pk", "entered", "networks__name", "networks")
        ports = Port.objects.filter(device=device).order_by().values_list(*columns)
        if current := getattr(device, "current", None):
            state, rows = parsed(current.text), {name: pk for name, pk, *_ in ports}
            context |= self.describe(
                state, rows, cabling.named_far_ends(rows.values()), wanted_on(device, state)
            )
            context["has_entered"] = any(entered for _, _, entered, *_ in ports)
        standing = access.standing(self.actor, device)
        capture = Job.objects.filter(kind=captures.JOB, subject_id=device.pk).order_by("-pk").first()
        return super().get_context_data(
            access=standing,
            networks=sorted({(name, pk) for *_, name, pk in ports if pk}),
            capture=capture,
            refresh_seconds=1 if standing.get("busy") or (capture and not capture.finished) else 10,
            health=health.as_felt_by(device),
            records=AuditRecord.objects.filter(device_id=device.pk).defer("detail")[:RECENT],
            **context,
        )


class DeviceTopology(DetailPage):
    queryset = Device.objects.select_related("fabric")
    template_name = "portal/device_topology.html"

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        graph = Graph.around(self.object)
        findings = Finding.objects.open().filter(device__in=list(graph.devices)).worst_first()[:RECENT]
        return super().get_context_data(graph=graph, findings=findings, **topology.picture(graph), **context)


class DevicePast(_StatePage, TemplateView):
    """A device as it was at `?at=`. This works for removed devices too."""

    queryset = StateRecord.objects.all()
    template_name = "portal/device_past.html"

    def crumbs(self) -> Crumbs:
        device = self.actor.visible(Device.objects.filter(pk=self.kwargs["pk"])).first()
        return device_crumbs(device) if device else [("History", reverse("audit"))]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        records = self.get_queryset().filter(device_id=self.kwargs["pk"])
        if not (latest := records.defer("text").first()):
            raise Http404
        form = MomentForm(self.request.GET)
        record = None
        if form.is_valid():
            moment = form.cleaned_data["at"] or latest.at
            record = records.filter(at__lte=moment).first()
            # A link gives the time with its offset, which the browser's box cannot show.
            form = MomentForm(initial={"at": moment})
        if record:
            context |= self.describe(record.state, {}, {}, {})
        moments = records.values_list("at", flat=True)
        return super().get_context_data(
            name=latest.device_name,
            form=form,
            record=record,
            earlier=moments.filter(at__lt=record.at).first() if record else None,
            later=(moments.filter(at__gt=record.at) if record else moments).last(),
            **context,
        )


class PortDetail(DetailPage):
    queryset = Port.objects.select_related("device__fabric__evaluation", "device__results")
    template_name = "portal/port.html"

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object.device)

    def get(self, *args: Any, **kwargs: Any) -> Any:
        if self.object.entered:
            return redirect("port_entered", self.object.pk)
        return super().get(*args, **kwargs)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        device, read = self.object.device, self.object.state
        state = state_of(device)
        assert state is not None
        settings = settings_of(read, state, wanted_on(device, state).get(read.name))
        holders = [port.name for port in state.ports if read.name in port.members]
        return super().get_context_data(
            read=read,
            health=health.as_felt_by(device),
            outdated=not self.object.present or snapshots.distrust(device),
            state=state,
            settings=[
                each for each in settings if each.known or each.wanted or each.configured or each.saved
            ],
            absent=[each for each in settings if not each.known and not each.wanted],
            far=cabling.far_ends_of([self.object]).get(self.object.pk),
            members=device.ports.filter(name__in=read.members),
            holders=device.ports.filter(name__in=holders),
            **context,
        )
