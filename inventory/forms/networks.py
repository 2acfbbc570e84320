from collections import defaultdict
from functools import cached_property
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Case, Exists, OuterRef, QuerySet, When

from core.errors import field_errors
from core.text import storable
from inventory import cabling
from inventory.forms.menus import ids_among
from inventory.forms.rows import RowsForm
from inventory.intents import UNMANAGED_KINDS
from inventory.models import Fabric, Network, Port, Profile
from inventory.models.devices import platforms_of
from lossless.intent import Subnet

SPARE_SUBNETS = 8
# A network with more has them as lines of text.
MOST_SUBNET_ROWS = 8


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
        wanted = ids_among(value)
        found = self.ports.select_related("device").in_bulk(wanted)
        if len(found) < len(set(value)):
            raise forms.ValidationError("Choose among this fabric's ports.")
        return list(found.values())


class SubnetsField(forms.CharField):
    """One subnet to a line, as in `192.0.2.0/24 101 untagged`."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        parts = ((each["cidr"], each["vlan"], "" if each["tagged"] else "untagged") for each in value)
        return "\n".join(" ".join(map(str, filter(None, line))) or "tagged" for line in parts)

    def clean(self, value: Any) -> list[dict[str, Any]]:
        lines = enumerate(super().clean(value).splitlines(), 1)
        return [self._subnet(number, line) for number, line in lines if line.strip()]

    def _subnet(self, number: int, line: str) -> dict[str, Any]:
        given = [(_part_of_subnet(word), word) for word in line.lower().replace(",", " ").split()]
        parts = dict(given)
        subnet = parts | {"tagged": parts.get("tagged") != "untagged"}
        try:
            if not given or len(parts) < len(given):
                raise forms.ValidationError("Give one subnet and one VLAN, as in 192.0.2.0/24 101.")
            with field_errors():
                return Subnet.model_validate(subnet).model_dump(mode="json")
        except forms.ValidationError as error:
            raise forms.ValidationError(
                f"Line {number}, “{line.strip()[:60]}”: {error.messages[0]}"
            ) from None


def _part_of_subnet(word: str) -> str:
    return "vlan" if word.isdecimal() else "tagged" if word in ("tagged", "untagged") else "cidr"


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
        members = Network.ports.through.objects.filter(network=row.pk).values_list("port", flat=True)
        self.initial = (
            forms.model_to_dict(row, ["name", "profile", "side", "purpose"])
            | dict(self.initial)
            | {"ports": list(members) if row.pk else []}
        )
        # A form that is sent keeps the shape that it was shown in.
        self.in_lines = "subnet_lines" in self.data if self.is_bound else len(row.subnets) > MOST_SUBNET_ROWS
        if self.in_lines:
            self.fields["subnet_lines"] = SubnetsField(
                label="One to a line",
                initial=row.subnets,
                required=False,
                max_length=100_000,
                strip=False,
                widget=forms.Textarea({"rows": 8, "class": "mono", "spellcheck": "false"}),
                help_text="The subnet, then its VLAN, as in 192.0.2.0/24 101. Add “untagged” if hosts send untagged.",
            )
        else:
            self.initial["subnets"] = [
                each | {"tagged": "" if each["tagged"] else "no"} for each in row.subnets
            ]
            self.add_rows("subnets", len(row.subnets) + SPARE_SUBNETS, _subnet_fields)

    def field_path(self, path: str) -> str:
        if self.in_lines:
            return "subnet_lines" if path.startswith("subnets") else path
        return super().field_path(path)

    @cached_property
    def device_count(self) -> int:
        return self.fabric.devices.count()

    @cached_property
    def picker(self) -> dict[str, Any]:
        """One page of devices: hosts and targets first, since their switch ports follow from the cables."""
        chosen = ids_among(self["ports"].value() or ())
        devices = self.fabric.devices.filter(
            Exists(Port.objects.filter(device=OuterRef("pk"))),
            name__icontains=storable(self.data.get("find", "").strip()),
        ).order_by(Case(When(platform__in=platforms_of("switch"), then=1), default=0), "name")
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
        return {name: self.cleaned_data[name] for name in names} | {"subnets": self._subnets()}

    def _subnets(self) -> list[dict[str, Any]]:
        if self.in_lines:
            return list(self.cleaned_data["subnet_lines"])
        rows = self.cleaned_rows(lambda row: row.keys() - {"tagged"})
        return [subnet | {"tagged": "tagged" not in subnet} for subnet in rows]
