from typing import Any

from django import forms

from core.forms.base import secret_field
from inventory.models import Credential, Fabric


class SecretTextarea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        """Like a password box, it is always sent empty."""


class CredentialForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What you will know it by, such as “Switch admin”.")
    username = forms.CharField(
        label="User name",
        max_length=200,
        required=False,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="For a Windows domain account, DOMAIN\\name or name@domain. For SNMP v2c, leave it empty and "
        "give the community as the password. For v3, monitor (SHA-1, AES-128) or monitor:sha256:aes.",
    )
    password = secret_field("Password")
    private_key = forms.CharField(
        label="SSH private key (instead of a password)",
        required=False,
        max_length=20_000,
        widget=SecretTextarea({"rows": 3, "class": "mono", "spellcheck": "false", "autocomplete": "off"}),
    )
    second_secret = secret_field(
        "Second secret (optional)", "The enable password, sudo password or SNMPv3 privacy secret."
    )

    def __init__(self, *args: Any, fabric: Fabric, row: Credential, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial = {"name": row.name, "username": row.username}

    def clean_private_key(self) -> str:
        # Browsers send every line break as CRLF.
        return "".join(f"{line}\n" for line in self.cleaned_data["private_key"].splitlines())
