import re

from drivers.replies import Replies
from lossless.counters import Counter, Counters
from lossless.state import State

_OCTETS = r"{}Octets *\n[- ]+\n *\S+(?: +[0-9]+){{3}} +([0-9]{{1,20}}) *\n"
_COUNTERS = {
    Counter.RX_BYTES: re.compile(_OCTETS.format("In")),
    Counter.TX_BYTES: re.compile(_OCTETS.format("Out")),
    Counter.CRC_ERRORS: re.compile(r"FCS Errors: ([0-9]{1,20}) *\n"),
    Counter.RX_ERRORS: re.compile(r"Internal MAC Rx Errors: ([0-9]{1,20}) *\n"),
    Counter.RX_PAUSE: re.compile(r"Received Pause Frames: ([0-9]{1,20}) *\n"),
    Counter.TX_PAUSE: re.compile(r"Transmitted Pause Frames: ([0-9]{1,20}) *\n"),
}
_UPTIME = re.compile(r" ([0-9]{1,5}),([0-9]{2}):([0-9]{2}):([0-9]{2})\b")


def poll(replies: Replies, state: State) -> Counters:
    """Pauses and errors are shown only for one port at a time, so ports without link are left out."""
    uptime = None
    if match := _UPTIME.search(replies.text("show system") or ""):
        days, hours, minutes, seconds = map(int, match.groups())
        uptime = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    ports = {}
    for port in state.ports:
        if port.kind == "lag" or port.link_up is False:
            continue
        command = f"show interfaces counters {port.name}"
        if (reply := replies.text(command)) is None:
            continue
        totals = {
            name.value: int(found[1]) for name, each in _COUNTERS.items() if (found := each.search(reply))
        }
        if totals.keys() != _COUNTERS.keys():
            replies.note(command, "gave a reply that is cut short or unfamiliar")
        if totals:
            ports[port.name] = totals
    return Counters(
        ports=ports,
        uptime_seconds=uptime,
        narrow=frozenset(_COUNTERS.keys() - {Counter.RX_BYTES, Counter.TX_BYTES}),
        problems=tuple(replies.problems),
    )
