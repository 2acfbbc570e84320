"""What a fabric offers a Storage Spaces Direct cluster: nodes, their ports and cables, and designs."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_interface

from inventory.intents import UNMANAGED_KINDS
from lossless.intent import Cluster, Intent, Network
from lossless.presets import PRESETS
from lossless.profile import Profile
from lossless.snapshot import Snapshot
from lossless.topology import Topology
from lossless.values import PortRef

KIND = "s2d"
PLATFORM = "windows"
DESIGNS = ("s2d", "split_60_30_10", "iwarp", "tcp")

IpNetwork = IPv4Network | IPv6Network


class Roster:
    """Which hosts are in which clusters and networks. Of the intent, it needs only the hosts' and targets' part."""

    def __init__(self, intent: Intent, roles: Mapping[str, str], hosts: Iterable[str]) -> None:
        self.intent, self._roles, self.hosts = intent, roles, sorted(hosts)
        self._clusters = {host: each for each in reversed(intent.clusters) for host in each.members}

    def cluster(self, name: str) -> Cluster | None:
        return next((each for each in self.intent.clusters if each.name.casefold() == name.casefold()), None)

    def cluster_of(self, host: str) -> Cluster | None:
        return self._clusters.get(host)

    def networks_of(self, cluster: Cluster | None) -> list[Network]:
        """A cluster's own networks or, without one, those between nodes that no cluster has."""
        nodes = (
            set(cluster.members) if cluster else {each for each in self.hosts if not self.cluster_of(each)}
        )
        found = []
        for network in self.intent.networks:
            ends = {member.device for member in network.members}
            roles = set(map(self._roles.get, ends))
            if "target" not in roles and len(ends & nodes) >= min(2, len(cluster.members) if cluster else 2):
                found.append(network)
        return sorted(found, key=lambda each: (each.side, each.name))


class Site(Roster):
    def __init__(self, snapshot: Snapshot, management_addresses: Iterable[tuple[str, str]] = ()) -> None:
        """`management_addresses` pairs each device's name with an address at which it is reached."""
        states = snapshot.states
        hosts = (name for name, state in states.items() if state.platform == PLATFORM)
        super().__init__(snapshot.intent, {name: state.role for name, state in states.items()}, hosts)
        self.snapshot = snapshot
        # An old state will do for composing, since the preview reads every device again.
        self.topology = Topology(snapshot.replace(unreadable={}))
        self._management = list(management_addresses)

    @property
    def designs(self) -> dict[str, Profile]:
        """Presets by key and the fabric's profiles by name. Windows cannot give SMB Direct a DSCP."""
        own = {each.name: each for each in self.intent.profiles if each.marking != "dscp"}
        return {key: PRESETS[key] for key in DESIGNS} | own

    def end_ports(self, network: Network) -> list[PortRef]:
        return [member.ref for member in network.members if member.device in self.topology.ends]

    def switches(self, network: Network) -> set[str]:
        return {member.device for member in network.members} - self.topology.ends

    def subnets(self, network: Network) -> list[IpNetwork]:
        """As designed or, where the design gives only VLANs, as its nodes have them."""
        if designed := [subnet.cidr for subnet in network.subnets if subnet.cidr]:
            return designed
        ports = (self.topology.ports.get(ref) for ref in self.end_ports(network))
        held = (
            each for port in ports if port for each in port.addresses if network.holds(each.cidr, each.vlan)
        )
        return list(dict.fromkeys(ip_interface(each.cidr).network for each in held))

    def storage_ports(self, host: str) -> list[str]:
        """The ports that could hold a storage address: none beneath a vNIC, and none with management."""
        ports = self.snapshot.states[host].ports
        beneath = {member for port in ports for member in port.members}
        return [
            port.name
            for port in ports
            if port.kind not in UNMANAGED_KINDS and not port.carries_management and port.name not in beneath
        ]

    def far_end(self, ref: PortRef, *, toward: Collection[str] = (), turn: int = 0) -> PortRef | None:
        """Where a port's cable leads. Of an unpinned vNIC's, one to `toward`, or else each in its turn."""
        fars = sorted(filter(None, map(self.topology.far_end.get, self.topology.wires(ref))))
        fars = [far for far in fars if far.device in toward] or fars
        return fars[turn % len(fars)] if fars else None

    def usual_port(self, host: str, network: Network) -> str | None:
        """The port that the other nodes use, or else the host's only one that is cabled to that side."""
        own = self.storage_ports(host)
        for name, _ in Counter(ref.port for ref in self.end_ports(network)).most_common():
            if name in own:
                return name
        switches = self.switches(network)
        fars = {name: self.far_end(PortRef(host, name), toward=switches) for name in own}
        cabled = [name for name, far in fars.items() if far and far.device in switches]
        return cabled[0] if len(cabled) == 1 else None

    def direct_cables(self, hosts: Sequence[str], peers: Sequence[str] = ()) -> list[tuple[PortRef, PortRef]]:
        """The cables from these hosts to each other and to `peers`, each once."""
        everyone, cables = {*hosts, *peers}, set()
        for ref in (PortRef(host, port) for host in hosts for port in self.storage_ports(host)):
            if (far := self.far_end(ref)) and far.device in everyone - {ref.device}:
                cables.add((min(ref, far), max(ref, far)))
        return sorted(cables, key=lambda cable: (cable[0].device, cable[1].device, cable))

    @cached_property
    def holders(self) -> dict[str, set[PortRef]]:
        """Who has, or is meant to have, each address. A device's own has no port."""
        held = [(PortRef(name, ""), address) for name, address in self._management]
        for name, state in self.snapshot.states.items():
            held += ((PortRef(name, ""), each.cidr) for each in state.gateways)
            held += ((PortRef(name, port.name), each.cidr) for port in state.ports for each in port.addresses)
        members = (member for network in self.intent.networks for member in network.members)
        held += ((member.ref, member.address) for member in members if member.address)
        holders: dict[str, set[PortRef]] = {}
        for ref, cidr in held:
            holders.setdefault(cidr.partition("/")[0].lower(), set()).add(ref)
        return holders
