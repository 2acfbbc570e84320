from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet

from core.access import fabric_lookup
from core.models import AuditRecord, Job


class IdFilter(filters.NumberFilter):
    field_class = forms.IntegerField


class FabricFilterSet(filters.FilterSet):
    """The base of every list's filters: `?fabric=ID`."""

    fabric = IdFilter(method="in_fabric")

    def in_fabric(self, rows: QuerySet[Any], _: str, fabric_id: int) -> QuerySet[Any]:
        return rows.filter(**{fabric_lookup(rows.model): fabric_id})


class AuditFilter(FabricFilterSet):
    device = IdFilter("device_id")
    change = IdFilter("change_id")
    action = filters.CharFilter(lookup_expr="startswith", label="Action starts with")
    object_name = filters.CharFilter(lookup_expr="icontains", label="Object name contains")
    since = filters.DateTimeFilter("at", "gte", label="From")
    until = filters.DateTimeFilter("at", "lt", label="Before")

    class Meta:
        model = AuditRecord
        fields = ["actor", "object_type"]


class JobFilter(FabricFilterSet):
    subject = IdFilter("subject_id")

    class Meta:
        model = Job
        fields = ["kind", "status"]
