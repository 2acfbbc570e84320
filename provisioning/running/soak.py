"""Watches drop counters around a wave."""

from collections.abc import Callable, Iterator, Set

from lossless.counters import Counter
from lossless.values import PortRef
from provisioning.fleet import Fleet
from provisioning.running import clock

LOSSES = (Counter.RX_DROPS, Counter.TX_DROPS, Counter.CRC_ERRORS)
LOOK_EVERY_SECONDS = 5
# A port has regressed when it loses this many frames more than twice its earlier rate would explain.
TOLERATED_FRAMES = 10

Totals = dict[PortRef, dict[str, int]]


class DropWatch:
    def __init__(self, fleet: Fleet, ports: Set[PortRef], checkpoint: Callable[[], None]) -> None:
        self._fleet = fleet
        self._ports = ports
        self._checkpoint = checkpoint
        self._usual_rates: dict[PortRef, float] = {}
        self.has_learnt = False
        # Ports that gave no count of their losses during some watch.
        self.unwatched: set[PortRef] = set()

    def learn_usual(self, seconds: float) -> None:
        """A fabric that is being fixed drops frames already, and that must not stop the fix."""
        for lost, elapsed in self._looks(min(seconds, LOOK_EVERY_SECONDS)):
            self._usual_rates = {ref: count / elapsed for ref, count in lost.items()}
        self.has_learnt = True

    def watch(self, seconds: float, *, ignoring: Set[PortRef]) -> str:
        """Returns what got worse than before the first wave, as soon as something has."""
        for lost, elapsed in self._looks(seconds):
            for ref, count in sorted(lost.items()):
                usual = self._usual_rates.get(ref, 0)
                if ref not in ignoring and count > 2 * usual * elapsed + TOLERATED_FRAMES:
                    return f"{ref} lost {count / elapsed:,.0f} frames a second, up from {usual:,.0f}."
        return ""

    def _looks(self, seconds: float) -> Iterator[tuple[dict[PortRef, int], float]]:
        """The frames that each port has lost so far, and in how long."""
        seen, began = self._totals(), clock.now()
        elapsed, lost = 0.0, dict.fromkeys(self._ports, 0)
        while elapsed < seconds:
            clock.sleep(min(LOOK_EVERY_SECONDS, seconds - elapsed))
            self._checkpoint()
            for ref, totals in self._totals().items():
                earlier = seen.setdefault(ref, {})
                # A counter that is new, or fell because it was cleared or wrapped, is judged from here on.
                rises = {name: max(total - earlier.get(name, total), 0) for name, total in totals.items()}
                lost[ref] += sum(_total(rises, counter) for counter in LOSSES)
                earlier.update(totals)
            elapsed = clock.now() - began
            yield lost, elapsed
        if self.has_learnt:
            counted = {ref for ref, totals in seen.items() if any(name.startswith(LOSSES) for name in totals)}
            self.unwatched |= self._ports - counted

    def _totals(self) -> Totals:
        polled = self._fleet.poll({ref.device for ref in self._ports})
        return {
            ref: dict(polled[ref.device].ports.get(ref.port, {}))
            for ref in self._ports
            if ref.device in polled
        }


def _total(rises: dict[str, int], counter: Counter) -> int:
    """Platforms differ in whether the port's own counter includes those of its priorities."""
    return max(rises.get(counter, 0), sum(rises.get(counter.on(priority), 0) for priority in range(8)))
