from typing import Any

from django.db.models import Count
from django.urls import reverse

from core.views.base import Crumbs, DetailPage
from inventory import intents
from inventory.filters import FabricFilter
from inventory.models import Fabric
from inventory.views.networks import COUNTED_NETWORKS
from portal import topology
from portal.first_steps import next_step
from portal.tables import FabricTable
from portal.topology.graph import Graph
from portal.views.base import HealthTablePage
from provisioning.wizards.registry import cluster_pages
from telemetry import health, rates


class FabricList(HealthTablePage):
    title = "Fabrics"
    template_name = "portal/fabrics.html"
    queryset = Fabric.objects.annotate(device_count=Count("devices")).order_by("name")
    table_class = FabricTable
    filterset_class = FabricFilter
    shown_filters = ("q",)
    health_of = health.of_fabrics
    empty_text = "No fabrics yet. A fabric is the switches, hosts and targets that you manage together."


class FabricDetail(DetailPage):
    queryset = Fabric.objects.all()
    template_name = "portal/fabric.html"

    def crumbs(self) -> Crumbs:
        return [("Fabrics", reverse("fabrics"))]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        graph = Graph.whole(self.object)
        return super().get_context_data(
            cluster_pages=cluster_pages(intents.current(self.object)),
            step=next_step(self.object),
            graph=graph,
            health=health.of_fabrics([self.object])[self.object.pk],
            activity=rates.activity_of(self.object),
            networks=COUNTED_NETWORKS.filter(fabric=self.object),
            **topology.picture(graph),
            **context,
        )
