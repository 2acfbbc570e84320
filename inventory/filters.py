import django_filters as filters
from django import forms
from django.db.models import Q, QuerySet

from core.filters import FabricFilterSet, IdFilter, MomentFilter
from core.models import Grant
from inventory import search
from inventory.models import Device, Fabric, Link, Port, StateRecord


class _KnownFrom(forms.NullBooleanSelect):
    def __init__(self) -> None:
        super().__init__()
        self.choices = [("unknown", "All"), ("false", "The device"), ("true", "Entered")]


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

    site = filters.CharFilter(lookup_expr="iexact", label="Site")
    rack = filters.CharFilter(lookup_expr="iexact", label="Rack")
    tag = filters.CharFilter(method="tagged", label="Tag")

    class Meta:
        model = Device
        fields = ["platform", "serial", "managed"]

    def tagged(self, rows: QuerySet[Device], _: str, tag: str) -> QuerySet[Device]:
        # SQLite cannot look inside a JSON list, and no tag holds a quote.
        return rows.filter(tags__icontains=f'"{tag}"')

    def with_cable_to(self, rows: QuerySet[Device], _: str, device_id: int) -> QuerySet[Device]:
        return rows.filter(
            Q(pk__in=Link.objects.filter(a__device=device_id).values("b__device"))
            | Q(pk__in=Link.objects.filter(b__device=device_id).values("a__device"))
        )


class LinkFilter(FabricFilterSet):
    q = filters.CharFilter(method="at_device", label="Device name contains")

    def at_device(self, rows: QuerySet[Link], _: str, text: str) -> QuerySet[Link]:
        named = Device.objects.filter(name__icontains=text)
        return rows.filter(Q(a__device__in=named) | Q(b__device__in=named))


class PartFilter(NamedFilter):
    device = IdFilter("device_id")


class PortFilter(PartFilter):
    network = IdFilter("networks")

    device_name = filters.CharFilter("device__name", "icontains", label="Device name contains")
    mac = filters.CharFilter(method="with_mac", label="MAC")
    entered = filters.BooleanFilter(label="Known from", widget=_KnownFrom)

    class Meta:
        model = Port
        fields = ["kind"]

    def with_mac(self, rows: QuerySet[Port], _: str, text: str) -> QuerySet[Port]:
        return rows.filter(mac=search.mac_of(text) or text)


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
