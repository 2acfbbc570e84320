from datetime import timedelta
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Q
from django.urls import reverse

from core.access import Right
from core.forms.base import add_errors
from core.views.base import ActionPage, Crumbs, DetailPage, FormPage
from inventory.models import Device, Fabric, Network
from inventory.views.base import FabricTablePage, fabric_crumbs
from inventory.views.devices import device_crumbs
from telemetry import events, health, other_sides, path_table, paths, rates, triage
from telemetry.filters import FindingFilter
from telemetry.forms import NoteForm, PathForm, UntilForm
from telemetry.models import DeviceResults, Finding
from telemetry.tables import FindingTable

MOST_LINKED = 8


def _findings_of(fabric: Fabric) -> Crumbs:
    return fabric_crumbs(fabric, "Findings", "findings")


class FindingList(FabricTablePage):
    title = "Findings"
    template_name = "telemetry/findings.html"
    queryset = Finding.objects.worst_first()
    table_class = FindingTable
    filterset_class = FindingFilter
    shown_filters = ("fabric", "state", "severity", "code", "q")
    empty_text = "No findings."

    def get_filterset_kwargs(self, filterset_class: type[FindingFilter]) -> dict[str, Any]:
        given = self.request.GET.copy()
        given.setdefault("state", Finding.State.OPEN)
        return {**super().get_filterset_kwargs(filterset_class), "data": given}

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        context = super().get_context_data(**context)
        fabrics = self.actor.visible(Fabric.objects.all())
        if context["fabric_id"]:
            fabrics = fabrics.filter(pk=context["fabric_id"])
        healths = health.of_fabrics(fabrics)
        return context | {"doubts": [(each, healths[each.pk]) for each in fabrics if healths[each.pk].doubt]}


class FindingPage(DetailPage):
    template_name = "telemetry/finding.html"
    queryset = Finding.objects.select_related("fabric", "device", "port")

    def crumbs(self) -> Crumbs:
        return _findings_of(self.object.fabric)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        finding = self.object
        reach = other_sides.reach_of(finding)
        fabric_health = health.of_fabrics([finding.fabric])[finding.fabric_id]
        same = {name: getattr(finding, name) for name in ("device", "code", "port_name", "subject")}
        return super().get_context_data(
            unresolved=not finding.resolved_at,
            affected=list(islice(reach.affected.items(), MOST_LINKED)),
            more_affected=list(reach.affected.values())[MOST_LINKED:],
            networks=reach.networks,
            other_sides=other_sides.of(finding, reach, fabric_health),
            path_source=next(iter(reach.hosts), None),
            events=events.before(finding),
            other_times=Finding.objects.filter(**same).exclude(pk=finding.pk)[:5],
            health=fabric_health,
            **context,
        )


class Reopen(ActionPage):
    queryset = Finding.objects.all()

    def perform(self) -> None:
        triage.reopen(self.actor, self.object)


class TriagePage(FormPage):
    right = Right.OPERATE

    def authorise(self) -> None:
        self.actor.require(self.right, self.object.fabric_id)

    def crumbs(self) -> Crumbs:
        return [*_findings_of(self.object.fabric), (str(self.object), self.object.get_absolute_url())]


class Acknowledge(TriagePage):
    queryset = Finding.objects.all()
    right = Right.RESPOND
    form_class = NoteForm
    title = "Acknowledge this finding"
    intro = "Others see that you are looking into it. It stays open."
    submit_label = "Acknowledge"

    def perform(self, form: NoteForm) -> str:
        triage.acknowledge(self.actor, self.object, **form.cleaned_data)
        return str(self.object.get_absolute_url())


class UntilPage(TriagePage):
    form_class = UntilForm
    lasts: timedelta

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"lasts": self.lasts}


class Accept(UntilPage):
    queryset = Finding.objects.all()
    title = "Accept this finding"
    intro = "It stops counting against the fabric's health until the time you give, unless it gets worse."
    submit_label = "Accept"
    lasts = timedelta(days=30)

    def perform(self, form: UntilForm) -> str:
        triage.accept(self.actor, self.object, **form.cleaned_data)
        return str(self.object.get_absolute_url())


class StartMaintenance(UntilPage):
    queryset = Device.objects.all()
    title = "Start maintenance"
    intro = "The device's findings are set aside until the time you give. It is still read and polled."
    submit_label = "Start maintenance"
    lasts = timedelta(hours=4)

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object)

    def perform(self, form: UntilForm) -> str:
        triage.start_maintenance(self.actor, self.object, **form.cleaned_data)
        return str(self.object.get_absolute_url())


class EndMaintenance(ActionPage):
    queryset = Device.objects.all()

    def perform(self) -> None:
        triage.end_maintenance(self.actor, self.object)


class UncheckedPage(DetailPage):
    title = "Checks that could not run"
    template_name = "telemetry/unchecked.html"
    queryset = Fabric.objects.all()

    def crumbs(self) -> Crumbs:
        return _findings_of(self.object)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        rows = DeviceResults.objects.filter(device__fabric=self.object, not_checked__gt=0)
        rows = rows.select_related("device__fabric__evaluation").order_by("device__name")
        page = Paginator(rows, 50).get_page(self.request.GET.get("page"))
        return super().get_context_data(
            page=page,
            devices=[(row.device, health.unchecked(health.results_of(row))) for row in page],
            health=health.of_fabrics([self.object])[self.object.pk],
            **context,
        )


class PathPage(DetailPage):
    template_name = "telemetry/path.html"
    queryset = Network.objects.select_related("fabric", "profile")

    def crumbs(self) -> Crumbs:
        above = fabric_crumbs(self.object.fabric, "Networks", "networks")
        return [*above, (self.object.name, self.object.get_absolute_url())]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        form = PathForm(self.object, self.request.GET)
        if form.is_valid():
            try:
                context |= self._path(**form.cleaned_data)
            except ValidationError as error:
                add_errors(form, error)
        return super().get_context_data(form=form, has_ends=form.has_ends, **context)

    def _path(self, source: Device, destination: Device) -> dict[str, Any]:
        network = self.object
        path = paths.between(network, source, destination)
        ends = {"source": source.pk, "destination": destination.pk}
        joining = network.fabric.networks.all()
        for end in (source, destination):
            joining = joining.filter(pk__in=end.ports.values("networks"))
        context = {"source": source, "destination": destination, "networks": joining}
        if not path.hops:
            return context
        ports, design = list(path.ports.values()), network.profile.design
        latest = dict(zip(path.ports, rates.latest_of_all(ports), strict=True))
        readings = [latest.get(hop.ref) for hop in path.hops]
        on_path = Q(port__in=ports) | Q(port_name="", device__in={port.device_id for port in ports})
        # A stuck receiver stalls paths that it is not on.
        storms = Finding.objects.filter(code="pause_storm", port__networks=network).affecting(source)
        return context | {
            "columns": [(hop, path.ports.get(hop.ref), latest.get(hop.ref)) for hop in path.hops],
            "groups": {
                "Traffic now": list(path_table.traffic(path.hops, readings, design)),
                "The frame": list(path_table.journey(path.hops, design)),
                "Settings in force": list(path_table.settings(path.hops)),
            },
            "unreadable": path.unreadable,
            "findings": Finding.objects.unresolved().filter(on_path | Q(pk__in=storms)).worst_first(),
            "series_url": reverse("api:network-path-series", args=[network.pk], query=ends),
        }
