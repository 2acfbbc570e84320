import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Case, Exists, OuterRef, QuerySet, When

from core.text import storable
from drivers.registry import DRIVERS
from inventory import cabling
from inventory.forms.rows import RowsForm
from inventory.intents import UNMANAGED_KINDS
from inventory.models import Fabric, Network, Port, Profile

SPARE_SUBNETS = 8


def _subnet_fields() -> dict[str, forms.Field]:
    return {
        "cidr": forms.CharField(label="Subnet", widget=forms.TextInput({"placeholder": "192.0.2.0/24"})),
        "vlan": forms.IntegerField(label="VLAN", min_value=1, max_value=4094),
        "tagged": forms.ChoiceField(label="Hosts send", choices=[("", "Tagged"), ("no", "Untagged")]),
    }


class PortsWidget(forms.SelectMultiple):
    """The picker shows a few devices at a time. The ports chosen on the others travel in one hidden field."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [*super().value_from_datadict(data, files, name), *data.get(f"{name}_elsewhere", "").split()]


class PortsField(forms.Field):
    widget = PortsWidget
    ports: QuerySet[Port]

    def clean(self, value: Any) -> list[Port]:
        wanted = _ids(value)
        found = self.ports.select_related("device").in_bulk(wanted)
        if len(found) < len(set(value)):
            raise forms.ValidationError("Choose among this fabric's ports.")
        return list(found.values())


def _ids(values: Iterable[object]) -> set[int]:
    return {int(text) for text in map(str, values) if re.fullmatch(r"[0-9]{1,18}", text)}


class NetworkForm(RowsForm):
    template_name = "inventory/network_fields.html"
    DEVICES_A_PAGE = 12

    name = forms.CharField(max_length=100)
    profile = forms.ModelChoiceField(
        Profile.objects.none(), empty_label=None, help_text="The design that its ports are held to."
    )
    side = forms.CharField(
        max_length=100,
        help_text="A label, such as A or B, for one of the redundant halves. Changes go one side at a time.",
    )
    purpose = forms.ChoiceField(
        choices=Network._meta.get_field("purpose").choices or (),
        help_text="Host attach is hosts reaching storage. Clustering is storage nodes reaching each other.",
    )
    ports = PortsField(required=False)
    add_switch_ports = forms.BooleanField(
        label="Also add the switch ports that these are cabled to", required=False, initial=True
    )

    def __init__(self, *args: Any, fabric: Fabric, row: Network, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fabric = fabric
        self.fields["profile"].queryset = fabric.profiles.all()  # type: ignore[attr-defined]
        self._ports = Port.objects.filter(device__fabric=fabric).exclude(kind__in=UNMANAGED_KINDS)
        self.fields["ports"].ports = self._ports  # type: ignore[attr-defined]
        self.initial = (
            forms.model_to_dict(row, ["name", "profile", "side", "purpose"])
            | dict(self.initial)
            | {
                "ports": list(row.ports.values_list("pk", flat=True)) if row.pk else [],
                "subnets": [subnet | {"tagged": "" if subnet["tagged"] else "no"} for subnet in row.subnets],
            }
        )
        self.add_rows("subnets", len(row.subnets) + SPARE_SUBNETS, _subnet_fields)

    @cached_property
    def device_count(self) -> int:
        return self.fabric.devices.count()

    @cached_property
    def picker(self) -> dict[str, Any]:
        """One page of devices: hosts and targets first, since their switch ports follow from the cables."""
        chosen = _ids(self["ports"].value() or ())
        switches = [platform for platform, driver in DRIVERS.items() if driver.role == "switch"]
        devices = self.fabric.devices.filter(
            Exists(Port.objects.filter(device=OuterRef("pk"))),
            name__icontains=storable(self.data.get("find", "").strip()),
        ).order_by(Case(When(platform__in=switches, then=1), default=0), "name")
        page = Paginator(devices, self.DEVICES_A_PAGE).get_page(self.data.get("browse"))
        ports = list(self._ports.filter(device__in=list(page)))
        far_ends, rows = cabling.far_ends_of(ports), defaultdict(list)
        for port in ports:
            rows[port.device_id].append((port, port.pk in chosen, far_ends.get(port.pk)))
        return {
            "page": page,
            "devices": [
                {"device": each, "ports": rows[each.pk], "chosen": sum(row[1] for row in rows[each.pk])}
                for each in page
            ],
            "elsewhere": [str(pk) for pk in sorted(chosen - {port.pk for port in ports})],
        }

    @property
    def values(self) -> dict[str, Any]:
        names = ("name", "profile", "side", "purpose", "ports", "add_switch_ports")
        subnets = self.cleaned_rows(lambda row: row.keys() - {"tagged"})
        return {name: self.cleaned_data[name] for name in names} | {
            "subnets": [subnet | {"tagged": "tagged" not in subnet} for subnet in subnets]
        }
