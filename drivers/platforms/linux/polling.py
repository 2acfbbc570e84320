"""Reads a host's counters with one script."""

import re
import shlex
from collections.abc import Mapping

from drivers.access import Channel
from drivers.platforms.linux.model import PRIORITIES, Host
from drivers.replies import whole_number
from drivers.sections import Sections
from lossless.counters import Counter, Counters
from lossless.state import State

# The first name that a driver has is used: mlx5's, then mlx4's, then common ones. The "_phy" byte
# counters include RDMA, which bypasses the plain ones.
_WHOLE_PORT = {
    Counter.RX_BYTES: ("rx_bytes_phy", "rx_bytes"),
    Counter.TX_BYTES: ("tx_bytes_phy", "tx_bytes"),
    Counter.RX_PAUSE: ("rx_pause_ctrl_phy", "rx_global_pause", "rx_pause", "rx_flow_control_xoff"),
    Counter.TX_PAUSE: ("tx_pause_ctrl_phy", "tx_global_pause", "tx_pause", "tx_flow_control_xoff"),
    Counter.RX_PAUSE_MICROSECONDS: ("rx_global_pause_duration",),
    Counter.TX_PAUSE_MICROSECONDS: ("tx_global_pause_duration",),
    Counter.RX_DROPS: ("rx_discards_phy", "rx_dropped", "rx_missed_errors"),
    Counter.TX_DROPS: ("tx_discards_phy", "tx_dropped"),
    Counter.RX_ERRORS: ("rx_errors",),
    Counter.TX_ERRORS: ("tx_errors_phy", "tx_errors"),
    Counter.CRC_ERRORS: ("rx_crc_errors_phy", "rx_crc_errors"),
    Counter.FEC_CORRECTED: ("rx_corrected_bits_phy",),
    Counter.FEC_UNCORRECTED: ("rx_pcs_symbol_err_phy",),
    Counter.LINK_FLAPS: ("link_down_events_phy",),
    Counter.WATCHDOG_EVENTS: ("tx_pause_storm_error_events",),
}
_BY_PRIORITY = {
    Counter.RX_BYTES: ("rx_prio{}_bytes", "rx_prio_{}_bytes"),
    Counter.TX_BYTES: ("tx_prio{}_bytes", "tx_prio_{}_bytes"),
    Counter.RX_PAUSE: ("rx_prio{}_pause", "rx_pause_prio_{}"),
    Counter.TX_PAUSE: ("tx_prio{}_pause", "tx_pause_prio_{}"),
    Counter.RX_PAUSE_MICROSECONDS: ("rx_prio{}_pause_duration",),
    Counter.TX_PAUSE_MICROSECONDS: ("tx_prio{}_pause_duration",),
    Counter.RX_DROPS: ("rx_prio{}_discards",),
}
_NAMES = {counter.value: names for counter, names in _WHOLE_PORT.items()} | {
    counter.on(priority): tuple(name.format(priority) for name in names)
    for counter, names in _BY_PRIORITY.items()
    for priority in PRIORITIES
}
_STATISTIC = re.compile(r"^[ \t]*([^:\n]{1,100}): *([0-9]{1,20})[ \r]*$", re.MULTILINE)
_MLX5_RX_ERRORS = ("rx_crc_errors_phy", "rx_symbol_err_phy", "rx_oversize_pkts_phy", "rx_undersize_pkts_phy")

# The files under an RDMA port that add up to each counter, and the bytes or events in one unit.
_RDMA = {
    Counter.RDMA_RX_BYTES: (4, ("counters/port_rcv_data",)),
    Counter.RDMA_TX_BYTES: (4, ("counters/port_xmit_data",)),
    Counter.ECN_MARKS: (1, ("hw_counters/np_ecn_marked_roce_packets",)),
    Counter.CNP_SENT: (1, ("hw_counters/np_cnp_sent",)),
    Counter.CNP_HANDLED: (1, ("hw_counters/rp_cnp_handled",)),
    Counter.RDMA_RETRANSMITS: (1, ("hw_counters/packet_seq_err", "hw_counters/local_ack_timeout_err")),
    Counter.RDMA_ERRORS: (1, ("hw_counters/req_cqe_error", "hw_counters/resp_cqe_error")),
    Counter.RDMA_READS: (1, ("hw_counters/rx_read_requests",)),
    Counter.RDMA_WRITES: (1, ("hw_counters/rx_write_requests",)),
}
_RESOURCES = "rdma resource show"
# One line for each device, such as "0: mlx5_0: pd 3 cq 5 qp 4 mr 0". Older kernels list fewer kinds.
_RESOURCE_LINE = re.compile(r"^[0-9]+: (\S+): (.*)$", re.MULTILINE)
_IN_USE = {
    "cq": Counter.RDMA_COMPLETION_QUEUES,
    "mr": Counter.RDMA_MEMORY_REGIONS,
    "qp": Counter.RDMA_QUEUE_PAIRS,
}
_UPTIME = "cat /proc/uptime"


def poll(channel: Channel, state: State) -> Counters:
    host = Host.model_validate(state.native.get("host", {}))
    folders = {
        each.netdev: f"/sys/class/infiniband/{each.device}/ports/{each.port}" for each in host.rdma or ()
    }
    # Each file is a query to the firmware, so only those in use are read.
    paths = [
        f"{folder}/{file}" for folder in folders.values() for _, files in _RDMA.values() for file in files
    ]
    commands = {port: ["ethtool", "-S", port] for port in host.nics}
    lines = [f"run {_UPTIME}", *(f"run {shlex.join(command)}" for command in commands.values())]
    lines += [f"section rdma grep -Hs . {shlex.join(paths)}", f"run {_RESOURCES}"] if paths else []
    sections = Sections(channel, "\n".join(lines), title="Read the counters")
    ports = {}
    for port, command in commands.items():
        key = " ".join(command)
        silent = "no stats available" in sections[key].text
        ports[port] = {} if silent else sections.parse(key, ethtool_counters) or {}
    files = sections.files("rdma")
    for port, folder in folders.items():
        ports.setdefault(port, {}).update(rdma_counters(files, folder))
    in_use = resources_in_use(sections[_RESOURCES].text)
    for each in host.rdma or ():
        ports[each.netdev].update(in_use.get(each.device, {}))
    return Counters(
        ports={port: counters for port, counters in ports.items() if counters},
        uptime_seconds=sections.parse(_UPTIME, lambda text: float(text.split()[0])),
        problems=tuple(sections.problems),
    )


def ethtool_counters(text: str) -> dict[str, int]:
    shown = {name: int(count) for name, count in _STATISTIC.findall(text)}
    if not shown:
        raise ValueError("No counters.")
    if errors := [shown[name] for name in _MLX5_RX_ERRORS if name in shown]:
        shown["rx_errors"] = sum(errors)
    # mlx4 has no "_phy" totals, but its priorities' bytes also include RDMA.
    for way in ("rx", "tx"):
        if f"{way}_prio_0_bytes" in shown:
            parts = (f"{way}_novlan_bytes", *(f"{way}_prio_{priority}_bytes" for priority in PRIORITIES))
            shown[f"{way}_bytes"] = sum(shown.get(part, 0) for part in parts)
    present = {counter: [name for name in names if name in shown] for counter, names in _NAMES.items()}
    return {counter: shown[names[0]] for counter, names in present.items() if names}


def resources_in_use(text: str) -> dict[str, dict[str, int]]:
    """By RDMA device. Ports that share a device share its figures."""
    return {
        device: {
            _IN_USE[kind].value: int(count)
            for kind, count in re.findall(r"(\w{1,20}) ([0-9]{1,12})\b", counts)
            if kind in _IN_USE
        }
        for device, counts in _RESOURCE_LINE.findall(text)
    }


def rdma_counters(files: Mapping[str, str], folder: str) -> dict[str, int]:
    counters = {}
    for counter, (unit, names) in _RDMA.items():
        values = [n for name in names if (n := whole_number(files.get(f"{folder}/{name}"))) is not None]
        if values:
            counters[counter.value] = unit * sum(values)
    return counters
