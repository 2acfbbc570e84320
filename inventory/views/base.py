"""Page bases that know of fabrics, which `core` cannot."""

from functools import cached_property
from typing import Any

from django import forms

from core.views.base import TablePage
from inventory.models import Fabric


class FabricTablePage(TablePage):
    """A list whose `fabric` filter is a menu. Tables read names from `request.fabric_names`."""

    shown_filters: tuple[str, ...] = ("fabric",)

    @cached_property
    def fabric_names(self) -> dict[int, str]:
        return dict(self.actor.visible(Fabric.objects.all()).values_list("pk", "name"))

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        vars(self.request)["fabric_names"] = self.fabric_names
        form = self.filterset.form
        form.fields["fabric"].label = form["fabric"].label = "Fabric"
        form.fields["fabric"].widget = forms.Select(choices=[("", "All"), *self.fabric_names.items()])
        chosen = getattr(form, "cleaned_data", {}).get("fabric")
        # With one fabric there is nothing to choose.
        if chosen is None and len(self.fabric_names) == 1:
            [chosen] = self.fabric_names
        return super().get_context_data(fabric_id=chosen if chosen in self.fabric_names else None, **context)
