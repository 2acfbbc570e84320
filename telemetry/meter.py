"""Turns a device's running totals into rises. What cannot be known is a gap, never a spike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from operator import sub

from lossless.counters import Counter, Counters
from telemetry.models import Note
from telemetry.packing import GAP, Columns

# A rise over more polling intervals than this says nothing about when it happened.
LONGEST_SPAN_INTERVALS = 4
FASTEST_PORT_MBPS = 1_600_000
# A reading's instant is known only roughly, so a full link can seem to run this much too fast.
TIMING_SLACK = 1.25
UPTIME_SLACK_SECONDS = 5
WRAP = 2**32
# A wrap that implies no more than this rise is believed even of a counter that was idle.
SMALL_RISE = 2**16
# No buffer holds a terabyte. Some devices give all ones for a level that they do not know.
HIGHEST_LEVEL = 2**40


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """How much each counter rose in the `seconds` before `at`. A gauge has its level times those."""

    at: datetime
    seconds: float
    columns: Columns
    rises: Sequence[int]
    note: str = ""
    rebooted_at: datetime | None = None


class Meter:
    """Remembers one device's last totals. `last_read` is when anybody last read them, if ever."""

    def __init__(self, last_read: datetime | None = None) -> None:
        self._at = last_read
        self._tick: float | None = None
        self._uptime: float | None = None
        self._columns = Columns(())
        self._totals: Sequence[int] = ()
        self._last: Reading | None = None

    def read(
        self,
        counters: Counters,
        *,
        at: datetime,
        tick: float,
        interval: float,
        speeds_mbps: Mapping[str, int],
    ) -> Reading:
        """`tick` is from a monotonic clock, so that setting the time of day bends no rate."""
        before, totals = self._align(counters)
        levels = [totals[place] for place in self._columns.gauges]
        for place in self._columns.gauges:
            before[place] = totals[place] = 0
        if self._tick is not None:
            seconds = tick - self._tick
        else:
            seconds = max(0, (at - self._at).total_seconds()) if self._at else 0
        uptime, rebooted_at = counters.uptime_seconds, None
        rises, note = [GAP] * len(totals), ""
        if uptime is not None and self._booted_within(seconds, uptime):
            note, rebooted_at = Note.REBOOT, at - timedelta(seconds=min(uptime, seconds))
        elif seconds > interval * LONGEST_SPAN_INTERVALS:
            note = Note.MISSED
        elif self._tick is None or seconds <= 0:
            note = Note.BASELINE
        else:
            for port, span in self._columns.spans.items():
                ceiling = int((speeds_mbps.get(port) or FASTEST_PORT_MBPS) * 125_000 * seconds)
                rises[span], why = self._port(port, before[span], totals[span], counters, seconds, ceiling)
                note = note or why
            for place, level in zip(self._columns.gauges, levels, strict=True):
                if level and rises[place] != GAP:
                    rises[place] = round(level * seconds) if level < HIGHEST_LEVEL else GAP
        self._at, self._tick, self._uptime, self._totals = at, tick, uptime, totals
        self._last = Reading(
            at=at, seconds=seconds, columns=self._columns, rises=rises, note=note, rebooted_at=rebooted_at
        )
        return self._last

    def _booted_within(self, seconds: float, uptime: float) -> bool:
        without_a_reboot = (self._uptime or 0) + seconds
        return uptime < min(seconds + UPTIME_SLACK_SECONDS, without_a_reboot - UPTIME_SLACK_SECONDS)

    def _align(self, counters: Counters) -> tuple[list[int | None], list[int]]:
        """The last totals and the new ones, both in the order of the new."""
        before: list[int | None] = list(self._totals)
        names = [(port, tuple(totals)) for port, totals in counters.ports.items()]
        if names != list(self._columns.names.items()):
            keys = ((port, name) for port, each in self._columns.names.items() for name in each)
            known = dict(zip(keys, before, strict=True))
            before = [known.get((port, name)) for port, each in names for name in each]
            self._columns = Columns(names)
        return before, list(chain.from_iterable(totals.values() for totals in counters.ports.values()))

    def _port(
        self,
        port: str,
        before: Sequence[int | None],
        totals: list[int],
        counters: Counters,
        seconds: float,
        ceiling: int,
    ) -> tuple[list[int], str]:
        if None not in before:
            rises = list(map(sub, totals, before))
            if not rises or 0 <= min(rises) <= max(rises) <= ceiling:
                return rises, ""
        rises, note = [], ""
        for name, old, new in zip(self._columns.names[port], before, totals, strict=True):
            rise = GAP if old is None else new - old
            if old is not None and rise < 0:
                rise += WRAP
                if name not in counters.narrow or not 0 <= rise <= self._largest_wrap(port, name, seconds):
                    # Those that did not fall may have been cleared too, and have caught up since.
                    return [GAP] * len(totals), Note.RESET
            if rise > ceiling * TIMING_SLACK:
                if name in (Counter.RX_BYTES, Counter.TX_BYTES):
                    return [GAP] * len(totals), Note.IMPOSSIBLE
                rise, note = GAP, Note.IMPOSSIBLE
            rises.append(min(rise, ceiling))
        return rises, note

    def _largest_wrap(self, port: str, name: str, seconds: float) -> float:
        """A cleared counter looks like a wrap, so one is believed only if the pace stays much the same."""
        last = self._last
        if last is None or not last.seconds or port not in last.columns.names:
            return SMALL_RISE
        pace = last.columns.of_port(port, last.rises).get(name, 0) / last.seconds
        return max(SMALL_RISE, 2 * pace * seconds)
