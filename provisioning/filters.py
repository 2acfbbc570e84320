import django_filters as filters

from core.filters import FabricFilterSet, IdFilter
from provisioning.models import Change


class ChangeFilter(FabricFilterSet):
    device = IdFilter("targets__device_id")
    since = filters.DateTimeFilter("created_at", "gte", label="From")
    until = filters.DateTimeFilter("created_at", "lt", label="Before")

    class Meta:
        model = Change
        fields = ["status", "author", "ticket"]
