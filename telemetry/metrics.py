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
    parts = ([rises[place] for place in places] for places in _recipes(names))
    return tuple(sum(each) / seconds if each and GAP not in each else None for each in parts)
