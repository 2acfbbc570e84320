"""Tells the subnets that carry storage from the rest, by what their hosts and targets report."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network

from lossless.adoption.votes import Basis, Vote
from lossless.intent import Subnet
from lossless.state import Address, Settings
from lossless.subnets import SubnetIndex, parse_ip
from lossless.topology import Topology
from lossless.values import PortRef, Value, known
from lossless.wording import listed

Cidr = IPv4Network | IPv6Network

_DATA_KINDS = ("physical", "lag", "vnic")
_JUMBO = 4000


class LeftOut(Value):
    what: str
    why: str


@dataclass
class Segment:
    """One subnet, and the host and target ports in it with the tag that each sends."""

    cidr: Cidr
    tags: dict[PortRef, int] = field(default_factory=dict)
    # Target ports that cannot be read, with their addresses where their portals tell.
    given: dict[PortRef, str | None] = field(default_factory=dict)
    # By host, the protocols and addresses of its logins into the subnet.
    logins: dict[str, set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    # The target that has each portal address.
    portals: dict[str, str] = field(default_factory=dict)
    management: bool = False
    basis: Basis | None = None

    @property
    def ports(self) -> list[PortRef]:
        return [*self.tags, *self.given]

    @property
    def tag(self) -> Vote[int]:
        return Vote.of(self.tags.values(), 0, prefer=int)


def settings_of(topology: Topology, member: PortRef) -> list[Settings]:
    """What applies to a port's frames on each physical port beneath it."""
    return [topology.seen_through(member, wire) for wire in topology.wires(member)]


def storage_segments(topology: Topology, management: Collection[str]) -> tuple[list[Segment], list[LeftOut]]:
    """`management` holds the IP addresses at which devices are managed."""
    segments = _addressed(topology)
    _note_uses(topology, segments, management)
    kept, left_out = [], []
    for segment in segments:
        if why := _why_not_storage(topology, segment):
            left_out.append(LeftOut(what=f"{segment.cidr} on {listed(segment.ports)}", why=why))
        else:
            kept.append(segment)
    return kept, left_out


def _addressed(topology: Topology) -> list[Segment]:
    segments: dict[tuple[int, int, int], Segment] = {}
    for ref, port in topology.ports.items():
        if ref.device not in topology.ends or port.kind not in _DATA_KINDS:
            continue
        for address in port.addresses:
            ip = parse_ip(address.cidr)
            if ip.link_local:
                continue
            spare = ip.bits - ip.prefix_length
            key = (ip.bits, ip.number >> spare << spare, ip.prefix_length)
            if key not in segments:
                segments[key] = Segment(IPv4Network(key[1:]) if ip.bits == 32 else IPv6Network(key[1:]))
            segments[key].tags.setdefault(topology.logical(ref), address.vlan or 0)
    return [segments[key] for key in sorted(segments)]


def _note_uses(topology: Topology, segments: list[Segment], management: Collection[str]) -> None:
    by_cidr: dict[object, Segment] = {each.cidr: each for each in segments}
    index = SubnetIndex(Subnet(cidr=each.cidr) for each in segments)

    def holding(address: str) -> Iterator[Segment]:
        try:
            yield from (by_cidr[subnet.cidr] for subnet in index.holding(Address(cidr=address)))
        except ValueError:
            # A host name, which says nothing of subnets.
            return

    for address in management:
        for segment in holding(address):
            segment.management = True
    for device, state in topology.states.items():
        if not state.storage:
            continue
        for login in state.storage.logins or ():
            for segment in holding(login.address):
                segment.logins[device].add((login.protocol, login.address))
        for portal in state.storage.portals or ():
            ref = PortRef(device, portal.port)
            for segment in holding(portal.address):
                segment.portals[portal.address] = device
                if topology.is_opaque(ref):
                    segment.given[ref] = f"{portal.address}/{segment.cidr.prefixlen}"


def _why_not_storage(topology: Topology, segment: Segment) -> str:
    """Notes the segment's basis if it does carry storage."""
    ports = [topology.ports[ref] for ref in segment.tags]
    settings = [each for ref in segment.tags for each in settings_of(topology, ref)]

    def mostly(facts: Iterator[object]) -> bool:
        return Vote.of(map(bool, facts), False).winner

    if segment.logins:
        why, guess = f"{listed(sorted(segment.logins))} logged in to storage there.", False
    elif segment.management or mostly(p.carries_management and len(p.addresses) == 1 for p in ports):
        return "It carries management traffic."
    elif segment.portals:
        why, guess = f"{listed(sorted({*segment.portals.values()}))} offers storage there.", False
    elif mostly(topology.states[ref.device].role == "target" for ref in segment.tags):
        why, guess = "Its ports belong to storage targets.", False
    elif mostly(known(each.transport) not in (None, "none") for each in settings):
        why = "Its ports have RDMA on."
        guess = not mostly(known(each.pfc_priorities) or known(each.rdma_priority) for each in settings)
    elif mostly((known(each.mtu) or 0) >= _JUMBO for each in settings):
        why, guess = "Its ports use jumbo frames, but show no other sign of storage.", True
    else:
        return "It has no RDMA, jumbo frames, storage logins or portals."
    segment.basis = Basis(what="Carries storage", value=str(segment.cidr), why=why, guess=guess)
    return ""
