from typing import Any

from django import forms

from core.forms.base import fields_of
from core.models import Role, User
from core.processes import DEFAULT_GROUP
from inventory.models import Fabric

SETTING_LABELS = {
    "changes_enabled": "Allow changes to devices",
    "second_approver": "Require a second person's approval",
    "soak_seconds": "Soak time (seconds)",
    "read_interval_seconds": "Read settings every (seconds)",
    "poll_interval_seconds": "Poll counters every (seconds)",
    "worker_group": "Worker group",
}
ROLES = [
    (Role.VIEWER, "Viewer: sees everything, changes nothing"),
    (Role.RESPONDER, "Responder: a viewer who is on call, and can acknowledge findings"),
    (Role.OPERATOR, "Operator: edits the inventory and design, plans and applies changes"),
    (Role.APPROVER, "Approver: approves changes"),
    (Role.ADMIN, "Admin: all of these, and settings, keys and roles"),
]
EVERY_FABRIC = "all"


class FabricForm(forms.Form):
    def __init__(self, *args: Any, row: Fabric, with_settings: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields |= fields_of(
            Fabric,
            "name",
            "description",
            *(SETTING_LABELS if with_settings else ()),
            labels=SETTING_LABELS | {"description": "Description (optional)"},
            widgets={"description": forms.Textarea({"rows": 2})},
        )
        self.initial = forms.model_to_dict(row, list(self.fields))
        if with_settings:
            self.fields["worker_group"].required = False

    def clean_worker_group(self) -> str:
        return self.cleaned_data["worker_group"] or DEFAULT_GROUP


class GrantForm(forms.Form):
    user = forms.ModelChoiceField(User.objects.order_by("username"), empty_label="Choose a user")
    role = forms.ChoiceField(choices=ROLES, widget=forms.RadioSelect, initial=Role.VIEWER)

    def __init__(self, *args: Any, fabrics: list[Fabric], everywhere: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        choices = [(str(fabric.pk), fabric.name) for fabric in fabrics]
        self.fields["fabric"] = forms.TypedChoiceField(
            choices=choices + [(EVERY_FABRIC, "Every fabric, present and future")] * everywhere,
            coerce=lambda value: None if value == EVERY_FABRIC else int(value),
        )
