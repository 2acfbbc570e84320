from typing import cast

from drivers.platforms.snmp.mibs import Agent
from lossless.counters import Counter, Counters
from lossless.state import State

# A 32-bit count of octets wraps in seconds at these speeds, so only the 64-bit ones are of use.
_WIDE = {"ifHCInOctets": Counter.RX_BYTES, "ifHCOutOctets": Counter.TX_BYTES}
_NARROW = {
    "ifInDiscards": Counter.RX_DROPS,
    "ifOutDiscards": Counter.TX_DROPS,
    "ifInErrors": Counter.RX_ERRORS,
    "ifOutErrors": Counter.TX_ERRORS,
    "dot3StatsFCSErrors": Counter.CRC_ERRORS,
    "dot3InPauseFrames": Counter.RX_PAUSE,
    "dot3OutPauseFrames": Counter.TX_PAUSE,
}
_COUNTERS = _WIDE | _NARROW


def poll(agent: Agent, state: State) -> Counters:
    ticks = agent.get("sysUpTime").number("sysUpTime")
    values = agent.walk(" ".join(["ifName", *_COUNTERS]))
    # A restart may renumber the interfaces before the next read.
    named = {values.text("ifName", row): row for row in reversed(values.rows("ifName"))}
    ports = {}
    for port, index in cast(dict[str, int], state.native.get("interfaces", {})).items():
        read = {
            counter.value: values.number(name, named.get(port, (index,)))
            for name, counter in _COUNTERS.items()
        }
        if totals := {counter: total for counter, total in read.items() if total is not None}:
            ports[port] = totals
    if not ports:
        agent.note("walk ifHCInOctets", "found no counters")
    return Counters(
        ports=ports,
        uptime_seconds=None if ticks is None else ticks / 100,
        narrow=frozenset(_NARROW.values()),
        problems=tuple(agent.problems),
    )
