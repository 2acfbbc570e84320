"""A Nexus configuration, and what its lines mean once hidden defaults are filled in."""

import copy
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lab import ranges
from lab.configtree import Node
from lab.platforms.nxos import names

ALL_VLANS = frozenset(range(1, 4095))
ALLOWED = "switchport trunk allowed vlan"
WATCHDOG = "priority-flow-control watch-dog-interval"

TOP_ORDER = (
    *("version", "hostname", "class-map type network-qos", "policy-map type network-qos", "vdc", "feature"),
    *("username", "ip access-list", "class-map type qos", "class-map type queuing", "policy-map type qos"),
    *("policy-map type queuing", "system qos", "snmp-server", "vlan", "priority-flow-control"),
    *("congestion-control", "vrf context", "vpc domain", "interface", "line", "boot"),
)
PORT_ORDER = (
    *("description", "switchport", "no switchport", "switchport mode", "switchport access vlan"),
    *("switchport trunk native vlan", ALLOWED, "priority-flow-control mode", WATCHDOG, "spanning-tree"),
    *("flowcontrol receive", "flowcontrol send", "mtu", "service-policy type qos"),
    *("service-policy type queuing", "vpc", "channel-group", "shutdown", "no shutdown"),
)
# What a port-channel's members print too. Its service policies and watchdog they only inherit.
MIRRORED = ("switchport", "no switchport", "priority-flow-control mode", "flowcontrol", "mtu")


class Chip(NamedTuple):
    """The classes that the hardware fixes, each to its qos-group."""

    queues: int
    network_classes: dict[str, int]
    egress_classes: dict[str, int]
    ingress_classes: dict[str, int]
    default_network_policy: str
    default_queuing_policy: str

    def classes(self, kind: str) -> dict[str, int]:
        return self.network_classes if kind == "network-qos" else self.egress_classes | self.ingress_classes


def _classes(stem: str, queues: int) -> dict[str, int]:
    return {f"{stem}{group or '-default'}": group for group in reversed(range(queues))}


EIGHT_QUEUES = Chip(
    8, _classes("c-8q-nq", 8), _classes("c-out-8q-q", 8), _classes("c-in-q", 8),
    "default-8q-nq-policy", "default-8q-out-policy",
)  # fmt: skip
FOUR_QUEUES = Chip(
    4, _classes("c-nq", 4), _classes("c-out-q", 4), _classes("c-in-q", 4),
    "default-nq-policy", "default-out-policy",
)  # fmt: skip
_ONLY_DEFAULT = {"class-default": 0}
NEXUS_3100 = Chip(8, _ONLY_DEFAULT, _ONLY_DEFAULT, _ONLY_DEFAULT, "default-nq-policy", "default-out-policy")


def last_word(node: Node) -> str:
    return node.line.split()[-1]


def _channel(port: Node) -> str | None:
    group = port.value("channel-group")
    return f"port-channel{group.split()[0]}" if group else None


class Config:
    def __init__(self, text: str) -> None:
        self.tree = Node.parse(text.removeprefix("\ufeff"))
        for first in self.tree.children[:1]:
            stamps = ("!Command:", "!Time:", "!Running configuration", "!Startup config")
            first.above = [line for line in first.above if not line.startswith(stamps)]
        self._merge_typed_interfaces()
        self.version = (self.tree.value("version") or "10.4(5)").split()[0]
        self.chip = EIGHT_QUEUES
        if re.search(r"\)U\d", self.version) or "pause no-drop" in text or "n3000-uk9" in text:
            self.chip = NEXUS_3100
        elif re.search(r"\bc-(nq|out-q)(\d|-default)", text):
            self.chip = FOUR_QUEUES
        # A switch prints only what differs from its default, which gives the default away.
        modes = {line.line for port in self.interfaces().values() for line in port.children}
        self.routed_by_default = bool(self.tree.child("no system default switchport")) or (
            "switchport" in modes and "no switchport" not in modes
        )

    def copy(self) -> "Config":
        twin = copy.copy(self)
        twin.tree = self.tree.copy()
        return twin

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)[:2]))

    @property
    def hostname(self) -> str:
        return self.tree.value("hostname") or self.tree.value("switchname") or "switch"

    def has_feature(self, feature: str) -> bool:
        return self.tree.child(f"feature {feature}") is not None

    def interfaces(self) -> dict[str, Node]:
        return {last_word(node): node for node in self.tree.find("interface")}

    def ethernets(self) -> list[str]:
        return [name for name in self.interfaces() if name.startswith("Ethernet") and "." not in name]

    def interface(self, name: str) -> Node:
        return self.tree.child(f"interface {name}") or Node()

    def channel_of(self, name: str) -> str | None:
        return _channel(self.interface(name))

    def members(self, channel: str) -> list[str]:
        if not channel.startswith("port-channel"):
            return []
        return [name for name in self.ethernets() if self.channel_of(name) == channel]

    def governing(self, name: str) -> Node:
        """The block whose settings a port runs: its port-channel's, if it is in one."""
        port = self.interface(name)
        channel = _channel(port)
        return (channel and self.tree.child(f"interface {channel}")) or port

    def is_routed(self, name: str) -> bool:
        port = self.governing(name)
        if not name.startswith(("Ethernet", "port-channel")) or port.child("no switchport"):
            return True
        return self.routed_by_default and not port.child("switchport")

    def shut_by_default(self, name: str) -> bool:
        shuts_switchports = self.tree.child("system default switchport shutdown") is not None
        return name.startswith("Ethernet") and (
            self.routed_by_default or (shuts_switchports and not self.is_routed(name))
        )

    def is_enabled(self, name: str) -> bool:
        port = self.interface(name)
        if port.child("shutdown") or self.governing(name).child("shutdown"):
            return False
        return bool(port.child("no shutdown")) or not self.shut_by_default(name)

    def mode(self, name: str) -> str:
        return "routed" if self.is_routed(name) else self.governing(name).value("switchport mode") or "access"

    def mtu(self, name: str) -> int:
        return int(self.governing(name).value("mtu") or 1500)

    def speed_mbps(self, name: str) -> int:
        speed = self.interface(name).value("speed") or ""
        if speed.isdigit():
            return int(speed)
        if self.chip is NEXUS_3100:
            return 10_000 if name.count("/") == 2 else 40_000
        return 25_000

    def pfc_mode(self, name: str) -> str:
        return self.governing(name).value("priority-flow-control mode") or "auto"

    def pauses(self, name: str, direction: str) -> str:
        return self.governing(name).value(f"flowcontrol {direction}") or "off"

    def has_watchdog(self, name: str) -> bool:
        return all(node.find(f"{WATCHDOG} on") for node in (self.tree, self.governing(name)))

    def vlan_blocks(self) -> Iterator[tuple[Node, frozenset[int]]]:
        for node in self.tree.find("vlan"):
            with suppress(ValueError):
                yield node, ranges.expand(node.line.removeprefix("vlan "), 1, 4094)

    def vlans(self) -> frozenset[int]:
        return frozenset({1}).union(*(ids for _, ids in self.vlan_blocks()))

    def shut_vlans(self) -> frozenset[int]:
        return frozenset().union(*(ids for node, ids in self.vlan_blocks() if node.child("shutdown")))

    def allowed_vlans(self, port: Node) -> frozenset[int]:
        allowed = ALL_VLANS
        for line in port.find(ALLOWED):
            listed = last_word(line)
            ids = frozenset() if listed == "none" else ALL_VLANS if listed == "all" else None
            ids = ranges.expand(listed, 1, 4094) if ids is None else ids
            allowed = allowed | ids if line.starts(f"{ALLOWED} add") else ids
        return allowed

    def carried_vlans(self, name: str) -> tuple[int | None, frozenset[int]]:
        """The untagged VLAN, and the tagged ones."""
        port, mode = self.governing(name), self.mode(name)
        if mode == "routed":
            return None, frozenset()
        active = self.vlans() - self.shut_vlans()
        if mode != "trunk":
            access = int(port.value("switchport access vlan") or 1)
            return access if access in active else None, frozenset()
        native = int(port.value("switchport trunk native vlan") or 1)
        carried = active & self.allowed_vlans(port)
        return native if native in carried else None, carried - {native}

    def named(self, what: str, kind: str, name: str | None) -> Node | None:
        """A class-map or policy-map."""
        return next((node for node in self.tree.find(f"{what} type {kind}") if last_word(node) == name), None)

    def attached(self, kind: str, port: str | None = None) -> Node | None:
        """The policy in force, `kind` being such as "queuing output". A port's outranks the system's."""
        for block in (self.governing(port) if port else None, self.tree.child("system qos")):
            if block and (attachment := block.value(f"service-policy type {kind}")):
                return self.named("policy-map", kind.split()[0], attachment.split()[0])
        return None

    def group_of(self, kind: str, name: str) -> int | None:
        """The qos-group that a queuing or network-qos class stands for."""
        if name in self.chip.classes(kind):
            return self.chip.classes(kind)[name]
        class_map = self.named("class-map", kind, name)
        group = class_map.value("match qos-group") if class_map else None
        return int(group) if group else None

    def by_group(self, kind: str, port: str | None = None) -> dict[int, Node]:
        policy = self.attached(kind, port) or Node()
        entries = (
            (self.group_of(kind.split()[0], last_word(entry)), entry) for entry in policy.find("class")
        )
        return {group: entry for group, entry in entries if group is not None}

    def classification(self, port: str, marking: str) -> dict[int, int]:
        """Each CoS or DSCP value that the port's policy matches, to its qos-group."""
        groups: dict[int, int] = {}
        for entry in (self.attached("qos input", port) or Node()).find("class"):
            class_map = self.named("class-map", "qos", last_word(entry)) or Node()
            for value in sorted(matched(class_map, marking)):
                groups.setdefault(value, int(entry.value("set qos-group") or 0))
        return groups

    def no_drop(self, port: str) -> dict[int, int]:
        """Each no-drop qos-group, to the CoS that it pauses."""
        paused = {}
        for group, entry in self.by_group("network-qos").items():
            if (pause := entry.value("pause")) is not None:
                named = re.search(r"pfc-cos (\d)", pause)
                feeding = [cos for cos, into in self.classification(port, "cos").items() if into == group]
                paused[group] = int(named[1]) if named else feeding[0] if feeding else group
        return paused

    def shares(self, port: str) -> dict[int, int]:
        """Each qos-group that the port's policy gives a share, to that share."""
        entries = self.by_group("queuing output", port).items()
        lines = ((group, entry.value("bandwidth")) for group, entry in entries)
        return {group: int(line.split()[-1]) for group, line in lines if line}

    def class_mtu(self, group: int) -> int:
        return int(self.by_group("network-qos").get(group, Node()).value("mtu") or 1500)

    def comparable(self) -> tuple[str, ...]:
        """Every line, in an order that hides where it was typed, except where order decides a match."""
        orders = (
            f"{policy.line} matches in the order {' '.join(map(last_word, policy.find('class')))}"
            for policy in self.tree.find("policy-map type qos")
        )
        return tuple(sorted([*self.tree.paths(), *orders]))

    def _merge_typed_interfaces(self) -> None:
        """A script may name a port loosely, in a range, or twice. The switch keeps one block for each."""
        blocks: dict[str, Node] = {}
        kept = []
        for node in self.tree.children:
            try:
                ports = names.expand(node.line.removeprefix("interface ")) if node.starts("interface") else []
            except ValueError:
                ports = []
            if not ports:
                kept.append(node)
            for name in ports:
                if name in blocks:
                    _overlay(blocks[name], node)
                    continue
                line = f"interface {name}"
                blocks[name] = node if node.line == line else Node(line, node.copy().children, above=[""])
                kept.append(blocks[name])
        self.tree.children = kept


def matched(class_map: Node, marking: str) -> frozenset[int]:
    lists = (last_word(line) for line in class_map.find(f"match {marking}"))
    return frozenset().union(*(ranges.expand(each, 0, 63) for each in lists if each[0].isdigit()))


def _overlay(block: Node, later: Node) -> None:
    for line in later.copy().children:
        opposite = line.line.removeprefix("no ") if line.starts("no") else f"no {line.line}"
        block.discard(block.child(opposite), block.child(line.line))
        for setting in ("description", "switchport mode", "switchport access vlan", "mtu"):
            if line.starts(setting):
                block.remove(setting)
        block.children.append(line)
