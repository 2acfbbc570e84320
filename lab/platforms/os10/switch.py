"""What an OS10 configuration does to frames."""

import re

from lab.configtree import Node
from lab.dell.switch import DellSwitch
from lab.ranges import expand
from lab.wire import Dcbx, PortView

DEFAULT_MTU = 1532
HEADER_BYTES = 32
ALLOWED = "switchport trunk allowed vlan"
NETWORK_QOS = "service-policy input type network-qos"
QUEUING = "service-policy output type queuing"
QUEUE_MAP = "qos-map traffic-class"
# Each line that attaches something, to the header that defines it.
ATTACHMENTS = {
    NETWORK_QOS: "policy-map type network-qos",
    QUEUING: "policy-map type queuing",
    QUEUE_MAP: QUEUE_MAP,
    "trust-map dot1p": "trust dot1p-map",
    "trust-map dscp": "trust dscp-map",
}


def numbers_in(text: str | None) -> frozenset[int]:
    return expand(text, 0, 4094) if text else frozenset()


def _table(node: Node) -> dict[int, int]:
    """From lines such as "qos-group 3 dot1p 3" and "queue 0 qos-group 0-2"."""
    rows = (line.line.split() for line in node.children)
    return {value: int(words[1]) for words in rows for value in numbers_in(words[3])}


class Os10Switch(DellSwitch):
    platform = "os10"
    system_description = "Dell EMC Networking OS10 Enterprise"
    physical = re.compile(r"ethernet[\d/:]+")
    order = (
        "hostname",
        "dcbx",
        "wred",
        "class-map",
        "trust",
        "qos-map",
        "policy-map",
        "system qos",
        "interface",
    )

    def channel_of(self, port: str) -> str | None:
        joined = self.interface(port).value("channel-group")
        return f"port-channel{joined.split()[0]}" if joined else None

    def vlans(self) -> set[int]:
        return {int(name[4:]) for name in self.interfaces() if name.startswith("vlan")}

    def link_mtu(self, port: str) -> int:
        bundle = self.interface(self.channel_of(port) or port)
        return int(bundle.value("mtu") or self.interface(port).value("mtu") or DEFAULT_MTU)

    def pauses(self, port: str, direction: str) -> bool:
        return self.interface(port).value(f"flowcontrol {direction}") == "on"

    def mode_on(self, port: str, feature: str) -> bool:
        return self.interface(port).value(f"{feature} mode") == "on"

    def attached(self, port: str, slot: str) -> Node:
        name = self.interface(port).value(slot) or (self.tree.child("system qos") or Node()).value(slot)
        return self.tree.child(f"{ATTACHMENTS[slot]} {name}") or Node()

    def _matched(self, kind: str, entry: Node) -> frozenset[int]:
        class_map = self.tree.child(f"class-map type {kind} {entry.line.split()[1]}") or Node()
        return numbers_in(class_map.value("match queue" if kind == "queuing" else "match qos-group"))

    def _no_drop(self, port: str) -> dict[int, int]:
        """Each paused qos-group to the priority in its pause frames."""
        return {
            group: cos
            for entry in self.attached(port, NETWORK_QOS).children
            if entry.find("pause")
            for group, cos in zip(
                sorted(self._matched("network-qos", entry)),
                sorted(numbers_in(entry.value("pfc-cos"))),
                strict=False,
            )
        }

    def queue_of(self, port: str, group: int) -> int:
        queue_map = self.attached(port, QUEUE_MAP)
        return _table(queue_map).get(group, 0) if queue_map.line else group

    def _scheduling(self, port: str) -> dict[int, Node]:
        """Each qos-group to the class that schedules its queue."""
        entries = self.attached(port, QUEUING).children
        by_queue = {queue: entry for entry in entries for queue in self._matched("queuing", entry)}
        queues = {group: self.queue_of(port, group) for group in range(8)} if by_queue else {}
        return {group: by_queue[queue] for group, queue in queues.items() if queue in by_queue}

    def running_pfc(self, port: str) -> frozenset[int]:
        return frozenset(self._no_drop(port).values() if self.mode_on(port, "priority-flow-control") else ())

    def link_settings(self, port: str) -> object:
        node = self.interface(port)
        lines = ("shutdown", "switchport mode", "priority-flow-control", NETWORK_QOS)
        pause = self.pauses(port, "receive"), self.pauses(port, "transmit")
        return self.link_mtu(port), pause, [node.value(prefix) for prefix in lines]

    def port_view(self, port: str) -> PortView:
        bridged, no_drop = self.interface(self.channel_of(port) or port), self._no_drop(port)
        access = bridged.value("switchport access vlan")

        def landing(slot: str) -> dict[int, int]:
            groups = _table(self.attached(port, slot)).items()
            return {value: no_drop.get(group, group) for value, group in groups if group}

        def marks(entry: Node) -> bool:
            profile = self.tree.child(f"wred {entry.value('random-detect')}")
            return bool(profile and profile.child("random-detect ecn"))

        return PortView(
            enabled=not self.interface(port).child("shutdown"),
            mtu=self.link_mtu(port) - HEADER_BYTES,
            tagged_vlans=numbers_in(bridged.value(ALLOWED)),
            untagged_vlan=int(access) if access else None,
            dscp_map=landing("trust-map dscp"),
            pcp_map=landing("trust-map dot1p"),
            pfc=self.running_pfc(port),
            global_pause=self.pauses(port, "receive") and self.pauses(port, "transmit"),
            ecn=frozenset(no_drop.get(n, n) for n, entry in self._scheduling(port).items() if marks(entry)),
        )

    def advertised_dcbx(self, port: str) -> Dcbx | None:
        ets = self.mode_on(port, "ets")
        if not self.tree.child("dcbx enable") or not (ets or self.mode_on(port, "priority-flow-control")):
            return None
        shares = {group: entry.value("bandwidth percent") for group, entry in self._scheduling(port).items()}
        told = {group: int(share) for group, share in shares.items() if share and ets}
        return Dcbx(pfc=self.running_pfc(port), ets_percent=told)
