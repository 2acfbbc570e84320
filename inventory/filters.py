import django_filters as filters

from core.filters import FabricFilterSet, IdFilter
from core.models import Grant
from inventory.models import Device, Fabric, Port, StateRecord


class FabricFilter(FabricFilterSet):
    class Meta:
        model = Fabric
        fields = ["name", "changes_enabled"]


class NamedFilter(FabricFilterSet):
    name = filters.CharFilter()


class DeviceFilter(FabricFilterSet):
    q = filters.CharFilter("name", "icontains", label="Name contains")

    class Meta:
        model = Device
        fields = ["name", "platform", "serial"]


class PartFilter(NamedFilter):
    device = IdFilter("device_id")


class PortFilter(PartFilter):
    network = IdFilter("networks")

    class Meta:
        model = Port
        fields = ["kind", "mac"]


class StateRecordFilter(FabricFilterSet):
    device = IdFilter("device_id")
    until = filters.DateTimeFilter("at", "lte")

    class Meta:
        model = StateRecord
        fields: list[str] = []


class GrantFilter(FabricFilterSet):
    user = IdFilter("user_id")

    class Meta:
        model = Grant
        fields = ["role"]
