"""What both platforms' polls share. A counter that the switch does not report is left out, never 0."""

import re
from collections.abc import Collection, Iterator

from drivers.dell.reading import VERSION
from drivers.replies import Replies
from lossless.counters import Counter
from lossless.state import Port, State

Totals = dict[str, int]

_UPTIME = re.compile(r"(?:uptime is|^Up Time:) (.{1,120})", re.MULTILINE)
_SECONDS = {"year": 31_536_000, "week": 604_800, "day": 86_400, "hour": 3600, "minute": 60}


def uptime_seconds(replies: Replies) -> int | None:
    """From "12 week(s), 6 day(s), 9 hour(s), 20 minute(s)" or "10 weeks 4 days 23:25:39"."""
    text = replies.text(VERSION)
    told = match[1] if (match := _UPTIME.search(text or "")) else ""
    parts = [
        int(count) * _SECONDS[unit] for count, unit in re.findall(rf"([0-9]+) ({'|'.join(_SECONDS)})", told)
    ]
    if clock := re.search(r"([0-9]+):([0-9]{2}):([0-9]{2})", told):
        return sum(parts) + int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    if "minute" in told and parts:
        return sum(parts)
    if text is not None:
        replies.note(VERSION, "gave no uptime")
    return None


def lossless_ports(state: State, linked: Collection[str]) -> Iterator[Port]:
    """Counters by priority cost a round trip for each port, so only these are asked for them."""
    return (
        port
        for port in state.ports
        if port.kind == "physical" and port.name in linked and port.in_force.pfc_priorities not in (None, ())
    )


def tidy(replies: Replies, command: str, state: State, ports: dict[str, Totals]) -> None:
    """Note missing ports, and drop link-level pause counts where they would pass for PFC's."""
    if ports and any(port.kind == "physical" and port.name not in ports for port in state.ports):
        replies.note(command, "left out some ports")
    for port in state.ports:
        if port.name in ports and port.in_force.pfc_priorities != ():
            ports[port.name].pop(Counter.RX_PAUSE.value, None)
            ports[port.name].pop(Counter.TX_PAUSE.value, None)
