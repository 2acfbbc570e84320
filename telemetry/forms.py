from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from core.forms.base import LongSelect, MomentField
from inventory.models import Network
from telemetry import diagnostics, paths, triage
from telemetry.models import Diagnostic


class NoteForm(forms.Form):
    note = forms.CharField(
        max_length=triage.LONGEST_REASON,
        required=False,
        help_text="Such as a ticket, or what you have tried.",
    )


class UntilForm(forms.Form):
    reason = forms.CharField(max_length=triage.LONGEST_REASON)
    until = MomentField(help_text="In your own time zone.")

    def __init__(self, *args: Any, lasts: timedelta, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["until"].initial = timezone.now() + lasts


class PathForm(forms.Form):
    LABELS = {"source": "From", "destination": "To"}

    def __init__(self, network: Network, given: dict[str, str]) -> None:
        """An end that is not given is the first that differs from the other."""
        ends = paths.ends_of(network)
        self.ends = list(ends.values_list("pk", "name"))
        spare = (str(pk) for pk, _ in self.ends if str(pk) not in given.values())
        super().__init__({name: given.get(name) or next(spare, "") for name in self.LABELS})
        for name, label in self.LABELS.items():
            self.fields[name] = field = forms.ModelChoiceField(ends, label=label)
            field.widget = LongSelect(choices=self.ends)


class PathTestForm(forms.Form):
    kind = forms.ChoiceField(
        label="Test", choices=[each for each in Diagnostic.Kind.choices if each[0] != Diagnostic.Kind.BUNDLE]
    )
    seconds = forms.IntegerField(
        min_value=diagnostics.SHORTEST_SECONDS,
        max_value=diagnostics.LONGEST_SECONDS,
        initial=diagnostics.USUAL_SECONDS,
        help_text="How long a bandwidth test reads.",
    )
    accept_load = forms.BooleanField(
        required=False,
        label="Storage on this path may slow down",
        help_text="Needed for a bandwidth test, which fills the link in the storage class.",
    )

    def __init__(self, *args: Any, network: Network, **options: Any) -> None:
        super().__init__(*args, **options)
        ends = paths.ends_of(network)
        able = ends.filter(platform__in=diagnostics.able_platforms())
        self.fields["source"] = forms.ModelChoiceField(
            able, label="From", help_text="Only hosts that can run tests are listed."
        )
        self.fields["destination"] = forms.ModelChoiceField(ends, label="To")
        self.order_fields(["kind", "source", "destination"])
