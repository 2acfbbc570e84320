"""Show commands. Those whose text form no source shows answer only as JSON."""

import time
from collections.abc import Callable
from typing import Any

from lab.faults import Rejected
from lab.platforms.eos.config import ECN, PFC, Config
from lab.platforms.eos.session import INVALID, AristaSession, commands
from lab.platforms.eos.switch import Switch
from lab.traffic import CounterName

Document = dict[str, Any]

_HARDWARE = {"Po": "portChannel", "Vl": "vlan", "Lo": "loopback", "Vx": "vxlan"}
_QUEUE_DEFAULTS = {
    "no priority": "priority strict",
    "bandwidth percent": "no bandwidth percent",
    ECN: f"no {ECN}",
    "random-detect ecn count": "no random-detect ecn count",
}


def _json(syntax: str) -> Callable[[Callable[[Switch], Document]], object]:
    def register(document: Callable[[Switch], Document]) -> object:
        return commands.read("exec", syntax)(lambda session: session.as_json(document(session.device)))

    return register


def _dotted(mac: str) -> str:
    digits = mac.replace(":", "")
    return f"{digits[:4]}.{digits[4:8]}.{digits[8:]}"


@commands.read("exec", "show version")
def version(session: AristaSession) -> str:
    switch = session.device
    serial = f"LAB{switch.mac().replace(':', '')[-8:].upper()}"
    if not session.pipes:
        return (
            f"Arista {switch.model}\nSerial number: {serial}\nSystem MAC address: {_dotted(switch.mac())}\n\n"
            f"Software image version: {switch.version}\nArchitecture: x86_64"
        )
    return session.as_json(
        {
            "modelName": switch.model,
            "version": switch.version,
            "internalVersion": switch.version,
            "serialNumber": serial,
            "systemMacAddress": switch.mac(),
            "uptime": switch.uptime_seconds(),
            "bootupTimestamp": time.time() - switch.uptime_seconds(),
            "architecture": "x86_64",
        }
    )


def _listing(session: AristaSession, name: str, config: Config) -> str:
    session.need_privilege()
    switch = session.device
    device = f"{switch.lldp_name()} ({switch.model}, EOS-{switch.version})"
    return f"! Command: show {name}\n! device: {device}\n!\n{config.render()}"


@commands.read("exec", "show running-config")
def running(session: AristaSession) -> str:
    return _listing(session, "running-config", session.device.config)


@commands.read("exec", "show startup-config")
def startup(session: AristaSession) -> str:
    return _listing(session, "startup-config", session.device.startup)


@commands.read("exec", "show running-config all interfaces <ports>")
def with_defaults(session: AristaSession, names: list[str]) -> str:
    """Of the many defaults that a switch prints, only those of PFC and the queues."""
    session.need_privilege()
    switch, lines = session.device, []
    if not set(names) <= set(switch.data_ports):
        raise Rejected(INVALID)
    for name in names:
        node = switch.config.interface(name)
        lines += [node.line, *(f"   {each.line}" for each in node.children if "tx-queue" not in each.line)]
        lines += [] if node.child(f"{PFC} on") else [f"   no {PFC}"]
        for header in (f"{switch.queue_keyword} {number}" for number in range(8)):
            queue = node.child(header)
            lines += ["   !", f"   {header}"]
            for prefix, default in _QUEUE_DEFAULTS.items():
                found = queue.find(prefix) if queue else []
                lines.append(f"      {found[0].line if found else default}")
    return "\n".join(lines)


@_json("show configuration sessions detail")
def sessions(switch: Switch) -> Document:
    listed = {name: {"state": each.state} for name, each in switch.sessions.items()}
    timed = switch.timed_session()
    timer = {"commitTimerSessionName": timed} if timed else {}
    return {"sessions": listed, "maxOpenSessions": 5, "maxSavedSessions": 1, **timer}


def _interface_counters(switch: Switch, name: str) -> Document:
    counted = [switch.counters(port) for port in switch.config.members(name) or [name]]

    def total(*names: CounterName) -> int:
        return sum(counters(each) for counters in counted for each in names)

    totals: Document = {
        "inOctets": total("rx_bytes"),
        "outOctets": total("tx_bytes"),
        "inUcastPkts": total("rx_packets"),
        "outUcastPkts": total("tx_packets"),
        "inDiscards": total("rx_drops"),
        "outDiscards": total("tx_drops"),
        "totalInErrors": total("crc_errors", "oversize"),
        "totalOutErrors": 0,
        "linkStatusChanges": 2 * total("link_flaps"),
    }
    if name.startswith("Ethernet"):
        totals["inputErrorsDetail"] = {
            "rxPause": total("rx_global_pause"),
            "fcsErrors": total("crc_errors"),
            "giantFrames": total("oversize"),
        }
        totals["outputErrorsDetail"] = {"txPause": total("tx_global_pause")}
    return totals


def _interface(switch: Switch, name: str) -> Document:
    config, up = switch.config, switch.is_up(name)
    channel, members = config.channel_of(name), config.members(name)
    row: Document = {
        "name": name,
        "description": config.interface(name).value("description") or "",
        "hardware": _HARDWARE.get(name[:2], "ethernet"),
        "interfaceStatus": "connected" if up else "notconnect" if config.is_enabled(name) else "disabled",
        "lineProtocolStatus": "up" if up else "down",
        "forwardingModel": "dataLink" if channel else "routed" if config.is_routed(name) else "bridged",
        "mtu": config.mtu(name),
        "bandwidth": 10**9 if name.startswith("Ma") else 25 * 10**9 * len(members or [name]),
        "physicalAddress": switch.mac(name),
    }
    if channel:
        row["interfaceMembership"] = f"Member of {channel}"
    if name.startswith(("Ethernet", "Port-Channel")):
        row["interfaceCounters"] = _interface_counters(switch, name)
    return row


@_json("show interfaces")
def interfaces(switch: Switch) -> Document:
    return {"interfaces": {name: _interface(switch, name) for name in switch.config.names()}}


@_json("show lldp neighbors detail")
def lldp(switch: Switch) -> Document:
    def heard(port: str) -> list[Document]:
        far = switch.neighbour(port)
        if far is None:
            return []
        return [
            {
                "systemName": far.system_name,
                "systemDescription": far.system_description,
                "chassisIdType": "macAddress",
                "chassisId": _dotted(far.chassis_mac),
                "neighborInterfaceInfo": {
                    "interfaceIdType": "interfaceName",
                    "interfaceId": f'"{far.port}"',
                },
                "managementAddresses": [{"addressType": "ipv4", "address": far.management_address}],
                "ttl": 120,
            }
        ]

    return {"lldpNeighbors": {port: {"lldpNeighborInfo": heard(port)} for port in switch.data_ports}}


@_json("show priority-flow-control counters")
def pfc_counters(switch: Switch) -> Document:
    counted = {port: switch.counters(port) for port in switch.data_ports}
    rows = {port: {"rxFrames": each("rx_pfc"), "txFrames": each("tx_pfc")} for port, each in counted.items()}
    return {"interfaceCounters": rows}


def _by(table: dict[int, int], switch: Switch, port: str, name: CounterName) -> list[int]:
    """A counter for each of eight queues or classes, `table` saying where each CoS lands."""
    counters, totals = switch.counters(port), [0] * 8
    for cos, place in table.items():
        totals[place] += counters(name, cos)
    return totals


@_json("show qos interfaces ecn counters queue")
def ecn_counters(switch: Switch) -> Document:
    config, queues = switch.config, switch.config.queue_of()

    def shown(port: str, queue: int, marks: int) -> str:
        counts = config.qos(port, "random-detect ecn count", queue) is not None
        return str(marks if counts else 0) if config.qos(port, ECN, queue) else "-"

    rows = {}
    for port in switch.data_ports:
        marks = enumerate(_by(queues, switch, port, "ecn_marks"))
        rows[port] = {"queueCounters": {str(queue): shown(port, queue, count) for queue, count in marks}}
    return {"intfQueueCounters": rows}


@_json("show interfaces counters queue detail")
def queue_counters(switch: Switch) -> Document:
    classes = switch.config.mapping("cos")

    def queues(drops: list[int]) -> Document:
        rows = {
            f"TC{n}": {"dropPrecedences": {"DP0": {"droppedPackets": lost}}} for n, lost in enumerate(drops)
        }
        return {"trafficClasses": rows}

    ports = {
        port: {"ucastQueues": queues(_by(classes, switch, port, "tx_drops")), "mcastQueues": queues([0] * 8)}
        for port in switch.data_ports
    }
    return {"egressQueueCounters": {"interfaces": ports}}


@_json("show priority-flow-control counters watchdog")
def watchdog_counters(switch: Switch) -> Document:
    """A port is listed only once its watchdog has fired."""
    queues, rows = switch.config.queue_of(), {}
    for port in switch.data_ports:
        events = enumerate(_by(queues, switch, port, "watchdog_events"))
        if fired := {str(queue): {"stuckCount": n, "recoveryCount": n} for queue, n in events if n}:
            rows[port] = {"txQueues": fired}
    return {"interfaces": rows}
