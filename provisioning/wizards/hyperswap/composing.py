"""Turns the wizard's answers into a proposed intent, refusing whatever could not work."""

from collections.abc import Iterator, Sequence
from ipaddress import IPv4Interface, IPv4Network, ip_interface
from typing import NamedTuple

from django.core.exceptions import NON_FIELD_ERRORS

from core.access import Actor, Right
from core.errors import field_errors
from drivers.platforms.flashsystem import hyperswap
from drivers.platforms.flashsystem.model import CLUSTERING_MTU, PLATFORM
from drivers.platforms.flashsystem.plan_addresses import MOST_CLUSTERING_PORTS
from drivers.registry import DRIVERS
from inventory import intents, snapshots
from inventory.models import Fabric
from lossless.goals import goals_by_device
from lossless.intent import Cluster, Intent, Member, Network, Subnet
from lossless.profile import Profile, TrafficClass
from lossless.topology import Topology
from lossless.values import PortRef
from lossless.ways import Switches
from provisioning import changes
from provisioning.models import Change
from provisioning.wizards.base import refuse
from provisioning.wizards.hyperswap.enclosures import Pair

FEWEST_LINKS = 2
MOST_SWITCH_HOPS = 2
_CANISTERS = 4
_SIDES = "ABCD"


class NodeLink(NamedTuple):
    """One port id on all four canisters. A single address stands for itself and the next three."""

    port: int
    vlan: int
    addresses: Sequence[str]


def build(
    actor: Actor,
    fabric: Fabric,
    *,
    system: str,
    enclosure: str,
    links: Sequence[NodeLink],
    priority: int | None = None,
    second_site_hosts: Sequence[str] = (),
    reason: str = "",
    ticket: str = "",
) -> Change:
    actor.require(Right.OPERATE, fabric.pk)
    proposal = Proposal(
        Pair(snapshots.snapshot_of(fabric), system, enclosure), links, priority, second_site_hosts
    )
    ids = intents.port_ids(fabric)
    return changes.propose(
        actor,
        fabric,
        intent=proposal.intent,
        scope={"ports": [ids[member.ref] for network in proposal.networks for member in network.members]},
        reason=reason or f"Build HyperSwap from {system} and {enclosure}",
        ticket=ticket,
    )


class Proposal:
    """Worked out from stored reads, so it contacts no device. Raises ValidationError."""

    def __init__(
        self,
        pair: Pair,
        links: Sequence[NodeLink],
        priority: int | None,
        second_site_hosts: Sequence[str] = (),
    ) -> None:
        self.pair, self.snapshot = pair, pair.snapshot
        self._topology = Topology(pair.snapshot)
        self._switches = Switches(self._topology)
        self._name = f"{pair.system.device[:80]} HyperSwap"
        now = pair.snapshot.intent
        # Running the wizard again replaces what it made before.
        self._others = [each for each in now.networks if each.profile != self._name]
        if not FEWEST_LINKS <= len(links) <= MOST_CLUSTERING_PORTS:
            refuse(
                "links",
                f"Give {FEWEST_LINKS} to {MOST_CLUSTERING_PORTS} links, so that none is the only one.",
            )
        if unknown := set(second_site_hosts) - set(pair.hosts):
            refuse("second_site_hosts", f"{pair.system.device} has no host {min(unknown)}.")
        self.profile = self._profile(links, priority)
        self.networks: list[Network] = []
        for index, link in enumerate(links):
            self.networks.append(self._network(f"links.{index}", link))
        self._require_two_switches()
        options = hyperswap.Options(
            serial=pair.second.serial, second_site_hosts=tuple(sorted(second_site_hosts))
        )
        members = tuple(each.device for each in pair.both)
        cluster = Cluster(
            name=self._name, kind=hyperswap.KIND, members=members, options=options.model_dump(mode="json")
        )
        with field_errors(skip=99):
            self.intent = now.having(
                profiles=(*(each for each in now.profiles if each.name != self._name), self.profile),
                networks=(*self._others, *self.networks),
                clusters=(*(each for each in now.clusters if set(each.members) != set(members)), cluster),
            )
        self._require_plans(self.intent)

    def _profile(self, links: Sequence[NodeLink], priority: int | None) -> Profile:
        transports = []
        for index, link in enumerate(links):
            if why := self.pair.why_not(link.port):
                refuse(f"links.{index}.port", why)
            if any(each.port == link.port for each in links[:index]):
                refuse(f"links.{index}.port", f"Port {link.port} is in another link already.")
            transports.append(self.pair.system.ports(link.port)[0].speaks)
            if transports[-1] != transports[0]:
                refuse(f"links.{index}.port", "Use RoCE for every link, or iWARP for every link.")
        if transports[0] != "iwarp" and priority is None:
            refuse("priority", "RoCE needs a lossless priority.")
        classes = (("storage", priority), ("default", 0)) if priority else ()
        return Profile(
            name=self._name,
            transport="iwarp" if transports[0] == "iwarp" else "roce_v2",
            flow_control="pfc" if priority else "none",
            marking="pcp" if priority else "none",
            classes=tuple(
                TrafficClass(purpose=purpose, priority=tag, percent=50) for purpose, tag in classes
            ),
            mtu=CLUSTERING_MTU,
        )

    def _network(self, where: str, link: NodeLink) -> Network:
        refs = [PortRef(each.device, port.name) for each in self.pair.both for port in each.ports(link.port)]
        addresses = _addresses(f"{where}.addresses", link.addresses)
        subnet = addresses[0].network
        for holder, vlan, cidr in self._in_use(ignoring=refs):
            if vlan == link.vlan:
                refuse(f"{where}.vlan", f"{holder} uses VLAN {vlan}. Each link needs one of its own.")
            if isinstance(cidr, IPv4Network) and cidr.overlaps(subnet):
                refuse(f"{where}.addresses", f"{holder} uses {cidr}. Each link needs a subnet of its own.")
        hops = self._hops(f"{where}.port", refs)
        for network in (*self._others, *self.networks):
            if shared := {each.ref for each in network.members} & {
                *refs,
                *(hops if network in self._others else ()),
            }:
                refuse(
                    f"{where}.port", f"{min(shared)} is in {network.name}. Clustering needs ports of its own."
                )
        return Network(
            name=f"{self._name} port {link.port}",
            side=self._side(hops),
            purpose="clustering",
            profile=self._name,
            subnets=(Subnet(cidr=subnet, vlan=link.vlan),),
            members=(
                *(
                    Member(device=ref.device, port=ref.port, address=str(each))
                    for ref, each in zip(refs, addresses, strict=True)
                ),
                *(Member(device=ref.device, port=ref.port) for ref in hops),
            ),
        )

    def _in_use(self, ignoring: Sequence[PortRef]) -> Iterator[tuple[str, int | None, object]]:
        """Each VLAN and subnet that is intended or was read, with who has it."""
        for network in (*self._others, *self.networks):
            yield from ((network.name, each.vlan, each.cidr) for each in network.subnets)
        for ref, port in self._topology.ports.items():
            for each in port.addresses if ref not in ignoring else ():
                yield str(ref), each.vlan, ip_interface(each.cidr).network

    def _hops(self, where: str, refs: Sequence[PortRef]) -> list[PortRef]:
        """The switch ports that join four canister ports."""
        fars = []
        for ref in refs:
            far = self._topology.far_end.get(ref)
            if far is None or far.device in self._topology.ends:
                refuse(where, f"No cable to a switch is known on {ref}. Add it under the fabric's Cables.")
            fars.append(far)
        hops = set(fars)
        for start, end in {(one.device, other.device) for one in fars for other in fars}:
            ways = self._switches.ways(start, end)
            if not ways:
                refuse(where, f"No known cables between readable switches join {start} to {end}.")
            if len(ways[0]) - 1 > MOST_SWITCH_HOPS:
                refuse(where, f"{start} and {end} are more than {MOST_SWITCH_HOPS} switch hops apart.")
            hops.update(self._switches.ports_along(ways))
        return sorted(set(map(self._topology.logical, hops)))

    def _side(self, hops: Sequence[PortRef]) -> str:
        """That of whatever else uses these switches, since it fails with them."""
        switches = {ref.device for ref in hops}
        networks = (*self.networks, *self._others)
        beside = (each.side for each in networks if switches & {member.device for member in each.members})
        unused = (side for side in _SIDES if all(each.side != side for each in self.networks))
        return next(beside, None) or next(unused)

    def _require_two_switches(self) -> None:
        ends = self._topology.ends
        used = [{member.device for member in network.members} - ends for network in self.networks]
        if everywhere := set.intersection(*used):
            refuse("links", f"Every link crosses {min(everywhere)}, so losing it would split the system.")

    def _require_plans(self, intent: Intent) -> None:
        """Asks the driver. The change plans again, from fresh reads."""
        goals = goals_by_device(intent, self.snapshot.states)
        for name in (each.device for each in self.pair.both):
            ports = {port: each for port, each in goals[name].ports.items() if each.clustering}
            goal = goals[name].replace(ports=ports, attachments=())
            for why in DRIVERS[PLATFORM].plan_goal(self.snapshot.states[name], goal).refusals:
                refuse(NON_FIELD_ERRORS, f"{name}: {why}")


def _addresses(where: str, given: Sequence[str]) -> list[IPv4Interface]:
    if len(given) not in (1, _CANISTERS):
        refuse(where, "Give the first address, or all four.")
    found = []
    for text in given:
        try:
            found.append(IPv4Interface(text.strip() if "/" in text else ""))
        except ValueError:
            refuse(
                where,
                f"{text[:60]} is not an IPv4 address with a prefix length or mask, as in 192.0.2.10/24.",
            )
    subnet = found[0].network
    if any(each.network != subnet for each in found):
        refuse(where, f"All four must be in one subnet, {subnet}.")
    numbers = (
        [int(each.ip) for each in found] if found[1:] else [int(found[0].ip) + n for n in range(_CANISTERS)]
    )
    if len(set(numbers)) < _CANISTERS:
        refuse(where, "Each canister needs an address of its own.")
    if min(numbers) <= int(subnet.network_address) or max(numbers) >= int(subnet.broadcast_address):
        refuse(where, f"Not all four are addresses that a port can have in {subnet}.")
    return [IPv4Interface((number, subnet.prefixlen)) for number in numbers]
