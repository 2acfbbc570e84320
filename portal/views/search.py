import re
from typing import Any

from django import forms
from django.db.models import Q
from django.views.generic import TemplateView

from core.views.base import Page
from inventory.models import Device, Port

MOST_SHOWN = 50


class SearchForm(forms.Form):
    q = forms.CharField(label="Name, address, MAC or serial", max_length=200, required=False)


class Search(Page, TemplateView):
    title = "Search"
    template_name = "portal/search.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        form = SearchForm(self.request.GET)
        if form.is_valid() and (text := form.cleaned_data["q"]):
            context |= {"text": text, "devices": self._devices(text), "ports": self._ports(text)}
        return super().get_context_data(form=form, most=MOST_SHOWN, **context)

    def _devices(self, text: str) -> list[Device]:
        fields = ("name", "hostname", "serial", "endpoints__address")
        matching = Q(*((f"{name}__icontains", text) for name in fields), _connector=Q.OR)
        rows = self.actor.visible(Device.objects.filter(matching))
        return list(rows.select_related("fabric").distinct()[:MOST_SHOWN])

    def _ports(self, text: str) -> list[Port]:
        matching = Q(mac__icontains=text) | Q(document__description__icontains=text)
        if re.fullmatch(r"[0-9a-fA-F]*[.:][0-9a-fA-F.:/]+", text):
            matching |= Q(document__addresses__icontains=text)
        # Cisco, Windows and Linux each punctuate a MAC in their own way.
        if re.fullmatch("[0-9a-f]{12}", digits := re.sub("[-.:]", "", text.lower())):
            matching |= Q(mac=bytes.fromhex(digits).hex(":"))
        return list(self.actor.visible(Port.objects.filter(matching)).select_related("device")[:MOST_SHOWN])
