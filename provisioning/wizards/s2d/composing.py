"""Turns the wizard's answers into a proposed intent. Each refusal names the answer at fault."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_interface
from itertools import combinations
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple, NoReturn

from django.core.exceptions import ValidationError

from core.access import Actor, Right
from core.errors import field_errors
from inventory import intent_parts, intents, snapshots
from inventory.models import Fabric
from inventory.models.devices import platforms_of
from lossless.intent import Cluster, Intent, Member, Network, Subnet
from lossless.profile import Profile
from lossless.values import PortRef
from lossless.wording import describe, some
from provisioning import changes
from provisioning.models import Change
from provisioning.wizards.s2d.site import KIND, PLATFORM, IpNetwork, Roster, Site

Layout = Literal["switched", "switchless"]
MOST_NODES = 16
MOST_SIDES = 4
# Network ATC's own, so that the network still fits if it takes the cluster over.
USUAL_VLANS = (711, 712, 713, 714)


class NodePort(NamedTuple):
    host: str
    address: str
    # Left out when extending, it is the port that the other nodes use.
    port: str | None = None


@dataclass(frozen=True, kw_only=True)
class Answers:
    cluster: str
    addresses: Sequence[NodePort]
    same_as_others: bool = False
    # These are for a new cluster.
    layout: Layout = "switched"
    profile: str = "s2d"
    mtu: int | None = None
    vlans: Sequence[int] = USUAL_VLANS


class Placed(NamedTuple):
    """A node's port in its network. `number` is its place among the answers."""

    number: int
    ref: PortRef
    address: str
    network: str = ""
    far: PortRef | None = None

    @property
    def subnet(self) -> IpNetwork:
        return ip_interface(self.address).network

    @property
    def member(self) -> Member:
        return Member(device=self.ref.device, port=self.ref.port, address=self.address)


class Proposal(NamedTuple):
    intent: Intent
    cluster: Cluster
    placed: list[Placed]
    # All that the plan may touch.
    ports: set[PortRef]


def roster_of(fabric: Fabric) -> Roster:
    """Loads no state."""
    ends = fabric.devices.filter(platform__in=[PLATFORM, *platforms_of("target")], current__isnull=False)
    rows = list(ends.values_list("pk", "name", "platform"))
    roles = {name: "host" if platform == PLATFORM else "target" for _, name, platform in rows}
    intent = intent_parts.outline(fabric, {pk: name for pk, name, _ in rows})
    return Roster(intent, roles, (name for name, role in roles.items() if role == "host"))


def site_of(fabric: Fabric) -> Site:
    reached_at = fabric.devices.filter(endpoints__isnull=False).values_list("name", "endpoints__address")
    return Site(snapshots.snapshot_of(fabric), reached_at)


def propose(actor: Actor, *, fabric: Fabric, reason: str = "", ticket: str = "", **answers: Any) -> Change:
    actor.require(Right.OPERATE, fabric.pk)
    proposal = compose(site_of(fabric), Answers(**answers))
    ids = intents.port_ids(fabric)
    scope = {"ports": [ids[ref] for ref in proposal.ports]}
    return changes.propose(actor, fabric, intent=proposal.intent, scope=scope, reason=reason, ticket=ticket)


def compose(site: Site, answers: Answers) -> Proposal:
    with field_errors(skip=99):
        return _Composer(site, answers).compose()


def _refuse(field: str, message: str) -> NoReturn:
    raise ValidationError({field: message})


class _Composer:
    def __init__(self, site: Site, answers: Answers) -> None:
        self.site, self.answers, self.intent = site, answers, site.intent
        self.placed: list[Placed] = []
        self.scope: set[PortRef] = set()

    def compose(self) -> Proposal:
        answers, recorded = self.answers, self.site.cluster(self.answers.cluster)
        if recorded and (recorded.kind != KIND or not answers.same_as_others):
            _refuse("cluster", f"The fabric already has a cluster named {recorded.name}.")
        for number, each in enumerate(answers.addresses):
            if each.host not in self.site.hosts:
                _refuse(f"addresses.{number}.host", f"{each.host} is not a Windows host that has been read.")
            if (other := self.site.cluster_of(each.host)) not in (None, recorded):
                _refuse(f"addresses.{number}.host", f"{each.host} is in the cluster {other and other.name}.")
        layout, peers = self._extend(recorded) if answers.same_as_others else (self._build(), set())
        nodes = sorted({*peers, *(each.ref.device for each in self.placed)})
        if not 2 <= len(nodes) <= MOST_NODES:
            _refuse("addresses", f"Storage Spaces Direct takes 2 to {MOST_NODES} nodes, not {len(nodes)}.")
        name = recorded.name if recorded else answers.cluster
        cluster = Cluster(name=name, kind=KIND, members=tuple(nodes), options={"layout": layout})
        others = (each for each in self.intent.clusters if each != recorded)
        return Proposal(self.intent.having(clusters=(*others, cluster)), cluster, self.placed, self.scope)

    def _build(self) -> Layout:
        answers, designs = self.answers, self.site.designs
        if answers.profile not in designs:
            _refuse("profile", f"Choose one of {some(designs, 20)}. Windows cannot mark SMB Direct by DSCP.")
        profile = designs[answers.profile]
        profile = Profile(**vars(profile) | {"mtu": answers.mtu or profile.mtu})
        if profile not in self.intent.profiles:
            taken = {each.name for each in self.intent.profiles}
            name = f"{profile.name} ({answers.cluster})" if profile.name in taken else profile.name
            if name in taken:
                _refuse("profile", f"The fabric has another profile named {name}. Choose that one.")
            profile = Profile(**vars(profile) | {"name": name})
            self.intent = self.intent.with_profile(profile)
        if len(set(answers.vlans)) < len(answers.vlans):
            _refuse("vlans", "Give each side a VLAN of its own.")
        if answers.layout == "switchless":
            self._link_directly(profile, answers.vlans, peers=set())
        else:
            self._build_sides(profile)
        return answers.layout

    def _build_sides(self, profile: Profile) -> None:
        sides = self._by_new_subnet(profile)
        hosts = {each.host for each in self.answers.addresses}
        if len(sides) > min(len(self.answers.vlans), MOST_SIDES):
            most = min(len(self.answers.vlans), MOST_SIDES)
            _refuse(
                "addresses", f"The addresses are in {len(sides)} subnets, and there are VLANs for {most}."
            )
        networks, usual_switch = [], {}
        for index, (subnet, own) in enumerate(sides.items()):
            self._require_one_each(own, hosts, str(subnet))
            side = ascii_uppercase[index]
            network = self._new_network(
                f"{self.answers.cluster} {side}", side, profile, subnet, self.answers.vlans[index]
            )
            own[:] = (self._on_switch(each, network, (), turn=index) for each in own)
            ((switch, _),) = Counter(each.far.device for each in own if each.far).most_common(1)
            networks.append(network)
            usual_switch[network.name] = {switch}
        self._join(networks, [each for own in sides.values() for each in own], usual_switch)

    def _extend(self, recorded: Cluster | None) -> tuple[Layout, set[str]]:
        site = self.site
        networks = site.networks_of(recorded)
        if not networks:
            _refuse(
                "same_as_others", "No other nodes have storage networks yet. Build a new cluster instead."
            )

        def nodes_of(some_networks: Iterable[Network]) -> set[str]:
            return {ref.device for each in some_networks for ref in site.end_ports(each)} & {*site.hosts}

        if not any(map(site.switches, networks)):
            peers = nodes_of(networks)
            vlans = {each.side: each.subnets[0].vlan if each.subnets else None for each in networks}
            self._link_directly(self.intent.profile_of(networks[0]), list(vlans.values()), peers)
            return "switchless", peers
        placed = [self._like_the_others(number, networks) for number in range(len(self.answers.addresses))]
        # A fabric may hold several clusters that were never recorded. The addresses say which is meant.
        peers = nodes_of(each for each in networks if any(own.network == each.name for own in placed))
        networks = [each for each in networks if nodes_of([each]) & peers]
        for network in networks:
            own = [each for each in placed if each.network == network.name]
            self._require_one_each(own, {each.ref.device for each in placed}, network.name)
        self._join(networks, placed, {each.name: site.switches(each) for each in networks})
        return "switched", peers | set(recorded.members if recorded else ())

    def _like_the_others(self, number: int, networks: Sequence[Network]) -> Placed:
        site, answer, field = self.site, self.answers.addresses[number], f"addresses.{number}.address"
        try:
            given = ip_interface(answer.address.strip())
        except ValueError:
            _refuse(field, f"{answer.address} is not an IP address with a valid mask.")
        subnets = [(subnet, network) for network in networks for subnet in site.subnets(network)]
        found = next((pair for pair in subnets if given.ip in pair[0]), None)
        if found is None:
            _refuse(
                field, f"{given.ip} is in none of the cluster's subnets: {some(str(s) for s, _ in subnets)}."
            )
        subnet, network = found
        if "/" in answer.address and given.network != subnet:
            _refuse(field, f"The other nodes use {subnet}, so the prefix length is {subnet.prefixlen}.")
        if answer.host in {ref.device for ref in site.end_ports(network)}:
            _refuse(f"addresses.{number}.host", f"{answer.host} is in {network.name} already.")
        port = answer.port or site.usual_port(answer.host, network)
        placed = self._checked(
            number, port, f"{given.ip}/{subnet.prefixlen}", self.intent.profile_of(network)
        )
        return self._on_switch(placed, network, site.switches(network), turn=networks.index(network))

    def _link_directly(self, profile: Profile, vlans: Sequence[int | None], peers: set[str]) -> None:
        """Each cable is a network of its own. A pair of nodes' first is on side A, and their second on B."""
        cables: Counter[tuple[str, ...]] = Counter()
        for subnet, own in self._by_new_subnet(profile).items():
            pair, field = tuple(sorted({each.ref.device for each in own})), f"addresses.{own[-1].number}"
            if len(own) != 2 or len(pair) != 2:
                _refuse(f"{field}.address", f"Without switches, {subnet} is for the two ends of one cable.")
            if peers.issuperset(pair):
                _refuse(f"{field}.host", f"{some(pair)} are both in the cluster already.")
            one, other = own
            if (far := self.site.far_end(other.ref)) != one.ref:
                found = (
                    f"is cabled to {far}" if far else "has no known cable. Enter it among the fabric's cables"
                )
                _refuse(f"{field}.port", f"{other.ref} shares {subnet} with {one.ref}, but {found}.")
            if cables[pair] >= min(len(vlans), MOST_SIDES):
                _refuse(f"{field}.port", f"{some(pair)} have more cables than there are VLANs.")
            side = ascii_uppercase[cables[pair]]
            name = f"{self.answers.cluster} {'-'.join(pair)} {side}"
            network = self._new_network(name, side, profile, subnet, vlans[cables[pair]])
            cables[pair] += 1
            ends = [one._replace(network=name, far=other.ref), other._replace(network=name, far=one.ref)]
            self._add(network, ends, ())
        joining = {each.ref.device for each in self.placed} - peers
        for pair in combinations(sorted(joining | peers), 2):
            if pair not in cables and not peers.issuperset(pair):
                _refuse(
                    "addresses",
                    f"Without switches every node needs a cable to every other. {some(pair)} have none.",
                )

    def _by_new_subnet(self, profile: Profile) -> dict[IpNetwork, list[Placed]]:
        taken = {subnet: each.name for each in self.intent.networks for subnet in self.site.subnets(each)}
        grouped: dict[IpNetwork, list[Placed]] = defaultdict(list)
        for number, answer in enumerate(self.answers.addresses):
            placed = self._checked(number, answer.port, answer.address, profile)
            for subnet in (*taken, *grouped):
                if subnet.overlaps(placed.subnet) and (subnet in taken or subnet != placed.subnet):
                    owner = (
                        f", which is the subnet of {taken[subnet]}"
                        if subnet in taken
                        else ". Check the masks"
                    )
                    _refuse(f"addresses.{number}.address", f"{placed.subnet} overlaps {subnet}{owner}.")
            grouped[placed.subnet].append(placed)
        return grouped

    def _checked(self, number: int, port: str | None, address: str, profile: Profile) -> Placed:
        site, host, field = self.site, self.answers.addresses[number].host, f"addresses.{number}"
        if port is None or port not in site.storage_ports(host):
            offered = some(site.storage_ports(host), 20) or "it has none"
            _refuse(
                f"{field}.port", f"Choose a port of {host} that is free of management and teams: {offered}."
            )
        ref = PortRef(host, port)
        with field_errors(skip=99, prefix=("addresses", str(number), "address")):
            address = Member(device=host, port=port, address=address).address or ""
        ip = ip_interface(address).ip
        if ip.is_multicast or ip.is_loopback or ip.is_link_local or ip.is_unspecified:
            _refuse(f"{field}.address", f"{ip} cannot be a storage address.")
        if holders := site.holders.get(str(ip), set()) - {ref}:
            _refuse(f"{field}.address", f"{ip} is in use on {str(min(holders)).strip()}.")
        if ref in self.scope:
            _refuse(f"{field}.port", f"{ref} is chosen twice. Each address needs a port of its own.")
        for network, member in self.intent.memberships():
            if member == ref:
                _refuse(f"{field}.port", f"{ref} is in the network {network.name} already.")
        cards = {card.name: card for card in site.snapshot.states[host].adapters}
        for wire in site.topology.wires(ref):
            card = cards.get(site.topology.ports[wire].adapter or "")
            if card and card.transports is not None and profile.transport not in ("tcp", *card.transports):
                wanted = describe("transport", profile.transport)
                _refuse(f"{field}.port", f"{wire} cannot speak {wanted}, which {profile.name} uses.")
        site.holders.setdefault(str(ip), set()).add(ref)
        self.scope.add(ref)
        return Placed(number, ref, address)

    def _on_switch(self, placed: Placed, network: Network, toward: Iterable[str], *, turn: int) -> Placed:
        far = self.site.far_end(placed.ref, toward=set(toward), turn=turn)
        if far is None or far.device in self.site.topology.ends:
            _refuse(
                f"addresses.{placed.number}.port",
                f"No cable is known from {placed.ref} to a switch. Discover the switch again, or enter the cable.",
            )
        return placed._replace(network=network.name, far=far)

    @staticmethod
    def _require_one_each(own: Sequence[Placed], hosts: set[str], where: str) -> None:
        counts = Counter(each.ref.device for each in own)
        for each in own[::-1]:
            if counts[each.ref.device] > 1:
                _refuse(
                    f"addresses.{each.number}.address", f"{each.ref.device} has two addresses in {where}."
                )
        if lacking := hosts - counts.keys():
            _refuse("addresses", f"An address in {where} is needed for {some(lacking)} too.")

    def _new_network(
        self, name: str, side: str, profile: Profile, subnet: IpNetwork, vlan: int | None
    ) -> Network:
        if any(each.name == name for each in self.intent.networks):
            _refuse("cluster", f"The fabric already has a network named {name}.")
        subnets = (Subnet(cidr=subnet, vlan=vlan),)
        return Network(name=name, side=side, purpose="clustering", profile=profile.name, subnets=subnets)

    def _join(
        self, networks: Sequence[Network], placed: Sequence[Placed], switches: Mapping[str, set[str]]
    ) -> None:
        """A switch port goes with its switch, so that a crossed cable shows as one and is not made to work."""
        topology = self.site.topology
        facing: dict[str, set[PortRef]] = defaultdict(set)
        for each in placed:
            assert each.far
            homes = [name for name in (each.network, *switches) if each.far.device in switches[name]]
            facing[homes[0] if homes else each.network].add(topology.logical(each.far))
        for network in networks:
            old = self.site.switches(network)
            spanned = old | {ref.device for ref in facing[network.name]}
            trunks = {
                topology.logical(ref)
                for switch in spanned
                for ref in topology.trunks.get(switch, ())
                if (far := topology.far_end[ref].device) in spanned and not old >= {switch, far}
            }
            own = [each for each in placed if each.network == network.name]
            self._add(network, own, facing[network.name] | trunks)

    def _add(self, network: Network, ends: Sequence[Placed], switch_ports: Iterable[PortRef]) -> None:
        members = {ref: Member(device=ref.device, port=ref.port) for ref in sorted(switch_ports)}
        self.scope.update(members)
        members |= {each.ref: each for each in (*network.members, *(end.member for end in ends))}
        self.intent = self.intent.with_network(network.replace(members=tuple(members.values())))
        self.placed += ends
