"""The latest rates of ports. An old reading is never passed off as a current one."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce, Greatest

from inventory.models import Fabric, Port
from telemetry import packing, snapshots
from telemetry.models import Poll, PortRates
from telemetry.packing import GAP


@dataclass(frozen=True, slots=True, kw_only=True)
class Latest:
    """Per second, by counter. None is a gap, and a counter that is not reported is absent."""

    at: datetime | None
    stale: bool
    note: str
    error: str
    rates: dict[str, float | None]


def latest_of(port: Port) -> Latest:
    poll = Poll.objects.filter(device=port.device_id).first() or Poll()
    rates: dict[str, float | None] = {}
    if poll.at and (span := (columns := packing.columns_of(poll.layout)).spans.get(port.name)):
        rises = zip(columns.names[port.name], packing.unpack(poll.data, span), strict=True)
        rates = {name: None if rise == GAP else rise / poll.seconds for name, rise in rises}
    return Latest(
        at=poll.at,
        stale=is_stale(poll.at, port.device.fabric),
        note=poll.note if None in rates.values() else "",
        error=poll.error,
        rates=rates,
    )


def is_stale(read_at: datetime | None, fabric: Fabric) -> bool:
    return read_at is None or read_at < snapshots.fresh_since(fabric)


def with_ports() -> QuerySet[PortRates]:
    """Each row has the time of its reading as `at`."""
    rows = PortRates.objects.select_related("port__device__fabric").defer("port__document")
    return rows.annotate(at=F("port__device__poll__at")).order_by("port__device_id", "port__position")


def highest(fabric: Fabric, *figures: str, count: int = 5) -> QuerySet[PortRates]:
    """The ports on which any of some figures, given as `value`, is highest right now."""
    fresh = with_ports().filter(
        port__device__fabric=fabric, port__device__poll__at__gte=snapshots.fresh_since(fabric)
    )
    value = Greatest(*(Coalesce(F(name), 0.0) for name in figures), 0.0)
    return fresh.annotate(value=value).filter(value__gt=0).order_by("-value", "pk")[:count]
