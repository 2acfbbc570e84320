from collections.abc import Callable
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet

from core.access import fabric_lookup
from core.forms.base import MomentField
from core.models import AuditRecord, Job


class IdFilter(filters.NumberFilter):
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **options: Any) -> None:
        # Past 64 bits, the databases overflow instead of finding nothing.
        super().__init__(*args, min_value=0, max_value=2**63 - 1, **options)


def show_by_name(form: forms.Form, name: str, label: str, name_of: Callable[[int], object]) -> None:
    """Turn a filter that a link has set to an id into a menu of that row and "All"."""
    if isinstance(pk := getattr(form, "cleaned_data", {}).get(name), int):
        form[name].label = label
        form.fields[name].widget = forms.Select(choices=[("", "All"), (pk, str(name_of(pk)))])


class MomentFilter(filters.DateTimeFilter):
    field_class = MomentField


class FabricFilterSet(filters.FilterSet):
    """The base of every list's filters: `?fabric=ID`."""

    fabric = IdFilter(method="in_fabric")

    def in_fabric(self, rows: QuerySet[Any], _: str, fabric_id: int) -> QuerySet[Any]:
        return rows.filter(**{fabric_lookup(rows.model): fabric_id})


class AuditFilter(FabricFilterSet):
    device = IdFilter("device_id", label="Device number")
    change = IdFilter("change_id", label="Change number")
    action = filters.CharFilter(lookup_expr="startswith", label="Action starts with")
    object_name = filters.CharFilter(lookup_expr="icontains", label="Object")
    since = MomentFilter("at", "gte", label="From")
    until = MomentFilter("at", "lt", label="Before")
    below = IdFilter("id", "lt", label="Record number below")

    class Meta:
        model = AuditRecord
        fields = ["actor", "object_type"]


class UserFilter(filters.FilterSet):
    q = filters.CharFilter("username", "icontains", label="Name contains")


class TokenFilter(filters.FilterSet):
    q = filters.CharFilter("name", "icontains", label="Name contains")
    user = IdFilter("user_id", label="User number")


class JobFilter(FabricFilterSet):
    subject = IdFilter("subject_id")

    class Meta:
        model = Job
        fields = ["kind", "status"]
