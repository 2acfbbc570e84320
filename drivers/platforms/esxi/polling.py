"""Each uplink's totals. esxcli has no pause or per-priority counters."""

from drivers.access import Channel
from drivers.platforms.esxi import commands, output
from drivers.shell_switch.session import count
from lossless.counters import Counter, Counters
from lossless.state import State

_COUNTERS = {
    "Bytes received": Counter.RX_BYTES,
    "Bytes sent": Counter.TX_BYTES,
    "Receive packets dropped": Counter.RX_DROPS,
    "Transmit packets dropped": Counter.TX_DROPS,
    "Total receive errors": Counter.RX_ERRORS,
    "Total transmit errors": Counter.TX_ERRORS,
    "Receive CRC errors": Counter.CRC_ERRORS,
}


def totals_in(text: str) -> dict[str, int]:
    totals: dict[str, int] = {}
    count(totals, output.fields(text), _COUNTERS)
    if not totals:
        raise ValueError("no counters")
    return totals


def poll(channel: Channel, state: State) -> Counters:
    asked = {port.name: commands.nic_statistics(port.name) for port in state.ports if port.kind == "physical"}
    sections = commands.run(channel, [commands.UPTIME, *asked.values()], "Poll the counters")
    ports = {
        name: totals for name, command in asked.items() if (totals := sections.parse(command, totals_in))
    }
    uptime = sections.parse(commands.UPTIME, lambda microseconds: int(microseconds) / 1_000_000)
    return Counters(ports=ports, uptime_seconds=uptime, problems=tuple(sections.problems))
