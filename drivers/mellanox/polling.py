"""Reads counters. One that the switch does not report is left out, never 0."""

import re
from collections.abc import Callable

from drivers.access import Channel
from drivers.mellanox import cli, screens
from drivers.mellanox.model import Chip, interface
from drivers.mellanox.screens import UNFAMILIAR, Block, field, under
from drivers.replies import Replies, whole_number
from lossless.counters import Counter, Counters
from lossless.state import Settings, State
from lossless.values import known

_PORT_COUNTERS = {
    Counter.RX_BYTES: ("Rx", "bytes"),
    Counter.TX_BYTES: ("Tx", "bytes"),
    Counter.RX_DROPS: ("Rx", "discard packets"),
    Counter.TX_DROPS: ("Tx", "discard packets"),
    Counter.RX_ERRORS: ("Rx", "error packets"),
    Counter.TX_ERRORS: ("Tx", "error packets"),
    Counter.CRC_ERRORS: ("Rx", "fcs errors"),
    Counter.RX_PAUSE: ("Rx", "pause packets"),
    Counter.TX_PAUSE: ("Tx", "pause packets"),
}
_PAUSES = {Counter.RX_PAUSE: "Rx", Counter.TX_PAUSE: "Tx"}
_CLASS_DROPS = "unicast no buffer discard"
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}

Totals = dict[str, int]


def poll(channel: Channel, state: State, chip: Chip) -> Counters:
    replies = Replies(channel, cli.show)
    settings = {port.name: port.in_force for port in state.ports if port.kind == "physical"}
    uptime = _uptime(field(screens.version(replies), "Uptime") or "")
    links = screens.interfaces(replies, chip, set(settings)) if settings or not state.ports else {}
    ports = {name: _port_totals(link) for name, link in links.items()}
    settings = {name: settings.get(name, Settings()) for name in ports}
    linked = {name: settings[name] for name in ports if field(links[name], "Operational state") == "Up"}
    pauses = _spectrum_pauses(replies, settings) if chip == "spectrum" else _switchx_pauses(replies, linked)
    for name, totals in ports.items():
        _add_pauses(totals, pauses.get(name, {}), settings[name])
    if chip == "spectrum":
        _add_class_drops(replies, ports, settings)
        _add_marks(replies, ports, linked)
    return Counters(ports=ports, uptime_seconds=uptime, problems=tuple(replies.problems))


def _uptime(text: str) -> float | None:
    parts = re.findall(r"([0-9]{1,6}(?:\.[0-9]{1,3})?)([dhms])\b", text)
    return (
        sum(float(count) * _SECONDS[unit] for count, unit in parts) if text.endswith("s") and parts else None
    )


def _port_totals(link: Block) -> Totals:
    found = {
        counter.value: whole_number(under(link, side).get(label))
        for counter, (side, label) in _PORT_COUNTERS.items()
    }
    last_change = field(link, "Last change in operational status") or ""
    # Going down and coming up again is two changes.
    if changes := re.search(r"\(([0-9]{1,12}) oper change", last_change):
        found[Counter.LINK_FLAPS.value] = int(changes[1]) // 2
    elif last_change == "Never":
        found[Counter.LINK_FLAPS.value] = 0
    return {name: count for name, count in found.items() if count is not None}


def _pause_counts(block: Block) -> dict[Counter, int]:
    """Both directions or neither."""
    counts = {
        counter: count
        for counter, side in _PAUSES.items()
        if (count := whole_number(under(block, side).get("pause packets"))) is not None
    }
    return counts if counts.keys() == _PAUSES.keys() else {}


def _every_port(replies: Replies, command: str, ports: set[str], whole: Callable[[Block], object]) -> Block:
    text = replies.text(command)
    found = {
        name: each for name, each in screens.by_port(screens.block_in(text or "")).items() if whole(each)
    }
    if text is not None and ports - found.keys():
        replies.note(command, UNFAMILIAR)
    return found


def _spectrum_pauses(replies: Replies, settings: dict[str, Settings]) -> dict[str, dict[int, Block]]:
    found: dict[str, dict[int, Block]] = {}
    for priority in sorted({each for port in settings.values() for each in known(port.pfc_priorities) or ()}):
        command = f"show interfaces ethernet counters pfc prio {priority}"
        for name, block in _every_port(replies, command, set(settings), _pause_counts).items():
            found.setdefault(name, {})[priority] = block
    return found


def _switchx_pauses(replies: Replies, linked: dict[str, Settings]) -> dict[str, dict[int, Block]]:
    """One command for each port, so the first that fails ends the attempt."""
    found: dict[str, dict[int, Block]] = {}
    for name, settings in linked.items():
        for priority in known(settings.pfc_priorities) or ():
            command = f"{_show(name)} counters priority {priority}"
            text = replies.text(command)
            block = screens.block_in(text or "")
            block = screens.by_port(block).get(name, block)
            if not _pause_counts(block):
                if text is not None:
                    replies.note(command, UNFAMILIAR)
                return found
            found.setdefault(name, {})[priority] = block
    return found


def _add_pauses(totals: Totals, blocks: dict[int, Block], settings: Settings) -> None:
    """A port runs PFC or link-level pause, never both, so its total is the one or the other."""
    counts = {priority: _pause_counts(block) for priority, block in blocks.items()}
    paused = known(settings.pfc_priorities) or ()
    for counter in _PAUSES:
        totals.update({counter.on(priority): each[counter] for priority, each in counts.items()})
        if paused and counts.keys() >= set(paused):
            totals[counter.value] = sum(counts[priority][counter] for priority in paused)
        elif paused:
            totals.pop(counter.value, None)


def _add_class_drops(replies: Replies, ports: dict[str, Totals], settings: dict[str, Settings]) -> None:
    """Only the classes that pause or mark. A class's count goes to one priority, a paused one if it can."""
    users: dict[int, dict[str, int]] = {}
    for name, port in settings.items():
        if queues := known(port.queue_map):
            for priority in (*(known(port.ecn) or ()), *(known(port.pfc_priorities) or ())):
                users.setdefault(queues[priority], {})[name] = priority
    for queue, priorities in sorted(users.items()):
        command = f"show interfaces ethernet counters tc {queue}"
        found = _every_port(replies, command, set(priorities), lambda block: _CLASS_DROPS in block)
        for name, priority in priorities.items():
            if (count := whole_number(under(found, name).get(_CLASS_DROPS))) is not None:
                ports[name][Counter.TX_DROPS.on(priority)] = count


def _add_marks(replies: Replies, ports: dict[str, Totals], linked: dict[str, Settings]) -> None:
    """The switch counts marks for the whole port, and gives one port at a time."""
    for name in (name for name, settings in linked.items() if known(settings.ecn)):
        command = screens.asked(f"{_show(name)} congestion-control", "spectrum")
        text = replies.text(command)
        marks = whole_number(field(screens.block_in(text or ""), "ECN marked packets"))
        if marks is None:
            if text is not None:
                replies.note(command, UNFAMILIAR)
            return
        ports[name][Counter.ECN_MARKS.value] = marks


def _show(port: str) -> str:
    return f"show interfaces {interface(port).removeprefix('interface ')}"
