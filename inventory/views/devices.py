from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.template.defaultfilters import pluralize
from django.urls import reverse

from core.access import Right
from core.views.base import ActionPage, Crumbs, DeletePage, DetailPage, FormPage, Page
from inventory import captures, devices, discovery
from inventory.filters import DeviceFilter
from inventory.forms.devices import BulkEditForm, DeviceForm, EndpointForm, UploadForm
from inventory.models import Device
from inventory.views.base import FabricFormPage, fabric_crumbs


def device_crumbs(device: Device) -> Crumbs:
    return [*fabric_crumbs(device.fabric, "Devices", "devices"), (device.name, device.get_absolute_url())]


class DeviceEdit(FabricFormPage):
    queryset = Device.objects.all()
    template_name = "inventory/device_edit.html"
    form_class = DeviceForm
    noun = "device"
    listed_in = ("Devices", "devices")
    action = devices.save

    def perform(self, form: DeviceForm) -> str:
        device: Device = self.save(form.cleaned_data)
        # With no key pinned, this fetches the key to confirm and sends no credential.
        if device.endpoints.filter(pin="").exists():
            devices.test_access(self.actor, device)
        return device.get_absolute_url()


class BulkEdit(FormPage):
    """Edits the devices that the list's filters leave."""

    title = "Edit several devices"
    template_name = "inventory/bulk_edit.html"
    form_class = BulkEditForm

    def authorise(self) -> None:
        if not self.actor.can_somewhere(Right.OPERATE):
            raise PermissionDenied("This needs the operator or admin role.")

    def crumbs(self) -> Crumbs:
        return [("Devices", self._list())]

    def get_initial(self) -> dict[str, Any]:
        return {"devices": []} if self.request.GET.get("ticked") else {}

    def _list(self) -> str:
        return reverse(
            "devices",
            query={name: value for name, value in self.request.GET.dict().items() if name != "ticked"},
        )

    def get_form_kwargs(self) -> dict[str, Any]:
        chosen = DeviceFilter(self.request.GET, self.actor.visible(Device.objects.all(), Right.OPERATE))
        return super().get_form_kwargs() | {"matching": chosen.qs.none() if chosen.errors else chosen.qs}

    def perform(self, form: BulkEditForm) -> str:
        chosen = list(form.chosen.select_related("fabric"))
        altered = devices.edit_together(self.actor, chosen, form.values)
        messages.success(
            self.request, f"Altered {altered:,} of {len(chosen):,} device{pluralize(len(chosen))}."
        )
        return self._list()


class Record(DetailPage):
    """All that is known of an unmanaged device."""

    queryset = Device.objects.select_related("fabric")
    template_name = "inventory/device_record.html"

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object.fabric, "Devices", "devices")


class EndpointEdit(FormPage):
    queryset = Device.objects.all()
    form_class = EndpointForm
    intro = "Each controller has its own address and its own key to confirm. Clear the address to remove it."

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.object.fabric_id)
        self.title = f"Controller {self.kwargs['controller']} of {self.object}"

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object)

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"device": self.object, "controller": self.kwargs["controller"]}

    def perform(self, form: EndpointForm) -> str:
        devices.save_endpoint(self.actor, self.object, self.kwargs["controller"], form.cleaned_data)
        if self.object.endpoints.filter(pin="").exists():
            devices.test_access(self.actor, self.object)
        return str(self.object.get_absolute_url())


class DeviceDelete(DeletePage):
    queryset = Device.objects.all()
    action = devices.delete
    list_route = "devices"


class TestAccess(ActionPage):
    queryset = Device.objects.all()

    def perform(self) -> None:
        devices.test_access(self.actor, self.object)


class ConfirmKey(ActionPage):
    queryset = Device.objects.all()

    def perform(self) -> None:
        devices.confirm_identity(self.actor, self.object, self.request.POST.get("fingerprint", ""))


class Discover(ActionPage):
    queryset = Device.objects.all()

    def perform(self) -> None:
        devices.discover(self.actor, self.object)


class StartCapture(ActionPage):
    queryset = Device.objects.all()

    def perform(self) -> None:
        captures.start(self.actor, self.object)


class DownloadCapture(Page):
    queryset = Device.objects.all()

    def get(self, *args: Any, **kwargs: Any) -> HttpResponse:
        return captures.download(self.actor, self.object)


class Upload(FormPage):
    title = "Upload a configuration"
    intro = (
        "For a device that the portal cannot log in to. The settings in the text are kept, "
        "and the text itself is not."
    )
    queryset = Device.objects.all()
    form_class = UploadForm
    submit_label = "Read configuration"

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.object.fabric_id)

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object)

    def perform(self, form: UploadForm) -> str:
        text = form.cleaned_data["file"] or form.cleaned_data["configuration"]
        changed = discovery.upload_configuration(self.actor, self.object, text)
        messages.success(self.request, "The configuration was read." if changed else "Nothing has changed.")
        return str(self.object.get_absolute_url())
