"""Reads counters: each port's totals from the kernel, and those by priority from NVUE."""

from functools import partial
from typing import Any

from drivers.access import Channel
from drivers.platforms.cumulus.switch import SWITCH_PORT
from drivers.shell_switch import session
from lossless.counters import Counter, Counters
from lossless.state import Port, State

TOTALS = "cat /proc/net/dev"
FLAPS = "grep -H . /sys/class/net/swp*/carrier_down_count"

# By column of /proc/net/dev.
_TOTALS = {
    "0": Counter.RX_BYTES, "2": Counter.RX_ERRORS, "3": Counter.RX_DROPS,
    "8": Counter.TX_BYTES, "10": Counter.TX_ERRORS, "11": Counter.TX_DROPS,
}  # fmt: skip
_PAUSES = {"rx-pause-frames": Counter.RX_PAUSE, "tx-pause-frames": Counter.TX_PAUSE}
_QUEUE = {
    "tx-uc-buffer-discards": Counter.TX_DROPS,
    "wred-discards": Counter.TX_DROPS,
    "ecn-marked-frames": Counter.ECN_MARKS,
    "deadlock-count": Counter.WATCHDOG_EVENTS,
}
# A call takes a second or more, and the usual deadline is 30.
_CALLS_PER_DEADLINE = 10


def poll(channel: Channel, state: State) -> Counters:
    """NVUE takes a call for each port, so it is asked only about those that had link."""
    ports = {port.name: port for port in state.ports if SWITCH_PORT.fullmatch(port.name)}
    calls = {}
    for name, port in ports.items():
        if port.link_up is not False:
            calls[f"nv show interface {name} counters qos -o json"] = port
            if port.in_force.watchdog is True:
                calls[f"nv show interface {name} qos pfc-watchdog -o json"] = port
    patience = 1 + len(calls) / _CALLS_PER_DEADLINE
    commands = (session.UPTIME, TOTALS, FLAPS, *calls)
    sections = session.run_reads(channel, commands, title="Read the counters", patience=patience)
    rows, flaps = sections.parse(TOTALS, _rows) or {}, sections.files(FLAPS)
    found: dict[str, dict[str, int]] = {name: {} for name in ports}
    for name, totals in found.items():
        session.count(totals, rows.get(name, {}), _TOTALS)
        session.count(totals, flaps, {f"/sys/class/net/{name}/carrier_down_count": Counter.LINK_FLAPS})
    for call, port in calls.items():
        found[port.name] |= sections.parse_json(call, partial(_by_priority, port)) or {}
    return Counters(
        ports={name: totals for name, totals in found.items() if totals},
        uptime_seconds=session.uptime_seconds(sections),
        problems=tuple(sections.problems),
    )


def _rows(text: str) -> dict[str, dict[str, str]]:
    split = (line.partition(":") for line in text.splitlines())
    rows = {name.strip(): rest.split() for name, colon, rest in split if colon}
    if not rows or any(len(row) != 16 for row in rows.values()):
        raise ValueError("not 16 columns")
    return {name: {str(index): cell for index, cell in enumerate(row)} for name, row in rows.items()}


def _by_priority(port: Port, document: Any) -> dict[str, int]:
    totals: dict[str, int] = {}
    for priority in range(8):
        session.count(totals, document.get("pfc-stats", {}).get(str(priority), {}), _PAUSES, priority)
    queues = document.get("egress-queue-stats", document.get("status", {}))
    for queue, priority in session.queue_priorities(port.in_force).items():
        session.count(totals, queues.get(str(queue), {}), _QUEUE, priority)
    if not totals:
        raise ValueError("no counters")
    return totals
