from datetime import timedelta
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone

from core.forms.base import MomentField
from inventory.forms.menus import device_field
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

    def __init__(self, network: Network, query: QueryDict) -> None:
        """An end that is not given is the first that differs from the other."""
        ends, given = paths.ends_of(network), {name: query.get(name) for name in self.LABELS}
        first = [str(pk) for pk in ends.values_list("pk", flat=True)[:2]]
        self.has_ends = len(first) > 1
        spare = (pk for pk in first if pk not in given.values())
        super().__init__({name: pk or next(spare, "") for name, pk in given.items()})
        for name, label in self.LABELS.items():
            self.fields[name] = device_field(ends, query, label=label, empty_label=None)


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

    def __init__(self, *args: Any, network: Network, query: QueryDict, **options: Any) -> None:
        super().__init__(*args, **options)
        ends = paths.ends_of(network)
        able = ends.filter(platform__in=diagnostics.able_platforms())
        self.fields["source"] = device_field(
            able, query, label="From", help_text="Only hosts that can run tests are listed."
        )
        self.fields["destination"] = device_field(ends, query, label="To")
        self.order_fields(["kind", "source", "destination"])
