from typing import Any

from django import forms

from core.forms.base import secret_field
from inventory.credentials import SECRET_FIELDS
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
    kerberos = forms.BooleanField(
        label="Use Kerberos for WinRM",
        required=False,
        help_text="In place of NTLM. Give the user as name@domain, and each host by its full DNS name.",
    )

    def __init__(self, *args: Any, fabric: Fabric, row: Credential, may_refer: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial = forms.model_to_dict(row, ["name", "username", "kerberos", "jump_host"])
        self.refers = bool(row.references)
        if fabric.jump_hosts.exists():
            self.fields["jump_host"] = forms.ModelChoiceField(
                fabric.jump_hosts.all(),
                required=False,
                empty_label="None",
                help_text="SSH devices with this credential are reached through it.",
            )
        for name in SECRET_FIELDS:
            if may_refer or name in row.references:
                self.fields[f"references_{name}"] = forms.CharField(
                    label=f"Where the {name.replace('_', ' ')} is",
                    required=False,
                    disabled=not may_refer,
                    initial=row.references.get(name),
                )

    def reference_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("references_")]

    def clean(self) -> dict[str, Any]:
        given = {name: self.cleaned_data.pop(f"references_{name}", "") for name in SECRET_FIELDS}
        return self.cleaned_data | {"references": {name: each for name, each in given.items() if each}}

    def clean_private_key(self) -> str:
        # Browsers send every line break as CRLF.
        return "".join(f"{line}\n" for line in self.cleaned_data["private_key"].splitlines())
