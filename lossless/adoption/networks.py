"""Groups storage subnets into networks, and finds each one's side and switch ports."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from string import ascii_uppercase

from networkx.utils import UnionFind

from lossless.adoption.subnets import LeftOut, Segment
from lossless.adoption.votes import Basis, Vote
from lossless.intent import Member, Network, Subnet
from lossless.routes import Routes
from lossless.subnets import SubnetIndex
from lossless.topology import Topology
from lossless.values import PortRef, known
from lossless.wording import listed


@dataclass(eq=False)
class Draft:
    """A network that has no name or profile yet."""

    segments: list[Segment]
    subnets: list[Subnet] = field(default_factory=list)
    switch_ports: set[PortRef] = field(default_factory=set)
    side: str = "A"
    clustering: bool = False
    bases: list[Basis] = field(default_factory=list)

    @property
    def end_ports(self) -> list[PortRef]:
        return list(dict.fromkeys(ref for segment in self.segments for ref in segment.ports))

    def network(self, name: str, profile: str, extra: set[PortRef] | None = None) -> Network:
        given = {ref: address for segment in self.segments for ref, address in segment.given.items()}
        refs = sorted({*self.end_ports, *self.switch_ports, *(extra or ())})
        return Network(
            name=name,
            side=self.side,
            purpose="clustering" if self.clustering else "host_attach",
            profile=profile,
            subnets=tuple(self.subnets),
            members=tuple(Member(device=ref.device, port=ref.port, address=given.get(ref)) for ref in refs),
        )


def draft_networks(topology: Topology, segments: list[Segment]) -> tuple[list[Draft], list[LeftOut]]:
    """The topology's intent has one profile, any one, by which paths can be traced."""
    routers = _routers(topology, segments)
    segments, left_out = _without_loners(segments, routers)
    ranks = _ranks(topology, segments)
    groups: dict[object, list[Segment]] = defaultdict(list)
    for segment in sorted(segments, key=lambda each: ranks[each.cidr]):
        router = routers.get(segment.cidr)
        groups[(router, ranks[segment.cidr]) if router else segment.cidr].append(segment)
    drafts = [_draft(topology, group) for group in groups.values()]
    _add_silent_ports(topology, drafts)
    _add_facing_ports(topology, drafts)
    for draft in drafts:
        _add_trunks(topology, draft)
    _assign_sides(topology, drafts)
    return drafts, left_out


def _routers(topology: Topology, segments: list[Segment]) -> dict[object, str]:
    """For each subnet that has a gateway, one name for all the switches that are joined to it."""
    joined: UnionFind[str] = UnionFind()
    for switch, trunks in topology.trunks.items():
        joined.union(switch, *(topology.far_end[ref].device for ref in trunks))
    index = SubnetIndex(Subnet(cidr=each.cidr) for each in segments)
    return {
        subnet.cidr: joined[device]
        for device, state in topology.states.items()
        if state.role == "switch"
        for address in (*state.gateways, *(each for port in state.ports for each in port.addresses))
        for subnet in index.holding(address)
    }


def _without_loners(
    segments: list[Segment], routers: dict[object, str]
) -> tuple[list[Segment], list[LeftOut]]:
    """A port that is alone in its subnet but on a storage VLAN most likely has a mistyped address."""
    kept: list[Segment] = []
    loners: list[Segment] = []
    left_out = []
    for each in segments:
        alone = len(each.ports) == 1 and not (each.logins or each.portals or each.cidr in routers)
        (loners if alone else kept).append(each)
    by_tag = defaultdict(list)
    for each in kept:
        by_tag[each.tag.winner].append(each)
    for loner in loners:
        [(ref, tag)] = loner.tags.items()
        homes = by_tag[tag] if tag else []
        if len(homes) == 1 and all(port.device != ref.device for port in homes[0].tags):
            homes[0].tags[ref] = tag
        else:
            left_out.append(LeftOut(what=f"{loner.cidr} on {ref}", why="No other known device is in it."))
    return kept, left_out


def _ranks(topology: Topology, segments: list[Segment]) -> dict[object, int]:
    """Whether a subnet is the first of most of its devices, or the second, and so on, in port order."""
    order = {ref: index for index, ref in enumerate(topology.ports)}
    by_device = defaultdict(list)
    for number, segment in enumerate(segments):
        for ref in segment.tags:
            by_device[ref.device].append((order[ref], number))
    ballots = defaultdict(list)
    for places in by_device.values():
        for rank, number in enumerate(dict.fromkeys(number for _, number in sorted(places))):
            ballots[number].append(rank)
    return {each.cidr: Vote.of(ballots[number], 0, prefer=int).winner for number, each in enumerate(segments)}


def _facing(topology: Topology, member: PortRef) -> Iterator[PortRef]:
    for wire in topology.wires(member):
        far = topology.far_end.get(wire)
        if (
            far in topology.ports
            and far.device not in topology.ends
            and topology.ports[far].kind != "management"
        ):
            yield far


def _draft(topology: Topology, segments: list[Segment]) -> Draft:
    draft = Draft(segments)
    for segment in segments:
        tag = segment.tag
        facing = (far for ref in segment.ports for far in _facing(topology, ref))
        access = (known(topology.settings(far).untagged_vlan) or None for far in facing)
        vlan = tag.winner or Vote.of(access, 0).winner or None
        draft.subnets.append(Subnet(cidr=segment.cidr, vlan=vlan, tagged=bool(tag.winner)))
        words = f"VLAN {vlan}, tagged" if tag.winner else f"untagged, in VLAN {vlan}" if vlan else "untagged"
        draft.bases += filter(None, (segment.basis, tag.basis(f"VLAN of {segment.cidr}", words)))
    if len(segments) > 1:
        # A routed network can have hundreds of subnets, so only the doubts about them are kept.
        draft.bases = [each for each in draft.bases if each.guess]
        why = "Joined switches route them, and no host has two of them. Hosts' routes are not read."
        draft.bases.append(
            Basis(what="One routed network", value=f"{len(segments)} subnets", why=why, guess=True)
        )
    roles = {topology.states[ref.device].role for ref in draft.end_ports}
    draft.clustering = len(roles) == 1 and not any(each.logins or each.portals for each in segments)
    return draft


def _carried(topology: Topology, ref: PortRef) -> set[int | None]:
    settings = topology.settings(ref)
    return {*(known(settings.tagged_vlans) or ()), known(settings.untagged_vlan)} - {None}


def _add_silent_ports(topology: Topology, drafts: list[Draft]) -> None:
    """A target's port that cannot be read goes by its switch port's VLAN, if one subnet alone has that."""
    places = defaultdict(list)
    for draft in drafts:
        for segment, subnet in zip(draft.segments, draft.subnets, strict=True):
            places[subnet.vlan].append((draft, segment))
    placed = {ref for draft in drafts for ref in draft.end_ports}
    for ref in topology.far_end:
        if ref.device in topology.ends and ref not in placed and topology.is_opaque(ref):
            vlans = {vlan for far in _facing(topology, ref) for vlan in _carried(topology, far)}
            fitting = [place for vlan in vlans for place in places.get(vlan, ())]
            if len(fitting) == 1:
                [(draft, segment)] = fitting
                segment.given[ref], draft.clustering = None, False
                why = "It cannot be read, but its switch port has the VLAN. Its address is unknown."
                draft.bases.append(Basis(what="Target port", value=str(ref), why=why, guess=True))


def _add_facing_ports(topology: Topology, drafts: list[Draft]) -> None:
    """A switch port that is set up for the device's other network belongs there: its cable is the fault."""
    of_device: dict[str, dict[Draft, set[int | None]]] = defaultdict(dict)
    for draft in drafts:
        for segment, subnet in zip(draft.segments, draft.subnets, strict=True):
            for ref in segment.ports:
                of_device[ref.device].setdefault(draft, set()).add(subnet.vlan)
    for draft in drafts:
        for ref in draft.end_ports:
            for far in _facing(topology, ref):
                carried = _carried(topology, far)
                fitting = [each for each, vlans in of_device[ref.device].items() if vlans & carried]
                owner = draft if draft in fitting or not fitting else fitting[0]
                owner.switch_ports.add(topology.logical(far))


def _add_trunks(topology: Topology, draft: Draft) -> None:
    """The links between switches that its traffic crosses, or would if both ends carried its VLAN."""
    routed = len(draft.subnets) > 1
    trunks = {topology.logical(ref) for refs in topology.trunks.values() for ref in refs} if routed else None
    profile = topology.snapshot.intent.profiles[0].name
    switches = {ref.device for ref in draft.switch_ports}
    edges = Routes(topology, draft.network("draft", profile, trunks)).edges_in_use if switches else []
    crossed = [ref for edge in edges for ref in edge.ports]
    joined: UnionFind[str] = UnionFind()
    for edge in edges:
        joined.union(edge.a.device, edge.b.device)
    vlans = {subnet.vlan for subnet in draft.subnets}
    for switch in switches:
        for near in topology.trunks.get(switch, ()):
            far = topology.far_end[near]
            if far.device in switches and joined[switch] != joined[far.device]:
                crossed += (near, far) if vlans & _carried(topology, near) else ()
    draft.switch_ports.update(topology.logical(ref) for ref in crossed if ref in topology.ports)


def _assign_sides(topology: Topology, drafts: list[Draft]) -> None:
    """Networks on one switch share a side. Others that meet in a host or target get different ones."""
    homes: dict[object, list[Draft]] = defaultdict(list)
    for draft in drafts:
        switches = [far.device for ref in draft.end_ports for far in _facing(topology, ref)]
        homes[Vote.of(switches, "").winner or draft].append(draft)
    taken: dict[str, set[int]] = defaultdict(set)
    for group in homes.values():
        ends = {ref.device for draft in group for ref in draft.end_ports}
        used = set().union(*(taken[end] for end in ends))
        number = next(each for each in count() if each not in used)
        for end in ends:
            taken[end].add(number)
        for draft in group:
            draft.side = ascii_uppercase[number] if number < len(ascii_uppercase) else str(number + 1)
            draft.bases.insert(0, _side_basis(topology, draft))


def _side_basis(topology: Topology, draft: Draft) -> Basis:
    wires = [wire for ref in draft.end_ports for wire in topology.wires(ref)]
    if unknown := [wire for wire in wires if wire not in topology.far_end]:
        why = f"No cable is known on {listed(unknown)}."
    elif switches := sorted({ref.device for ref in draft.switch_ports}):
        why = f"Its cables lead to {listed(switches)}."
    else:
        why = "Its ports are cabled to each other."
    return Basis(what="Side", value=draft.side, why=why, guess=bool(unknown))
