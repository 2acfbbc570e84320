from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.urls import reverse

from core.access import Right
from core.listing import Listing
from core.models import Job
from core.views.base import ActionPage, Crumbs, DeletePage, DetailPage, FormPage
from inventory import devices, fabrics
from inventory.forms.fabrics import FabricForm
from inventory.models import Fabric
from inventory.views.access import FAILURES, reads
from inventory.views.base import fabric_crumbs
from lossless.wording import natural


class FabricAdd(FormPage):
    title = "Add a fabric"
    intro = (
        "A fabric is the switches, hosts and targets that you manage together. "
        "It starts read-only: nothing is written to a device until an admin allows changes in its settings."
    )
    form_class = FabricForm
    submit_label = "Add fabric"

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, None)

    def crumbs(self) -> Crumbs:
        return [("Fabrics", reverse("fabrics"))]

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"row": Fabric(), "with_settings": False}

    def perform(self, form: FabricForm) -> str:
        return fabrics.save(self.actor, Fabric(), form.cleaned_data).get_absolute_url()


class FabricEdit(FormPage):
    title = "Settings"
    queryset = Fabric.objects.all()
    template_name = "inventory/fabric_edit.html"
    form_class = FabricForm

    def authorise(self) -> None:
        self.actor.require(Right.ADMINISTER, self.object.pk)

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object)

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"row": self.object, "with_settings": True}

    def perform(self, form: FabricForm) -> str:
        fabric = fabrics.save(self.actor, self.object, form.cleaned_data)
        messages.success(self.request, f"Saved {fabric}.")
        return fabric.get_absolute_url()


class FabricDelete(DeletePage):
    queryset = Fabric.objects.all()
    action = fabrics.delete
    list_route = "fabrics"


class FabricDiscover(ActionPage):
    queryset = Fabric.objects.all()

    def perform(self) -> str:
        devices.discover_fabric(self.actor, self.object)
        return reverse("fabric_discovery", args=[self.object.pk])


class Discovery(DetailPage):
    """How the latest read of each device went, live while any is under way."""

    title = "Discovery"
    queryset = Fabric.objects.all()
    template_name = "inventory/discovery.html"

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        latest = reads().filter(subject_id=OuterRef("pk")).values("status")[:1]
        rows = list(self.object.devices.exclude(endpoints=None).annotate(job_status=Subquery(latest)))
        for device in rows:
            device.busy = device.job_status in (Job.Status.QUEUED, Job.Status.RUNNING)
            device.failure = FAILURES.get(device.error_kind)
        columns: dict[str, Callable[[Any], Any]] = {
            "Device": lambda device: natural(device.name),
            "Result": lambda device: (not device.error, not device.busy, device.read_at is not None),
            "Detail": lambda device: device.error or f"{device.model} {device.version}",
            "Last read": lambda device: device.read_at,
        }
        rows.sort(key=columns["Result"])
        return super().get_context_data(
            listing=Listing(self.request, "devices", rows, columns, highest_first=["Last read"]),
            total=len(rows),
            done=sum(not device.busy for device in rows),
            busy=any(device.busy for device in rows),
            failed=sum(bool(device.error) and not device.busy for device in rows),
            **context,
        )
