"""What each case cost at each size, and whether it grew by more than it may."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

# From one size to the next, ten times as large.
MOST_GROWTH, MOST_GROWTH_OF_WHOLE_FABRIC = 2, 12
# These show, judge or write out every device or port of the fabric.
WHOLE_FABRIC = re.compile(
    r"""fabric|heat_map|top_ports|fabric_discovery|unchecked|metrics.*|compliance.*|adopt(_|ion-).*|.*\ export=\w+
    |fabric-(intent|export-sheets|activity|snapshot|file)|fabric_file|inventory_export|network-(list|detail)
    |change|change_(approve|apply)|change-detail|find\ and\ accept.*|announce.*|dropless\ .*""",
    re.VERBOSE,
)
SLOWEST_SHOWN = 10


class Cost(NamedTuple):
    # Processor time, of which `database_ms` is the database's part.
    milliseconds: float
    database_ms: float = 0
    queries: int = 0
    kilobytes: float = 0


Costs = dict[str, Cost]
FAILED = Cost(math.inf)


def growth(name: str, by_size: dict[int, Costs]) -> float | None:
    """Between the two largest sizes."""
    costs = [by_size[size].get(name) for size in sorted(by_size)[-2:]]
    return (
        costs[1].milliseconds / costs[0].milliseconds if len(costs) == 2 and costs[0] and costs[1] else None
    )


def most_growth(name: str) -> int:
    return MOST_GROWTH_OF_WHOLE_FABRIC if WHOLE_FABRIC.fullmatch(name) else MOST_GROWTH


def misses(by_size: dict[int, Costs]) -> list[str]:
    """Worst first."""
    excess = {name: (growth(name, by_size) or 0) / most_growth(name) for name in by_size[max(by_size)]}
    return sorted((name for name in excess if excess[name] > 1), key=lambda name: -excess[name])


def report(by_size: dict[int, Costs]) -> Iterator[str]:
    largest, missed = by_size[max(by_size)], misses(by_size)
    slowest = sorted(largest, key=lambda name: -largest[name].milliseconds)[:SLOWEST_SHOWN]
    sizes = "".join(f"{size:>10,}" for size in sorted(by_size))
    for title, names in (
        ("Processor ms, by devices", list(largest)),
        ("Slowest", slowest),
        ("Missed", missed),
    ):
        yield f"\n{title:44}{sizes}  database queries      kB  growth most"
        yield from (_line(name, by_size) for name in names)
    yield f"\n{len(missed)} of {len(largest)} grew by more than they may."


def _line(name: str, by_size: dict[int, Costs]) -> str:
    costs, grown = [by_size[size].get(name) for size in sorted(by_size)], growth(name, by_size)
    times = "".join(f"{cost.milliseconds:10,.1f}" if cost else " " * 10 for cost in costs)
    last = by_size[max(by_size)][name]
    judged = f"{grown:8.1f}{most_growth(name):5}" if grown else ""
    return f"{name:44}{times}{last.database_ms:10,.1f}{last.queries or '':>8}{last.kilobytes:8,.0f}{judged}"
