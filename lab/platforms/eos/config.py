"""An EOS configuration, and what its lines mean for one port."""

import re
from collections import defaultdict
from collections.abc import Iterator

from lab import ranges
from lab.configtree import Node

SWITCHED_MTU = 9214
# What a tagged frame adds to its packet: LLDP shows a largest frame of 9236.
FRAME_OVERHEAD = 22
ALL_VLANS = "1-4094"
PFC = "priority-flow-control"
WATCHDOG = f"{PFC} pause watchdog"
ALLOWED = "switchport trunk allowed vlan"
ECN = "random-detect ecn minimum-threshold"
# The class of each CoS, and of each block of eight DSCPs. Best effort is class 1.
DEFAULT_CLASSES = (1, 0, 2, 3, 4, 5, 6, 7)

_TOP_ORDER = (
    "hostname", "qos profile", "vlan", "interface Port-Channel", "interface", "qos map", PFC, "end",
)  # fmt: skip
_MAP = re.compile(r"qos map (cos|dscp|traffic-class) ([\d ]+) (to (?:traffic-class|tx-queue) .*)")
# `show running-config all` prints these, but a switch does not hold them.
_DEFAULT = re.compile(
    rf"default .*|no (?!switchport$|priority$|qos trust$|{WATCHDOG}$).*|priority strict|{WATCHDOG}|switchport"
    rf"|switchport (?:mode access|(?:access|trunk native) vlan 1)|{ALLOWED} {ALL_VLANS}"
)


def default_target(kind: str, value: int) -> int:
    return value if kind == "traffic-class" else DEFAULT_CLASSES[value // 8 if kind == "dscp" else value]


class Config:
    """The tree has one line for each VLAN and each map entry. `render` joins map entries as EOS does."""

    def __init__(self, tree: Node) -> None:
        self.tree = tree

    @classmethod
    def parse(cls, text: str) -> "Config":
        config = cls(Node())
        for node in _bare(Node.parse(text)).children:
            if found := _MAP.fullmatch(node.line):
                for value in found[2].split():
                    config.set_map(found[1], int(value), found[3])
            elif re.fullmatch(r"vlan [\d,-]+", node.line):
                for vlan in sorted(ranges.expand(node.line[5:], 1, 4094)):
                    config.block(f"vlan {vlan}").children += node.copy().children
            else:
                if node.starts("interface"):
                    _drop_defaults(node)
                config.tree.children.append(node)
        config.block("end")
        return config

    def copy(self) -> "Config":
        return Config(self.tree.copy())

    def comparable(self) -> tuple[str, ...]:
        return tuple(sorted(path for node in self._printed() for path in Node("", [node]).paths()))

    def render(self) -> str:
        blocks = ("\n".join(node.lines("   ")) for node in self._printed())
        return "\n!\n".join(blocks)

    def _printed(self) -> Iterator[Node]:
        """A queue with nothing set is not printed."""
        joined: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for node in self.tree.children:
            if found := _MAP.fullmatch(node.line):
                joined[found[1], found[3]].append(int(found[2]))
                continue
            if node.line == "end":
                for (kind, target), values in sorted(joined.items()):
                    yield Node(f"qos map {kind} {' '.join(map(str, sorted(values)))} {target}")
            yield Node(
                node.line, [each for each in node.children if each.children or "tx-queue" not in each.line]
            )

    def block(self, line: str) -> Node:
        return self.tree.ensure(line, _TOP_ORDER)

    def put(self, prefix: str, value: object = "") -> None:
        self.tree.put(prefix, value, _TOP_ORDER)

    def set_map(self, kind: str, value: int, target: str | None) -> None:
        prefix = f"qos map {kind} {value} to {'tx-queue' if kind == 'traffic-class' else 'traffic-class'}"
        self.tree.remove(prefix)
        if target and target.split()[2:] != [str(default_target(kind, value))]:
            self.put(prefix, target.split(maxsplit=2)[2])

    def mapping(self, kind: str) -> dict[int, int]:
        table = {value: default_target(kind, value) for value in range(64 if kind == "dscp" else 8)}
        for node in self.tree.find(f"qos map {kind}"):
            if found := _MAP.fullmatch(node.line):
                table[int(found[2])] = int(found[3].split()[2])
        return table

    def names(self) -> list[str]:
        return [node.line.split()[1] for node in self.tree.find("interface")]

    def ethernets(self) -> list[str]:
        return [name for name in self.names() if re.fullmatch(r"Ethernet[\d/]+", name)]

    def interface(self, name: str) -> Node:
        return self.tree.child(f"interface {name}") or Node()

    def channel_of(self, port: str) -> str | None:
        group = self.interface(port).value("channel-group")
        return f"Port-Channel{group.split()[0]}" if group else None

    def members(self, name: str) -> list[str]:
        bundled = self.ethernets() if name.startswith("Port-Channel") else []
        return [port for port in bundled if self.channel_of(port) == name]

    def logical(self, port: str) -> Node:
        return self.interface(self.channel_of(port) or port)

    def is_routed(self, port: str) -> bool:
        switchable = port.startswith(("Ethernet", "Port-Channel"))
        return not switchable or self.logical(port).child("no switchport") is not None

    def is_enabled(self, port: str) -> bool:
        return not (self.interface(port).child("shutdown") or self.logical(port).child("shutdown"))

    def mtu(self, port: str) -> int:
        node = self.logical(port)
        if self.is_routed(port):
            return int(node.value("mtu") or 1500)
        return int(node.value("l2 mtu") or SWITCHED_MTU + FRAME_OVERHEAD) - FRAME_OVERHEAD

    def carried_vlans(self, port: str) -> tuple[int | None, frozenset[int]]:
        """The untagged VLAN, then the tagged ones. A VLAN in a trunk group reaches only that group."""
        node = self.logical(port)
        if self.is_routed(port):
            return None, frozenset()
        defined = {1: Node()} | {
            int(each.line[5:]): each for each in self.tree.find("vlan") if each.line[5:].isdigit()
        }
        active = {vlan: each for vlan, each in defined.items() if not each.child("state suspend")}
        if node.value("switchport mode") != "trunk":
            access = int(node.value("switchport access vlan") or 1)
            return access if access in active else None, frozenset()
        joined = {each.line.split()[-1] for each in node.find("switchport trunk group")}
        carried = set()
        for vlan in allowed_vlans(node) & active.keys():
            groups = {each.line.split()[-1] for each in active[vlan].find("trunk group")}
            if not groups or groups & joined:
                carried.add(vlan)
        native = node.value("switchport trunk native vlan") or "1"
        untagged = int(native) if native.isdigit() and int(native) in carried else None
        return untagged, frozenset(vlan for vlan in carried if vlan != untagged)

    def _sources(self, *interfaces: Node) -> Iterator[Node]:
        """Where QoS lines come from, the strongest first."""
        for node in interfaces:
            yield node
            yield self.tree.child(f"qos profile {node.value('service-profile')}") or Node()

    def qos(self, port: str, prefix: str, queue: int | None = None) -> str | None:
        sources = list(self._sources(self.interface(port), self.logical(port)))
        if queue is not None:
            headers = (f"tx-queue {queue}", f"uc-tx-queue {queue}")
            sources = [each for node in sources for each in node.children if each.line in headers]
        return next((value for node in sources if (value := node.value(prefix)) is not None), None)

    def trust(self, port: str) -> str | None:
        for node in self._sources(self.logical(port)):
            if node.child("no qos trust") or node.value("qos trust"):
                return node.value("qos trust")
        return "dscp" if self.is_routed(port) else "cos"

    def runs_pfc(self, port: str) -> bool:
        on = self.qos(port, f"{PFC} on") is not None or self.qos(port, f"{PFC} mode on") is not None
        return on and not self.tree.child(f"{PFC} all off")

    def no_drop(self, port: str) -> frozenset[int]:
        priorities = range(8) if self.runs_pfc(port) else ()
        return frozenset(each for each in priorities if self.qos(port, f"{PFC} priority {each}") == "no-drop")

    def queue_of(self) -> dict[int, int]:
        """Each CoS to its transmit queue."""
        queues = self.mapping("traffic-class")
        return {cos: queues[each] for cos, each in self.mapping("cos").items()}


def allowed_vlans(interface: Node) -> frozenset[int]:
    listed = interface.value(ALLOWED) or ALL_VLANS
    return frozenset() if listed == "none" else ranges.expand(listed, 1, 4094)


def _bare(node: Node) -> Node:
    return Node(node.line, [_bare(child) for child in node.children])


def _drop_defaults(node: Node) -> None:
    node.children = [child for child in node.children if not _DEFAULT.fullmatch(child.line)]
    for child in node.children:
        _drop_defaults(child)
