from django import forms

from inventory.forms.devices import NamesField
from inventory.ports import KINDS


class PortForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="As the device spells it.")
    kind = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS])
    mac = forms.CharField(label="MAC (optional)", required=False, max_length=50)
    speed_mbps = forms.IntegerField(label="Speed in Mbps (optional)", required=False)
    members = NamesField(
        label="Members (optional)", help_text="The ports beneath a LAG or vNIC, with commas."
    )
    description = forms.CharField(label="Description (optional)", required=False)
