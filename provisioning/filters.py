from django_filters import CharFilter

from core.filters import FabricFilterSet, IdFilter, MomentFilter
from provisioning.models import Change


class ChangeFilter(FabricFilterSet):
    device = IdFilter("targets__device_id")
    author = CharFilter(label="Requested by")
    since = MomentFilter("created_at", "gte", label="From")
    until = MomentFilter("created_at", "lt", label="Before")

    class Meta:
        model = Change
        fields = ["status", "author", "ticket"]
