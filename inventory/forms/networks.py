from itertools import groupby
from typing import Any

from django import forms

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


class PortsField(forms.MultipleChoiceField):
    """Looks each id up in a dict, since Django's own search of the choices is quadratic."""

    ports: dict[str, Port]

    def valid_value(self, value: str) -> bool:
        return value in self.ports

    def clean(self, value: Any) -> list[Port]:
        return [self.ports[pk] for pk in super().clean(value)]


class NetworkForm(RowsForm):
    template_name = "inventory/network_fields.html"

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
        ports = Port.objects.filter(device__fabric=fabric).exclude(kind__in=UNMANAGED_KINDS)
        self._ports = {str(port.pk): port for port in ports.select_related("device")}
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

    @property
    def devices(self) -> list[dict[str, Any]]:
        """Hosts and targets first, since their switch ports follow from the cables."""
        chosen = {str(pk) for pk in self["ports"].value() or ()}
        far_ends = cabling.far_ends(self.fabric.links.all())
        groups: list[dict[str, Any]] = []
        for device, ports in groupby(self._ports.values(), lambda port: port.device):
            rows = [(port, str(port.pk) in chosen, far_ends.get(port.pk)) for port in ports]
            groups.append({"device": device, "ports": rows, "chosen": sum(row[1] for row in rows)})
        return sorted(groups, key=lambda group: (group["device"].role == "switch", group["device"].name))

    @property
    def values(self) -> dict[str, Any]:
        names = ("name", "profile", "side", "purpose", "ports", "add_switch_ports")
        subnets = self.cleaned_rows(lambda row: row.keys() - {"tagged"})
        return {name: self.cleaned_data[name] for name in names} | {
            "subnets": [subnet | {"tagged": "tagged" not in subnet} for subnet in subnets]
        }
