from typing import Any

from django import forms
from django.conf import settings

from core.forms.base import MomentField
from inventory.device_edits import ENDPOINT_FIELDS
from inventory.models import Credential, Device, Endpoint, Fabric, platform_choices


class DeviceForm(forms.Form):
    template_name = "inventory/device_fields.html"

    name = forms.CharField(max_length=100)
    platform = forms.ChoiceField(
        choices=lambda: [("", "Detect at the first login"), *platform_choices()], required=False
    )
    description = forms.CharField(
        label="Description (optional)", required=False, max_length=2000, widget=forms.Textarea({"rows": 2})
    )
    address = forms.CharField(
        label="Management address", required=False, max_length=253, help_text="A host name or an IP address."
    )
    credential = forms.ModelChoiceField(Credential.objects.none(), required=False, empty_label="None")
    protocol = forms.ChoiceField(
        choices=[("", "The platform's usual one"), *Endpoint.Protocol.choices], required=False
    )
    port = forms.IntegerField(
        required=False, min_value=1, max_value=65_535, help_text="Empty for the protocol's usual port."
    )
    legacy_algorithms = forms.BooleanField(
        label="Allow old SSH algorithms",
        required=False,
        help_text="SHA-1, for a switch that has nothing newer.",
    )

    def __init__(self, *args: Any, fabric: Fabric, row: Device, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fabric, self.credentials = fabric, fabric.credentials.defer("secrets")
        self.fields["credential"].queryset = self.credentials  # type: ignore[attr-defined]
        self.initial = forms.model_to_dict(row, ["name", "platform", "description"])
        if row.pk and row.endpoint:
            self.initial |= forms.model_to_dict(row.endpoint, ENDPOINT_FIELDS)
        self.fields["platform"].disabled = row.read_at is not None


class EndpointForm(forms.Form):
    def __init__(self, *args: Any, device: Device, controller: int, **options: Any) -> None:
        super().__init__(*args, **options)
        whole = DeviceForm(fabric=device.fabric, row=device)
        self.fields = {name: whole.fields[name] for name in ENDPOINT_FIELDS}
        own = device.endpoints.filter(controller=controller).first()
        self.initial = forms.model_to_dict(own, ENDPOINT_FIELDS) if own else {**whole.initial, "address": ""}


class UploadForm(forms.Form):
    file = forms.FileField(label="Saved configuration", required=False, help_text="A text file in UTF-8.")
    configuration = forms.CharField(
        label="Or paste it",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 12, "class": "mono", "spellcheck": "false"}),
    )

    def clean_file(self) -> str:
        if not (file := self.cleaned_data["file"]):
            return ""
        if file.size > (limit := settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
            raise forms.ValidationError(f"The file is larger than {limit // 2**20} MB.")
        try:
            return str(file.read(), "utf-8-sig")
        except UnicodeDecodeError:
            raise forms.ValidationError("The file is not UTF-8 text. Save it as that, or paste it.") from None

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["file"]) == bool(self.cleaned_data["configuration"]):
            raise forms.ValidationError("Choose a file or paste the text: one of the two.")


class MomentForm(forms.Form):
    at = MomentField(label="As it was at", required=False)
