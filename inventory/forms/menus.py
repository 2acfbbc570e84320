"""A choice among a fabric's devices that costs the same however many there are."""

import re
from collections.abc import Iterable
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.forms.utils import flatatt
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from core.text import storable
from inventory.models import Device

MOST_LISTED = 20
_ID = re.compile(r"[0-9]{1,18}")


class DeviceMenu(forms.Widget):
    """Lists the chosen devices and the first few others. A search box fetches the page again to narrow those.

    `query` is the request's. Once it holds a search, it also holds what was ticked meanwhile.
    """

    def __init__(self, field: "forms.ModelChoiceField[Device]", query: QueryDict) -> None:
        super().__init__()
        self._field, self._query = field, query
        self.use_fieldset = self.allow_multiple_selected = isinstance(field, forms.ModelMultipleChoiceField)

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return data.getlist(name) if self.allow_multiple_selected else data.get(name)

    def render(
        self, name: str, value: Any, attrs: dict[str, Any] | None = None, renderer: Any = None
    ) -> SafeString:
        field, search = self._field, f"find_{name}"
        text = storable(self._query.get(search, "")).strip()
        if search in self._query:
            value = self.value_from_datadict(self._query, None, name)
        rows: Any = field.queryset
        rows = rows.order_by("name").values_list(field.to_field_name or "pk", "name")
        found = list(rows.filter(name__icontains=text)[: MOST_LISTED + 1])
        chosen = self._chosen(rows, value) if self.allow_multiple_selected or not text else []
        context = {
            "name": name,
            "label": field.label,
            "attrs": attrs,
            "attributes": flatatt(self.build_attrs(self.attrs, attrs)),
            "many": self.allow_multiple_selected,
            "empty_label": None if text else field.empty_label and "Choose a device",
            "text": text,
            "found": found,
            "more": len(found) > MOST_LISTED,
            "chosen": [key for key, _ in chosen],
            "options": dict(
                [*(each for each in chosen if each not in found[:MOST_LISTED]), *found[:MOST_LISTED]]
            ),
        }
        return render_to_string("inventory/device_menu.html", context)

    def _chosen(self, rows: QuerySet[Any], value: Any) -> list[Any]:
        keys = [storable(str(each)) for each in (value if isinstance(value, list) else [value]) if each]
        if self._field.to_field_name:
            return list(rows.filter(name__in=keys))
        return list(rows.filter(pk__in=ids_among(keys)))


def device_field(
    devices: QuerySet[Device], query: QueryDict, *, many: bool = False, by_name: bool = False, **options: Any
) -> "forms.ModelChoiceField[Device]":
    kind = forms.ModelMultipleChoiceField if many else forms.ModelChoiceField
    field = kind(devices, to_field_name="name" if by_name else None, **options)
    field.widget = DeviceMenu(field, query)
    field.widget.is_required = field.required
    return field


def ids_among(values: Iterable[object]) -> set[int]:
    return {int(text) for text in map(str, values) if _ID.fullmatch(text)}
