from itertools import groupby
from typing import Any

from django import forms

from inventory.models import Fabric, Link, Port


class LinkForm(forms.Form):
    def __init__(self, *args: Any, fabric: Fabric, row: Link, **options: Any) -> None:
        super().__init__(*args, **options)
        free = Port.objects.filter(device__fabric=fabric, kind="physical", link_as_a=None, link_as_b=None)
        rows = free.order_by("device__name", "position").values_list("device__name", "name", "pk")
        by_device = [
            (device, [(pk, f"{device} {name}") for _, name, pk in ports])
            for device, ports in groupby(rows, lambda port: port[0])
        ]
        for name, label in (("a", "One end"), ("b", "Other end")):
            self.fields[name] = forms.TypedChoiceField(
                label=label,
                choices=[("", "Choose a free port"), *by_device],
                coerce=lambda pk: free.get(pk=pk),
            )
