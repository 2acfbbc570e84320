from typing import Any

from django import forms
from django.db.models import Exists, OuterRef
from django.http import QueryDict

from core.forms.base import MomentField
from inventory.forms.menus import device_field
from inventory.models import Fabric, Port
from lossless.presets import PRESETS
from lossless.wording import SETTING_LABELS
from provisioning.models import Change

KEEP = "keep"


class ScopeForm(forms.Form):
    networks = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, help_text="Only the ports of these networks are changed."
    )

    def __init__(self, *args: Any, fabric: Fabric, query: QueryDict, **options: Any) -> None:
        super().__init__(*args, **options)
        networks = fabric.networks.select_related("profile").defer("subnets")
        _offer(
            self, "networks", [(each.name, f"{each} (side {each.side}, {each.profile})") for each in networks]
        )
        self.fields["devices"] = device_field(
            fabric.devices.filter(Exists(Port.objects.filter(device=OuterRef("pk"), networks__isnull=False))),
            query,
            many=True,
            required=False,
            label="Only these devices",
            help_text="With none ticked, every device that has a port in those networks.",
        )


class ProfileChoiceForm(forms.Form):
    profile = forms.ChoiceField(
        widget=forms.RadioSelect,
        initial=KEEP,
        help_text="A profile is the design: transport, flow control, marking, shares and MTU. "
        "An edit takes effect only if this change runs.",
    )

    def __init__(self, *args: Any, fabric: Fabric, **options: Any) -> None:
        super().__init__(*args, **options)
        own = [
            (f"own:{name}", f"Use or edit {name}") for name in fabric.profiles.values_list("name", flat=True)
        ]
        presets = [
            (f"preset:{key}", f"Start from the preset {preset.name}") for key, preset in PRESETS.items()
        ]
        _offer(
            self,
            "profile",
            [(KEEP, "Keep each network's profile, and fix whatever differs from it"), *own, *presets],
        )


class ReasonForm(forms.Form):
    reason = forms.CharField(
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 2}),
        help_text="For the approver, and for whoever reads the history.",
    )
    ticket = forms.CharField(required=False, max_length=200, help_text="A ticket's number or address.")


class AcknowledgingForm(forms.Form):
    """Offers whichever of a change's risks nobody has accepted yet."""

    needs_all = False

    def __init__(self, *args: Any, change: Change, **options: Any) -> None:
        super().__init__(*args, **options)
        waiting = [each for each in change.preview.acknowledgements if each.code not in change.acknowledged]
        self._boxes = {each.code: each.text for each in waiting if not each.typed}
        if self._boxes:
            self.fields["acknowledge"] = forms.MultipleChoiceField(
                label="I accept these risks",
                choices=self._boxes,
                required=False,
                widget=forms.CheckboxSelectMultiple,
            )
        self._typed = {f"typed_{index}": each for index, each in enumerate(waiting) if each.typed}
        for name, each in self._typed.items():
            self.fields[name] = forms.CharField(
                label=f"Type “{each.code}”", help_text=each.text, required=self.needs_all
            )

    def clean_acknowledge(self) -> list[str]:
        ticked: list[str] = self.cleaned_data["acknowledge"]
        if self.needs_all and self._boxes.keys() - ticked:
            raise forms.ValidationError("This change runs only once each of these is ticked.")
        return ticked

    def clean(self) -> None:
        for name, each in self._typed.items():
            typed = self.cleaned_data.pop(name, "")
            if typed == each.code:
                self.cleaned_data.setdefault("acknowledge", []).append(typed)
            elif typed:
                self.add_error(name, "That is not what was asked for.")


class ApprovalForm(AcknowledgingForm):
    digest = forms.CharField(widget=forms.HiddenInput)
    reason = forms.CharField(label="Comment", required=False, max_length=2000)


class ApplyForm(AcknowledgingForm):
    needs_all = True

    window_start = MomentField(label="Start at", required=False, help_text="Empty to start now.")
    window_end = MomentField(label="Window closes at", required=False, help_text="No wave starts after this.")


class AdoptionForm(forms.Form):
    setting = forms.ChoiceField(choices=SETTING_LABELS)
    port = forms.CharField(strip=False)
    adopted = forms.BooleanField(required=False)


def _offer(form: forms.Form, name: str, choices: list[Any]) -> None:
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = choices
