"""Composes the intent that a running fabric already follows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator
from itertools import count
from typing import Any

from networkx.utils import UnionFind

from lossless.adoption.networks import Draft, draft_networks
from lossless.adoption.profiles import infer_profile, transport_of
from lossless.adoption.subnets import LeftOut, settings_of, storage_segments
from lossless.adoption.votes import Basis
from lossless.intent import Attachment, Intent, Network
from lossless.presets import PRESETS
from lossless.profile import Profile
from lossless.snapshot import Snapshot
from lossless.state import Settings
from lossless.storage import RDMA_PROTOCOLS
from lossless.topology import Topology
from lossless.values import PortRef, Value


class FoundProfile(Value):
    profile: Profile
    bases: tuple[Basis, ...]


class FoundNetwork(Value):
    network: Network
    bases: tuple[Basis, ...]
    # It is in the intent already, and only gains members.
    extended: bool = False


class Proposal(Value):
    """What to add to an intent. Nothing that is there already is altered or taken away."""

    profiles: tuple[FoundProfile, ...] = ()
    networks: tuple[FoundNetwork, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    left_out: tuple[LeftOut, ...] = ()

    def added_to(self, intent: Intent, skipping: Collection[str] = ()) -> Intent:
        """`skipping` names networks to leave out, with whatever only they need."""
        networks = {each.name: each for each in intent.networks} | {
            each.network.name: each.network for each in self.networks if each.network.name not in skipping
        }
        used = {each.profile for each in networks.values()}
        attachments = (
            each.replace(networks=tuple(name for name in each.networks if name not in skipping))
            for each in self.attachments
        )
        return intent.having(
            profiles=(
                *intent.profiles,
                *(each.profile for each in self.profiles if each.profile.name in used),
            ),
            networks=networks.values(),
            attachments=(*intent.attachments, *(each for each in attachments if each.networks)),
        )


def propose(snapshot: Snapshot, management: Collection[str] = ()) -> Proposal:
    """`management` holds the addresses at which devices are managed, whose subnets are not storage."""
    topology = Topology(snapshot.replace(intent=Intent(profiles=(PRESETS["tcp"],))))
    segments, left_out = storage_segments(topology, management)
    drafts, loners = draft_networks(topology, segments)
    composer = _Composer(topology, snapshot.intent)
    for pool in _pools(topology, [each for each in drafts if not composer.extend(each)]):
        composer.add(pool)
    return Proposal(
        profiles=tuple(composer.found_profiles),
        networks=tuple(sorted(composer.found_networks.values(), key=lambda each: each.network.name)),
        attachments=tuple(composer.attachments()),
        left_out=(*left_out, *loners),
    )


def _ends(topology: Topology, drafts: list[Draft]) -> list[Settings]:
    refs = {ref for draft in drafts for ref in draft.end_ports}
    return [each for ref in refs for each in settings_of(topology, ref)]


def _protocols(topology: Topology, drafts: list[Draft]) -> set[str]:
    """Those of the logins into these networks or, on a side that has lost them all, its hosts' others."""
    segments = [segment for draft in drafts for segment in draft.segments]
    if own := {protocol for each in segments for held in each.logins.values() for protocol, _ in held}:
        return own
    storages = (topology.states[ref.device].storage for each in segments if each.portals for ref in each.tags)
    return {login.protocol for storage in storages if storage for login in storage.logins or ()}


def _pools(topology: Topology, drafts: list[Draft]) -> list[list[Draft]]:
    """Networks that follow one profile: a device's sides, if alike in kind, and any that share a port."""
    pools: UnionFind[Draft] = UnionFind(drafts)
    first: dict[object, Draft] = {}
    for draft in drafts:
        tcp = transport_of(_ends(topology, [draft]), _protocols(topology, [draft])).winner == "tcp"
        members = [*draft.end_ports, *draft.switch_ports]
        wires = (wire for ref in members for wire in topology.wires(ref))
        for key in (*members, *wires, *((ref.device, draft.clustering, tcp) for ref in draft.end_ports)):
            if (other := first.setdefault(key, draft)) is not draft:
                pools.union(draft, other)
    grouped = defaultdict(list)
    for draft in drafts:
        grouped[pools[draft]].append(draft)
    return list(grouped.values())


def _free(name: str, taken: Container[str]) -> str:
    return next(each for n in count(1) if (each := f"{name} {n}" if n > 1 else name) not in taken)


class _Composer:
    def __init__(self, topology: Topology, intent: Intent) -> None:
        self.topology, self.intent = topology, intent
        self.profiles = {each.name: each for each in intent.profiles}
        self.networks = {each.name: each for each in intent.networks}
        self.network_of = {ref: network.name for network, ref in intent.memberships()}
        self.found_profiles: list[FoundProfile] = []
        self.found_networks: dict[str, FoundNetwork] = {}
        self.names: dict[Draft, str] = {}

    def extend(self, draft: Draft) -> bool:
        """Add a draft's new ports to the network that has its others, if there is one."""
        holders = Counter(self.network_of[ref] for ref in draft.end_ports if ref in self.network_of)
        if not holders:
            return False
        known = self.networks[holders.most_common(1)[0][0]]
        found = draft.network(known.name, known.profile)
        cidrs = {each.cidr for each in known.subnets}
        if cidrs - {None} and not cidrs & {each.cidr for each in found.subnets}:
            return True
        self.names[draft] = known.name
        if new := tuple(each for each in found.members if each.ref not in self.network_of):
            routed = [each for each in found.subnets if cidrs - {None} and each.cidr not in cidrs]
            subnets = (*known.subnets, *(each for each in routed if each.tag or not known.subnets[0].tag))
            network = known.replace(members=(*known.members, *new), subnets=subnets)
            self._keep(FoundNetwork(network=network, bases=tuple(draft.bases[1:]), extended=True))
        return True

    def add(self, pool: list[Draft]) -> None:
        switch_ports = {ref for draft in pool for ref in draft.switch_ports}
        profile, bases = infer_profile(
            _ends(self.topology, pool),
            [each for ref in switch_ports for each in settings_of(self.topology, ref)],
            _protocols(self.topology, pool),
            tagged=all(subnet.tag for draft in pool for subnet in draft.subnets),
        )
        name = next((name for name, each in self.profiles.items() if each == profile.replace(name=name)), "")
        if not name:
            name = _free(profile.name, self.profiles)
            self.profiles[name] = profile.replace(name=name)
            self.found_profiles.append(FoundProfile(profile=self.profiles[name], bases=tuple(bases)))
        for draft in pool:
            among_targets = all(self.topology.states[ref.device].role == "target" for ref in draft.end_ports)
            kind = "Clustering" if draft.clustering and among_targets else "Storage"
            self.names[draft] = _free(f"{kind} {draft.side}", self.networks)
            network = draft.network(self.names[draft], name)
            free = (each for each in network.members if self._may_follow(each.ref, name))
            self._keep(FoundNetwork(network=network.replace(members=tuple(free)), bases=tuple(draft.bases)))

    def _may_follow(self, ref: PortRef, profile: str) -> bool:
        return ref not in self.network_of or self.networks[self.network_of[ref]].profile == profile

    def _keep(self, found: FoundNetwork) -> None:
        network = found.network
        self.networks[network.name], self.found_networks[network.name] = network, found
        self.network_of.update((each.ref, network.name) for each in network.members if found.extended)

    def attachments(self) -> Iterator[Attachment]:
        """A host that is logged in to a target should reach it on every network that the two share."""
        protocols: dict[tuple[str, str], set[Any]] = defaultdict(set)
        networks_of: dict[str, set[str]] = defaultdict(set)
        for draft, name in self.names.items():
            portals = {address: target for each in draft.segments for address, target in each.portals.items()}
            for segment in draft.segments:
                for host, logins in segment.logins.items():
                    for protocol, address in logins:
                        if address in portals:
                            protocols[host, portals[address]].add(protocol)
            for member in self.networks[name].members:
                networks_of[member.device].add(name)
        attached = {(each.host, each.target) for each in self.intent.attachments}
        for host, target in sorted(protocols.keys() - attached):
            protocol = min(protocols[host, target], key=lambda each: (each not in RDMA_PROTOCOLS, each))
            shared = tuple(
                name
                for name in sorted(networks_of[host] & networks_of[target])
                if protocol not in RDMA_PROTOCOLS
                or self.profiles[self.networks[name].profile].transport != "tcp"
            )
            if shared:
                yield Attachment(host=host, target=target, protocol=protocol, networks=shared)
