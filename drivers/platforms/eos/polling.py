"""Reads counters. One that the switch does not report is left out, never 0."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from drivers.access import Channel
from drivers.drafting import Refusal, model_in
from drivers.platforms.eos import cli, names
from drivers.platforms.eos.model import Config, usual_class
from drivers.platforms.eos.reading import interface_rows, version_reply
from drivers.replies import Replies, whole_number
from lossless.counters import Counter, Counters
from lossless.state import State

PFC_FRAMES = "show priority-flow-control counters | json"
ECN_MARKS = "show qos interfaces ecn counters queue | json"
QUEUES = "show interfaces counters queue detail | json"
VOQ_DROPS = "show interfaces counters queue drops | json"
WATCHDOG = "show priority-flow-control counters watchdog | json"

_PORT_COUNTERS = {
    Counter.RX_BYTES: ("inOctets",),
    Counter.TX_BYTES: ("outOctets",),
    Counter.RX_DROPS: ("inDiscards",),
    Counter.TX_DROPS: ("outDiscards",),
    Counter.RX_ERRORS: ("totalInErrors",),
    Counter.TX_ERRORS: ("totalOutErrors",),
    Counter.CRC_ERRORS: ("inputErrorsDetail", "fcsErrors"),
}
_PAUSES = (
    (Counter.RX_PAUSE, "rxFrames", ("inputErrorsDetail", "rxPause")),
    (Counter.TX_PAUSE, "txFrames", ("outputErrorsDetail", "txPause")),
)
_CLASSES = {f"TC{number}": number for number in range(8)}


def poll(channel: Channel, state: State) -> Counters:
    replies, config = Replies(channel, cli.show), Config()
    with suppress(Refusal):
        config = model_in(state, Config)
    totals = _Totals(replies, config)
    totals.add_ports()
    totals.add_drops()
    if any(port.in_force.ecn for port in state.ports):
        totals.add_marks()
    if watched := [port.name for port in state.ports if port.in_force.watchdog and port.kind == "physical"]:
        totals.add_watchdog(watched)
    uptime = version_reply(replies).get("uptime")
    return Counters(
        ports={name: each for name, each in totals.ports.items() if names.is_data_port(name)},
        uptime_seconds=uptime if isinstance(uptime, int | float) else None,
        problems=tuple(replies.problems),
    )


class _Totals:
    def __init__(self, replies: Replies, config: Config) -> None:
        self.ports: dict[str, dict[str, int]] = defaultdict(dict)
        self._replies = replies
        self._by_class = {name: config.priority_of(number) for name, number in _CLASSES.items()}
        # A queue that several priorities share is counted under its usual one, else the lowest.
        self._by_queue: dict[str, int | None] = {}
        for priority in sorted(range(8), key=lambda each: config.queue_of(each) != usual_class(each)):
            self._by_queue.setdefault(str(config.queue_of(priority)), priority)

    def add_ports(self) -> None:
        """A port's pauses are its link-level and PFC frames together, so they need both replies."""
        rows = interface_rows(self._replies)
        frames = cli.table(self._replies, PFC_FRAMES, "interfaceCounters")
        for port in rows | (frames or {}):
            counters = cli.entries(rows, port, "interfaceCounters")
            for counter, path in _PORT_COUNTERS.items():
                self._add(port, counter.value, cli.dig(counters, *path))
            # Going down and coming up are a change each.
            if (changes := whole_number(counters.get("linkStatusChanges"))) is not None:
                self._add(port, Counter.LINK_FLAPS.value, changes // 2)
            for counter, key, path in _PAUSES if frames is not None else ():
                self._add(port, counter.value, cli.dig(counters, *path))
                self._add(port, counter.value, cli.dig(frames, port, key))

    def add_drops(self) -> None:
        problems = self._replies.problems
        mark = len(problems)
        rows = cli.table(self._replies, QUEUES, "egressQueueCounters", "interfaces")
        if rows is not None:
            self._add_classes(rows, ("ucastQueues",), lambda row: cli.entries(row, "dropPrecedences"))
        # Chips with virtual output queues answer another command, and also drop on the way in.
        elif (rows := cli.table(self._replies, VOQ_DROPS, "interfaces")) is not None:
            del problems[mark:]
            sides = ("ingressVoqCounters", "egressQueueCounters")
            self._add_classes(
                rows, (), lambda row: {each: cli.dig(row, each, "countersSum") for each in sides}
            )
        else:
            del problems[mark + 1 :]

    def add_marks(self) -> None:
        rows = cli.table(self._replies, ECN_MARKS, "intfQueueCounters") or {}
        for port in rows:
            for queue, marks in cli.entries(rows, port, "queueCounters").items():
                self._add(port, Counter.ECN_MARKS.value, marks)
                if (priority := self._by_queue.get(queue)) is not None:
                    self._add(port, Counter.ECN_MARKS.on(priority), marks)

    def add_watchdog(self, watched: list[str]) -> None:
        """A port is listed only once its watchdog has fired."""
        rows = cli.table(self._replies, WATCHDOG, "interfaces")
        for port in watched if rows is not None else ():
            if cli.dig(rows, port) is None:
                self._add(port, Counter.WATCHDOG_EVENTS.value, 0)
            for queue in cli.entries(rows, port, "txQueues").values():
                self._add(port, Counter.WATCHDOG_EVENTS.value, cli.dig(queue, "stuckCount"))

    def _add_classes(
        self, rows: dict[str, Any], path: tuple[str, ...], parts: Callable[[object], dict[str, Any]]
    ) -> None:
        for port in rows:
            for name, row in cli.entries(rows, port, *path, "trafficClasses").items():
                if (priority := self._by_class.get(name)) is not None:
                    for part in parts(row).values():
                        self._add(port, Counter.TX_DROPS.on(priority), cli.dig(part, "droppedPackets"))

    def _add(self, port: str, name: str, value: object) -> None:
        if (count := whole_number(value)) is not None:
            self.ports[port][name] = self.ports[port].get(name, 0) + count
