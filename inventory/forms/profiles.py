from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from core.errors import field_errors
from core.forms.base import add_errors
from inventory.forms.rows import RowsForm
from lossless.profile import EcnDesign, Profile

MAX_CLASSES = 8
PURPOSES = [
    ("", "Not used"),
    ("storage", "Storage"),
    ("cluster", "Cluster heartbeats"),
    ("default", "Everything else"),
    ("other", "Other"),
]


def _class_fields() -> dict[str, forms.Field]:
    return {
        "purpose": forms.ChoiceField(label="Traffic", choices=PURPOSES),
        "priority": forms.IntegerField(label="Priority", min_value=0, max_value=7),
        "percent": forms.IntegerField(label="ETS share (%)", min_value=1, max_value=100),
        "dscp": forms.IntegerField(label="DSCP", min_value=0, max_value=63),
    }


class ProfileForm(RowsForm):
    """Starts from `profile`. Once valid, `design` is the profile entered and `document` its JSON form."""

    template_name = "inventory/profile_fields.html"
    design: Profile

    name = forms.CharField(max_length=100)
    transport = forms.ChoiceField(
        choices=[("roce_v2", "RoCE v2"), ("roce_v1", "RoCE v1"), ("iwarp", "iWARP"), ("tcp", "TCP")],
        help_text="What hosts and targets speak. RoCE slows badly when packets drop; "
        "iWARP and TCP recover by themselves.",
    )
    flow_control = forms.ChoiceField(
        choices=[("pfc", "PFC"), ("global_pause", "Global pause"), ("none", "None")],
        help_text="How a full port avoids dropping. Priority flow control (PFC) pauses only storage; "
        "global pause stops everything on the link.",
    )
    marking = forms.ChoiceField(
        choices=[("pcp", "802.1p"), ("dscp", "DSCP"), ("none", "None")],
        help_text="How switches recognise storage. 802.1p travels in the VLAN tag; "
        "DSCP travels in the IP header and survives routing.",
    )
    mtu = forms.IntegerField(label="MTU", help_text="The largest IP packet in bytes, from 1280 to 9198.")
    watchdog = forms.BooleanField(
        label="PFC watchdog",
        required=False,
        help_text="Lets a switch drop a queue that stays paused, so that a stuck host cannot halt others.",
    )
    headroom_kilobytes = forms.IntegerField(
        label="Least headroom (KB)",
        required=False,
        help_text="Switch buffer for frames still in flight after a pause. Long cables need more. "
        "Empty leaves it to each switch.",
    )
    ecn = forms.BooleanField(
        label="Use ECN",
        required=False,
        help_text="Switches mark packets as a queue builds, and senders slow down before anything is paused. "
        "Left off, each device keeps its own ECN settings.",
    )
    ecn_min_kilobytes = forms.IntegerField(
        label="Minimum threshold (KB)", required=False, help_text="The queue depth at which marking starts."
    )
    ecn_max_kilobytes = forms.IntegerField(
        label="Maximum threshold (KB)", required=False, help_text="Past this depth every packet is marked."
    )
    ecn_probability_percent = forms.IntegerField(
        label="Probability (%)", required=False, initial=100, help_text="The share marked at the maximum."
    )
    ecn_cnp_dscp = forms.IntegerField(
        label="CNP DSCP",
        required=False,
        help_text="Congestion notification packets tell senders to slow down. A DSCP, often 48, "
        "gives them a strict class. Empty for none.",
    )
    ecn_cnp_priority = forms.IntegerField(
        label="CNP priority", required=False, initial=6, help_text="The priority of that strict class."
    )

    def __init__(self, *args: Any, profile: Profile | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        document: dict[str, Any] = profile.model_dump(mode="json") if profile else {"mtu": 9000}
        ecn = document.pop("ecn", None) or {}
        ecn_fields = {f"ecn_{name}": value for name, value in ecn.items()}
        self.initial = document | ecn_fields | {"ecn": bool(ecn)} | dict(self.initial)
        self.add_rows("classes", MAX_CLASSES, _class_fields)

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        document = {name: given[name] for name in Profile.model_fields}
        document["classes"] = self.cleaned_rows(lambda row: row.get("purpose"))
        ecn = {name: given[f"ecn_{name}"] for name in EcnDesign.model_fields}
        document["ecn"] = {k: v for k, v in ecn.items() if v is not None} if given["ecn"] else None
        try:
            with field_errors():
                self.design = Profile.model_validate(document)
        except ValidationError as error:
            add_errors(self, error)

    @property
    def document(self) -> dict[str, Any]:
        return self.design.model_dump(mode="json")
