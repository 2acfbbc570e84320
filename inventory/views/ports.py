"""The list of all ports, and the pages of those that were entered and that no device has reported."""

from typing import Any

from django.contrib import messages
from django.db.models import Q, QuerySet

from core.access import Right
from core.exports import Sheet
from core.views.base import Crumbs, DeletePage, DetailPage, FormPage
from inventory import cabling, ports
from inventory.filters import PortFilter
from inventory.forms.ports import PortForm
from inventory.models import Device, Link, Port
from inventory.sheets import writing
from inventory.tables import PortTable
from inventory.views.base import FabricTablePage
from inventory.views.devices import device_crumbs


class PortList(FabricTablePage):
    title = "Ports"
    queryset = Port.objects.select_related("device")
    table_class = PortTable
    filterset_class = PortFilter
    shown_filters = ("device_name", "q", "fabric", "entered")
    empty_text = "No ports yet. They come from discovery, or from an import."

    def export_sheet(self, rows: QuerySet[Port]) -> Sheet:
        return writing.ports(rows)


class EnteredPort(DetailPage):
    queryset = Port.objects.filter(entered=True).select_related("device__fabric")
    template_name = "inventory/entered_port.html"

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object.device)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        far_ends = cabling.far_ends(Link.objects.filter(Q(a=self.object) | Q(b=self.object)))
        return super().get_context_data(far=far_ends.get(self.object.pk), **context)


class PortAdd(FormPage):
    title = "Add a port"
    queryset: Any = Device.objects.all()
    form_class = PortForm

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.object.fabric_id)

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object)

    def perform(self, form: PortForm) -> str:
        port = ports.save(self.actor, Port(), form.cleaned_data | {"device": self.object})
        messages.success(self.request, f"Added {port}.")
        return str(self.object.get_absolute_url())


class PortEdit(PortAdd):
    title = "Edit a port"
    queryset = EnteredPort.queryset

    def crumbs(self) -> Crumbs:
        return [*device_crumbs(self.object.device), (self.object.name, self.object.get_absolute_url())]

    def get_initial(self) -> dict[str, Any]:
        return {name: self.object.document[name] for name in ports.FIELDS}

    def perform(self, form: PortForm) -> str:
        return ports.save(self.actor, self.object, form.cleaned_data).get_absolute_url()


class PortDelete(DeletePage):
    queryset = Port.objects.all()
    action = ports.delete
    list_route = "ports"
