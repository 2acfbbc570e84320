import django_filters as filters
from django.db.models import Q, QuerySet

from core.filters import FabricFilterSet, IdFilter, MomentFilter
from core.models import Grant
from inventory.models import Device, Fabric, Link, Port, StateRecord


class FabricFilter(FabricFilterSet):
    q = filters.CharFilter("name", "icontains", label="Name contains")

    class Meta:
        model = Fabric
        fields = ["name", "changes_enabled"]


class NamedFilter(FabricFilterSet):
    name = filters.CharFilter()
    q = filters.CharFilter("name", "icontains", label="Name contains")


class DeviceFilter(NamedFilter):
    cabled_to = IdFilter(method="with_cable_to", label="Cabled to device number")

    class Meta:
        model = Device
        fields = ["platform", "serial"]

    def with_cable_to(self, rows: QuerySet[Device], _: str, device_id: int) -> QuerySet[Device]:
        return rows.filter(
            Q(pk__in=Link.objects.filter(a__device=device_id).values("b__device"))
            | Q(pk__in=Link.objects.filter(b__device=device_id).values("a__device"))
        )


class LinkFilter(FabricFilterSet):
    q = filters.CharFilter(method="at_device", label="Device name contains")

    def at_device(self, rows: QuerySet[Link], _: str, text: str) -> QuerySet[Link]:
        return rows.filter(Q(a__device__name__icontains=text) | Q(b__device__name__icontains=text))


class PartFilter(NamedFilter):
    device = IdFilter("device_id")


class PortFilter(PartFilter):
    network = IdFilter("networks")

    class Meta:
        model = Port
        fields = ["kind", "mac"]


class StateRecordFilter(FabricFilterSet):
    device = IdFilter("device_id")
    until = MomentFilter("at", "lte")

    class Meta:
        model = StateRecord
        fields: list[str] = []


class GrantFilter(FabricFilterSet):
    user = IdFilter("user_id", label="User number")

    class Meta:
        model = Grant
        fields = ["role"]
