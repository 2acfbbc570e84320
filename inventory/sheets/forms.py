from typing import Any

from django import forms
from django.db.models import QuerySet

from core.exports import FORMATS
from inventory.models import Credential, Fabric
from inventory.sheets import reading, writing


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class ImportForm(forms.Form):
    file = forms.Field(
        label="Files",
        widget=SeveralFiles({"accept": ".csv,.tsv,.txt,.xlsx"}),
        help_text=f"CSV in UTF-8 or xlsx, up to {reading.MOST_BYTES // 2**20} MB and {reading.MOST_ROWS:,} rows.",
    )
    credential = forms.ModelChoiceField(
        Credential.objects.none(),
        required=False,
        empty_label="None",
        help_text="For devices that have an address and no credential. Secrets never come from a sheet.",
    )

    def __init__(self, *args: Any, fabric: Fabric, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["credential"].queryset = fabric.credentials.defer("secrets")  # type: ignore[attr-defined]


class ExportForm(forms.Form):
    fabric = forms.ModelChoiceField(Fabric.objects.none(), empty_label=None)
    table = forms.ChoiceField(
        label="What",
        choices=[
            (name, "Devices, ports and cables" if name == writing.EVERYTHING else name.capitalize())
            for name in writing.TABLES
        ],
    )
    type = forms.ChoiceField(label="Format", choices=[(name, name) for name in reversed(FORMATS)])

    def __init__(self, *args: Any, fabrics: QuerySet[Fabric], **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["fabric"].queryset = fabrics  # type: ignore[attr-defined]
