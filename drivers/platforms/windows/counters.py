"""One poll: adapter statistics and the raw performance classes, whose names no language changes."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pydantic import NonNegativeInt, PositiveInt, create_model

from drivers.platforms.windows.report import Report, Row, Section, script_for
from lossless.counters import Counter, Counters
from lossless.state import State

Sources = Mapping[Counter, tuple[str, ...]]

_BYTES: Sources = {Counter.RX_BYTES: ("BytesReceived",), Counter.TX_BYTES: ("BytesSent",)}
_TRAFFIC: Sources = {**_BYTES, Counter.CRC_ERRORS: ("PacketsReceivedBadCRCError",)}
# The two pause durations are left out: at least WinOF names them the wrong way round.
_PAUSES: Sources = {**_BYTES, Counter.RX_PAUSE: ("RcvPauseFrames",), Counter.TX_PAUSE: ("SentPauseFrames",)}

_STATISTICS: Sources = {
    Counter.RX_BYTES: ("ReceivedBytes",),
    Counter.TX_BYTES: ("SentBytes",),
    Counter.RX_DROPS: ("ReceivedDiscardedPackets",),
    Counter.TX_DROPS: ("OutboundDiscardedPackets",),
    Counter.RX_ERRORS: ("ReceivedPacketErrors",),
    Counter.TX_ERRORS: ("OutboundPacketErrors",),
}
# A counter is the sum of its properties. A later class overrides an earlier one, so that a card's own
# byte counts, which include RDMA, replace those of the network stack.
CLASSES: dict[str, Sources] = {
    "Counters_RDMAActivity": {
        Counter.RDMA_RX_BYTES: ("RDMAInboundBytesPersec",),
        Counter.RDMA_TX_BYTES: ("RDMAOutboundBytesPersec",),
        Counter.RDMA_ERRORS: ("RDMAConnectionErrors", "RDMACompletionQueueErrors"),
        Counter.RDMA_CONNECTIONS: ("RDMAActiveConnections",),
    },
    "Mlx5Provider_MellanoxWinOF2PortQoS": {**_PAUSES, Counter.RX_DROPS: ("packetsreceiveddiscarded",)},
    "Mlx5Provider_MellanoxWinOF2PortTraffic": _TRAFFIC,
    "Mlx5Provider_MellanoxWinOF2CongestionControl": {
        Counter.ECN_MARKS: ("NotificationPointRoCEv2ECNMarkedPackets",),
        Counter.CNP_SENT: ("NotificationPointCNPsSentSuccessfully",),
        Counter.CNP_HANDLED: ("ReactionPointSuccessfullyHandledCNPPackets",),
    },
    "Mlx5Provider_MellanoxWinOF2Diagnostics": {
        Counter.RDMA_RETRANSMITS: ("RequesterOutofOrderSequenceNAK", "RequesterTimeoutReceived"),
        Counter.LINK_FLAPS: ("LinkStateChangeDownEvents",),
        Counter.WATCHDOG_EVENTS: ("CriticalStallWatermarkReached",),
        Counter.RDMA_READS: ("ReceivedRDMAReadrequests",),
        Counter.RDMA_WRITES: ("ReceivedRDMAWriterequests",),
    },
    "Mlx5Provider_MellanoxWinOF2PortDiagnostics": {
        Counter.FEC_CORRECTED: ("RXPCSCorrectedBitsphy",),
        Counter.FEC_UNCORRECTED: ("RXPCSSymbolErrorphy",),
    },
    "Mlx4EthProvider_MellanoxAdapterQoSCounters": {
        **_PAUSES,
        Counter.ECN_MARKS: ("ResponderECNHandledSuccessfully",),
        Counter.CNP_SENT: ("ResponderCNPSentSuccessfully",),
        Counter.CNP_HANDLED: ("RequesterSuccessfullyHandledLimitationRequest",),
    },
    "Mlx4EthProvider_MellanoxAdapterTrafficCounters": _TRAFFIC,
    "Mlx4EthProvider_MellanoxAdapterDiagnosticCounters": {
        Counter.RDMA_RETRANSMITS: ("RequesterOutoforderSequenceNAK", "RequesterTimeoutReceived"),
        Counter.LINK_FLAPS: ("Linkdowneventsphy",),
    },
}

_PRIORITY = re.compile(r"\bprio(?:rity)? ?([0-7])\b")


class _Verbatim(Row, alias_generator=None):
    pass


class _Uptime(_Verbatim):
    SystemUpTime: int
    Timestamp_Object: int
    Frequency_Object: PositiveInt


def _section(name: str, query: str, sources: Sources, *, optional: bool) -> Section[Any]:
    fields: dict[str, Any] = {
        each: (NonNegativeInt | None, None) for parts in sources.values() for each in parts
    }
    return Section(name, query, create_model(name, __base__=_Verbatim, Name=(str, ""), **fields), optional)


_RAW = "Get-CimInstance -ClassName Win32_PerfRawData_"
_UPTIME = Section("uptime", f"{_RAW}PerfOS_System", _Uptime)
_ADAPTERS = _section("statistics", "Get-NetAdapterStatistics", _STATISTICS, optional=False)
_SECTIONS = {
    name: _section(name, f"{_RAW}{name}", sources, optional=True) for name, sources in CLASSES.items()
}


def poll_script(state: State) -> str:
    """Asks only for the classes of drivers that the host has: a missing class is slow to say so."""
    return script_for((_UPTIME, _ADAPTERS, *(_SECTIONS[name] for name in _classes_of(state))))


def read_counters(report: Report, state: State) -> Counters:
    report.require_permission((_ADAPTERS,))
    ports: dict[str, dict[str, int]] = {port.name: {} for port in state.ports}
    for row in report.rows(_ADAPTERS) or ():
        if row.Name in ports:
            ports[row.Name].update(_values(row, _STATISTICS))
    described: dict[str, list[str]] = defaultdict(list)
    for port in state.ports:
        described[_words(port.description)].append(port.name)
    for name in _classes_of(state):
        for port_name, values in _by_port(report, name, described).items():
            ports[port_name].update(values)
    clock = report.first(_UPTIME)
    return Counters(
        ports={name: values for name, values in ports.items() if values},
        # The raw value is the moment of the boot.
        uptime_seconds=(clock.Timestamp_Object - clock.SystemUpTime) / clock.Frequency_Object
        if clock
        else None,
        narrow=frozenset({Counter.RDMA_ERRORS.value}),
        problems=report.problems,
    )


def _classes_of(state: State) -> list[str]:
    families = {"coun", *((adapter.driver or "")[:4] for adapter in state.adapters)}
    return [name for name in CLASSES if name[:4].lower() in families]


def _words(name: str) -> str:
    """Instance names swap brackets, "#" and "/" for other characters, so only letters and digits count."""
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def _by_port(report: Report, name: str, described: Mapping[str, list[str]]) -> dict[str, dict[str, int]]:
    """An instance counts if it is one adapter's description, alone or with a priority that it so calls."""
    found: dict[str, dict[int | None, dict[str, int]]] = defaultdict(dict)
    rows = [row for row in report.rows(_SECTIONS[name]) or () if row.Name != "_Total"]
    for row in rows:
        words = _words(row.Name)
        priority = _PRIORITY.search(words)
        ports = described.get(_words(_PRIORITY.sub("", words)), [])
        if len(ports) == 1:
            found[ports[0]][int(priority[1]) if priority else None] = _values(row, CLASSES[name])
    if rows and not found:
        report.note(_SECTIONS[name], f"no instance, such as {rows[0].Name!r}, could be matched to an adapter")
    return {port: _flatten(instances) for port, instances in found.items()}


def _flatten(instances: dict[int | None, dict[str, int]]) -> dict[str, int]:
    values: dict[str, int] = {}
    for counter in Counter:
        each = {priority: held[counter] for priority, held in instances.items() if counter in held}
        whole = each.pop(None, sum(each.values()) if len(each) == 8 and None not in each else None)
        values |= {counter.on(priority): value for priority, value in each.items() if priority is not None}
        # The adapter's own count of discards also has those that belong to no priority.
        if whole is not None and counter is not Counter.RX_DROPS:
            values[counter.value] = whole
    return values


def _values(row: Any, sources: Sources) -> dict[str, int]:
    parts = {counter.value: [getattr(row, name) for name in names] for counter, names in sources.items()}
    return {counter: sum(numbers) for counter, numbers in parts.items() if None not in numbers}
