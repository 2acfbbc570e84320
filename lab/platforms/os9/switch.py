"""What an OS9 configuration does to frames."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lab.configtree import Node
from lab.dell.switch import DellSwitch
from lab.wire import SAME_PRIORITY, Dcbx, PortView

DEFAULT_MTU = 1554
# Each kind of port, with its short name and its speed.
KINDS = {
    "TenGigabitEthernet": ("Te", 10_000),
    "twentyFiveGigE": ("Tf", 25_000),
    "fortyGigE": ("Fo", 40_000),
    "hundredGigE": ("Hu", 100_000),
}


class Group(NamedTuple):
    # None is strict.
    percent: int | None
    pfc: bool


def short_name(port: str) -> str:
    kind, number = port.split()
    return f"{KINDS[kind][0]} {number}"


def listed_ports(kind: str, numbers: str) -> list[str]:
    """From "0/0,37-42" or "1/5-1/8"."""
    unit, ports = "", []
    for part in numbers.split(","):
        first, _, last = part.partition("-")
        if "/" in first:
            unit = first.rpartition("/")[0] + "/"
        low, high = (int(each.rpartition("/")[2]) for each in (first, last or first))
        ports += [f"{kind} {unit}{number}" for number in range(low, high + 1)]
    return ports


def members_in(node: Node, prefix: str) -> list[str]:
    return [port for line in node.find(prefix) for port in listed_ports(*line.line.split()[1:])]


def write_members(node: Node, prefix: str, ports: Iterable[str]) -> None:
    """One line for each kind of port, with runs folded as the switch does."""
    runs: dict[str, list[list[str]]] = {}
    previous = None
    for port in sorted(ports, key=lambda name: (name.split()[0], [*map(int, re.findall(r"\d+", name))])):
        kind, number = port.split()
        stem, last = port.rstrip("0123456789"), int(number.rpartition("/")[2])
        if previous == (stem, last - 1):
            runs[kind][-1][1:] = [number]
        else:
            runs.setdefault(kind, []).append([number])
        previous = stem, last
    node.remove(prefix)
    for kind, spans in runs.items():
        listed = ",".join("-".join(span) for span in spans)
        # Models that count from unit 0 name it only once.
        node.ensure(f"{prefix} {kind} {re.sub(r'(?<=[,-])0/', '', listed)}")


def groups_in(dcb_map: Node | None) -> dict[int, Group]:
    """By priority."""
    if not dcb_map:
        return {}
    groups = {}
    for priority, number in enumerate((dcb_map.value("priority-pgid") or "").split()):
        words = (dcb_map.value(f"priority-group {number}") or "").split()
        groups[priority] = Group(int(words[1]) if words[0] == "bandwidth" else None, words[-1] == "on")
    return groups


class Os9Switch(DellSwitch):
    platform = "os9"
    system_description = "Dell EMC Real Time Operating System Software"
    physical = re.compile(rf"(?:{'|'.join(KINDS)}) [\d/]+")
    order = (
        "interface",
        "interface Vlan",
        "service-class",
        "dcb",
        "dcb-map",
        "dcb-buffer-threshold",
        "policy-map-input",
        "line",
        "end",
    )

    @property
    def model(self) -> str:
        provision = (node.line.split() for node in self.tree.find("stack-unit"))
        return next((words[3] for words in provision if words[2] == "provision"), "S5048F-ON")

    @property
    def queues(self) -> tuple[int, ...]:
        return (0, 0, 0, 1, 2, 3, 3, 3) if self.model in ("S4810", "S6000") else (1, 0, 2, 3, 4, 5, 6, 7)

    def channel_of(self, port: str) -> str | None:
        for protocol in self.interface(port).find("port-channel-protocol"):
            if joined := protocol.value("port-channel"):
                return f"Port-channel {joined.split()[0]}"
        channels = self.tree.find("interface Port-channel")
        static = (node for node in channels if port in members_in(node, "channel-member"))
        return next((node.line.removeprefix("interface ") for node in static), None)

    def vlans_of(self, port: str, prefix: str) -> set[int]:
        vlans = self.tree.find("interface Vlan")
        return {int(node.line.split()[2]) for node in vlans if port in members_in(node, prefix)}

    def link_mtu(self, port: str) -> int:
        return int(self.interface(port).value("mtu") or DEFAULT_MTU)

    def ip_mtu(self, port: str) -> int:
        return 1500 if self.link_mtu(port) == DEFAULT_MTU else self.link_mtu(port) - 18

    def flowcontrol(self, port: str) -> str:
        return self.interface(port).value("flowcontrol") or "rx off tx off"

    def groups(self, port: str) -> dict[int, Group]:
        return groups_in(self.tree.child(f"dcb-map {self.interface(port).value('dcb-map')}"))

    def configured_pfc(self, port: str) -> frozenset[int]:
        own = self.interface(port).value("pfc priority")
        mapped = (priority for priority, group in self.groups(port).items() if group.pfc)
        return frozenset(map(int, own.split(",")) if own else mapped)

    def running_pfc(self, port: str) -> frozenset[int]:
        return self.configured_pfc(port) if self.tree.child("dcb enable") else frozenset()

    def link_settings(self, port: str) -> object:
        node = self.interface(port)
        dcb = self.tree.child("dcb enable") is not None, node.value("dcb-map"), self.configured_pfc(port)
        return self.link_mtu(port), self.flowcontrol(port), node.value("shutdown"), dcb

    def port_view(self, port: str) -> PortView:
        node, bridged = self.interface(port), self.channel_of(port) or port
        layer_2 = self.interface(bridged)
        tagged = self.vlans_of(bridged, "tagged")
        native = layer_2.child("switchport") and (layer_2.child("portmode hybrid") or not tagged)
        policy = self.tree.child(f"policy-map-input {node.value('service-policy input')}") or Node()
        by_dot1p = any(each.child("service-class dynamic dot1p") for each in (self.tree, node))
        return PortView(
            enabled=not node.child("shutdown"),
            speed_mbps=KINDS[port.split()[0]][1],
            mtu=min(self.ip_mtu(port), self.ip_mtu(bridged)),
            tagged_vlans=frozenset(tagged),
            untagged_vlan=min(self.vlans_of(bridged, "untagged"), default=1) if native else None,
            dscp_map=self._by_dscp() if policy.child("trust diffserv") else {},
            pcp_map=SAME_PRIORITY if by_dot1p or policy.child("trust dot1p") else {},
            pfc=self.running_pfc(port),
            global_pause=self.flowcontrol(port) == "rx on tx on",
            watchdog=bool(node.find("storm-control pfc")),
        )

    def advertised_dcbx(self, port: str) -> Dcbx | None:
        groups = self.groups(port)
        if not groups or not self.tree.child("dcb enable"):
            return None
        shares = {priority: group.percent for priority, group in groups.items() if group.percent}
        return Dcbx(pfc=self.running_pfc(port), ets_percent=shares)

    def _by_dscp(self) -> dict[int, int]:
        if max(self.queues) == 3:
            return {dscp: self.queues.index(dscp // 16) for dscp in range(16, 64)}
        return {dscp: dscp // 8 for dscp in range(8, 64)}
