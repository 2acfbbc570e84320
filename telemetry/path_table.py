"""Lays out a path with a column for each port and a row for each setting."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lossless.counters import Counter
from lossless.profile import Profile
from lossless.tracing import Hop
from lossless.values import UNSUPPORTED
from lossless.wording import SETTING_LABELS, describe
from telemetry import metrics, units
from telemetry.rates import Latest

_ALWAYS_SHOWN = (
    "mtu", "tagged_vlans", "trust", "pfc_priorities", "pause", "ets_percent", "ecn", "watchdog", "willing",
)  # fmt: skip


class Cell(NamedTuple):
    text: str
    wrong: bool = False
    muted: bool = False


class Row(NamedTuple):
    label: str
    cells: list[Cell]


def journey(hops: Sequence[Hop], profile: Profile) -> Iterator[Row]:
    """What happens to a storage frame."""
    yield Row("Cable carries the network", [_yes(hop.carried) for hop in hops])
    yield Row("Port is a member", [_yes(hop.member) for hop in hops])
    yield Row("Marking", [Cell(str(hop.marking)) for hop in hops])
    classed = profile.flow_control != "global_pause" and profile.transport != "tcp"
    designed = (None, profile.storage_priority)
    yield Row("Priority", [_number(hop.priority, classed and hop.priority not in designed) for hop in hops])
    yield Row("Queue", [_number(hop.queue) for hop in hops])
    if profile.flow_control != "none":
        unknown = [hop.priority is None or hop.settings.pfc_priorities is None for hop in hops]
        cells = [
            _number(None) if unread and not hop.lossless else _yes(hop.lossless)
            for hop, unread in zip(hops, unknown, strict=True)
        ]
        yield Row("Lossless", cells)


def settings(hops: Sequence[Hop]) -> Iterator[Row]:
    """The main ones, and any other that differs from the profile somewhere."""
    for name, label in SETTING_LABELS.items():
        if name in _ALWAYS_SHOWN or any(name in hop.differences for hop in hops):
            values = [(getattr(hop.settings, name), name in hop.differences) for hop in hops]
            yield Row(
                label, [Cell(describe(name, v), wrong, v in (None, UNSUPPORTED)) for v, wrong in values]
            )


def traffic(hops: Sequence[Hop], readings: Sequence[Latest | None], profile: Profile) -> Iterator[Row]:
    """Each port's latest rates. Bytes and drops are those in the path's direction."""
    priority = profile.storage_priority
    arriving_and_leaving = {
        "Throughput": (Counter.RX_BYTES, Counter.TX_BYTES),
        f"In priority {priority}": (Counter.RX_BYTES.on(priority), Counter.TX_BYTES.on(priority)),
        "By RDMA": (Counter.RDMA_RX_BYTES, Counter.RDMA_TX_BYTES),
        "Pauses sent": (Counter.TX_PAUSE,) * 2,
        "Pauses received": (Counter.RX_PAUSE,) * 2,
        "ECN marks": (Counter.ECN_MARKS,) * 2,
        "Drops": (Counter.RX_DROPS, Counter.TX_DROPS),
        "CRC errors": (Counter.CRC_ERRORS,) * 2,
    }
    for label, (arriving, leaving) in arriving_and_leaving.items():
        counters = (arriving if hop.arriving else leaving for hop in hops)
        yield Row(label, list(map(_rate, readings, counters)))


def _rate(latest: Latest | None, counter: str) -> Cell:
    if latest is None or latest.stale:
        return _number(None)
    values = list(latest.rates.values())
    parts = [values[place] for place in metrics.places_of(counter, list(latest.rates))]
    if not parts:
        return Cell("not reported", muted=True)
    return _number(None) if None in parts else Cell(units.figure(counter, sum(filter(None, parts))))


def _yes(holds: bool) -> Cell:
    return Cell("yes") if holds else Cell("no", wrong=True)


def _number(value: int | None, wrong: bool = False) -> Cell:
    return Cell("unknown", muted=True) if value is None else Cell(str(value), wrong)
