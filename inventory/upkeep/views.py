from typing import Any

import django_tables2 as tables
from django import forms
from django.contrib import messages
from django.urls import reverse

from core.access import Right
from core.tables import ButtonsColumn, FabricColumn
from core.templatetags.pages import badge
from core.views.base import ActionPage, Crumbs, FormPage
from inventory import cable_plan, parts
from inventory.forms.links import PlannedCableForm
from inventory.models import Fabric, Link, PlannedCable, Port
from inventory.upkeep import comparison
from inventory.upkeep.filters import PlannedCableFilter
from inventory.views.devices import device_crumbs
from inventory.views.links import LinkAdd, LinkList

_TONES = {"as_planned": "good", "differs": "warning", "unconfirmed": "unknown"}


def _plan_of(fabric_id: int) -> str:
    return reverse("planned_cables", query={"fabric": fabric_id})


class PlannedCableTable(tables.Table):
    a = tables.Column("Port", linkify=True, order_by=("a__device__name", "a__position"))
    b = tables.Column("Planned to", linkify=True, order_by=("b__device__name", "b__position"))
    label = tables.Column(default="")
    fabric = FabricColumn(order_by="fabric__name")
    status = tables.Column()
    seen = tables.Column("LLDP shows", empty_values=(), orderable=False)
    fix = tables.Column("To put it right", default="", orderable=False)
    buttons = ButtonsColumn("inventory/planned_cable_buttons.html")

    def before_render(self, request: Any) -> None:
        comparison.explain([row.record for row in self.paginated_rows])

    def render_status(self, value: str) -> str:
        return badge(_TONES[value], comparison.STATUSES[value])

    def render_seen(self, record: Any) -> str:
        ends = ((record.a, record.a_seen), (record.b, record.b_seen)) if record.status == "differs" else ()
        return "; ".join(f"{port} to {far}" for port, far in ends if far)


class PlannedCableList(LinkList):
    title = "Cable plan"
    template_name = "inventory/planned_cables.html"
    queryset = comparison.planned_cables()
    table_class = PlannedCableTable
    filterset_class = PlannedCableFilter
    shown_filters = ("q", "status", "fabric")
    empty_text = (
        "No cables are planned. Plan them one by one, import a sheet, or accept those that LLDP shows."
    )

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        filled = super().get_context_data(**context)
        return filled | {
            "unplanned": cable_plan.unplanned(Link.objects.filter(fabric=filled["fabric_id"])).count()
        }


class PlannedCableAdd(LinkAdd):
    intro = "Where a cable belongs. If LLDP shows it elsewhere, a finding says how to put it right."
    form_class = PlannedCableForm
    noun = "planned cable"
    listed_in = ("Cable plan", "planned_cables")

    def perform(self, form: Any) -> str:
        cable = cable_plan.plan_one(self.actor, cable_plan.Cable(**form.cleaned_data))
        messages.success(self.request, f"Planned {cable}.")
        return _plan_of(self.fabric.pk)


class PlannedCableDelete(ActionPage):
    queryset = PlannedCable.objects.all()

    def back(self) -> str:
        return _plan_of(self.object.fabric_id)

    def perform(self) -> None:
        cable_plan.unplan(self.actor, self.object)
        messages.success(self.request, f"Removed {self.object} from the plan.")


class PlannedCableAccept(PlannedCableDelete):
    def perform(self) -> None:
        cable_plan.accept_instead(self.actor, self.object)
        messages.success(self.request, "The plan now has these ports as they are cabled.")


class CablesAccept(ActionPage):
    queryset = Fabric.objects.all()

    def back(self) -> str:
        return _plan_of(self.object.pk)

    def perform(self) -> None:
        tally = cable_plan.accept(self.actor, self.object, cable_plan.unplanned(self.object.links.all()))
        messages.success(self.request, f"Added {tally.created:,} to the plan.")


class SuccessorForm(forms.Form):
    def __init__(self, *args: Any, port: Port, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["successor"] = forms.ModelChoiceField(
            parts.successors(port).select_related("device"),
            label="It is now",
            empty_label="Choose a port",
            help_text="Only ports that are in no network and no cable plan are listed.",
        )


class PortIdentify(FormPage):
    queryset = Port.objects.all()
    form_class = SuccessorForm
    intro = "The port keeps its networks, its planned cable and its history under the new name. No device is touched."

    @property
    def title(self) -> str:
        return f"What is {self.object} called now?"

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.object.device.fabric_id)

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object.device)

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"port": self.object}

    def perform(self, form: SuccessorForm) -> str:
        former = str(self.object)
        port = parts.identify(self.actor, self.object, form.cleaned_data["successor"])
        messages.success(self.request, f"{former} is now {port.name}.")
        return port.get_absolute_url()
