import re
from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from core.forms.base import add_errors
from drivers.platforms.flashsystem.plan_addresses import MOST_CLUSTERING_PORTS
from lossless.snapshot import Snapshot
from lossless.wording import describe
from provisioning.wizards.hyperswap.composing import FEWEST_LINKS, NodeLink, Proposal
from provisioning.wizards.hyperswap.enclosures import Pair, enclosures_in

_PARTS = ("port", "vlan", "addresses")


class EnclosuresForm(forms.Form):
    """When valid, `pair` is the two of them."""

    def __init__(
        self, *args: Any, arrays: Snapshot, load_fabric: Callable[[], Snapshot], **options: Any
    ) -> None:
        """Only checking the answers takes the whole fabric."""
        super().__init__(*args, **options)
        self._load_fabric = load_fabric
        found = enclosures_in(arrays)
        choices = [
            (name, f"{name} ({each.array.product}, release {each.array.version})")
            for name, each in found.items()
        ]
        self.fields["system"] = forms.ChoiceField(
            choices=choices,
            initial=next((name for name, each in found.items() if not each.array.service_only), None),
            help_text="The running system, with its hosts and data. It becomes site 1.",
        )
        self.fields["enclosure"] = forms.ChoiceField(
            label="Second enclosure",
            choices=choices,
            initial=next((name for name, each in found.items() if each.array.service_only), None),
            help_text="A candidate: a control enclosure that is in no system yet. It becomes site 2.",
        )

    def clean(self) -> None:
        if not self.errors:
            self.pair = Pair(self._load_fabric(), **self.cleaned_data)


class LinksForm(forms.Form):
    """When valid, `links` are those that were filled in, and `proposal` is what they come to."""

    priority = forms.IntegerField(
        label="Lossless priority",
        required=False,
        min_value=1,
        max_value=7,
        help_text="RoCE needs one, and iWARP does not. With one, the switches run PFC on it and advertise that by "
        "DCBX, and you will be asked to restart each canister in turn.",
    )

    def __init__(self, *args: Any, pair: Pair, **options: Any) -> None:
        super().__init__(*args, **options)
        self._pair = pair
        # IBM clusters over iWARP where there is a choice.
        usable = sorted(pair.usable_ports().items(), key=lambda each: each[1].speaks != "iwarp")
        choices = [
            (number, f"Port {number} ({describe('transport', port.speaks)})") for number, port in usable
        ]
        self._count = max(FEWEST_LINKS, min(len(usable), MOST_CLUSTERING_PORTS))
        self._filled: list[int] = []
        for index in range(self._count):
            needed = index < FEWEST_LINKS
            self.fields[f"links_{index}_port"] = forms.TypedChoiceField(
                label="Port",
                choices=[("", "None"), *choices],
                coerce=int,
                required=needed,
                initial=choices[index][0] if needed and index < len(choices) else None,
            )
            self.fields[f"links_{index}_vlan"] = forms.IntegerField(
                label="VLAN", min_value=1, max_value=4094, required=needed
            )
            self.fields[f"links_{index}_addresses"] = forms.CharField(
                label="Node addresses",
                max_length=200,
                required=needed,
                help_text="The first of four in a row, as in 10.10.5.11/24, or all four.",
            )

    def groups(self) -> list[list[forms.BoundField]]:
        return [[self[f"links_{index}_{part}"] for part in _PARTS] for index in range(self._count)]

    def field_path(self, path: str) -> str:
        """Links that were left empty have no number in the answers."""
        return re.sub(r"(?<=^links\.)\d+", lambda found: str(self._filled[int(found[0])]), path)

    def clean(self) -> None:
        if self.errors:
            return
        self.links: list[NodeLink] = []
        for index in range(self._count):
            port, vlan, addresses = values = [self.cleaned_data[f"links_{index}_{part}"] for part in _PARTS]
            if all(values):
                self.links.append(NodeLink(port, vlan, addresses.replace(",", " ").split()))
                self._filled.append(index)
            elif any(values):
                empty = next(part for part, value in zip(_PARTS, values, strict=True) if not value)
                raise ValidationError({f"links_{index}_{empty}": "Fill in all of this link, or none of it."})
        try:
            self.proposal = Proposal(self._pair, self.links, self.cleaned_data["priority"])
        except ValidationError as error:
            add_errors(self, error)


class SitesForm(forms.Form):
    def __init__(self, *args: Any, pair: Pair, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["second_site_hosts"] = forms.MultipleChoiceField(
            label=f"Hosts at site 2, beside {pair.second.device}",
            choices=[(name, name) for name in pair.hosts],
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="A host prefers the canisters of its own site. The rest keep their site, or get site 1."
            if pair.hosts
            else f"{pair.system.device} has no hosts yet.",
        )
