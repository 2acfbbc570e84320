from typing import Any

from django import forms
from django.conf import settings
from django.db.models import QuerySet

from core.forms.base import MomentField
from inventory.device_edits import ENDPOINT_FIELDS, UNTIL_READ
from inventory.models import Credential, Device, Endpoint, Fabric, platform_choices
from inventory.sheets import cells

_UNMANAGED = "unmanaged "
_UNMANAGED_CHOICES = (
    "A plain record, never contacted",
    [(_UNMANAGED + kind, f"Unmanaged {kind.replace('other', 'equipment')}") for kind in Device.Kind.values],
)


class NamesField(forms.CharField):
    """A list, typed with commas."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, max_length=6000, **options)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return cells.names(super().clean(value))


class DeviceForm(forms.Form):
    template_name = "inventory/device_fields.html"

    name = forms.CharField(max_length=100)
    platform = forms.ChoiceField(
        choices=lambda: [("", "Detect at the first login"), *platform_choices(), _UNMANAGED_CHOICES],
        required=False,
    )
    site = forms.CharField(required=False, max_length=100)
    rack = forms.CharField(required=False, max_length=100)
    tags = NamesField(help_text="With commas between them.")
    model = forms.CharField(required=False)
    serial = forms.CharField(required=False)
    description = forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))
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
        self.initial = forms.model_to_dict(
            row, ["name", "platform", "description", "site", "rack", "tags", *UNTIL_READ]
        )
        self.initial["address"] = self.noted_address = row.noted_address
        if not row.managed:
            self.initial["platform"] = _UNMANAGED + (row.kind or Device.Kind.OTHER)
        if row.pk and row.endpoint:
            self.initial |= forms.model_to_dict(row.endpoint, ENDPOINT_FIELDS)
        if not row.pk and len(self.credentials) == 1:
            self.initial["credential"] = self.credentials[0].pk
        self._adding = not row.pk
        self.fields["platform"].disabled = row.read_at is not None
        if row.read_at:
            del self.fields["model"], self.fields["serial"]

    def clean(self) -> None:
        values = self.cleaned_data
        values["managed"] = not values.get("platform", "").startswith(_UNMANAGED)
        if not values["managed"]:
            values["kind"] = values.pop("platform").removeprefix(_UNMANAGED)
        address = values.get("address", "")
        if self._adding and not address and "credential" not in self.changed_data:
            # It was only suggested, and a device with no address has no use for it.
            values["credential"] = None
        only_noted = not values["managed"] or (address == self.noted_address and not values.get("credential"))
        values["noted_address"] = address if only_noted else ""
        if only_noted:
            values["address"] = ""

    def field_path(self, path: str) -> str:
        return {"noted_address": "address", "managed": "platform"}.get(path, path)


class BulkEditForm(forms.Form):
    """What is left empty stays as each device has it."""

    MOST_LISTED = 500

    site = forms.CharField(required=False, max_length=100)
    rack = forms.CharField(required=False, max_length=100)
    add_tags = NamesField(label="Add tags")
    remove_tags = NamesField(label="Remove tags")
    platform = forms.ChoiceField(choices=lambda: [("", "As it is"), *platform_choices()], required=False)
    credential = forms.ModelChoiceField(Credential.objects.none(), required=False, empty_label="As it is")
    devices = forms.TypedMultipleChoiceField(
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one device."},
    )
    count = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, matching: QuerySet[Device], **options: Any) -> None:
        super().__init__(*args, **options)
        self.matching = matching
        rows = list(matching.values_list("pk", "name", "fabric_id"))
        self.total = len(rows)
        self.initial = {"devices": [pk for pk, *_ in rows], "count": self.total, **self.initial}
        if self.total > self.MOST_LISTED:
            del self.fields["devices"]
        else:
            del self.fields["count"]
            self.fields["devices"].choices = [row[:2] for row in rows]  # type: ignore[attr-defined]
        if len(fabric_ids := {fabric_id for *_, fabric_id in rows}) == 1:
            credentials = Credential.objects.filter(fabric__in=fabric_ids).defer("secrets")
            self.fields["credential"].queryset = credentials  # type: ignore[attr-defined]
        else:
            del self.fields["credential"]

    def clean(self) -> None:
        given = dict(self.cleaned_data)
        if given.pop("count", self.total) != self.total:
            raise forms.ValidationError(
                "Other devices match now than when you opened this page. Open it again."
            )
        ticked = given.pop("devices", None)
        self.chosen = self.matching if ticked is None else self.matching.filter(pk__in=ticked)
        self.values = {name: "" if value == cells.CLEAR else value for name, value in given.items() if value}
        if not self.values and not self.errors:
            raise forms.ValidationError("Fill in what should change.")

    def field_path(self, path: str) -> str:
        return "add_tags" if path == "tags" else path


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
