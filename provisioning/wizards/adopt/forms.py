from collections.abc import Sequence
from typing import Any

from django import forms

from inventory.models import Endpoint, Fabric
from lossless.adoption.neighbours import Offer

_PARTS = ("pick", "name", "address", "port", "protocol", "credential")


class NeighboursForm(forms.Form):
    """A row for each offer, named by its key, so that a tick cannot slip onto another as the list changes."""

    def __init__(self, *args: Any, fabric: Fabric, offers: Sequence[Offer], **options: Any) -> None:
        super().__init__(*args, **options)
        self.offers = offers
        logins = {str(each.pk): each for each in fabric.credentials.defer("secrets")}
        for offer in offers:
            fields: dict[str, forms.Field] = {
                "pick": forms.BooleanField(),
                "name": forms.CharField(max_length=100, initial=offer.name),
                "address": forms.CharField(max_length=253, initial=offer.address),
                "port": forms.IntegerField(min_value=1, max_value=65_535),
                "protocol": forms.ChoiceField(choices=Endpoint.Protocol.choices),
                "credential": forms.TypedChoiceField(
                    choices=[("", "None"), *logins.items()], coerce=logins.get
                ),
            }
            for part, field in fields.items():
                field.required = False
                field.widget.attrs["aria-label"] = (
                    f"Add {offer.name}" if part == "pick" else f"{part.capitalize()} of {offer.name}"
                )
                self.fields[f"{offer.key}_{part}"] = field

    @property
    def rows(self) -> list[tuple[Offer, list[forms.BoundField]]]:
        return [(offer, [self[f"{offer.key}_{part}"] for part in _PARTS]) for offer in self.offers]

    @property
    def picks(self) -> list[dict[str, Any]]:
        return [
            {"key": offer.key} | {part: self.cleaned_data[f"{offer.key}_{part}"] for part in _PARTS[1:]}
            for offer in self.offers
            if self.cleaned_data.get(f"{offer.key}_pick")
        ]

    def clean(self) -> None:
        if not self.errors and not self.picks:
            raise forms.ValidationError("Tick the neighbours to add.")
