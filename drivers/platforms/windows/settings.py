"""What a host's objects amount to on each port. Reads and plans both use it, so they cannot disagree."""

from collections.abc import Mapping, Sequence
from typing import Any

from drivers.platforms.windows.host import (
    JUMBO,
    PAUSE,
    PAUSE_VALUES,
    TECHNOLOGY,
    TECHNOLOGY_VALUES,
    VLAN,
    Host,
    Nic,
    Started,
    Traffic,
    TrafficClass,
    Vnic,
    foremost,
)
from lossless.state import Address, Pause, RdmaTransport, Settings
from lossless.values import UNSUPPORTED, Reading, known

# The settings that a willing port takes from its peer.
DCB_FIELDS = ("pfc_priorities", "queue_map", "ets_percent", "strict_priorities")
Dcb = dict[str, Any]

# Windows queues by the 802.1p value and has no setting for the rest.
_FIXED = Settings(
    untagged_vlan=0,
    trust="pcp",
    pcp_map={priority: priority for priority in range(8)},
    lossless_mtu=UNSUPPORTED,
    dscp_map=UNSUPPORTED,
    ecn=UNSUPPORTED,
    watchdog=UNSUPPORTED,
    headroom_bytes=UNSUPPORTED,
    sends_dcbx=UNSUPPORTED,
    rdma_dscp=UNSUPPORTED,
    cnp_dscp=UNSUPPORTED,
)


def in_force(host: Host, observed: Mapping[str, Dcb]) -> dict[str, Settings]:
    """`observed` is what adapters were seen to run, which outweighs what they were told."""
    physical = {
        name: _physical(host, nic).replace(**observed.get(name, {}))
        for name, nic in host.nics.items()
        if not nic.vnic
    }
    return {
        name: _virtual(nic, nic.vnic, [physical[each] for each in nic.vnic.members])
        if nic.vnic
        else physical[name]
        for name, nic in host.nics.items()
    }


def configured(host: Host) -> dict[str, Settings]:
    """What each port would run after a restart, if it took nothing from its peer."""
    return in_force(host.replace(nics={name: restarted(nic) for name, nic in host.nics.items()}), {})


def addresses_of(nic: Nic, running: Settings) -> tuple[Address, ...]:
    vlan = next(iter(known(running.tagged_vlans) or ()), None)
    return tuple(Address(cidr=cidr, vlan=vlan) for cidr in nic.addresses)


def restarted(nic: Nic) -> Nic:
    # The driver's own MTU is all there is to go by on an adapter without the keyword.
    return nic.replace(started=Started(mtu=None if nic.keyword(JUMBO) else nic.started.mtu))


def dcb(pfc: Sequence[int], classes: Sequence[TrafficClass]) -> Dcb:
    """Classes are numbered by their lowest priority, since the stores give them no numbers."""
    taken = {priority for each in classes for priority in each.priorities}
    rest = tuple(priority for priority in range(8) if priority not in taken)
    default = TrafficClass(name="", priorities=rest, percent=100 - sum(each.percent for each in classes))
    ordered = sorted(
        (each for each in (default, *classes) if each.priorities), key=lambda each: each.priorities
    )
    placed = sorted((priority, number) for number, each in enumerate(ordered) for priority in each.priorities)
    strict = tuple(priority for priority, number in placed if ordered[number].algorithm == "Strict")
    return {
        "pfc_priorities": tuple(pfc),
        "queue_map": dict(placed),
        "ets_percent": {
            priority: ordered[number].percent for priority, number in placed if priority not in strict
        },
        "strict_priorities": strict,
    }


def stored_mtu(nic: Nic) -> int | None:
    jumbo = nic.keyword(JUMBO)
    return int(jumbo.value) - nic.header_bytes if jumbo and jumbo.value.isdecimal() else None


def stored_transport(nic: Nic) -> RdmaTransport | None:
    if nic.rdma is None or nic.keywords is None:
        return None
    if nic.rdma is not True:
        return "none"
    technology = nic.keyword(TECHNOLOGY)
    return (technology and TECHNOLOGY_VALUES.get(technology.value)) or nic.fixed_transport


def _physical(host: Host, nic: Nic) -> Settings:
    return _FIXED.replace(
        mtu=nic.started.mtu or stored_mtu(nic),
        tagged_vlans=_vlans(host, nic),
        pause=_pause(nic),
        transport="none" if host.turned_off else nic.started.transport or stored_transport(nic),
        rdma_priority=UNSUPPORTED if nic.rdma == UNSUPPORTED else _priority(host, "smb_direct"),
        cluster_priority=_priority(host, "cluster") if nic.offloads else UNSUPPORTED,
        **_local_dcb(host, nic),
    )


def _vlans(host: Host, nic: Nic) -> tuple[int, ...] | None:
    if nic.keywords is None or (nic.under_switch and host.gaps and not host.above(nic.name)):
        return None
    keyword = nic.keyword(VLAN)
    stored = int(keyword.value) if keyword and keyword.value.isdecimal() else 0
    own = stored if nic.started.vlan is None else nic.started.vlan
    carried = {own} if own else {each.vnic.vlan for each in host.above(nic.name) if each.vnic}
    return tuple(sorted(vlan for vlan in carried if 1 <= vlan <= 4094))


def _pause(nic: Nic) -> Reading[Pause]:
    if keyword := nic.keyword(PAUSE):
        return PAUSE_VALUES.get(keyword.value)
    return None if nic.keywords is None else UNSUPPORTED


def _priority(host: Host, traffic: Traffic) -> int | None:
    if host.policies is None:
        return None
    policies = foremost(host.policies, traffic) or foremost(host.policies, "default")
    priorities = {policy.priority for policy in policies} or {0}
    return priorities.pop() if len(priorities) == 1 else None


def _local_dcb(host: Host, nic: Nic) -> Dcb:
    if nic.qos in (None, UNSUPPORTED):
        return dict.fromkeys((*DCB_FIELDS, "willing"), nic.qos)
    if not nic.runs_qos:
        return {**dcb((), ()), "willing": False}
    if host.store is None or nic.store is None:
        return {}
    pfc = host.store_of(host.holder_of("pfc", nic.name)).pfc
    classes = host.store_of(host.holder_of("classes", nic.name)).classes
    # An adapter's willing bit reads True until it is set, and then the global one applies.
    willing = (host.store.willing and nic.store.willing) or nic.firmware_in_charge
    return {**dcb(pfc, classes), "willing": willing}


def _virtual(nic: Nic, vnic: Vnic, members: Sequence[Settings]) -> Settings:
    """A vNIC has what its members agree on. Where they differ, the team's choice decides."""

    def agreed(field: str) -> Any:
        values = [getattr(member, field) for member in members]
        return values[0] if values and values.count(values[0]) == len(values) else None

    inherited = (*DCB_FIELDS, "willing", "pause", "transport", "rdma_priority", "cluster_priority")
    settings = _FIXED.replace(**{field: agreed(field) for field in inherited})
    sizes = [nic.started.mtu or stored_mtu(nic), *(known(member.mtu) for member in members)]
    has_rdma = nic.rdma is True and nic.started.transport != "none"
    return settings.replace(
        mtu=min(size or 0 for size in sizes) or None,
        tagged_vlans=(vnic.vlan,) if 1 <= vnic.vlan <= 4094 else (),
        transport=settings.transport if has_rdma else None if nic.rdma is None else "none",
        # The virtual switch wipes the priority of all but RDMA, which goes round it.
        cluster_priority=settings.cluster_priority if vnic.keeps_priority_tag else 0,
    )
