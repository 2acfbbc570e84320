"""Intent worked out port by port: the settings that each member port should have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from lossless.headroom import LARGEST_ROCE_PACKET, advised_headroom
from lossless.intent import Intent, Network, Subnet
from lossless.profile import Profile
from lossless.snapshot import Link
from lossless.state import Address, Ecn, Pause, Port, RdmaTransport, State, Trust
from lossless.subnets import SubnetIndex
from lossless.values import PortRef, Value, known


class Wanted(Value):
    """None is a setting that the intent does not own. `lossless.compare` says what satisfies each."""

    mtu: int | None = None
    lossless_mtu: int | None = None
    tagged_vlans: tuple[int, ...] | None = None
    untagged_vlan: int | None = None
    pfc_priorities: tuple[int, ...] | None = None
    # Priorities that others on the device rely on, which may stay paused beside the wanted ones.
    pfc_tolerated: tuple[int, ...] = ()
    pause: Pause | None = None
    trust: Trust | None = None
    pcp_map: dict[int, int] | None = None
    dscp_map: dict[int, int] | None = None
    # Without the default class, which takes the rest: see `lossless.shares`.
    ets_percent: dict[int, int] | None = None
    ecn: dict[int, Ecn] | None = None
    # This DSCP must land on a strict priority: `cnp_priority`, where the platform has the choice.
    cnp_dscp: int | None = None
    cnp_priority: int | None = None
    watchdog: bool | None = None
    headroom_bytes: int | None = None
    willing: bool | None = None
    sends_dcbx: bool | None = None
    transport: RdmaTransport | None = None
    rdma_priority: int | None = None
    rdma_dscp: int | None = None
    cluster_priority: int | None = None
    # Addresses that a host or target port must have. It keeps its others, unless they share a subnet.
    addresses: tuple[Address, ...] = ()
    # The physical port for a vNIC that has not been pinned to one.
    pinned_to: str | None = None
    # Whether a target's port is in a network between its own nodes, which it may treat differently.
    clustering: bool = False


def wanted_by_device(
    intent: Intent, states: Mapping[str, State], links: Iterable[Link] = ()
) -> dict[str, dict[str, Wanted]]:
    """By device name, then port name. Members that were never read are left out.

    `links` show which switch ports face an end that needs DCBX, and so have to advertise.
    """
    networks: dict[str, dict[str, list[Network]]] = defaultdict(lambda: defaultdict(list))
    for network in intent.networks:
        for member in network.members:
            if member.device in states:
                networks[member.device][member.port].append(network)
    indexes = {network.name: SubnetIndex(network.subnets) for network in intent.networks}
    parts: dict[object, Wanted] = {}
    wanted = {
        device: _wanted_on(states[device], intent, by_port, indexes, parts)
        for device, by_port in networks.items()
    }
    for network in intent.networks:
        for member in network.members:
            if member.address and (own := wanted.get(member.device, {}).get(member.port)):
                address = Address(cidr=member.address, vlan=network.tag_for(member.address))
                wanted[member.device][member.port] = own.replace(addresses=(*own.addresses, address))
    _advertise_where_needed(wanted, states, links)
    for (device, port), adopted in intent.adopted().items():
        if port in wanted.get(device, ()):
            values = states[device].port_by_name[port].in_force.model_dump(mode="json")
            lasting = [
                name
                for name in adopted
                if name in values and name in Wanted.model_fields and adopted[name] == values.get(name)
            ]
            wanted[device][port] = wanted[device][port].replace(**dict.fromkeys(lasting))
    return wanted


def _advertise_where_needed(
    wanted: dict[str, dict[str, Wanted]], states: Mapping[str, State], links: Iterable[Link]
) -> None:
    needy = {
        PortRef(device, port.name)
        for device in wanted
        if states[device].role != "switch"
        for port in states[device].ports
        if port.needs_dcbx or port.owner == "DCBX"
    }
    for link in links if needy else ():
        for end, far in ((link.a, link.b), (link.b, link.a)):
            own = wanted.get(far.device, {}).get(far.port)
            if end in needy and own and own.pfc_priorities and states[far.device].role == "switch":
                wanted[far.device][far.port] = own.replace(sends_dcbx=True)


def _left_to_switch(wanted: Wanted) -> Wanted:
    """What an end learns by DCBX is planned and checked on the switch port that it faces."""
    pause = wanted.pause if wanted.pause == "both" else None
    return wanted.replace(pfc_priorities=None, ets_percent=None, willing=None, pause=pause)


def _wanted_on(
    state: State,
    intent: Intent,
    networks: Mapping[str, Sequence[Network]],
    indexes: Mapping[str, SubnetIndex],
    parts: dict[object, Wanted],
) -> dict[str, Wanted]:
    """`parts` finds a port's part by identity, since hashing and comparing a whole profile is slow."""
    ports, switch = state.port_by_name, state.role == "switch"
    wanted = {}
    for name, joined in networks.items():
        if name in ports:
            subnets = [
                subnet
                for network in joined
                for subnet in _subnets_of(ports[name], network, state, indexes[network.name])
            ]
            key = joined[0].profile, switch, *map(id, subnets)
            if key not in parts:
                parts[key] = wanted_for(intent.profile_of(joined[0]), subnets, switch=switch)
            wanted[name] = parts[key]
            if wanted[name].headroom_bytes and ports[name].in_force.headroom_bytes is None:
                wanted[name] = _no_less_than_automatic(wanted[name], ports[name])
            if ports[name].needs_dcbx:
                wanted[name] = _left_to_switch(wanted[name])
            if state.role == "target" and any(network.purpose == "clustering" for network in joined):
                wanted[name] = wanted[name].replace(clustering=True)
    if "pfc_priorities" not in state.device_wide:
        return wanted
    in_use = {priority for each in wanted.values() for priority in each.pfc_priorities or ()}
    if state.role == "switch":
        bundled = {member for name in wanted for member in ports[name].members}
        for port in state.ports:
            if port.name not in wanted and port.name not in bundled:
                in_use.update(known(port.as_configured.pfc_priorities) or ())
    distinct = {id(each): each for each in wanted.values()}
    tolerant = {key: each.replace(pfc_tolerated=tuple(sorted(in_use))) for key, each in distinct.items()}
    return {name: tolerant[id(each)] for name, each in wanted.items()}


def _no_less_than_automatic(wanted: Wanted, port: Port) -> Wanted:
    """A fixed headroom replaces the switch's own, which cannot be read, so it must cover an ordinary cable."""
    floor = advised_headroom(port.speed_mbps or 100_000, max(port.cable_metres or 0, 100)) or 0
    return wanted.replace(headroom_bytes=max(wanted.headroom_bytes or 0, floor))


def _subnets_of(port: Port, network: Network, state: State, index: SubnetIndex) -> Sequence[Subnet]:
    """Which of a network's subnets a port belongs in. A routed network has one for each leaf."""
    if port.routed:
        return ()
    if len(network.subnets) < 2:
        return network.subnets
    addresses = port.addresses or state.gateways
    return [subnet for address in addresses for subnet in index.holding(address)] or network.subnets


def wanted_for(profile: Profile, subnets: Sequence[Subnet], *, switch: bool) -> Wanted:
    """One port's part in a profile. Ports with the same part share one object."""
    return _wanted_for(profile, tuple(subnets), switch)


@lru_cache(maxsize=4096)
def _wanted_for(profile: Profile, subnets: tuple[Subnet, ...], switch: bool) -> Wanted:
    lossless = profile.flow_control == "pfc"
    marked = [each for each in profile.classes if each.purpose != "default"]
    by_dscp = profile.marking == "dscp"
    # TCP and iWARP work with or without flow control, so a design without it has no opinion.
    owns_flow_control = profile.is_roce or profile.flow_control != "none"
    cnp_dscp = profile.ecn.cnp_dscp if profile.ecn else None
    wanted = Wanted(
        mtu=profile.mtu,
        tagged_vlans=tuple(sorted({subnet.tag for subnet in subnets if subnet.tag})) or None,
        pfc_priorities=((profile.storage_priority,) if lossless else ()) if owns_flow_control else None,
        pause=("both" if profile.flow_control == "global_pause" else "off") if owns_flow_control else None,
        trust=None if profile.marking == "none" else profile.marking,
        dscp_map={each.dscp: each.priority for each in marked if each.dscp} if by_dscp else None,
        ets_percent={each.priority: each.percent for each in marked} or None,
        cnp_dscp=cnp_dscp,
        cnp_priority=profile.ecn.cnp_priority if profile.ecn and cnp_dscp else None,
    )
    return _on_switch(wanted, profile, subnets) if switch else _on_end(wanted, profile)


def _on_switch(wanted: Wanted, profile: Profile, subnets: Sequence[Subnet]) -> Wanted:
    largest = min(profile.mtu, LARGEST_ROCE_PACKET) if profile.is_roce else profile.mtu
    ecn = profile.ecn and Ecn(
        min_bytes=profile.ecn.min_kilobytes * 1024,
        max_bytes=profile.ecn.max_kilobytes * 1024,
        probability_percent=profile.ecn.probability_percent,
    )
    priorities = wanted.ets_percent or ()
    return wanted.replace(
        lossless_mtu=largest if wanted.pfc_priorities else None,
        untagged_vlan=next((subnet.vlan for subnet in subnets if subnet.vlan and not subnet.tagged), None),
        pcp_map={priority: priority for priority in priorities} if profile.marking == "pcp" else None,
        ecn={profile.storage_priority: ecn} if ecn else None,
        watchdog=profile.watchdog or None,
        headroom_bytes=profile.headroom_kilobytes and profile.headroom_kilobytes * 1024,
    )


def _on_end(wanted: Wanted, profile: Profile) -> Wanted:
    cluster = profile.traffic_class("cluster")
    marks_rdma = profile.transport != "tcp" and profile.marking != "none"
    return wanted.replace(
        ecn={profile.storage_priority: Ecn()} if profile.ecn and profile.is_roce else None,
        willing=False if wanted.pfc_priorities is not None or profile.classes else None,
        transport=None if profile.transport == "tcp" else profile.transport,
        rdma_priority=profile.storage_priority if marks_rdma else None,
        rdma_dscp=profile.storage_dscp if marks_rdma else None,
        cluster_priority=cluster.priority if cluster else None,
    )
