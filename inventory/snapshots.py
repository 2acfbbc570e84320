"""Gathers what is stored about a fabric into the domain's snapshot."""

from datetime import timedelta

from django.utils import timezone

from drivers.registry import DRIVERS
from inventory import intents
from inventory.models import CurrentState, Fabric
from lossless.snapshot import Link, Snapshot
from lossless.state import State
from lossless.values import PortRef

# A state this many read intervals old is no longer trusted.
STALE_AFTER_INTERVALS = 3


def states_of(fabric: Fabric) -> dict[str, State]:
    rows = CurrentState.objects.filter(device__fabric=fabric).order_by("device__name")
    return {name: State.model_validate_json(text) for name, text in rows.values_list("device__name", "text")}


def links_of(fabric: Fabric) -> tuple[Link, ...]:
    rows = fabric.links.values_list("a__device__name", "a__name", "b__device__name", "b__name")
    return tuple(Link(a=PortRef(*row[:2]), b=PortRef(*row[2:])) for row in rows)


def snapshot_of(fabric: Fabric) -> Snapshot:
    """Without activity, which telemetry adds."""
    stale_before = timezone.now() - timedelta(seconds=fabric.read_interval_seconds * STALE_AFTER_INTERVALS)
    read_at, unreadable = {}, {}
    for name, when, error, endpoint in fabric.devices.values_list("name", "read_at", "error", "endpoints"):
        if when:
            read_at[name] = when
        if error or not when:
            unreadable[name] = error or "It has not been read yet."
        elif endpoint and when < stale_before:
            unreadable[name] = (
                f"It was last read at {when:%Y-%m-%d %H:%M} UTC, which is too long ago to trust."
            )
    read_only = [platform for platform, driver in DRIVERS.items() if not driver.can_write]
    return Snapshot(
        intent=intents.current(fabric),
        states=states_of(fabric),
        links=links_of(fabric),
        read_at=read_at,
        unreadable=unreadable,
        read_only=tuple(fabric.devices.filter(platform__in=read_only).values_list("name", flat=True)),
    )
