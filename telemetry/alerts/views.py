from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.urls import reverse

from core.access import Right
from core.views.base import ActionPage, Crumbs, DeletePage, DetailPage, FormPage, Page, TablePage
from core.views.owned import OwnedTablePage
from telemetry.alerts import destinations
from telemetry.alerts.filters import DeliveryFilter, DestinationFilter
from telemetry.alerts.forms import DestinationForm
from telemetry.alerts.tables import DeliveryTable, DestinationTable
from telemetry.models import Delivery, Destination

RECENT_DELIVERIES = 20


class _ForAdmins(Page):
    queryset: Any = Destination.objects.all()

    def require_admin(self) -> None:
        if not self.actor.can_somewhere(Right.ADMINISTER):
            raise PermissionDenied("Only admins see where alerts go.")

    def get_queryset(self) -> QuerySet[Any]:
        self.require_admin()
        return self.actor.visible(self.queryset, Right.ADMINISTER)

    def crumbs(self) -> Crumbs:
        return [("Alerts", reverse("destinations"))]


class DestinationList(_ForAdmins, TablePage):
    title = "Alerts"
    template_name = "alerts/destinations.html"
    queryset = destinations.with_condition().select_related("fabric")
    table_class = DestinationTable
    filterset_class = DestinationFilter
    empty_text = "No destinations yet, so nobody is told when a finding opens."
    kinds = Destination.Kind.choices

    def crumbs(self) -> Crumbs:
        return []


class DestinationDetail(_ForAdmins, DetailPage):
    template_name = "alerts/destination.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        rows = self.object.deliveries.defer("data")
        return super().get_context_data(
            table=DeliveryTable(
                list(rows[:RECENT_DELIVERIES]),
                exclude=["destination"],
                orderable=False,
                empty_text="Nothing has been sent yet.",
            ),
            waiting=rows.filter(status=Delivery.Status.PENDING).count(),
            **context,
        )


class DestinationEdit(_ForAdmins, FormPage):
    form_class = DestinationForm

    @cached_property
    def row(self) -> Destination:
        if "pk" in self.kwargs:
            return self.object  # type: ignore[no-any-return]
        return Destination(kind=self.kwargs["kind"], portal_url=self.request.build_absolute_uri("/")[:-1])

    def authorise(self) -> None:
        self.require_admin()
        if self.row.pk:
            self.title = f"Edit {self.row}"
            self.intro = "Secrets are never shown again. One left empty keeps its stored value."
        else:
            self.title = f"Add a destination: {self.row.get_kind_display()}"
            self.intro = (
                "Once saved, it is told of the findings that are open now. Secrets are never shown again."
            )

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"actor": self.actor, "row": self.row}

    def perform(self, form: DestinationForm) -> str:
        destinations.save(self.actor, self.row, form.cleaned_data | {"kind": self.row.kind})
        messages.success(self.request, f"Saved {self.row}. Send a test to see that it arrives.")
        return self.row.get_absolute_url()


class DestinationTest(_ForAdmins, ActionPage):
    def perform(self) -> None:
        destinations.send_test(self.actor, self.object)


class DestinationDelete(_ForAdmins, DeletePage):
    action = destinations.delete
    list_route = "destinations"


class DeliveryList(_ForAdmins, OwnedTablePage):
    owner = "destination"
    title = "Delivery log"
    queryset = Delivery.objects.select_related("destination").defer("data", "destination__secrets")
    table_class = DeliveryTable
    filterset_class = DeliveryFilter
    shown_filters = ("status", "event")
    empty_text = "Nothing has been sent yet."
