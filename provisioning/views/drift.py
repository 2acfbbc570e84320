from typing import Any

from django.core.exceptions import BadRequest
from django.urls import reverse

from core.views.base import ActionPage, Crumbs, DetailPage
from inventory.models import Device
from inventory.views.base import fabric_crumbs
from provisioning import drift
from provisioning.forms import AdoptionForm


class DeviceDrift(DetailPage):
    queryset = Device.objects.select_related("fabric")
    template_name = "provisioning/drift.html"

    def crumbs(self) -> Crumbs:
        device = self.object
        return [*fabric_crumbs(device.fabric, "Devices", "devices"), (device.name, device.get_absolute_url())]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(rows=drift.of_device(self.object), **context)


class Adopt(ActionPage):
    queryset = Device.objects.select_related("fabric")

    def back(self) -> str:
        return reverse("drift", args=[self.object.pk])

    def perform(self) -> None:
        form = AdoptionForm(self.request.POST)
        if not form.is_valid():
            raise BadRequest
        asked = form.cleaned_data
        drift.adopt(self.actor, self.object, asked["setting"], [asked["port"]], adopted=asked["adopted"])
