"""Counters that follow from configuration and load.

This is a model of cause and effect, not of queues: the rates are plausible, not measured.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from lab.network import Hop, Network, Path
from lab.wire import PortId

CounterName = Literal[
    "rx_bytes",
    "tx_bytes",
    "rx_packets",
    "tx_packets",
    # PFC frames, then 802.3x frames.
    "rx_pfc",
    "tx_pfc",
    "rx_global_pause",
    "tx_global_pause",
    "rx_drops",
    "tx_drops",
    "crc_errors",
    "tx_errors",
    "oversize",
    # Marked by a switch on the way out, or received with a mark by a NIC.
    "ecn_marks",
    "cnp_sent",
    "cnp_handled",
    "retransmits",
    "watchdog_events",
    "link_flaps",
]
Tally = defaultdict[tuple[CounterName, int], float]

# From this share of line rate up, bursts congest every hop.
CONGESTED_LOAD = 0.5
PEERS_PER_SENDER = 3
# Events a second, for one sender's whole traffic.
PAUSES = 4
DROPS = 40
DROPS_WITH_ECN = 0.5
MARKS = 200
ERRORS = 80
STORM_PAUSES = 30_000
WATCHDOG_EVENTS = 1
STALLED_THROUGHPUT = 0.001


class PortCounters:
    """A port's totals at one moment: `counters("tx_drops")`, or `counters("tx_drops", 3)` by priority."""

    def __init__(self, totals: Tally) -> None:
        self._totals = totals

    def __bool__(self) -> bool:
        return bool(self._totals)

    def __call__(self, name: CounterName, priority: int | None = None) -> int:
        if not self._totals:
            return 0
        priorities = range(8) if priority is None else (priority,)
        return sum(round(self._totals.get((name, each), 0)) for each in priorities)


def _tallies() -> defaultdict[PortId, Tally]:
    return defaultdict(lambda: defaultdict(float))


class Traffic:
    """Not thread-safe: callers hold the lab's lock, and call `settle` before anything changes."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.load = 0.0
        self.stuck: set[PortId] = set()
        self.bad_cables: set[PortId] = set()
        self._totals = _tallies()
        self._rates: defaultdict[PortId, Tally] | None = None
        self._since = network.clock()

    def counters(self, end: PortId) -> PortCounters:
        totals = self._totals[end].copy()
        elapsed = self.network.clock() - self._since
        for key, rate in self._current_rates()[end].items():
            totals[key] += rate * elapsed
        return PortCounters(totals)

    def add(self, end: PortId, name: CounterName, count: int, priority: int = 0) -> None:
        self._totals[end][name, priority] += count

    def reset(self, device: str) -> None:
        for end in [end for end in self._totals if end.device == device]:
            del self._totals[end]

    def settle(self) -> None:
        """Bank what has been counted at the present rates."""
        now = self.network.clock()
        if now > self._since:
            for end, rates in self._current_rates().items():
                for key, rate in rates.items():
                    self._totals[end][key] += rate * (now - self._since)
        self._since = now

    def forget_rates(self) -> None:
        self._rates = None

    def _current_rates(self) -> defaultdict[PortId, Tally]:
        if self._rates is None:
            rates = _tallies()
            for path, weight in self._flows() if self.load else ():
                _Flow(self, rates, path, weight).count()
            self._rates = rates
        return self._rates

    def _flows(self) -> Iterator[tuple[Path, float]]:
        """Each endpoint shares its load between the next few in its subnet, in a ring."""
        for device in self.network.nodes:
            for end, address in self.network.endpoints(device):
                if self.network.view(end).idle:
                    continue
                routes = self.network.routes(end, address, steady=True)
                ring = sorted((path[-1].receiver < end, path[-1].receiver, path) for path in routes)
                chosen = ring[:PEERS_PER_SENDER]
                yield from ((path, 1 / len(chosen)) for *_, path in chosen)


class _Flow:
    """Adds one flow's rates to every port on its path."""

    def __init__(
        self, traffic: Traffic, rates: defaultdict[PortId, Tally], path: Path, weight: float
    ) -> None:
        self.traffic, self.rates, self.path, self.weight = traffic, rates, path, weight
        self.view = traffic.network.view
        self.source, self.sink = path[0].sender, path[-1].receiver
        self.size = traffic.network.frame_size(path)
        self.priority = dict(self._follow_marking())

    def count(self) -> None:
        if blocked := self.traffic.network.too_small(self.path):
            arriving = any(hop.receiver == blocked for hop in self.path)
            self._add(blocked, "oversize", ERRORS)
            self._lose(blocked, "rx_drops" if arriving else "tx_drops", ERRORS)
            return
        stalled = self.sink in self.traffic.stuck
        self._carry(STALLED_THROUGHPUT if stalled else 1)
        self._damage()
        if stalled:
            self._storm()
        elif self.traffic.load >= CONGESTED_LOAD:
            self._congest(DROPS_WITH_ECN if self._mark() else DROPS)

    def _follow_marking(self) -> Iterator[tuple[PortId, int]]:
        source = self.view(self.source)
        priority = source.storage_priority
        pcp: int | None = None
        for hop in self.path:
            yield hop.sender, priority
            # 802.1p lives in the tag: an untagged cable loses it, and the next tag gets the queue's.
            pcp = None if hop.tag is None else priority if pcp is None else pcp
            priority = self.view(hop.receiver).classify(pcp=pcp, dscp=source.storage_dscp)
            yield hop.receiver, priority

    def _add(self, end: PortId, name: CounterName, rate: float) -> None:
        self.rates[end][name, self.priority[end]] += rate * self.weight

    def _lose(self, end: PortId, name: CounterName, rate: float) -> None:
        self._add(end, name, rate)
        self._add(self.source, "retransmits", rate)

    def _carry(self, share: float) -> None:
        slowest_mbps = min(self.view(end).speed_mbps for end in self.priority)
        octets = slowest_mbps * 125_000 * self.traffic.load * share
        for hop in self.path:
            self._add(hop.sender, "tx_bytes", octets)
            self._add(hop.sender, "tx_packets", octets / self.size)
            self._add(hop.receiver, "rx_bytes", octets)
            self._add(hop.receiver, "rx_packets", octets / self.size)

    def _damage(self) -> None:
        passed_on = False
        for hop in self.path:
            sender = self.view(hop.sender)
            limit = sender.lossless_mtu if self.priority[hop.sender] in sender.pfc else None
            # A no-drop class cuts longer frames short, which only the next port notices.
            damaged = hop.receiver in self.traffic.bad_cables or (limit is not None and limit < self.size)
            if damaged:
                self._lose(hop.receiver, "crc_errors", ERRORS)
            if passed_on:
                self._add(hop.sender, "tx_errors", ERRORS)
                self._add(hop.receiver, "crc_errors", ERRORS)
            passed_on = (damaged or passed_on) and self.view(hop.receiver).cut_through

    def _mark(self) -> bool:
        """Count ECN marks, and say whether they slow the sender down."""
        marking = [hop.sender for hop in self.path[1:] if self._has_ecn(hop.sender)]
        for end in marking:
            self._add(end, "ecn_marks", MARKS)
        if not marking:
            return False
        self._add(self.sink, "ecn_marks", MARKS)
        if not self._has_ecn(self.sink):
            return False
        self._add(self.sink, "cnp_sent", MARKS)
        if self._has_ecn(self.source):
            self._add(self.source, "cnp_handled", MARKS)
        return self._has_ecn(self.source)

    def _has_ecn(self, end: PortId) -> bool:
        return self.priority[end] in self.view(end).ecn

    def _pause(self, hop: Hop, rate: float) -> Literal["held", "unheeded", "not sent"]:
        sender, receiver = self.view(hop.sender), self.view(hop.receiver)
        priority = self.priority[hop.receiver]
        if priority in receiver.pfc:
            self._add(hop.receiver, "tx_pfc", rate)
            if priority not in sender.pfc:
                return "unheeded"
            self.rates[hop.sender]["rx_pfc", priority] += rate * self.weight
            return "held" if self.priority[hop.sender] == priority else "unheeded"
        if not receiver.global_pause:
            return "not sent"
        self._add(hop.receiver, "tx_global_pause", rate)
        if not sender.global_pause:
            return "unheeded"
        self._add(hop.sender, "rx_global_pause", rate)
        return "held"

    def _congest(self, drops: float) -> None:
        for hop, onward in zip(self.path, (*self.path[1:], None), strict=True):
            result = self._pause(hop, PAUSES)
            if result == "not sent" and onward:
                # A switch loses lossy traffic from the queue on the way out.
                self._lose(onward.sender, "tx_drops", drops)
            elif result != "held" or self._overflows(hop.receiver):
                self._lose(hop.receiver, "rx_drops", drops)

    def _overflows(self, end: PortId) -> bool:
        headroom = self.view(end).headroom_bytes
        return headroom is not None and headroom < self.size

    def _storm(self) -> None:
        """Back-pressure spreads until a hop does not pause, or a watchdog drops the queue."""
        for hop in reversed(self.path):
            if self._pause(hop, STORM_PAUSES) != "held":
                self._lose(hop.receiver, "rx_drops", DROPS)
                return
            if self.view(hop.sender).watchdog:
                self._add(hop.sender, "watchdog_events", WATCHDOG_EVENTS)
                self._lose(hop.sender, "tx_drops", DROPS)
                return
