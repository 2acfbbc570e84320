"""Lab devices on which about half of the counters move, cheap enough to run a thousand beside the portal.

Their settings never change, so the lab's own code writes each reply once, with a marked rate in the place of
every moving counter. Later replies only fill in those numbers.
"""

import random
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from lab.device import LabDevice
from lab.platforms.linux.host import LinuxHost
from lab.platforms.nxos.device import NexusSwitch
from lab.platforms.windows.device import WindowsHost
from lab.record import Kind
from lab.session import Account, Result, Stdin
from lab.traffic import STALLED_THROUGHPUT, STORM_PAUSES, CounterName, PortCounters, Tally

T = TypeVar("T")
Rates = dict[tuple[CounterName, int], float]

LOSSLESS = 3
_UPTIME_SECONDS = 30 * 86_400
# The rate is the last 20 digits. That survives sums, products and the divisions by powers of 2 in replies.
_MARK = 2**17 * 10**20
_MARKED = re.compile(r"[0-9]+([0-9]{20})")

_BYTES = {priority: 1.2e9 if priority == LOSSLESS else 2e7 for priority in range(8)}
_HEALTHY: Rates = {
    **{(name, each): rate for name in ("rx_bytes", "tx_bytes") for each, rate in _BYTES.items()},
    **{(name, each): rate / 4000 for name in ("rx_packets", "tx_packets") for each, rate in _BYTES.items()},
    **{(name, LOSSLESS): 20 for name in ("rx_pfc", "tx_pfc")},
    **{(name, LOSSLESS): 200 for name in ("ecn_marks", "cnp_sent", "cnp_handled")},
}
_LOSSY_DROPS: Rates = {("tx_drops", each): 20 for each in range(8) if each != LOSSLESS}


class _Reply:
    """Each counter rises at between half and one and a half times its rate, at random."""

    def __init__(self, text: str, now: float, before: "_Reply | None") -> None:
        pieces = _MARKED.split(text.replace("%", "%%"))
        self._template, self._rates = "%d".join(pieces[::2]), list(map(float, pieces[1::2]))
        self._totals: list[float] = before._totals if before else [rate * 86_400 for rate in self._rates]
        # New rates hold from when the old ones were last counted, not from the next poll.
        self._at: float = before._at if before else now

    def text(self, now: float) -> str:
        seconds, self._at, chance = now - self._at, now, random.random
        pairs = zip(self._totals, self._rates, strict=True)
        self._totals = [total + rate * seconds * (0.5 + chance()) for total, rate in pairs]
        return self._template % tuple(self._totals)


class _Counted(PortCounters):
    def __init__(self, totals: dict[tuple[CounterName, int], int]) -> None:
        super().__init__(cast(Tally, totals))
        self.count = cache(super().__call__)

    def __call__(self, name: CounterName, priority: int | None = None) -> int:
        return self.count(name, priority)


def _marked(rates: Rates) -> PortCounters:
    return _Counted({key: _MARK + round(rate) for key, rate in rates.items()})


class Busy(LabDevice):
    rates = _HEALTHY

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._replies: dict[str, _Reply] = {}
        self._outdated: dict[str, _Reply] = {}
        self._usual = _marked(self.rates)
        self._stormy: dict[str, PortCounters] = {}

    def uptime_seconds(self) -> float:
        return _UPTIME_SECONDS + super().uptime_seconds()

    def counters(self, port: str) -> PortCounters:
        return self._stormy.get(port, self._usual)

    def storm(self, port: str, pauses: CounterName) -> None:
        """From now on the port sends or receives pauses without end, and next to no data."""
        stalled = {key: rate * STALLED_THROUGHPUT for key, rate in self.rates.items()}
        with self.world.lock:
            for reply in self._replies.values():
                reply.text(self.world.clock())
            self._stormy[port] = _marked(stalled | {(pauses, LOSSLESS): STORM_PAUSES})
            self._outdated, self._replies = self._outdated | self._replies, {}

    def reply(self, command: str, write: Callable[[], str]) -> str:
        with self.world.lock:
            now = self.world.clock()
            if command not in self._replies:
                self._replies[command] = _Reply(write(), now, self._outdated.pop(command, None))
            return self._replies[command].text(now)


class BusySwitch(Busy, NexusSwitch):
    """Ports without a cable have link too, as if they led to equipment that Dropless does not manage."""

    rates = _HEALTHY | _LOSSY_DROPS

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for name in ("interface", "governing", "no_drop", "by_group", "classification", "vlans", "class_mtu"):
            setattr(self.config, name, cache(getattr(self.config, name)))

    def link_up(self, port: str) -> bool:
        return True

    def perform(self, line: str, kind: Kind, action: Callable[[], T], **options: Any) -> T | None:
        def replay() -> T:
            return cast(T, self.reply(line, lambda: str(action() or "")))

        return super().perform(line, kind, replay if kind == "read" else action, **options)


class BusyLinux(Busy, LinuxHost):
    def execute(self, command: str, account: Account, stdin: Stdin) -> Result:
        script, run = stdin(), super().execute
        self.answering.wait()
        return Result(self.reply(script, lambda: run(command, account, lambda: script).stdout))


class BusyWindows(WindowsHost):
    """Its replies are small and typed, so it writes each one afresh."""

    def counters(self, port: str) -> PortCounters:
        seconds = self.uptime_seconds()
        return _Counted({key: round(rate * seconds) for key, rate in _HEALTHY.items()})
