"""Watches drop counters around a wave."""

from collections.abc import Callable, Set

from lossless.counters import Counter
from lossless.values import PortRef
from provisioning.fleet import Fleet
from provisioning.running import clock

LOSSES = (Counter.RX_DROPS, Counter.TX_DROPS, Counter.CRC_ERRORS)
LOOK_EVERY_SECONDS = 5
# A port has regressed when it loses this many frames more than twice its earlier rate would explain.
TOLERATED_FRAMES = 10

Losses = dict[PortRef, int]


class DropWatch:
    def __init__(self, fleet: Fleet, ports: Set[PortRef], checkpoint: Callable[[], None]) -> None:
        self._fleet = fleet
        self._ports = ports
        self._checkpoint = checkpoint
        self._usual_rates: dict[PortRef, float] | None = None

    def learn_usual(self, seconds: float) -> None:
        """A fabric that is being fixed drops frames already, and that must not stop the fix."""
        if self._usual_rates is None:
            self._usual_rates = {}
            self.watch(min(seconds, LOOK_EVERY_SECONDS), ignoring=self._ports)

    def watch(self, seconds: float, *, ignoring: Set[PortRef]) -> str:
        """Returns what got worse, as soon as something has."""
        usual = self._usual_rates or {}
        first, began = self._losses(), clock.now()
        elapsed, lost = 0.0, Losses()
        while elapsed < seconds:
            clock.sleep(min(LOOK_EVERY_SECONDS, seconds - elapsed))
            self._checkpoint()
            latest = self._losses()
            elapsed = clock.now() - began
            # A counter that fell was reset, and has counted up from nothing since.
            lost = {
                ref: total - first[ref] * (total >= first[ref])
                for ref, total in latest.items()
                if ref in first
            }
            for ref, count in sorted(lost.items()):
                if ref not in ignoring and count > 2 * usual.get(ref, 0) * elapsed + TOLERATED_FRAMES:
                    return f"{ref} lost {count / elapsed:,.0f} frames a second, up from {usual.get(ref, 0):,.0f}."
        # Later waves are judged against the worst that was accepted so far.
        self._usual_rates = usual | {
            ref: max(count / elapsed, usual.get(ref, 0)) for ref, count in lost.items()
        }
        return ""

    def _losses(self) -> Losses:
        polled = self._fleet.poll({ref.device for ref in self._ports})
        counters = {
            ref: polled[ref.device].ports.get(ref.port, {}) for ref in self._ports if ref.device in polled
        }
        return {
            ref: sum(_total(totals, counter) for counter in LOSSES)
            for ref, totals in counters.items()
            if totals
        }


def _total(totals: dict[str, int], counter: Counter) -> int:
    """Platforms differ in whether the port's own counter includes those of its priorities."""
    return max(totals.get(counter, 0), sum(totals.get(counter.on(priority), 0) for priority in range(8)))
