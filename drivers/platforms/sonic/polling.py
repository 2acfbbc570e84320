"""Reads COUNTERS_DB, whose totals `sonic-clear` leaves alone."""

from typing import Any

from drivers.access import Channel
from drivers.shell_switch import session
from lossless.counters import Counter, Counters
from lossless.state import State

COUNTERS = "sonic-db-dump -n COUNTERS_DB -y -k 'COUNTERS*'"
# What `show queue watermark` and `show priority-group watermark` give. `sonic-clear` does reset these.
WATERMARKS = "sonic-db-dump -n COUNTERS_DB -y -k 'USER_WATERMARKS:*'"

_PORT = {
    "SAI_PORT_STAT_IF_IN_OCTETS": Counter.RX_BYTES,
    "SAI_PORT_STAT_IF_OUT_OCTETS": Counter.TX_BYTES,
    "SAI_PORT_STAT_IF_IN_DISCARDS": Counter.RX_DROPS,
    "SAI_PORT_STAT_IF_OUT_DISCARDS": Counter.TX_DROPS,
    "SAI_PORT_STAT_IF_IN_ERRORS": Counter.RX_ERRORS,
    "SAI_PORT_STAT_IF_OUT_ERRORS": Counter.TX_ERRORS,
    "SAI_PORT_STAT_IF_IN_FEC_CORRECTABLE_FRAMES": Counter.FEC_CORRECTED,
    "SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES": Counter.FEC_UNCORRECTED,
}
_QUEUE = {
    "SAI_QUEUE_STAT_BYTES": Counter.TX_BYTES,
    "SAI_QUEUE_STAT_DROPPED_PACKETS": Counter.TX_DROPS,
    "SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS": Counter.ECN_MARKS,
    "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED": Counter.WATCHDOG_EVENTS,
}
_GROUP = {"SAI_INGRESS_PRIORITY_GROUP_STAT_DROPPED_PACKETS": Counter.RX_DROPS}
_QUEUE_WATERMARK = {"SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES": Counter.TX_BUFFER_WATERMARK}
_GROUP_WATERMARKS = {
    "SAI_INGRESS_PRIORITY_GROUP_STAT_SHARED_WATERMARK_BYTES": Counter.RX_BUFFER_WATERMARK,
    "SAI_INGRESS_PRIORITY_GROUP_STAT_XOFF_ROOM_WATERMARK_BYTES": Counter.HEADROOM_WATERMARK,
}
_PAUSES = [
    {
        f"SAI_PORT_STAT_PFC_{each}_RX_PKTS": Counter.RX_PAUSE,
        f"SAI_PORT_STAT_PFC_{each}_TX_PKTS": Counter.TX_PAUSE,
    }
    for each in range(8)
]


def poll(channel: Channel, state: State) -> Counters:
    commands = (COUNTERS, WATERMARKS, session.UPTIME)
    sections = session.run_reads(channel, commands, title="Read the counters", patience=1)
    watermarks = sections.parse_json(WATERMARKS, _hashes) or {}
    ports = sections.parse_json(COUNTERS, lambda dump: _totals(state, _hashes(dump) | watermarks)) or {}
    uptime = session.uptime_seconds(sections)
    return Counters(ports=ports, uptime_seconds=uptime, problems=tuple(sections.problems))


def _hashes(dump: Any) -> dict[str, Any]:
    return {key: entry["value"] for key, entry in dump.items()}


def _totals(state: State, hashes: dict[str, Any]) -> dict[str, dict[str, int]]:
    def row(kind: str, name: str, table: str = "COUNTERS") -> Any:
        return hashes.get(f"{table}:{hashes.get(f'COUNTERS_{kind}_NAME_MAP', {}).get(name)}", {})

    found = {}
    for port in state.ports:
        totals: dict[str, int] = {}
        own = row("PORT", port.name)
        session.count(totals, own, _PORT)
        for priority, names in enumerate(_PAUSES):
            session.count(totals, own, names, priority)
        for queue, priority in session.queue_priorities(port.in_force).items():
            session.count(totals, row("QUEUE", f"{port.name}:{queue}"), _QUEUE, priority)
            marks = row("QUEUE", f"{port.name}:{queue}", "USER_WATERMARKS")
            session.count(totals, marks, _QUEUE_WATERMARK, priority)
        # A lossless group has its priority's number. The lossy priorities share group 0.
        for group in range(8):
            session.count(totals, row("PG", f"{port.name}:{group}"), _GROUP, group)
            session.count(
                totals, row("PG", f"{port.name}:{group}", "USER_WATERMARKS"), _GROUP_WATERMARKS, group
            )
        if totals:
            found[port.name] = totals
    if not found:
        raise ValueError("no counters")
    return found
