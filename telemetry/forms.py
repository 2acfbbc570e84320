from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from inventory.models import Network
from telemetry import paths, triage


class UntilForm(forms.Form):
    reason = forms.CharField(max_length=triage.LONGEST_REASON)
    until = forms.DateTimeField(
        widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
        help_text="In your own time zone.",
    )

    def __init__(self, *args: Any, lasts: timedelta, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["until"].initial = timezone.now() + lasts


class PathForm(forms.Form):
    LABELS = {"source": "From", "destination": "To"}

    def __init__(self, network: Network, given: dict[str, str]) -> None:
        """An end that is not given is the first that differs from the other."""
        ends = paths.ends_of(network)
        spare = (str(pk) for pk in ends.values_list("pk", flat=True)[:3] if str(pk) not in given.values())
        super().__init__({name: given.get(name) or next(spare, "") for name in self.LABELS})
        for name, label in self.LABELS.items():
            self.fields[name] = forms.ModelChoiceField(ends, label=label, empty_label=None)
