from typing import Any

from django import forms
from django.views.generic import TemplateView

from core.views.base import Page
from inventory import search


class SearchForm(forms.Form):
    q = forms.CharField(label="Name, address, MAC, serial, NQN or IQN", max_length=200, required=False)


class Search(Page, TemplateView):
    title = "Search"
    template_name = "portal/search.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        form = SearchForm(self.request.GET)
        if form.is_valid() and (text := form.cleaned_data["q"]):
            hits = search.find(self.actor, text)
            context |= {
                "text": text,
                "devices": [hit for hit in hits if not hit.port],
                "ports": [hit for hit in hits if hit.port],
            }
        return super().get_context_data(form=form, most=search.MOST_FOUND, **context)
