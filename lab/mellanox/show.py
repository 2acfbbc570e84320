"""Show commands, as text and in both generations of `| json-print`."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from lab.faults import Rejected
from lab.mellanox import listing
from lab.mellanox.config import Config
from lab.mellanox.session import MellanoxSession as Session
from lab.mellanox.session import commands
from lab.mellanox.switch import Switch

_RULE = "-" * 77


def _labelled(fields: Mapping[str, object], indent: str = "") -> str:
    width = max(map(len, fields))
    return "\n".join(f"{indent}{label:<{width}}: {value}" for label, value in fields.items())


def _counted(sections: Mapping[str, Mapping[str, object]], indent: str = "  ") -> str:
    return "\n".join(
        f"\n{indent}{title}:\n" + "\n".join(f"{indent}  {n!s:<21} {label}" for label, n in counts.items())
        for title, counts in sections.items()
    )


def _table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    first, *rest = ("".join(f"{cell:<18}  " for cell in row).rstrip() for row in (heading, *rows))
    return "\n".join([_RULE, first, _RULE, *rest])


def _has_old_json(switch: Switch) -> bool:
    return tuple(map(int, switch.release.split("."))) < (3, 6, 6000)


def _physical(session: Session, ports: list[str] | None) -> list[str]:
    session.need(all(port.startswith("Eth") for port in ports or ()), "counters")
    return session.existing(ports) if ports else list(session.device.data_ports)


def _listing(session: Session, title: str, config: Config) -> str:
    session.need(session.enabled, "running-config")
    release = f"## Product release: {session.device.release}\n" * (session.device.product == "Onyx")
    return (
        f'##\n## {title} database "initial"\n## Generated at {datetime.now(UTC):%Y/%m/%d %H:%M:%S} +0000\n'
        f"## Hostname: {config.hostname}\n{release}##\n\n{listing.body(config)}"
    )


@commands.read("exec", "show running-config")
def running_config(session: Session) -> str:
    return _listing(session, "Running", session.device.config)


@commands.read("exec", "show configuration files [<word>]")
def configuration_files(session: Session, name: str | None) -> str:
    switch = session.device
    if name is None:
        unsaved = "no" if switch.running() == switch.saved() else "yes"
        return f"initial (active)\n\nActive configuration: initial\nUnsaved changes:      {unsaved}"
    if name != "initial":
        raise Rejected(f"% No such configuration file: {name}")
    return _listing(session, "Active saved", switch.startup)


@commands.read("exec", "show version")
def version(session: Session) -> str:
    switch, seconds = session.device, session.device.uptime_seconds()
    days, hours, minutes = (int(n) for n in (seconds // 86_400, seconds // 3600 % 24, seconds // 60 % 60))
    fields = {
        "Product name": switch.product,
        "Product release": switch.release,
        "Build ID": "#1-dev",
        "Target arch": "x86_64" if switch.spectrum else "ppc",
        "Target hw": "x86_64" if switch.spectrum else "m460ex",
        "Product model": "x86onie" if switch.spectrum else "ppc",
        "Host ID": switch.mac().replace(":", "").upper(),
        "Uptime": f"{f'{days}d ' * bool(days)}{hours}h {minutes}m {seconds % 60:.3f}s",
    }
    return session.either(fields, "\n".join(f"{f'{label}:':<19}{value}" for label, value in fields.items()))


@commands.read("exec", "show inventory")
def inventory(session: Session) -> str:
    part, serial = session.device.part_number, f"MT{session.device.mac().replace(':', '')[2:].upper()}"
    return _table(
        ("Module", "Part Number", "Serial Number", "Asic Rev.", "HW Rev."),
        [("CHASSIS", part, serial, "N/A", "A1"), ("MGMT", part, serial, "1", "A1")],
    )


def _interface(switch: Switch, port: str) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    config, count, up = switch.config, switch.counters(port), switch.link_up(port)
    mtu, gigabits = config.get(port, "mtu"), switch.view(port).speed_mbps // 1000
    modern = switch.product == "Onyx"
    changes = 2 * count("link_flaps") + up
    fields = {
        "Admin state": "Disabled" if config.own(port, "shutdown") else "Enabled",
        "Operational state": "Up" if up else "Down",
        "Last change in operational status": f"0:00:48 ago ({changes} oper change)" if changes else "Never",
        "Description": config.own(port, "description") or ("N/A" if modern else "N\\A"),
        "Mac address": switch.mac(port),
        "MTU": f"{mtu} bytes (Maximum packet size {mtu + 22} bytes)",
        "Fec": "auto",
        "Flow-control": f"receive {config.get(port, 'receive')} send {config.get(port, 'send')}",
        "Actual speed": f"{gigabits} Gbps" if not modern else f"{gigabits}G" if up else "Unknown",
        "Switchport mode": config.get(port, "mode"),
    }
    received = {
        "packets": count("rx_packets"),
        "bytes": count("rx_bytes"),
        "discard packets": count("rx_drops"),
        "error packets": count("crc_errors") + count("oversize"),
        "fcs errors": count("crc_errors"),
        "oversize packets": count("oversize"),
        "pause packets": count("rx_global_pause"),
    }
    sent = {
        "packets": count("tx_packets"),
        "bytes": count("tx_bytes"),
        "discard packets": count("tx_drops"),
        "error packets": 0,
        "hoq discard packets": 0,
    }
    sides = {"Rx": received, "Tx": sent}
    return fields, {side: {label: str(n) for label, n in each.items()} for side, each in sides.items()}


@commands.read("exec", "show interfaces ethernet")
@commands.read("exec", "show interfaces <ports>")
def interfaces(session: Session, ports: list[str] | None = None) -> str:
    document: list[dict[str, Any]] = []
    text = []
    for port in _physical(session, ports):
        fields, sides = _interface(session.device, port)
        lag = session.device.config.own(port, "lag")
        title = f"{port} ({lag})" if lag else port
        if _has_old_json(session.device):
            document.append({"header": title, **fields, **sides})
        else:
            document.append({title: [fields, *({side: [counts]} for side, counts in sides.items())]})
        text.append(f"{title}:\n{_labelled(fields, '  ')}\n{_counted(sides)}\n")
    return session.either(document, "\n".join(text))


@commands.read("exec", "show dcb priority-flow-control")
def pfc(session: Session) -> str:
    switch, config = session.device, session.device.config
    listed = config.pfc_priorities | config.paused_priorities()
    fields = {
        "PFC": "enabled" if config.pfc_enabled or config.roce == "lossless" else "disabled",
        "Priority Enabled List": " ".join(map(str, sorted(listed))),
        "Priority Disabled List": " ".join(str(each) for each in range(8) if each not in listed),
    }
    rows = {
        port: {
            "PFC admin": config.get(port, "pfc").title(),
            "PFC oper": "Enabled"
            if any(map(switch.runs_pfc, config.members(port) or [port]))
            else "Disabled",
        }
        for port in config.ports
    }
    table = {port: [row] for port, row in rows.items()}
    text = _table(
        ("Interface", "PFC admin", "PFC oper"), ((port, *row.values()) for port, row in rows.items())
    )
    document = {**fields, "Table 2": table} if _has_old_json(switch) else [fields, table]
    return session.either(document, f"{_labelled(fields)}\n\n{text}")


def _pauses(switch: Switch, port: str, priority: int) -> dict[str, dict[str, int]]:
    count = switch.counters(port)
    return {
        "Rx": {"pause packets": count("rx_pfc", priority)},
        "Tx": {"pause packets": count("tx_pfc", priority)},
    }


@commands.read("exec", "show interfaces ethernet counters pfc prio <0-7>")
def pfc_counters(session: Session, priority: int) -> str:
    switch = session.device
    session.need(switch.spectrum, "pfc")
    return "\n".join(
        f"{port}:\n  PFC {priority}:{_counted(_pauses(switch, port, priority), '    ')}\n"
        for port in switch.data_ports
    )


@commands.read("exec", "show interfaces <ports> counters priority <0-7>")
def priority_counters(session: Session, ports: list[str], priority: int) -> str:
    session.need(not session.device.spectrum, "priority")
    return "\n".join(
        _counted(_pauses(session.device, port, priority), "") for port in _physical(session, ports)
    )


@commands.read("exec", "show interfaces ethernet counters tc <0-7>")
def class_counters(session: Session, queue: int) -> str:
    switch, blocks = session.device, []
    session.need(switch.spectrum, "tc")
    for port in switch.data_ports:
        priorities = [each for each in range(8) if switch.config.get(port, f"class {each}") == queue]
        drops = sum(switch.counters(port)("tx_drops", each) for each in priorities)
        blocks.append(f"{port}:{_counted({f'TC {queue}': {'unicast no buffer discard': drops}})}\n")
    return "\n".join(blocks)


@commands.read("exec", "show interfaces <ports> congestion-control")
def congestion_control(session: Session, ports: list[str]) -> str:
    switch, port = session.device, _physical(session, ports)[0]
    session.need(switch.spectrum, "congestion-control")
    head = {"Interface ethernet": port[3:], "ECN marked packets": str(switch.counters(port)("ecn_marks"))}
    classes = {f"TC-{queue}": _marking(switch.config.get(port, f"ecn {queue}")) for queue in range(8)}
    return session.either(
        [head, *({"header": name, **fields} for name, fields in classes.items())],
        "\n".join([_labelled(head), *(f"{name}\n{_labelled(each, '  ')}" for name, each in classes.items())]),
    )


def _marking(line: str | None) -> dict[str, str]:
    if line is None:
        return {"Mode": "none"}
    mode, kind, low, _, high = line.split()
    unit = " KB" if kind.endswith("absolute") else "%"
    return {
        "Mode": mode.upper(),
        "Threshold mode": kind.removeprefix("minimum-"),
        "Minimum threshold": low + unit,
        "Maximum threshold": high + unit,
        "RED dropped packets": "0",
    }


@commands.read("exec", "show lldp local")
def lldp_local(session: Session) -> str:
    switch = session.device
    state = {"LLDP": "enabled" if switch.config.lldp else "disabled"}
    local = {"Chassis id": switch.mac(), "System Name": switch.lldp_name()}
    title = "Local global configuration"
    block: object = {"header": title, **local} if _has_old_json(switch) else {title: [local]}
    return session.either([state, block], f"{_labelled(state)}\n\n{title}\n{_labelled(local, '  ')}")


@commands.read("exec", "show lldp remote")
def lldp_remote(session: Session) -> str:
    switch = session.device
    rows = {
        port: {"Device ID": heard.chassis_mac, "Port ID": heard.port, "System Name": heard.system_name}
        for port in switch.data_ports
        if switch.config.lldp and (heard := switch.neighbour(port))
    }
    heading = ("Local Interface", "Device ID", "Port ID", "System Name")
    text = _table(heading, ((port, *row.values()) for port, row in rows.items()))
    return session.either({port: [row] for port, row in rows.items()}, text)
