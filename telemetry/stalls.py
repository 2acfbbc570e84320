"""Tells from one reading that a port may be in a pause storm. The checks decide whether it is."""

from collections.abc import Mapping
from functools import lru_cache

from lossless.checks.back_pressure import COLLAPSED_SHARE, STALLED_SHARE
from lossless.counters import Counter
from lossless.headroom import most_paused_share
from telemetry import metrics
from telemetry.meter import Reading

# How long the pauses of one reading could have held a port, at most, to be worth a second look.
ONSET_SECONDS = 3
_PLACE = {name: place for place, name in enumerate(metrics.FIGURES)}
# For each direction: the pauses, the data that they hold back, and their duration.
_WAYS = (
    (_PLACE["rx_pause"], _PLACE["tx_bytes"], Counter.RX_PAUSE_MICROSECONDS),
    (_PLACE["tx_pause"], _PLACE["rx_bytes"], Counter.TX_PAUSE_MICROSECONDS),
)


def heavily_paused(reading: Reading, speeds_mbps: Mapping[str, int]) -> set[str]:
    """The ports with pauses enough for a stall that began shortly before the reading."""
    columns, found = reading.columns, set()
    for port, span in columns.spans.items():
        if speed := speeds_mbps.get(port):
            frames = max(
                (reading.rises[span.start + place] for place in _pauses(columns.names[port])), default=0
            )
            if most_paused_share(frames, 1, speed) >= ONSET_SECONDS:
                found.add(port)
    return found


@lru_cache(maxsize=1024)
def _pauses(names: tuple[str, ...]) -> list[int]:
    return [*metrics.places_of(Counter.RX_PAUSE, names), *metrics.places_of(Counter.TX_PAUSE, names)]


def looks_stalled(reading: Reading, port: str, figures: tuple[float | None, ...], speed_mbps: int) -> bool:
    for pauses, data, duration in _WAYS:
        frames = figures[pauses]
        if not frames or most_paused_share(frames, 1, speed_mbps) < STALLED_SHARE:
            continue
        rises = reading.columns.of_port(port, reading.rises)
        paused = [rise for name, rise in rises.items() if name.partition(".")[0] == duration]
        if paused and max(paused) / 1e6 >= reading.seconds * STALLED_SHARE:
            return True
        if (figures[data] or 0) * 8 / 1e6 < speed_mbps * COLLAPSED_SHARE:
            return True
    return False
