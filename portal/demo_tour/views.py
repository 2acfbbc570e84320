from functools import cached_property, partial
from typing import Any

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.generic import TemplateView

from core.access import Actor
from core.views.base import ActionPage, Page
from inventory.models import Fabric
from portal.demo_tour import lab_link
from portal.demo_tour.steps import steps_of
from telemetry import health

# The demo makes the tour's fabric first. A visitor may rename it.
_FABRIC_ID = 1


def banner(request: HttpRequest) -> dict[str, Any]:
    """Worked out only by a page that shows it."""
    return {"tour_progress": partial(_progress, request)}


def _progress(request: HttpRequest) -> dict[str, Any] | None:
    fabric = Actor.of(request).visible(Fabric.objects.filter(pk=_FABRIC_ID)).first()
    if fabric is None:
        return None
    steps = steps_of(fabric)
    number, step = next(((n, each) for n, each in enumerate(steps, 1) if not each.done), (0, None))
    return {"step": step, "number": number, "count": len(steps)}


class _FabricPage(Page):
    queryset = Fabric.objects.all()

    @cached_property
    def object(self) -> Fabric:
        fabric: Fabric = get_object_or_404(self.get_queryset(), pk=_FABRIC_ID)
        return fabric


class Tour(_FabricPage, TemplateView):
    title = "Demo tour"
    template_name = "demo/tour.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        fabric = self.object
        devices = {device.name: device for device in fabric.devices.all()}
        return super().get_context_data(
            fabric=fabric,
            health=health.of_fabrics([fabric])[fabric.pk],
            steps=steps_of(fabric),
            faults=[(name, each, devices.get(each["device"])) for name, each in lab_link.faults().items()],
            others=self.get_queryset().exclude(pk=fabric.pk),
            **context,
        )


class SetFault(_FabricPage, ActionPage):
    present = True

    def back(self) -> str:
        return reverse("demo_tour", fragment="faults")

    def perform(self) -> None:
        if self.kwargs["name"] not in lab_link.faults():
            raise Http404
        lab_link.set_fault(self.actor, self.object, self.kwargs["name"], present=self.present)
