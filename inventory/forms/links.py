from functools import cache
from typing import Any

from django import forms
from django.db.models import QuerySet

from core.forms.base import LongSelect
from core.text import storable
from inventory.models import Fabric, PlannedCable, Port

MOST_DEVICES, MOST_CHOICES = 50, 300


class LinkForm(forms.Form):
    """Each end's menu holds free ports of the first few devices, and a search box narrows it."""

    template_name = "inventory/cable_fields.html"

    def __init__(self, *args: Any, fabric: Fabric, row: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        ports = self.choosable(Port.objects.filter(device__fabric=fabric, kind="physical"))

        @cache
        def first_on(device: str) -> tuple[list[tuple[int, str, str]], bool]:
            """And whether there are more."""
            named = fabric.devices.filter(name__icontains=device).values_list("pk", flat=True)
            first = list(named[: MOST_DEVICES + 1])
            matching = ports.filter(device__in=first[:MOST_DEVICES]).order_by("device__name", "position")
            rows = list(matching.values_list("pk", "device__name", "name")[: MOST_CHOICES + 1])
            return rows, len(first) > MOST_DEVICES or len(rows) > MOST_CHOICES

        self.ends = []
        for name, label in (("a", "Port at the first end"), ("b", "Port at the second end")):
            self.fields[name] = field = forms.ModelChoiceField(
                ports.select_related("device"), label=label, widget=LongSelect
            )
            text = storable((self.data or self.initial).get(f"find_{name}") or "").strip()
            rows, more = first_on(text)
            if chosen := self._chosen(field, name):
                rows = [(chosen.pk, chosen.device.name, chosen.name), *(r for r in rows if r[0] != chosen.pk)]
            choices = [(pk, f"{device} {port}") for pk, device, port in rows[:MOST_CHOICES]]
            field.widget.choices = [("", "Choose a free port"), *choices]
            self[name].help_text = "There are more. Search for the device to see its ports." if more else ""
            self.ends.append((self[name], text))

    def choosable(self, ports: QuerySet[Port]) -> QuerySet[Port]:
        return ports.filter(link_as_a=None, link_as_b=None)

    def _chosen(self, field: "forms.ModelChoiceField[Port]", name: str) -> Port | None:
        try:
            return field.to_python(self[name].value())
        except forms.ValidationError:
            return None


class PlannedCableForm(LinkForm):
    label = PlannedCable._meta.get_field("label").formfield()

    def choosable(self, ports: QuerySet[Port]) -> QuerySet[Port]:
        return ports.filter(plan_as_a=None, plan_as_b=None)
