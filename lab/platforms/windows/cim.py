"""Get-CimInstance: the system's identity and the raw performance counters.

Class and property names are Windows's. How Mellanox names an instance for a priority is the lab's guess.
"""

from collections.abc import Callable

from lab.platforms.windows.machine import Nic
from lab.platforms.windows.powershell import Arguments, Missing, Row, cmdlet, text
from lab.platforms.windows.server import Server
from lab.traffic import PortCounters

_RAW = "Win32_PerfRawData_"
_TICKS_PER_SECOND = 10**7
_REQUEST_BYTES = 2**17
_BOOT_TICKS = 133_500_000_000_000_000


def _rdma(nic: Nic, count: PortCounters) -> list[Row]:
    octets = {"RDMAInboundBytesPersec": count("rx_bytes"), "RDMAOutboundBytesPersec": count("tx_bytes")}
    errors = {"RDMAConnectionErrors": 0, "RDMACompletionQueueErrors": 0}
    row = {"Name": nic.description, **octets, **errors, "RDMAActiveConnections": 2 * bool(count("tx_bytes"))}
    return [row] if nic.runs("*NetworkDirect") else []


def _traffic(nic: Nic, count: PortCounters) -> list[Row]:
    octets = {"BytesReceived": count("rx_bytes"), "BytesSent": count("tx_bytes")}
    return [{"Name": nic.description, **octets, "PacketsReceivedBadCRCError": count("crc_errors")}]


def _qos(nic: Nic, count: PortCounters) -> list[Row]:
    return [
        {
            "Name": f"{nic.description}, Priority {priority}",
            "BytesReceived": count("rx_bytes", priority),
            "BytesSent": count("tx_bytes", priority),
            "RcvPauseFrames": count("rx_pfc", priority) + count("rx_global_pause", priority),
            "SentPauseFrames": count("tx_pfc", priority) + count("tx_global_pause", priority),
        }
        for priority in range(8)
    ]


def _winof2_qos(nic: Nic, count: PortCounters) -> list[Row]:
    rows = enumerate(_qos(nic, count))
    return [{**row, "packetsreceiveddiscarded": count("rx_drops", priority)} for priority, row in rows]


def _winof_qos(nic: Nic, count: PortCounters) -> list[Row]:
    return [
        {
            **row,
            "ResponderECNHandledSuccessfully": count("ecn_marks", priority),
            "ResponderCNPSentSuccessfully": count("cnp_sent", priority),
            "RequesterSuccessfullyHandledLimitationRequest": count("cnp_handled", priority),
        }
        for priority, row in enumerate(_qos(nic, count))
    ]


def _congestion(nic: Nic, count: PortCounters) -> list[Row]:
    return [
        {
            "Name": nic.description,
            "NotificationPointRoCEv2ECNMarkedPackets": count("ecn_marks"),
            "NotificationPointCNPsSentSuccessfully": count("cnp_sent"),
            "ReactionPointSuccessfullyHandledCNPPackets": count("cnp_handled"),
        }
    ]


def _diagnostics(sequence_errors: str, link_downs: str) -> Callable[[Nic, PortCounters], list[Row]]:
    return lambda nic, count: [
        {
            "Name": nic.description,
            sequence_errors: count("retransmits"),
            "RequesterTimeoutReceived": 0,
            link_downs: count("link_flaps"),
        }
    ]


def _winof2_diagnostics(nic: Nic, count: PortCounters) -> list[Row]:
    [row] = _diagnostics("RequesterOutofOrderSequenceNAK", "LinkStateChangeDownEvents")(nic, count)
    requests = {
        "ReceivedRDMAReadrequests": count("tx_bytes") // _REQUEST_BYTES,
        "ReceivedRDMAWriterequests": count("rx_bytes") // _REQUEST_BYTES,
    }
    return [{**row, **requests, "CriticalStallWatermarkReached": 0}]


def _physical_layer(nic: Nic, _: PortCounters) -> list[Row]:
    return [{"Name": nic.description, "RXPCSCorrectedBitsphy": 0, "RXPCSSymbolErrorphy": 0}]


# Each class with the driver that provides it, if it is a vendor's.
COUNTER_CLASSES: dict[str, tuple[str | None, Callable[[Nic, PortCounters], list[Row]]]] = {
    f"{_RAW}Counters_RDMAActivity": (None, _rdma),
    f"{_RAW}Mlx5Provider_MellanoxWinOF2PortTraffic": ("mlx5.sys", _traffic),
    f"{_RAW}Mlx5Provider_MellanoxWinOF2PortQoS": ("mlx5.sys", _winof2_qos),
    f"{_RAW}Mlx5Provider_MellanoxWinOF2CongestionControl": ("mlx5.sys", _congestion),
    f"{_RAW}Mlx5Provider_MellanoxWinOF2Diagnostics": ("mlx5.sys", _winof2_diagnostics),
    f"{_RAW}Mlx5Provider_MellanoxWinOF2PortDiagnostics": ("mlx5.sys", _physical_layer),
    f"{_RAW}Mlx4EthProvider_MellanoxAdapterTrafficCounters": ("mlx4eth63.sys", _traffic),
    f"{_RAW}Mlx4EthProvider_MellanoxAdapterQoSCounters": ("mlx4eth63.sys", _winof_qos),
    f"{_RAW}Mlx4EthProvider_MellanoxAdapterDiagnosticCounters": (
        "mlx4eth63.sys",
        _diagnostics("RequesterOutoforderSequenceNAK", "Linkdowneventsphy"),
    ),
}


def system_classes(host: Server) -> dict[str, Row]:
    return {
        "Win32_OperatingSystem": {
            "Caption": "Microsoft Windows Server 2022 Datacenter",
            "Version": "10.0.20348",
        },
        "Win32_ComputerSystem": {"DNSHostName": host.name, "Manufacturer": "Dropless", "Model": "Lab server"},
        "Win32_BIOS": {"SerialNumber": host.mac().replace(":", "").upper()},
        f"{_RAW}PerfOS_System": {
            "SystemUpTime": _BOOT_TICKS,
            "Timestamp_Object": _BOOT_TICKS + int(host.uptime_seconds() * _TICKS_PER_SECOND),
            "Frequency_Object": _TICKS_PER_SECOND,
        },
    }


@cmdlet("Get-CimInstance", "ClassName", ClassName=text)
def get_instances(host: Server, arguments: Arguments) -> list[Row]:
    name = arguments["ClassName"]
    if row := system_classes(host).get(name):
        return [row]
    if name in COUNTER_CLASSES:
        driver, rows = COUNTER_CLASSES[name]
        nics = [nic for nic in host.machine.nics.values() if driver in (None, nic.card.driver)]
        if nics:
            return [row for nic in nics for row in rows(nic, host.counters_of(nic))]
    raise Missing("Invalid class")
