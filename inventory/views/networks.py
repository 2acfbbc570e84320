from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.paging import by_ids
from core.text import storable
from core.views.base import Crumbs, DeletePage, DetailPage
from inventory import cabling, designs
from inventory.filters import NamedFilter
from inventory.forms.networks import NetworkForm
from inventory.models import Network
from inventory.tables import NetworkTable
from inventory.views.base import FabricFormPage, FabricTablePage, fabric_crumbs, id_in_query
from lossless.history import describe_subnet

COUNTED_NETWORKS = (
    Network.objects.select_related("profile").annotate(port_count=Count("ports")).order_by("name", "id")
)


class NetworkList(FabricTablePage):
    title = "Networks"
    template_name = "inventory/networks.html"
    queryset = COUNTED_NETWORKS
    table_class = NetworkTable
    filterset_class = NamedFilter
    shown_filters = ("q", "fabric")
    empty_text = "No networks yet. Ports are checked once they are in one."


class NetworkDetail(DetailPage):
    queryset = Network.objects.select_related("fabric", "profile")
    template_name = "inventory/network.html"

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object.fabric, "Networks", "networks")

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        ports = self.object.ports.select_related("device").order_by("device__name", "position")
        if text := storable(self.request.GET.get("q", "").strip()):
            ports = ports.filter(device__name__icontains=text)
        page = Paginator(ports, 50).get_page(self.request.GET.get("page"))
        page.object_list = by_ids(ports, max(page.start_index() - 1, 0), page.end_index())
        far_ends = cabling.far_ends_of(page)
        return super().get_context_data(
            page=page,
            members=[(port, far_ends.get(port.pk)) for port in page],
            subnets=[describe_subnet(subnet) for subnet in self.object.subnet_designs],
            **context,
        )


class NetworkEdit(FabricFormPage):
    intro = "A network holds one side's storage ports to a profile. Saving touches no device."
    queryset = Network.objects.all()
    form_class = NetworkForm
    noun = "network"
    listed_in = ("Networks", "networks")
    action = designs.save_network

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if self.fabric.profiles.exists():
            return super().get(request, *args, **kwargs)
        messages.info(request, "A network follows a profile, so add one first.")
        return redirect(reverse("profile_add", query={"fabric": self.fabric.pk}))

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if "browse" in request.POST:
            return render(request, "inventory/port_picker.html", {"form": self.get_form()})
        return super().post(request, *args, **kwargs)

    def get_initial(self) -> dict[str, Any]:
        return {} if self.kwargs else {"profile": id_in_query(self.request, "profile")}

    def perform(self, form: NetworkForm) -> str:
        return str(self.save(form.values).get_absolute_url())


class NetworkDelete(DeletePage):
    queryset = Network.objects.all()
    action = designs.delete_network
    list_route = "networks"
