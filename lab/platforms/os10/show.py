"""OS10's show commands. The XML has the elements of real replies, without most of their bulk."""

from base64 import b64encode
from collections.abc import Mapping
from xml.sax.saxutils import escape

from lab.dell.switch import error
from lab.platforms.os10.session import Os10Session, commands
from lab.platforms.os10.switch import Os10Switch

MODEL = "S5248F-ON"


def _elements(fields: Mapping[str, object]) -> str:
    return "".join(
        f"<{tag}>{_elements(value) if isinstance(value, dict) else escape(str(value))}</{tag}>\n"
        for tag, value in fields.items()
    )


def _document(session: Os10Session, body: str) -> str:
    if "display-xml" not in session.pipes:
        raise error("The lab gives this reply only as XML.")
    return f'<?xml version="1.0"?>\n<rpc-reply>\n{body}</rpc-reply>\n'


@commands.read("exec", "show running-configuration")
def running(session: Os10Session) -> str:
    return session.device.tree.render(" ")


@commands.read("exec", "show startup-configuration")
def startup(session: Os10Session) -> str:
    return session.device.startup.render(" ")


@commands.read("exec", "show version")
def version(session: Os10Session) -> str:
    switch = session.device
    minutes, seconds = divmod(int(switch.uptime_seconds()), 60)
    days, hours = divmod(minutes // 60, 24)
    return f"""{switch.system_description}
OS Version: {switch.version}
System Type: {MODEL}
Architecture: x86_64
Up Time: {f"{days} days " if days else ""}{hours:02}:{minutes % 60:02}:{seconds:02}
"""


@commands.read("exec", "show system")
def system(session: Os10Session) -> str:
    mac = session.device.mac()
    made = {"product-name": MODEL, "service-tag": mac.replace(":", "")[-7:].upper()}
    return _document(session, _elements({"data": {"system": {"node": {"node-mac": mac, "mfg-info": made}}}}))


def _link(switch: Os10Switch, port: str) -> dict[str, object]:
    up = switch.link_up(port)
    return {
        "name": port,
        "admin-status": "down" if switch.interface(port).child("shutdown") else "up",
        "oper-status": "up" if up else "down",
        "phys-address": switch.mac(port),
        "speed": 25_000_000_000 if up else 0,
        "fec": "off",
        "mtu": switch.link_mtu(port),
    }


def _details(switch: Os10Switch, port: str) -> dict[str, object]:
    count = switch.counters(port)
    flags = {
        "flow-control-rx": switch.pauses(port, "receive"),
        "flow-control-tx": switch.pauses(port, "transmit"),
        "pfc-mode": switch.mode_on(port, "priority-flow-control"),
        "ets-mode": switch.mode_on(port, "ets"),
    }
    return {
        **_link(switch, port),
        "statistics": {
            "in-octets": count("rx_bytes"),
            "in-discards": count("rx_drops"),
            "in-errors": count("crc_errors") + count("oversize"),
            "out-octets": count("tx_bytes"),
            "out-discards": count("tx_drops"),
            "out-errors": 0,
            "ether-crc-align-errors": count("crc_errors"),
            "pause-rx-pkts": count("rx_global_pause"),
            "pause-tx-pkts": count("tx_global_pause"),
        },
        "qos-if-params": {tag: str(on).lower() for tag, on in flags.items()},
    }


@commands.read("exec", "show interface")
def interfaces(session: Os10Session) -> str:
    """One document for each port, back to back."""
    rows = (_details(session.device, port) for port in session.device.data_ports)
    return "".join(_document(session, _elements({"bulk": {"data": {"interface": row}}})) for row in rows)


def _heard(switch: Os10Switch, port: str) -> dict[str, object]:
    heard = switch.neighbour(port)
    if not heard:
        return {}
    told = {
        "rem-lldp-chassis-id": b64encode(bytes.fromhex(heard.chassis_mac.replace(":", ""))).decode() + "\n",
        "rem-lldp-port-id": b64encode(heard.port.encode()).decode() + "\n",
        "rem-lldp-chassis-id-subtype": "mac-address",
        "rem-lldp-port-subtype": "interface-name",
        "rem-system-desc": heard.system_description,
        "rem-system-name": heard.system_name,
    }
    return {"info": told}


@commands.read("exec", "show lldp neighbors")
def neighbours(session: Os10Session) -> str:
    switch = session.device
    rows = "".join(
        _elements({"interface": {**_link(switch, port), "lldp-rem-neighbor-info": _heard(switch, port)}})
        for port in switch.data_ports
    )
    return _document(session, f"<bulk>\n<data>\n{rows}</data>\n</bulk>\n")


@commands.read("exec", "show queuing statistics interface <interfaces>")
def queues(session: Os10Session, ports: list[str]) -> str:
    switch, port = session.device, ports[0]
    switch.interface(port)
    count = switch.counters(port)
    rows: list[tuple[object, ...]] = [("Queue", "Packets", "Bytes", "Dropped-Packets", "Dropped-Bytes")]
    for queue in range(8):
        groups = [group for group in range(8) if switch.queue_of(port, group) == queue]
        packets, sent, dropped = (
            sum(count(name, group) for group in groups) for name in ("tx_packets", "tx_bytes", "tx_drops")
        )
        rows.append((queue, packets, sent, dropped, dropped * 4096))
    table = (f"{first:<6}" + "".join(f"{cell:<25}" for cell in cells) for first, *cells in rows)
    return "\n".join([f"Interface {port}", *table])
