"""Plans host addresses, in portsets or one to a port, and the node addresses that clustering uses."""

from collections.abc import Mapping, Sequence
from ipaddress import ip_interface
from itertools import chain, count

from drivers.drafting import Refusal
from drivers.platforms.flashsystem.draft import ArrayDraft, id_of, words
from drivers.platforms.flashsystem.model import Array, Ethernet, Ip
from lossless.state import Address
from lossless.steps import Evidence, Impact
from lossless.wanted import Wanted

OWN_PORTSET = "dropless"
MOST_CLUSTERING_PORTS = 4


def plan_addresses(draft: ArrayDraft, wanted: Mapping[str, Wanted]) -> None:
    array = draft.array
    asked = [(array.ports[name], each) for name, each in wanted.items() if each.addresses]
    for port, each in asked:
        for address in each.addresses:
            _require_free(array, port, address)
    for_hosts = [(port, each.addresses) for port, each in asked if not each.clustering]
    if for_hosts and array.service_only:
        raise Refusal(
            "Host addresses are set through the system's management address, not a service address."
        )
    # A portset holds one address of a port, so each port's first go in one, their second in another.
    for layer in range(max((len(addresses) for _, addresses in for_hosts), default=0)):
        slots = [(port, addresses[layer]) for port, addresses in for_hosts if layer < len(addresses)]
        portset = _portset_for(array, slots) if array.has_portsets else ""
        for port, address in slots:
            if address not in port.addresses:
                _plan_host_address(draft, port, address, portset)
    for port, each in asked:
        if each.clustering and not set(each.addresses) <= set(port.addresses):
            _plan_node_address(draft, port, each.addresses)


def _overlap(one: str, other: str) -> bool:
    first, second = ip_interface(one).network, ip_interface(other).network
    return first.version == second.version and (first[0] in second or second[0] in first)


def _require_free(array: Array, port: Ethernet, address: Address) -> None:
    bare = address.cidr.partition("/")[0]
    for other in array.ports.values():
        if other is not port and any(ip and ip.bare == bare for ip in (*other.ips, other.node_ip)):
            raise Refusal(f"{bare} is already on {other.name}.")


def _portset_for(array: Array, slots: Sequence[tuple[Ethernet, Address]]) -> str:
    """One with room on all of the ports, as a host uses just one: theirs if possible, or else Dropless's own."""

    def fits(portset: str) -> bool:
        return array.portsets.get(portset, "host") == "host" and all(
            address in port.addresses or _overlap(ip.cidr, address.cidr)
            for port, address in slots
            for ip in port.ips
            if ip.portset == portset
        )

    def held(portset: str) -> int:
        return sum(
            ip.portset == portset and ip.address == address for port, address in slots for ip in port.ips
        )

    in_use = {ip.portset for port, _ in slots for ip in port.ips}
    theirs = sorted(in_use, key=lambda name: (-held(name), name))
    return next(filter(fits, chain(theirs, [OWN_PORTSET], (f"{OWN_PORTSET}{number}" for number in count(2)))))


def _gateway(array: Array, cidr: str) -> str:
    """That of another address in the subnet, if there is one."""
    subnet = ip_interface(cidr).network
    held = (ip for port in array.ports.values() for ip in (*port.ips, port.node_ip) if ip and ip.gateway)
    return next((ip.gateway for ip in held if ip_interface(ip.cidr).network == subnet), "")


def _plan_host_address(draft: ArrayDraft, port: Ethernet, address: Address, portset: str) -> None:
    array = draft.array
    new = Ip(cidr=address.cidr, vlan=address.vlan, gateway=_gateway(array, address.cidr), portset=portset)
    replaced = [ip for ip in port.ips if _overlap(ip.cidr, new.cidr) and array.serves_hosts(ip)]
    if not array.has_portsets:
        _plan_sole_address(draft, port, new, replaced)
        return
    # Steps that share no port may run in any order, so the portset's step names all of them.
    with draft.port_step(f"Create the portset {portset}", array.ports.values()):
        if portset not in array.portsets:
            draft.edit(
                words("svctask", "mkportset", "-name", portset, "-type", "host"),
                f"svctask rmportset {portset}",
            )
            array.portsets[portset] = "host"
    with draft.port_step(f"Give {port.name} the address {new.cidr}", [port]):
        for old in replaced:
            left = sum(ip.portset == old.portset for each in array.ports.values() for ip in each.ips)
            if left == 1 and any(host.portset == old.portset for host in array.hosts.values()):
                raise Refusal(
                    f"{old.bare} is the last address of {old.portset}, which has hosts. Add another first."
                )
            draft.edit(_rmip(old), _mkip(port, old), Impact.BRIEF_LOSS)
            port.ips.remove(old)
        draft.edit(_mkip(port, new), _rmip(new))
        port.ips.append(new)


def _mkip(port: Ethernet, ip: Ip) -> str:
    place = "-node", port.node, "-port", port.number, "-portset", ip.portset
    optional = *(("-vlan", ip.vlan) if ip.vlan else ()), *(("-gw", ip.gateway) if ip.gateway else ())
    return words("svctask", "mkip", *place, "-ip", ip.bare, "-prefix", ip.cidr.partition("/")[2], *optional)


def _rmip(ip: Ip) -> str:
    """Ids are reused, and the same command removes management addresses, so it is looked up as it is used."""
    return f"svctask rmip {id_of('lsip', ip.portset, ip.bare)}"


def _dotted(ip: Ip, old: Ip | None) -> tuple[object, ...]:
    """The options that `cfgportip` and `chnodeip` share. Both keep a VLAN unless told otherwise."""
    vlan = ("-vlan", ip.vlan) if ip.vlan else ("-novlan",) if old and old.vlan else ()
    gateway = ("-gw", ip.gateway) if ip.gateway else ()
    return "-ip", ip.bare, "-mask", ip_interface(ip.cidr).netmask, *gateway, *vlan


def _with_gateway(ip: Ip) -> tuple[Ip, str]:
    """For commands that take one even in a subnet with no router. Also returns what to tell the operator."""
    own = ip_interface(ip.cidr)
    if own.version != 4:
        raise Refusal(f"{ip.cidr} must be an IPv4 address for this use and release.")
    gateway = ip.gateway or next((str(each) for each in own.network.hosts() if each != own.ip), ip.bare)
    return ip.replace(
        gateway=gateway
    ), f"The command takes a gateway, so {gateway} is given. It need not exist."


def _plan_sole_address(draft: ArrayDraft, port: Ethernet, new: Ip, replaced: Sequence[Ip]) -> None:
    new, note = _with_gateway(new)
    old = next(iter(replaced), None)
    if other := next((ip for ip in port.ips if "." in ip.bare and ip != old), None):
        raise Refusal(f"Before release 8.4.2 a port has one IPv4 address, and {port.name} has {other.cidr}.")

    def configure(ip: Ip, former: Ip | None, for_hosts: bool) -> str:
        use = "-host", "yes" if for_hosts else "no"
        return words("svctask", "cfgportip", "-node", port.node, *_dotted(ip, former), *use, port.number)

    with draft.port_step(f"Give {port.name} the address {new.cidr}", [port], instructions=note):
        removal = words("svctask", "rmportip", "-node", port.node, port.number)
        draft.edit(
            configure(new, old, True),
            configure(old, new, port.for_hosts) if old else removal,
            Impact.BRIEF_LOSS if old else Impact.NONE,
            Evidence.UNCONFIRMED if new.vlan or (old and old.vlan) else Evidence.DOCUMENTATION,
        )
        port.ips, port.for_hosts = [*(ip for ip in port.ips if ip != old), new], True


def _plan_node_address(draft: ArrayDraft, port: Ethernet, addresses: Sequence[Address]) -> None:
    array, (address, *more), old = draft.array, addresses, port.node_ip
    if reason := why_not_for_clustering(array, port, address):
        raise Refusal(reason)
    if more:
        raise Refusal(f"{port.name} can have one node address, so it can be in one clustering network only.")
    new, note = _with_gateway(Ip(cidr=address.cidr, vlan=address.vlan, gateway=_gateway(array, address.cidr)))
    place = "-port_id", port.number, array.canisters[port.node].panel
    with draft.port_step(f"Give {port.name} the node address {new.cidr}", [port], instructions=note):
        draft.edit(
            words("satask", "chnodeip", *_dotted(new, old), *place),
            words("satask", "chnodeip", *(_dotted(old, new) if old else ["-noip"]), *place),
            Impact.BRIEF_LOSS if old else Impact.NONE,
        )
        port.node_ip, port.clustering = new, True


def why_not_for_clustering(array: Array, port: Ethernet, address: Address) -> str:
    """Empty if the port may have this node address."""
    if not array.superuser:
        return "Only superuser may set node addresses. Give the device that account's credential."
    if array.canisters[port.node] not in array.first_enclosure:
        return (
            f"{port.name} is in another enclosure. Add that by its service address to set its node addresses."
        )
    if port.speaks == "none":
        return f"{port.name} is not on an RDMA adapter, so it cannot carry clustering."
    if any(each.ips for each in array.twins(port)):
        return f"Port {port.number} has host or replication addresses. Clustering needs ports of its own."
    others = sum(
        each.clustering for each in array.ports.values() if each.node == port.node and each is not port
    )
    if others >= MOST_CLUSTERING_PORTS:
        return (
            f"{port.node} already clusters over {MOST_CLUSTERING_PORTS} ports, which is the most that it may."
        )
    for ip in (ip for each in array.ports.values() for ip in each.ips):
        if _overlap(ip.cidr, address.cidr) or (address.vlan and ip.vlan == address.vlan):
            return f"Clustering needs a VLAN and a subnet of its own, apart from those of {ip.cidr}."
    return ""
