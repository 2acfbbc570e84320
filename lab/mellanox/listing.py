"""Prints a configuration as the switch does: flat lines in sections, with ports folded into ranges."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from lab import ranges
from lab.mellanox.config import ALL_VLANS, Config, spelt

_PORTS, _VLANS, _QOS, _PFC = "Interface Ethernet", "VLAN", "QoS switch", "DCBX PFC"
_TEMPLATES = {
    "speed": (_PORTS, "speed {value} force"),
    "mtu": (_PORTS, "mtu {value} force"),
    "receive": (_PORTS, "flowcontrol receive {value} force"),
    "send": (_PORTS, "flowcontrol send {value} force"),
    "routed": (_PORTS, "no switchport force"),
    "join": (_PORTS, "{value}"),
    "mode": (_PORTS, "switchport mode {value}"),
    "description": (_PORTS, "description {value}"),
    "access": (_VLANS, "switchport access vlan {value}"),
    "trust": (_QOS, "qos trust {value}"),
    "dscp": (_QOS, "qos map {key} to switch-priority {value}"),
    "pcp": (_QOS, "qos map {key} to switch-priority {value}"),
    "class": (_QOS, "traffic-class {value} bind switch-priority {number}"),
    "ets": (_QOS, "traffic-class {number} dcb ets {value}"),
    "ecn": (_QOS, "traffic-class {number} congestion-control {value}"),
    "group": (_QOS, "ingress-buffer iPort.pg{value} bind switch-priority {number}"),
    "buffer": (_QOS, "ingress-buffer iPort.pg{number} map {value}"),
    "pfc": (_PFC, "dcb priority-flow-control mode {value} force"),
    "watchdog": (_PFC, "pfc-wd"),
    "ipl": ("MLAG", "ipl {value}"),
}


def _port_lines(config: Config, port: str, key: str, value: Any) -> Iterator[tuple[str, str]]:
    kind, _, number = key.partition(" ")
    if kind == "shutdown":
        yield _PORTS, "shutdown" if value else "no shutdown"
    elif kind == "allowed":
        stem = f"switchport {config.get(port, 'mode')} allowed-vlan"
        if config.get(port, "mode") == "trunk":
            yield _VLANS, f"{stem} none"
        runs = ranges.compress(value).split(",") if value else []
        yield from ((_VLANS, f"{stem} all" if value == ALL_VLANS else f"{stem} add {run}") for run in runs)
    elif kind == "ecn" and value is None:
        yield _QOS, f"no traffic-class {number} congestion-control"
    elif kind == "class" and not config.spectrum:
        yield _QOS, f"vlan map-priority {number} traffic-class {value}"
    elif kind in _TEMPLATES:
        yield _TEMPLATES[kind][0], _TEMPLATES[kind][1].format(key=key, number=number, value=value)


def _folded(ports: Iterable[str]) -> Iterator[str]:
    by_stem: dict[tuple[str, str], list[int]] = defaultdict(list)
    for port in ports:
        kind, place = spelt(port).split()
        stem = place.rstrip("0123456789")
        by_stem[kind, stem].append(int(place[len(stem) :]))
    for (kind, stem), numbers in by_stem.items():
        for run in ranges.compress(numbers).split(","):
            yield f"interface {kind} {stem}{run.replace('-', f'-{stem}')}"


def _sections(config: Config) -> dict[str, list[str]]:
    bandwidth = " ".join(map(str, config.bandwidth))
    sections = {
        "Interface Ethernet buffer": [f"roce {config.roce}"] * bool(config.roce),
        _PORTS: list(_folded(port for port in config.ports if not port.startswith("Eth"))),
        _VLANS: [f"vlan {run}" for run in ranges.compress(config.vlans - {1}).split(",") if run],
        _QOS: ["no dcb ets enable"] * (not config.ets_enabled)
        + [f"dcb ets tc bandwidth {bandwidth}"] * (bandwidth != "25 25 25 25"),
        _PFC: ["dcb priority-flow-control enable force"] * config.pfc_enabled
        + [f"dcb priority-flow-control priority {each} enable" for each in sorted(config.pfc_priorities)],
        "LLDP": ["lldp"] * config.lldp,
        "MLAG": [],
        "Network management": [f"hostname {config.hostname}", *config.other],
    }
    users: dict[tuple[str, str], list[str]] = defaultdict(list)
    for port, own in config.ports.items():
        inherited = config.ports[own["lag"]] if "lag" in own else {}
        for key, value in sorted((own | {k: inherited[k] for k in ("mtu", "pfc") if k in inherited}).items()):
            for line in _port_lines(config, port, key, value):
                users[line].append(port)
    for (section, text), ports in sorted(
        users.items(), key=lambda item: not item[0][1].endswith("vlan none")
    ):
        sections[section] += (f"{interface} {text}" for interface in _folded(ports))
    return sections


def body(config: Config) -> str:
    parts = ["##\n## Running-config temporary prefix mode setting\n##\nno cli default prefix-modes enable\n"]
    for title, lines in _sections(config).items():
        if lines:
            indented = "".join(f"{'' if line.startswith('no ') else '   '}{line}\n" for line in lines)
            parts.append(f"##\n## {title} configuration\n##\n{indented}   ")
    persistent = f"{'' if config.prefix_modes else 'no '}cli default prefix-modes enable"
    return "\n".join([*parts, f"##\n## Persistent prefix mode setting\n##\n{persistent}"])
