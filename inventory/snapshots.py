"""Gathers what is stored about a fabric into the domain's snapshot."""

from datetime import timedelta
from sys import intern
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from drivers.registry import DRIVERS
from inventory import intent_parts, intents, models
from inventory.cable_plan import at_ports
from inventory.models import CurrentState, Device, Fabric, Port
from inventory.states import by_device_name, states_of
from lossless.collector import collector_paused
from lossless.snapshot import Link, Snapshot
from lossless.values import PortRef

# A state this many read intervals old is no longer trusted.
STALE_AFTER_INTERVALS = 3


def links_of(fabric: Fabric) -> tuple[Link, ...]:
    return _cables(fabric.links.all())


def _cables(cables: QuerySet[Any]) -> tuple[Link, ...]:
    rows = cables.values_list("a__device__name", "a__name", "b__device__name", "b__name")
    return tuple(Link(a=_end(*row[:2]), b=_end(*row[2:])) for row in rows)


def _end(device: str, port: str) -> PortRef:
    return PortRef(intern(device), intern(port))


def distrust(device: Device) -> str:
    """Why its stored state cannot be relied on, if so."""
    if not device.managed:
        return "It is unmanaged, so nothing is read from it."
    if device.error or not device.read_at:
        return device.error or "It has not been read yet."
    trusted_for = timedelta(seconds=device.fabric.read_interval_seconds * STALE_AFTER_INTERVALS)
    if device.endpoint and timezone.now() - device.read_at > trusted_for:
        return f"It was last read at {device.read_at:%Y-%m-%d %H:%M} UTC, which is too long ago to trust."
    return ""


@collector_paused()
def snapshot_of(fabric: Fabric) -> Snapshot:
    """Without activity, which telemetry adds."""
    return _snapshot(
        list(fabric.devices.prefetch_related("endpoints")),
        intent=intents.current(fabric),
        states=states_of(fabric),
        links=links_of(fabric),
        planned=_cables(fabric.planned_cables.all()),
    )


def part_of(fabric: Fabric, **lookups: Any) -> Snapshot:
    """As if the fabric held only the devices that match, and had no cable plan."""
    devices = list(fabric.devices.filter(**lookups).prefetch_related("endpoints"))
    return _snapshot(
        devices,
        intent=intent_parts.of_devices(fabric, devices),
        states=by_device_name(CurrentState.objects.filter(device__in=devices)),
        links=_cables(fabric.links.filter(a__device__in=devices, b__device__in=devices)),
    )


def cables_on(ports: QuerySet[Port]) -> tuple[Link, ...]:
    return _cables(models.Link.objects.filter(at_ports(ports.order_by().values_list("pk", flat=True))))


def devices_joined_by(ports: QuerySet[Port]) -> set[str]:
    """The names at both ends of their cables."""
    return {end.device for cable in cables_on(ports) for end in (cable.a, cable.b)}


def _snapshot(devices: list[Device], **parts: Any) -> Snapshot:
    read_only = {platform for platform, driver in DRIVERS.items() if not driver.can_write}
    return Snapshot(
        read_at={device.name: device.read_at for device in devices if device.read_at},
        unreadable={device.name: why for device in devices if (why := distrust(device))},
        unmanaged=tuple(device.name for device in devices if not device.managed),
        read_only=tuple(device.name for device in devices if device.platform in read_only),
        **parts,
    )
