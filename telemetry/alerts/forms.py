from typing import Any

from django import forms

from core.access import Actor, Right
from core.forms.base import fields_of
from inventory.models import Fabric
from telemetry.alerts.channels import CHANNELS
from telemetry.alerts.destinations import LONGEST_SECRET, SECRET_FIELDS
from telemetry.models import Destination


class DestinationForm(forms.Form):
    """Has only the settings of the destination's kind."""

    def __init__(self, *args: Any, actor: Actor, row: Destination, **options: Any) -> None:
        super().__init__(*args, **options)
        channel = CHANNELS[row.kind]
        self.fields |= fields_of(Destination, "name", help_texts={"name": "Such as “Storage on-call”."})
        for name, (label, help_text) in channel.fields.items():
            field = self.fields[name] = _secret(name) if name in SECRET_FIELDS else _setting(name, row.kind)
            field.label, field.help_text = label, help_text
            field.required = name in channel.required and not (row.pk and name in SECRET_FIELDS)
        if not row.pk:
            self.fields["fabric"] = forms.ModelChoiceField(
                actor.visible(Fabric.objects.all(), Right.ADMINISTER),
                required=not actor.can(Right.ADMINISTER, None),
                empty_label="Every fabric" if actor.can(Right.ADMINISTER, None) else None,
            )
        self.fields |= fields_of(
            Destination,
            "severity",
            *(["changes"] if channel.sends_changes else []),
            "portal_url",
            "enabled",
            labels={
                "severity": "Findings to send",
                "changes": "Send changes",
                "portal_url": "Portal address",
            },
            help_texts={"severity": ""},
        )
        self.initial = {name: getattr(row, name, None) for name in self.fields}


def _secret(name: str) -> forms.Field:
    """Never sent back to the browser. A pasted address may bring spaces along, but a password may hold them."""
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(max_length=LONGEST_SECRET, strip=name == "url", widget=widget)


def _setting(name: str, kind: str) -> forms.Field:
    if name == "transport":
        return forms.ChoiceField(
            choices=[(each, Destination.Transport(each).label) for each in CHANNELS[kind].ports]
        )
    return fields_of(Destination, name)[name]
