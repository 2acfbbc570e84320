"""The latest rates of ports. An old reading is never passed off as a current one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Max, Min, Q, QuerySet, Sum
from django.db.models.functions import Coalesce, Greatest

from inventory.models import Device, Fabric, Port
from lossless.counters import is_gauge
from telemetry import packing, snapshots, units
from telemetry.models import Poll, PortRates
from telemetry.packing import GAP


@dataclass(frozen=True, slots=True)
class Measure:
    """Something that ports are ranked by."""

    label: str
    figures: tuple[str, ...]
    # Where the second, third and fourth shades of a heat map begin. The first is anything above nothing.
    steps: tuple[float, ...] = (10, 100, 1000)

    def value(self, through: str = "") -> Any:
        """The busier direction's, null only if neither is known. `through` leads from another model."""
        one, other = through + self.figures[0], through + self.figures[-1]
        return F(one) if one == other else Greatest(Coalesce(one, other), Coalesce(other, one))

    @property
    def above_nothing(self) -> Q:
        return Q(*((f"{figure}__gt", 0) for figure in self.figures), _connector=Q.OR)

    def shown(self, value: float | None) -> str:
        return units.figure(self.figures[0], value)

    def level(self, value: float) -> int:
        return (value > 0) + sum(value >= step for step in self.steps)


MEASURES = {
    "load": Measure("Load", ("load",), (0.25, 0.5, 0.8)),
    "pauses": Measure("Pauses", ("rx_pause", "tx_pause")),
    "drops": Measure("Drops", ("drops",)),
    "ecn_marks": Measure("ECN marks", ("ecn_marks",), (100, 1000, 10_000)),
    "errors": Measure("Errors", ("errors",)),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Latest:
    """By counter, its rate per second or a gauge's level. None is a gap, and what is not reported is absent."""

    at: datetime | None
    stale: bool
    note: str
    error: str
    rates: dict[str, float | None]


def latest_of(port: Port) -> Latest:
    return latest_of_all([port])[0]


def latest_of_all(ports: Sequence[Port]) -> list[Latest]:
    polls = Poll.objects.in_bulk({port.device_id for port in ports})
    return [_latest(port, polls.get(port.device_id) or Poll()) for port in ports]


def _latest(port: Port, poll: Poll) -> Latest:
    rates: dict[str, float | None] = {}
    if poll.at and (span := (columns := packing.columns_of(poll.layout)).spans.get(port.name)):
        for name, rise in zip(columns.names[port.name], packing.unpack(poll.data, span), strict=True):
            rate = None if rise == GAP else rise / poll.seconds
            rates[name] = round(rate) if rate and is_gauge(name) else rate
    return Latest(
        at=poll.at,
        stale=is_stale(poll.holds_until or poll.at, port.device.fabric),
        note=poll.note if None in rates.values() else "",
        error=poll.error,
        rates=rates,
    )


def is_stale(read_at: datetime | None, fabric: Fabric) -> bool:
    return read_at is None or read_at < snapshots.fresh_since(fabric)


def lately_polled(fabrics: Iterable[Fabric]) -> Q:
    """Picks the devices of these fabrics whose latest poll is current."""
    alike = defaultdict(list)
    for fabric in fabrics:
        alike[fabric.poll_interval_seconds].append(fabric)
    since = ((same, snapshots.fresh_since(same[0])) for same in alike.values())
    each = (Q(fabric__in=same) & (Q(poll__at__gte=at) | Q(poll__holds_until__gte=at)) for same, at in since)
    return Q(Q(pk__in=[]), *each, _connector=Q.OR)


def current(fabrics: Sequence[Fabric]) -> QuerySet[PortRates]:
    # Asked for the recent polls instead, PostgreSQL expects one row and then looks up each port by itself.
    silent = Device.objects.filter(fabric__in=fabrics).exclude(lately_polled(fabrics))
    return PortRates.objects.filter(port__device__fabric__in=fabrics).exclude(port__device__in=silent)


def with_ports() -> QuerySet[PortRates]:
    """Each row has the time of its reading as `at`."""
    rows = PortRates.objects.select_related("port__device__fabric").defer("port__document")
    return rows.annotate(
        at=F("port__device__poll__at"), ages_from=snapshots.ages_from("port__device__poll__")
    ).order_by("port__device_id", "port__position")


def ranked(rows: QuerySet[PortRates], measure: Measure) -> QuerySet[Any]:
    """The ports that show any of a measure, given as `value`, the highest first."""
    return rows.filter(measure.above_nothing).annotate(value=measure.value()).order_by("-value", "pk")


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    # Ports that report the measure, and those of them on which it is above nothing.
    reporting: int
    showing: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Activity:
    """A fabric right now. Devices without a current poll add nothing to it."""

    devices: int
    devices_current: int
    oldest_at: datetime | None
    latest_at: datetime | None
    # What all ports send, so a frame counts once for each cable that it crosses.
    tx_bytes: float | None
    ports: dict[str, Tally]


def activity_of(fabric: Fabric) -> Activity:
    fresh = lately_polled([fabric])
    polls = fabric.devices.filter(Q(poll__isnull=False) | Q(endpoints__controller=1)).aggregate(
        devices=Count("pk", distinct=True),
        devices_current=Count("pk", filter=fresh, distinct=True),
        oldest_at=Min("poll__at", filter=fresh),
        latest_at=Max("poll__at"),
    )
    counts: dict[str, Any] = {}
    for name, measure in MEASURES.items():
        counts[f"{name}_reporting"] = Count(measure.value())
        counts[f"{name}_showing"] = Count("pk", filter=measure.above_nothing)
    found = current([fabric]).aggregate(sent=Sum("tx_bytes"), **counts)
    ports = {
        name: Tally(reporting=found[f"{name}_reporting"], showing=found[f"{name}_showing"])
        for name in MEASURES
    }
    return Activity(tx_bytes=found["sent"], ports=ports, **polls)
