"""Configuration commands for the switch as a whole, its VLANs and its interfaces."""

from collections.abc import Iterator
from contextlib import contextmanager

from lab import ranges
from lab.configtree import Node
from lab.faults import Rejected
from lab.platforms.nxos.config import (
    ALL_VLANS,
    ALLOWED,
    MIRRORED,
    NEXUS_3100,
    PORT_ORDER,
    TOP_ORDER,
    WATCHDOG,
    Config,
)
from lab.platforms.nxos.session import NexusSession, commands, error


def assign(block: Node, prefix: str, value: object, *, default: object = None) -> None:
    """Set a line, or hide it when the value is None or the default."""
    if value is None or value == default:
        block.remove(prefix)
    else:
        block.put(prefix, value, PORT_ORDER if block.line else TOP_ORDER)


def _toggle(block: Node, line: str, on: bool) -> None:
    if on:
        block.ensure(line, PORT_ORDER if block.line else TOP_ORDER)
    else:
        block.discard(block.child(line))


@commands.write("config", "{hostname|switchname} <word>")
def hostname(session: NexusSession, _: str, name: str) -> None:
    assign(session.device.config.tree, "hostname", name)


@commands.write("config", "[no] feature {lldp|lacp|vpc|interface-vlan|nxapi|bgp|ospf}")
def feature(session: NexusSession, no: bool, name: str) -> None:
    _toggle(session.device.config.tree, f"feature {name}", not no)


@commands.write("config", f"[no] {WATCHDOG} [{{on|off}}]")
def global_watchdog(session: NexusSession, no: bool, state: str | None) -> None:
    _toggle(session.device.config.tree, f"{WATCHDOG} on", not no and state != "off")


@commands.write("config", "[no] priority-flow-control watch-dog interval <100-1000>")
def watchdog_interval(session: NexusSession, no: bool, milliseconds: int) -> None:
    tree = session.device.config.tree
    assign(tree, "priority-flow-control watch-dog interval", None if no else milliseconds, default=100)


@commands.write("config", "[no] congestion-control random-detect forward-nonecn")
def forward_nonecn(session: NexusSession, no: bool) -> None:
    _toggle(session.device.config.tree, "congestion-control random-detect forward-nonecn", not no)


def _vlan_list(config: Config) -> tuple[Node, frozenset[int]] | None:
    """The line that lists every VLAN. Older releases print a line for each instead."""
    lists = (block for block in config.vlan_blocks() if 1 in block[1] and not block[0].children)
    return None if config.chip is NEXUS_3100 else next(lists, None)


def _relist(node: Node, ids: frozenset[int]) -> None:
    node.line, node.raw = f"vlan {ranges.compress(ids)}", None


@commands.write("config", "vlan <list:1-3967>", navigates=True)
def vlan(session: NexusSession, ids: frozenset[int]) -> None:
    config = session.device.config
    new = ids - config.vlans()
    if new and (listed := _vlan_list(config)):
        _relist(listed[0], listed[1] | new)
    else:
        for number in sorted(new):
            config.tree.ensure(f"vlan {number}", TOP_ORDER)
    session.enter("vlan", ids)


@commands.write("config", "no vlan <list:2-3967>")
def delete_vlan(session: NexusSession, ids: frozenset[int]) -> None:
    config = session.device.config
    for node, listed in list(config.vlan_blocks()):
        if listed <= ids:
            config.tree.discard(node)
        elif listed & ids:
            _relist(node, listed - ids)


@commands.write("vlan", "name <word>")
@commands.write("vlan", "no name")
def vlan_name(session: NexusSession, name: str | None = None) -> None:
    config = session.device.config
    if len(session.mode.subject) > 1 or 1 in session.mode.subject:
        raise error("Can't modify the name of these VLANs")
    (number,) = session.mode.subject
    block = config.tree.ensure(f"vlan {number}", TOP_ORDER)
    assign(block, "name", name)
    if not block.children and _vlan_list(config):
        config.tree.discard(block)


@commands.write("config", "vpc domain <1-1000>", navigates=True)
def vpc_domain(session: NexusSession, number: int) -> None:
    session.need_feature("vpc")
    tree = session.device.config.tree
    if tree.value("vpc domain") not in (None, str(number)):
        raise error("A vPC domain already exists")
    session.enter("vpc-domain", tree.ensure(f"vpc domain {number}", TOP_ORDER))


@commands.write("vpc-domain", "peer-keepalive destination <text>")
def peer_keepalive(session: NexusSession, destination: str) -> None:
    session.mode.subject.put("peer-keepalive destination", destination)


def _create_channel(config: Config, name: str) -> Node:
    if name not in config.interfaces():
        first_port = config.tree.children.index(config.interface(config.ethernets()[0]))
        config.tree.children.insert(first_port, Node(f"interface {name}", above=[""]))
    return config.interface(name)


@commands.write("config", "interface <ports>", navigates=True)
def interface(session: NexusSession, ports: list[str]) -> None:
    for name in ports:
        if name.startswith("port-channel"):
            _create_channel(session.device.config, name)
    session.enter("if", session.existing(ports))


@commands.write("config", "no interface <ports>")
def delete_interface(session: NexusSession, ports: list[str]) -> None:
    config = session.device.config
    if any(name.startswith(("Ethernet", "mgmt")) for name in session.existing(ports)):
        raise Rejected("Invalid range at '^' marker.")
    for name in ports:
        for member in config.members(name):
            config.interface(member).remove("channel-group")
        config.tree.discard(config.interface(name))


def _mirror(source: Node, copy: Node) -> None:
    wanted = [line.line for prefix in MIRRORED for line in source.find(prefix)]
    copy.discard(*(line for prefix in MIRRORED for line in copy.find(prefix) if line.line not in wanted))
    for line in wanted:
        copy.ensure(line, PORT_ORDER)


@contextmanager
def editing(session: NexusSession, *, bridged: bool = False) -> Iterator[list[Node]]:
    """The selected interfaces, for a setting that a port-channel decides for its members."""
    config, ports = session.device.config, session.mode.subject
    for name in ports:
        if config.channel_of(name):
            raise error(f"{name}: Command is not allowed on a port-channel member")
        if bridged and config.is_routed(name):
            raise Rejected(session.syntax_error("invalid", "", 0))
    yield [config.interface(name) for name in ports]
    for name in ports:
        for member in config.members(name):
            _mirror(config.interface(name), config.interface(member))


def _set(
    session: NexusSession, prefix: str, value: object, default: object, *, bridged: bool = False
) -> None:
    with editing(session, bridged=bridged) as ports:
        for port in ports:
            assign(port, prefix, value, default=default)


@commands.write("if", "description <text>")
@commands.write("if", "no description")
def description(session: NexusSession, text: str | None = None) -> None:
    for name in session.mode.subject:
        assign(session.device.config.interface(name), "description", text)


@commands.write("if", "[no] shutdown")
def shutdown(session: NexusSession, no: bool) -> None:
    config = session.device.config
    for name in session.mode.subject:
        _toggle(config.interface(name), "shutdown", not no and not config.shut_by_default(name))
        _toggle(config.interface(name), "no shutdown", no and config.shut_by_default(name))


@commands.write("if", "[no] switchport")
def switchport(session: NexusSession, no: bool) -> None:
    config = session.device.config
    with editing(session) as ports:
        for name, port in zip(session.mode.subject, ports, strict=True):
            if config.is_routed(name) == no:
                continue
            for prefix in ("switchport", "no switchport", "ip address", "ipv6 address", "vrf member"):
                port.remove(prefix)
            _toggle(port, "no switchport" if no else "switchport", no != config.routed_by_default)


@commands.write("if", "switchport mode {access|trunk}")
@commands.write("if", "no switchport mode [{access|trunk}]")
def switchport_mode(session: NexusSession, mode: str | None) -> None:
    _set(session, "switchport mode", None if session.negated else mode, "access", bridged=True)


@commands.write("if", "switchport access vlan <1-4094>")
@commands.write("if", "no switchport access vlan [<1-4094>]")
def access_vlan(session: NexusSession, number: int | None) -> None:
    _set(session, "switchport access vlan", None if session.negated else number, 1, bridged=True)


@commands.write("if", "switchport trunk native vlan <1-4094>")
@commands.write("if", "no switchport trunk native vlan [<1-4094>]")
def native_vlan(session: NexusSession, number: int | None) -> None:
    _set(session, "switchport trunk native vlan", None if session.negated else number, 1, bridged=True)


@commands.write("if", f"{ALLOWED} [{{add|remove|except}}] <list:1-4094>")
def allowed_vlans(session: NexusSession, verb: str | None, ids: frozenset[int]) -> None:
    with editing(session, bridged=True) as ports:
        for port in ports:
            before = session.device.config.allowed_vlans(port)
            after = {"add": before | ids, "remove": before - ids, "except": ALL_VLANS - ids, None: ids}[verb]
            if after != before:
                assign(port, ALLOWED, ranges.compress(after) or "none", default="1-4094")


@commands.write("if", f"{ALLOWED} {{all|none}}")
@commands.write("if", f"no {ALLOWED} [<list:1-4094>]")
def allow_all_or_none(session: NexusSession, which: object) -> None:
    _set(session, ALLOWED, "none" if which == "none" else None, None, bridged=True)


@commands.write("if", "mtu <576-9216>")
@commands.write("if", "no mtu [<576-9216>]")
def mtu(session: NexusSession, size: int | None) -> None:
    config = session.device.config
    if config.chip is NEXUS_3100 and not all(map(config.is_routed, session.mode.subject)):
        raise error("MTU of a switched port is set by the network-qos policy")
    _set(session, "mtu", None if session.negated else size, 1500)


@commands.write("if", "priority-flow-control mode {auto|on|off} [send-tlv]")
@commands.write("if", "no priority-flow-control mode [{auto|on|off}] [send-tlv]")
def pfc_mode(session: NexusSession, mode: str | None, send_tlv: bool) -> None:
    config = session.device.config
    if send_tlv and (mode != "on" or config.release < (9, 3)):
        raise Rejected(session.syntax_error("invalid", "", 0))
    value = None if session.negated else "on send-tlv" if send_tlv else mode
    _set(session, "priority-flow-control mode", value, "auto")


@commands.write("if", f"[no] {WATCHDOG} [{{on|off}}]")
def port_watchdog(session: NexusSession, no: bool, state: str | None) -> None:
    _set(session, WATCHDOG, None if no else state or "on", "off")


@commands.write("if", "flowcontrol {send|receive} {on|off}")
@commands.write("if", "no flowcontrol {send|receive} [{on|off}]")
def flowcontrol(session: NexusSession, direction: str, state: str | None) -> None:
    _set(session, f"flowcontrol {direction}", None if session.negated else state, "off")


@commands.write("if", "spanning-tree port type {edge|network|normal} [trunk]")
@commands.write("if", "no spanning-tree port type [{edge|network|normal}] [trunk]")
def port_type(session: NexusSession, kind: str | None, trunk: bool) -> None:
    value = None if session.negated else f"{kind} trunk" if trunk else kind
    _set(session, "spanning-tree port type", value, None)


@commands.write("if", "channel-group <1-4096> [force] [mode {active|passive|on}]")
def channel_group(session: NexusSession, number: int, force: bool, mode: str | None) -> None:
    config, name = session.device.config, f"port-channel{number}"
    if mode in ("active", "passive") and not config.has_feature("lacp"):
        raise error("LACP process needs to be started before configuring 'active' mode")
    for member in session.mode.subject:
        port = config.interface(member)
        if name not in config.interfaces():
            _mirror(port, _create_channel(config, name))
        channel = config.interface(name)
        if not force and any(port.value(prefix) != channel.value(prefix) for prefix in MIRRORED):
            raise error("port not compatible")
        _mirror(channel, port)
        assign(port, "channel-group", number if mode in (None, "on") else f"{number} mode {mode}")


@commands.write("if", "no channel-group [<text>]")
def leave_channel(session: NexusSession, _: str | None) -> None:
    for name in session.mode.subject:
        session.device.config.interface(name).remove("channel-group")


@commands.write("if", "vpc <1-4096>")
@commands.write("if", "vpc {peer-link}")
@commands.write("if", "no vpc [<1-4096>] [{peer-link}]")
def vpc(session: NexusSession, role: object, *_: object) -> None:
    session.need_feature("vpc")
    _set(session, "vpc", None if session.negated else role, None)
