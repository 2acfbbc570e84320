import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Page, Paginator
from django.db.models import Case, Count, Exists, OuterRef, Q, When
from django.urls import URLPattern, path, reverse

from core.access import Right
from core.listing import Listing
from core.views.base import ActionPage, Crumbs, DetailPage, FormPage
from inventory import devices
from inventory.models import Endpoint, Fabric
from inventory.views import access
from inventory.views.base import fabric_crumbs
from lossless.adoption.neighbours import Offer
from lossless.checks.evaluation import SEVERITY_ORDER
from lossless.collector import collector_paused
from lossless.findings import Finding
from lossless.history import describe_subnet
from lossless.wording import natural, some
from provisioning.wizards.adopt import actions
from provisioning.wizards.adopt.forms import NeighboursForm

STEPS = (("Devices", "adopt"), ("Neighbours", "adopt_neighbours"), ("Design", "adopt_design"))
ROWS_A_PAGE = 50
_ODD_COLUMNS: dict[str, Callable[[Finding], Any]] = {
    "Severity": lambda each: SEVERITY_ORDER[each.severity],
    "Where": lambda each: natural(f"{each.device} {each.port}"),
    "What": lambda each: each.summary,
    "Expected": lambda each: each.expected,
    "Found": lambda each: each.actual,
}


class _Step(DetailPage):
    queryset = Fabric.objects.all()
    title = "Adopt a running fabric"
    route: ClassVar[str]

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object)

    def paged(self, rows: Any) -> Page[Any]:
        return Paginator(rows, ROWS_A_PAGE).get_page(self.request.GET.get("page"))

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(steps=STEPS, **context)


class Devices(_Step):
    route = "adopt"
    template_name = "provisioning/adopt/devices.html"

    @classmethod
    def urls(cls) -> list[URLPattern]:
        return [path("fabrics/<int:pk>/adopt/", cls.as_view(), name=cls.route)]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        reading = access.reads().filter(fabric_id=self.object.pk, finished_at=None).exclude(requested_by="")
        rows = self.object.devices.filter(managed=True)
        done = Q(error="", read_at__isnull=False)
        listed = rows.annotate(busy=Exists(reading.filter(subject_id=OuterRef("pk"))))
        page = self.paged(listed.order_by(Case(When(done, then=1), default=0), "name"))
        endpoints: dict[int, list[Endpoint]] = {each.pk: [] for each in page}
        for endpoint in Endpoint.objects.filter(device__in=endpoints).select_related(
            "device", "credential__stored_by"
        ):
            endpoints[endpoint.device_id].append(endpoint)
        standings = [self._standing(device, endpoints[device.pk]) for device in page]
        return super().get_context_data(
            page=page,
            rows=standings,
            keys_wait=any(each["may_confirm"] for each in standings),
            busy=reading.exists(),
            **rows.aggregate(read=Count("pk", filter=done)),
            **context,
        )

    def _standing(self, device: Any, endpoints: list[Endpoint]) -> dict[str, Any]:
        waiting = next((each for each in endpoints if each.key_waits and not each.was_pinned), None)
        return {
            "device": device,
            "endpoint": endpoints[0] if endpoints else None,
            "failure": access.FAILURES.get(device.error_kind),
            "waiting": waiting,
            "may_confirm": waiting is not None
            and not device.busy
            and devices.may_confirm(self.actor, waiting),
        }


class _Button(ActionPage):
    queryset = Fabric.objects.all()
    step = Devices.route

    def back(self) -> str:
        return reverse(self.step, args=[self.object.pk])


class ReadAll(_Button):
    def perform(self) -> None:
        if not actions.read_all(self.actor, self.object):
            messages.info(self.request, "No device has an address yet.")


class ConfirmKeys(_Button):
    def perform(self) -> None:
        ticked = [each.partition(" ") for each in self.request.POST.getlist("key")]
        keys = {
            int(pk): key for pk, _, key in ticked if re.fullmatch("[0-9]{1,18}", pk) and key.isprintable()
        }
        actions.confirm_keys(self.actor, self.object, keys)
        if not keys:
            messages.info(self.request, "Tick the keys that you have checked.")


class Neighbours(FormPage, _Step):
    route = "adopt_neighbours"
    title = _Step.title
    template_name = "provisioning/adopt/neighbours.html"
    form_class = NeighboursForm

    @cached_property
    def page(self) -> Page[Offer]:
        return self.paged(actions.offers(self.object))

    def authorise(self) -> None:
        if self.request.method == "POST":
            self.actor.require(Right.OPERATE, self.object.pk)

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"fabric": self.object, "offers": list(self.page)}

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(page=self.page, **context)

    def perform(self, form: NeighboursForm) -> str:
        picks = form.picks
        try:
            added = actions.add_neighbours(self.actor, self.object, picks)
        except ValidationError as error:
            by_row = {}
            for name, found in error.message_dict.items():
                position, _, part = name.partition(".")
                field = f"{picks[int(position)]['key']}_{part}"
                by_row[field if field in form.fields else f"{picks[int(position)]['key']}_name"] = found
            raise ValidationError(by_row) from None
        messages.success(self.request, f"Added {some(each.name for each in added)}.")
        return reverse(Devices.route, args=[self.object.pk])


class Design(_Step):
    route = "adopt_design"
    template_name = "provisioning/adopt/design.html"

    @collector_paused()
    def get_context_data(self, **context: Any) -> dict[str, Any]:
        found = actions.find(self.object)
        networks = [
            {
                "found": each,
                "subnets": some(map(describe_subnet, each.network.subnets)),
                "ports": some((str(member.ref) for member in each.network.members), 16),
            }
            for each in found.proposal.networks
        ]
        listing = Listing(self.request, "odd-ones", found.review.odd_ones, _ODD_COLUMNS)
        return super().get_context_data(found=found, networks=networks, listing=listing, **context)


class Accept(_Button):
    step = Design.route

    def perform(self) -> str:
        given = self.request.POST
        actions.accept(
            self.actor,
            self.object,
            digest=given.get("digest", ""),
            skip=set(given.getlist("offered")) - set(given.getlist("network")),
            plan_cables="plan_cables" in given,
        )
        messages.success(self.request, "Accepted as the intent. No device was changed.")
        return str(self.object.get_absolute_url())


URLS = [
    path("fabrics/<int:pk>/adopt/read/", ReadAll.as_view(), name="adopt_read"),
    path("fabrics/<int:pk>/adopt/keys/", ConfirmKeys.as_view(), name="adopt_keys"),
    path("fabrics/<int:pk>/adopt/neighbours/", Neighbours.as_view(), name=Neighbours.route),
    path("fabrics/<int:pk>/adopt/design/", Design.as_view(), name=Design.route),
    path("fabrics/<int:pk>/adopt/accept/", Accept.as_view(), name="adopt_accept"),
]
