"""The few figures that sum up a port, from whichever counters its platform has."""

from collections.abc import Sequence
from functools import lru_cache

from lossless.counters import Counter
from telemetry.packing import GAP

# The counters that each figure adds up. These are the fields of `PortRates`.
FIGURES = {
    "rx_bytes": (Counter.RX_BYTES,),
    "tx_bytes": (Counter.TX_BYTES,),
    "rx_pause": (Counter.RX_PAUSE,),
    "tx_pause": (Counter.TX_PAUSE,),
    "ecn_marks": (Counter.ECN_MARKS,),
    "cnp": (Counter.CNP_SENT, Counter.CNP_HANDLED),
    "drops": (Counter.RX_DROPS, Counter.TX_DROPS),
    "errors": (Counter.RX_ERRORS, Counter.TX_ERRORS),
}


def places_of(counter: str, names: Sequence[str]) -> list[int]:
    """Where a counter is among a port's, or failing that the priorities that make it up."""
    if counter in names:
        return [names.index(counter)]
    return [place for place, name in enumerate(names) if name.startswith(f"{counter}.")]


@lru_cache(maxsize=1024)
def _recipes(names: tuple[str, ...]) -> list[list[int]]:
    places = {counter: places_of(counter, names) for counter in Counter}
    # Most platforms count CRC errors among their receive errors, so they are never added to those.
    places[Counter.RX_ERRORS] = places[Counter.RX_ERRORS] or places[Counter.CRC_ERRORS]
    return [[place for each in counters for place in places[each]] for counters in FIGURES.values()]


def figures_of(names: tuple[str, ...], rises: Sequence[int], seconds: float) -> tuple[float | None, ...]:
    """Each of `FIGURES` per second, or None."""
    figures: list[float | None] = []
    for places in _recipes(names):
        total = 0 if places else None
        for place in places:
            total = None if total is None or rises[place] == GAP else total + rises[place]
        figures.append(None if total is None else total / seconds)
    return tuple(figures)


def load_of(figures: tuple[float | None, ...], speed_mbps: int | None) -> float | None:
    """The busier direction's share of line speed."""
    received, sent = figures[:2]
    if not speed_mbps or (received is None and sent is None):
        return None
    return min(1.0, max(received or 0, sent or 0) / (speed_mbps * 125_000))
