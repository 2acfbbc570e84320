"""Devices and cables, each with its health and load."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Max, QuerySet
from django.urls import reverse

from inventory.models import Device, Fabric, Link
from telemetry import health, rates
from telemetry.models import Finding, PortRates

WORST_FIRST = ("critical", "warning", "unknown", "healthy", "unmanaged")


@dataclass(eq=False)
class Node:
    """A box, for one device or for several."""

    label: str
    detail: str
    status: str
    # That of the busiest port, if any has a current reading.
    load: float | None
    url: str
    x: int = 0
    y: int = 0

    @property
    def level(self) -> int:
        return level_of(self.load)


def level_of(load: float | None) -> int:
    return rates.MEASURES["load"].level(load or 0)


def highest(loads: Iterable[float | None]) -> float | None:
    return max((load for load in loads if load is not None), default=None)


class Graph:
    def __init__(self, fabric: Fabric, devices: QuerySet[Device], links: QuerySet[Link]) -> None:
        self.fabric, self.links, self._rows = fabric, links, devices
        self.devices = {
            device.pk: device for device in devices.only("name", "platform", "kind", "managed", "fabric")
        }
        healths = health.of_devices(self.devices.values())
        self.statuses = {
            pk: healths[pk].status if device.managed else "unmanaged" for pk, device in self.devices.items()
        }
        polled = dict(devices.filter(rates.lately_polled([fabric])).values_list("pk", "poll__at"))
        self.oldest_reading = min(filter(None, polled.values()), default=None)
        self.current_rates = PortRates.objects.filter(port__device__in=polled)
        self.loads = dict(self.current_rates.values_list("port__device").annotate(Max("load")))
        self.cabled: dict[int, set[int]] = defaultdict(set)
        for one, other in links.order_by().values_list("a__device", "b__device").distinct():
            self.cabled[one].add(other)
            self.cabled[other].add(one)
        self.switches = {pk for pk, device in self.devices.items() if device.role == "switch"}
        self.ends = [pk for pk in self.devices if pk not in self.switches]
        in_order = [pk for pk in self.devices if pk in self.switches]
        self.spines = [pk for pk in in_order if self.cabled[pk] and self.cabled[pk] <= self.switches]
        self.leaves = sorted(self.switches.difference(self.spines), key=lambda pk: self.devices[pk].name)

    @classmethod
    def whole(cls, fabric: Fabric) -> "Graph":
        return cls(fabric, fabric.devices.all(), fabric.links.all())

    @classmethod
    def around(cls, device: Device) -> "Graph":
        """A switch and what it is cabled to, or the same for each switch of a host or target."""
        centre = {device.pk}
        if device.role != "switch":
            centre |= _cabled_to(centre)
        near = centre | _cabled_to(centre)
        links = Link.objects.filter(a__device__in=near, b__device__in=near)
        return cls(device.fabric, device.fabric.devices.filter(pk__in=near), links)

    @cached_property
    def faults(self) -> dict[int, str]:
        """By port id, the severity of its worst open finding."""
        rows = Finding.objects.open().filter(device__in=self._rows, severity__in=WORST_FIRST)
        worst_last = sorted(rows.values_list("port", "severity"), key=lambda row: -WORST_FIRST.index(row[1]))
        return dict(worst_last)

    def node(self, pk: int) -> Node:
        device = self.devices[pk]
        kind = (
            device.driver.label if device.platform else "Not detected yet" if device.managed else "Unmanaged"
        )
        return Node(device.name, kind, self.statuses[pk], self.loads.get(pk), device.get_absolute_url())

    def shared_node(self, ids: list[int], label: str, detail: str, url: str) -> Node:
        status = min((self.statuses[pk] for pk in ids), key=WORST_FIRST.index)
        return Node(label, detail, status, highest(map(self.loads.get, ids)), url)

    def list_url(self, pk: int) -> str:
        """The list of the devices that share a switch with this one."""
        near = {"cabled_to": min(self.cabled[pk])} if self.cabled[pk] else {}
        return reverse("devices", query={"fabric": self.fabric.pk} | near)


def _cabled_to(device_ids: set[int]) -> set[int]:
    return {
        *Link.objects.filter(a__device__in=device_ids).values_list("b__device", flat=True),
        *Link.objects.filter(b__device__in=device_ids).values_list("a__device", flat=True),
    }
