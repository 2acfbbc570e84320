from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.urls import reverse

from core.exports import Sheet
from core.text import storable
from core.views.base import ActionPage
from inventory import cabling
from inventory.filters import LinkFilter
from inventory.forms.links import LinkForm
from inventory.models import Link
from inventory.sheets import writing
from inventory.tables import LinkTable
from inventory.views.base import FabricFormPage, FabricTablePage, id_in_query


class LinkList(FabricTablePage):
    title = "Cables"
    template_name = "inventory/links.html"
    queryset: Any = Link.objects.select_related("a__device", "b__device").defer("a__document", "b__document")
    table_class = LinkTable
    filterset_class = LinkFilter
    shown_filters: tuple[str, ...] = ("q", "fabric")
    empty_text = "No cables yet. Discovery finds those that LLDP shows, and you can add the rest."

    def export_sheet(self, rows: QuerySet[Any]) -> Sheet:
        return writing.cables(rows)


class LinkAdd(FabricFormPage):
    intro = "For a cable that LLDP does not show. It joins the plan, and counts until LLDP shows another."
    queryset = Link.objects.all()
    form_class = LinkForm
    noun = "cable"
    listed_in = ("Cables", "links")

    def get_initial(self) -> dict[str, Any]:
        found = {f"find_{end}": storable(self.request.GET.get(f"find_{end}", "")) for end in "ab"}
        return found | {"a": id_in_query(self.request, "a")}

    def perform(self, form: LinkForm) -> str:
        link = cabling.create(self.actor, form.cleaned_data["a"], form.cleaned_data["b"])
        messages.success(self.request, f"Added {link}.")
        return reverse("links", query={"fabric": self.fabric.pk})


class LinkDelete(ActionPage):
    queryset = Link.objects.all()

    def back(self) -> str:
        return reverse("links", query={"fabric": self.object.fabric_id})

    def perform(self) -> None:
        link = self.object
        cabling.delete(self.actor, link)
        if Link.objects.filter(a=link.a, b=link.b).exists():
            messages.warning(self.request, f"LLDP still shows {link}, so it stays.")
        else:
            messages.success(self.request, f"Removed {link}.")
