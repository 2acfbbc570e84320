"""Where one network's frames can go: the graph that reach, traces and checks all walk.

A node is one VLAN of one switch, or that switch's router. Hosts and targets do not forward, so they
are not nodes: each enters the graph at one. The graph follows what devices do, not what they should.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from typing import NamedTuple

from lossless.crossings import shortest_crossings
from lossless.headroom import LARGEST_ROCE_PACKET
from lossless.intent import Network
from lossless.state import Address, Port
from lossless.subnets import SubnetIndex
from lossless.topology import Topology
from lossless.values import UNSUPPORTED, PortRef, known

UNTAGGED = 0
ROUTER = 0
NO_LIMIT = 1 << 20


class Node(NamedTuple):
    device: str
    vlan: int
    # A cable between two ends has a node of its own, named for one of its ports.
    direct_port: str = ""


@dataclass(slots=True)
class Entry:
    """One way into the graph for a member port of a host or target: one cable and one tag."""

    member: PortRef
    wire: PortRef
    far: PortRef
    node: Node
    tag: int
    mtu: int
    # The largest packet that the first switch port passes.
    limit: int
    transport: str
    # Why it is not known to work. Empty when it is.
    doubt: str


@dataclass(slots=True)
class Edge:
    """A cable between switches or, with no `ports`, the step from a VLAN to its switch's router."""

    a: Node
    b: Node
    ports: tuple[PortRef, ...] = ()
    tag: int = UNTAGGED
    limit: int = NO_LIMIT
    doubt: str = ""


class Routes:
    def __init__(self, topology: Topology, network: Network) -> None:
        self.topology = topology
        self.network = network
        self.profile = topology.snapshot.intent.profile_of(network)
        self.priority = self.profile.storage_priority
        self.members = dict.fromkeys(sorted(topology.shared(member.ref) for member in network.members))
        self.end_ports = self._end_ports()
        self.routed = len(network.subnets) > 1 or any(
            topology.is_routed(ref) for ref in self.members if ref.device not in topology.ends
        )
        self.subnets = SubnetIndex(network.subnets)
        self._vlans = {subnet.vlan for subnet in network.subnets}
        self._intended_tags = {subnet.tag or UNTAGGED for subnet in network.subnets}
        # Member ports that may be working, but whose place in the graph is not known, with the reason.
        self.unplaced: dict[PortRef, str] = {}
        self.entries = [entry for ref in self.end_ports for entry in self._entries(ref)]
        self.edges = list(self._explore())
        self._ends_by_bits: dict[int, tuple[str, ...]] = {}

    def is_member(self, wire: PortRef) -> bool:
        return wire in self.members or self.topology.logical(wire) in self.members

    def addresses(self, port: Port) -> list[Address]:
        """Those that lie in the network's subnets, or all of them when it names none."""
        return [address for address in port.addresses if not self.subnets or self.subnets.holding(address)]

    @cached_property
    def neighbours(self) -> dict[Node, dict[Node, list[Edge]]]:
        found: dict[Node, dict[Node, list[Edge]]] = defaultdict(dict)
        for edge in self.edges:
            found[edge.a].setdefault(edge.b, []).append(edge)
            found[edge.b].setdefault(edge.a, []).append(edge)
        return found

    @cached_property
    def ends_at(self) -> dict[Node, set[str]]:
        found: dict[Node, set[str]] = defaultdict(set)
        for entry in self.entries:
            found[entry.node].add(entry.member.device)
        return dict(found)

    @cached_property
    def crossings(self) -> dict[tuple[Node, Node], int]:
        """Bit i of each value stands for the ends at the i-th node of `ends_at`."""
        return shortest_crossings(self.neighbours, list(self.ends_at))

    @cached_property
    def edges_in_use(self) -> list[Edge]:
        """The cables between switches that lie on a shortest path between two ends."""
        return [edge for edge in self.edges if edge.ports and (edge.a, edge.b) in self.crossings]

    @cached_property
    def ends(self) -> tuple[str, ...]:
        return tuple(sorted({ref.device for ref in self.end_ports}))

    @cached_property
    def uncabled_ends(self) -> list[PortRef]:
        topology = self.topology
        wires = (wire for ref in self.end_ports for wire in topology.wires(ref))
        return [wire for wire in wires if wire in topology.ports and wire not in topology.far_end]

    def ends_crossing(self, edge: Edge) -> tuple[str, ...]:
        bits = self.crossings[edge.a, edge.b] | self.crossings[edge.b, edge.a]
        if bits not in self._ends_by_bits:
            groups = (ends for index, ends in enumerate(self.ends_at.values()) if bits >> index & 1)
            self._ends_by_bits[bits] = tuple(sorted(set().union(*groups)))
        return self._ends_by_bits[bits]

    def oversized_at(self, ref: PortRef) -> int:
        """The size of the packets that two ends would exchange through a port which is too small, or 0."""
        return max((self._oversized.get(wire, 0) for wire in self.topology.wires(ref)), default=0)

    @cached_property
    def _oversized(self) -> dict[PortRef, int]:
        largest: dict[str, int] = defaultdict(int)
        for entry in self.entries:
            largest[entry.member.device] = max(largest[entry.member.device], entry.mtu)
        # Two ends use the smaller of their MTUs, so no pair exceeds the second largest.
        pair = min(nlargest(2, largest.values()), default=0)
        sizes = {ref: pair for edge in self.edges_in_use if edge.limit < pair for ref in edge.ports}
        for entry in self.entries:
            if entry.limit < (size := min(entry.mtu, pair)):
                # An end is to blame only when it exceeds the profile.
                sizes |= dict.fromkeys([entry.far] + [entry.wire] * (entry.mtu > self.profile.mtu), size)
        return sizes

    def _end_ports(self) -> list[PortRef]:
        """The members that send storage traffic: not those that only carry a member vNIC or LAG."""
        topology = self.topology
        refs = [ref for ref in self.members if ref.device in topology.ends]
        beneath = {wire for ref in refs for wire in topology.wires(ref) if wire != ref}
        return list(dict.fromkeys(topology.logical(ref) for ref in refs if ref not in beneath))

    def _tags(self, port: Port) -> set[int] | None:
        """The tags that a port's storage frames really carry."""
        tagged = set(known(port.in_force.tagged_vlans) or ())
        carried = tagged | {address.vlan for address in port.addresses if address.vlan}
        if as_intended := self._intended_tags & carried:
            return as_intended
        if port.in_force.tagged_vlans is None and not self._intended_tags <= {UNTAGGED}:
            return None
        if addressed := {address.vlan or UNTAGGED for address in self.addresses(port)}:
            return addressed
        return self._intended_tags & {UNTAGGED} if self._intended_tags else tagged or {UNTAGGED}

    def _entries(self, member: PortRef) -> list[Entry]:
        topology = self.topology
        port = topology.ports.get(member)
        if port is None:
            if member.device not in topology.states:
                self.unplaced[member] = topology.why_unread(member)
            return []
        if topology.is_down(member):
            return []
        if topology.is_opaque(member) and (address := self._given_address(member)):
            return self._witnessed(member, address)
        tags = self._tags(port)
        if tags is None:
            self.unplaced[member] = f"The VLANs of {member} are unknown."
            return []
        entries, blocked = [], False
        for wire in topology.wires(member):
            far = topology.far_end.get(wire)
            if topology.is_down(wire) or (far and topology.is_down(far)):
                continue
            if far is None:
                self.unplaced[member] = f"No cable is known on {wire}."
                continue
            found = [entry for tag in sorted(tags) if (entry := self._entry(member, wire, far, tag))]
            blocked = blocked or not found
            entries += found
        if blocked and port.kind == "vnic":
            for entry in entries:
                entry.doubt = f"{member} is not pinned, and not all of its physical ports carry its VLAN."
        return entries

    def _given_address(self, member: PortRef) -> str | None:
        return next((each.address for each in self.network.members if each.ref == member), None)

    def _witnessed(self, member: PortRef, cidr: str) -> list[Entry]:
        """A port that cannot be read is known to work only while a host is logged in to its address."""
        topology, address = self.topology, cidr.partition("/")[0]
        storage, far = topology.states[member.device].storage, topology.far_end.get(member)
        seen = address in topology.logged_in_to
        portals = storage.portals if storage else None
        if not seen and portals is not None and all(each.address != address for each in portals):
            return []
        if far is None:
            self.unplaced[member] = f"No cable is known on {member}."
            return []
        doubt = "" if seen else f"The settings of {member} cannot be read, and no host shows a login to it."
        tag = self.network.tag_for(cidr) or UNTAGGED
        node, limit, unsure = self._way_in(member, far, tag)
        if node is None or topology.is_down(far):
            return []
        profile = self.profile
        return [Entry(member, member, far, node, tag, profile.mtu, limit, profile.transport, unsure or doubt)]

    def _way_in(self, wire: PortRef, far: PortRef, tag: int) -> tuple[Node | None, int, str]:
        """Where a cable's frames arrive, if they do, the largest that pass, and any doubt of that."""
        if far.device in self.topology.ends:
            first = min(wire, far)
            return Node(first.device, tag, first.port), NO_LIMIT, ""
        vlan, doubt = self._arrives_in(far, tag)
        limit, unsure = self._limit(far)
        return None if vlan is None else Node(far.device, vlan), limit, unsure or doubt

    def _entry(self, member: PortRef, wire: PortRef, far: PortRef, tag: int) -> Entry | None:
        topology = self.topology
        node, limit, doubt = self._way_in(wire, far, tag)
        if node is None:
            return None
        own, beneath = topology.settings(member), topology.seen_through(member, wire)
        mtus = [mtu for mtu in (known(own.mtu), known(beneath.mtu)) if mtu]
        transport = beneath.transport
        if self.profile.transport == "tcp" or transport == UNSUPPORTED:
            speaks: str = self.profile.transport
        else:
            speaks = transport or self.profile.transport
            doubt = doubt if transport else f"The RDMA transport of {member} is unknown."
        if not mtus:
            doubt = f"The MTU of {member} is unknown."
        doubt = self._link_doubt(wire) or doubt
        return Entry(member, wire, far, node, tag, min(mtus, default=self.profile.mtu), limit, speaks, doubt)

    def _link_doubt(self, ref: PortRef) -> str:
        port = self.topology.ports.get(ref)
        if port is None:
            return self.topology.why_unread(ref)
        # An uploaded configuration says nothing of links, but the other end of a cable can.
        far = self.topology.ports.get(self.topology.far_end.get(ref, ref), port)
        linked = far.link_up if port.link_up is None else port.link_up
        return "" if linked else f"Whether {ref} has link is unknown."

    def _limit(self, ref: PortRef) -> tuple[int, str]:
        """The largest packet that a switch port passes, and any doubt that it passes any."""
        settings = self.topology.settings(ref)
        mtu, doubt = known(settings.mtu), self._link_doubt(ref)
        if mtu is None:
            return NO_LIMIT, doubt or f"The MTU of {ref} is unknown."
        no_drop = known(settings.lossless_mtu)
        if no_drop and self.priority in (known(settings.pfc_priorities) or ()):
            holds_any_rdma = self.profile.is_roce and no_drop >= LARGEST_ROCE_PACKET
            mtu = mtu if holds_any_rdma else min(mtu, no_drop)
        return mtu, doubt

    def _arrives_in(self, ref: PortRef, tag: int) -> tuple[int | None, str]:
        """The VLAN that a frame joins on a switch port: None if it is dropped."""
        settings = self.topology.settings(ref)
        if self.topology.is_routed(ref):
            port = self.topology.ports[self.topology.logical(ref)]
            accepted = tag == UNTAGGED or any(address.vlan == tag for address in port.addresses)
            return (ROUTER if accepted else None), ""
        if tag == UNTAGGED:
            vlan = known(settings.untagged_vlan)
            if vlan is not None:
                return vlan or None, ""
        elif (tagged := known(settings.tagged_vlans)) is not None:
            return (tag if tag in tagged else None), ""
        assumed = tag or min((vlan for vlan in self._vlans if vlan), default=1)
        return assumed, f"The VLANs of {ref} are unknown."

    def _leaves_as(self, ref: PortRef, vlan: int) -> tuple[int | None, str]:
        """The tag that a frame from a VLAN or the router gets on a switch port: None if it cannot leave."""
        if self.topology.is_routed(ref):
            return (UNTAGGED if vlan == ROUTER else None), ""
        if vlan == ROUTER:
            return (None if ref in self.topology.ports else UNTAGGED), ""
        settings = self.topology.settings(ref)
        if settings.untagged_vlan == vlan:
            return UNTAGGED, ""
        tagged = known(settings.tagged_vlans)
        if tagged is None:
            return vlan, f"The VLANs of {ref} are unknown."
        return (vlan if vlan in tagged else None), ""

    def _explore(self) -> Iterator[Edge]:
        waiting = list(dict.fromkeys(entry.node for entry in self.entries if not entry.node.direct_port))
        found, done = set(waiting), set()
        while waiting:
            node = waiting.pop()
            done.add(node)
            for edge in self._edges_from(node, done):
                yield edge
                if edge.b not in found:
                    found.add(edge.b)
                    waiting.append(edge.b)

    def _edges_from(self, node: Node, done: set[Node]) -> Iterator[Edge]:
        topology = self.topology
        for near in topology.trunks.get(node.device, ()):
            tag, leaving = self._leaves_as(near, node.vlan)
            if tag is None:
                continue
            far = topology.far_end[near]
            vlan, arriving = self._arrives_in(far, tag)
            if node.vlan == ROUTER and far not in topology.ports:
                vlan = ROUTER
            if vlan is None or Node(far.device, vlan) in done:
                continue
            if topology.is_down(near) or topology.is_down(far):
                continue
            (near_limit, near_doubt), (far_limit, far_doubt) = self._limit(near), self._limit(far)
            doubt = near_doubt or far_doubt or leaving or arriving
            yield Edge(node, Node(far.device, vlan), (near, far), tag, min(near_limit, far_limit), doubt)
        if self.routed:
            vlans = self._routed_vlans(node.device)
            for vlan in vlans if node.vlan == ROUTER else [ROUTER] * (node.vlan in vlans):
                if Node(node.device, vlan) not in done:
                    yield Edge(node, Node(node.device, vlan))

    def _routed_vlans(self, switch: str) -> list[int]:
        """The VLANs that a switch routes for this network: its subnets, and those of member trunks."""
        state = self.topology.states.get(switch)
        if state is None or not state.gateways:
            return []
        vlans = set(self._vlans)
        for ref in self.topology.trunks.get(switch, ()):
            if self.is_member(ref):
                settings = self.topology.settings(ref)
                vlans.update(known(settings.tagged_vlans) or (), [known(settings.untagged_vlan)])
        return sorted(
            {
                each.vlan
                for each in state.gateways
                if each.vlan and (each.vlan in vlans or self.subnets.holding(each))
            }
        )
