"""What the host's objects mean for storage traffic on one port."""

from collections.abc import Iterable, Sequence
from typing import Any

from drivers.platforms.linux.model import EGRESS_KEYS, MLX5, PRIORITIES, Ets, Host, Link, Nic, Rdma
from lossless.state import Ecn, Settings
from lossless.values import UNSUPPORTED, Reading, known

_ABSENT = ("lossless_mtu", "watchdog", "headroom_bytes", "sends_dcbx", "cluster_priority")


def nic_settings(nic: Nic) -> Settings:
    """The part that the card alone decides."""
    dscp, ets = known(nic.dscp), known(nic.ets)
    settings = Settings(
        pfc_priorities=nic.pfc,
        pause=nic.pause,
        willing=nic.willing,
        dscp_map=nic.dscp if dscp is None else dict(sorted(dscp.items())),
        ecn=_ecn(nic),
        cnp_dscp=nic.cnp_dscp,
    ).replace(**dict.fromkeys(_ABSENT, UNSUPPORTED))
    if nic.dscp == UNSUPPORTED and nic.pfc == UNSUPPORTED:
        settings = settings.replace(trust=UNSUPPORTED, pcp_map=UNSUPPORTED)
    elif nic.dscp is not None:
        by_pcp = {} if dscp else {priority: priority for priority in PRIORITIES}
        settings = settings.replace(trust="dscp" if dscp else "pcp", pcp_map=by_pcp)
    if ets is None:
        return settings.replace(queue_map=nic.ets, ets_percent=nic.ets, strict_priorities=nic.ets)
    return settings.replace(
        queue_map=dict(enumerate(ets.classes)),
        ets_percent={priority: ets.shares[ets.classes[priority]] for priority in _scheduled(ets, "ets")},
        strict_priorities=_scheduled(ets, "strict"),
    )


def port_settings(host: Host, name: str) -> Settings:
    """A bond has the values that its members agree on. The others are unknown."""
    top = host.top(name)
    carriers = _carriers(host, top)
    each_nic = [
        nic_settings(host.nics[member]).replace(**_rdma_settings(host, member, carriers))
        for member in host.physical(name)
    ]
    return _agreed(each_nic).replace(
        mtu=max(link.mtu for link in carriers),
        tagged_vlans=tuple(sorted(link.vlan for link in host.vlans(top).values() if link.vlan)),
        untagged_vlan=0,
    )


def _scheduled(ets: Ets, algorithm: str) -> tuple[int, ...]:
    return tuple(priority for priority in PRIORITIES if ets.algorithms[ets.classes[priority]] == algorithm)


def _ecn(nic: Nic) -> Reading[dict[int, Ecn]]:
    notifies, reacts = known(nic.notifies), known(nic.reacts)
    if notifies is None or reacts is None:
        return UNSUPPORTED if nic.notifies == UNSUPPORTED else None
    return {priority: Ecn() for priority in notifies if priority in reacts}


def _carriers(host: Host, top: str) -> list[Link]:
    """The interfaces on a port that storage may be using: those with an address, management aside."""
    links = [host.links[top], *host.vlans(top).values()]
    return [link for link in links if link.addressed and not link.management] or links


def _rdma_settings(host: Host, name: str, carriers: Sequence[Link]) -> dict[str, Any]:
    if host.rdma is None:
        return {}
    # Bonded mlx5 ports share one RDMA device, which names only one of them.
    devices = host.rdma_of(name) or host.rdma_of(host.top(name))
    if not devices or not devices[0].is_roce:
        transport = "iwarp" if devices else "none"
        return {"transport": transport, "rdma_priority": UNSUPPORTED, "rdma_dscp": UNSUPPORTED}
    rdma = devices[0]
    tos = rdma.tos if rdma.forced_tos is None else rdma.forced_tos
    dscp = None if tos is None else tos >> 2
    priority = _priority(host.nics[name], rdma, dscp, carriers)
    return {"transport": rdma.transport, "rdma_priority": priority, "rdma_dscp": dscp}


def _priority(nic: Nic, rdma: Rdma, dscp: int | None, carriers: Sequence[Link]) -> int | None:
    if nic.dscp is None:
        return None
    if dscp_map := known(nic.dscp):
        # For a DSCP with no entry, mlx5 uses the card's own table, which no tool shows.
        unlisted = None if dscp is None or (nic.driver == MLX5 and dscp >= 8) else 0
        return unlisted if dscp is None else dscp_map.get(dscp, unlisted)
    keys = EGRESS_KEYS if rdma.tos is None else (EGRESS_KEYS[rdma.tos >> 3 & 3],)
    by_link = {_only(link.egress.get(key, 0) for key in keys) for link in carriers}
    # Of several VLANs, the one that was given a priority is taken to be the storage one.
    return _only(by_link - {0} or by_link)


def _only(values: Iterable[int | None]) -> int | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _agreed(each: Sequence[Settings]) -> Settings:
    if len(each) < 2:
        return each[0] if each else Settings()
    return Settings(**{name: _common(name, [getattr(one, name) for one in each]) for name, _ in each[0]})


def _common(name: str, values: Sequence[Any]) -> Any:
    """Members' tables may differ in entries that storage does not use, so the shared entries are kept."""
    first, *rest = values
    if all(value == first for value in rest):
        return first
    if name in ("dscp_map", "ets_percent", "ecn") and all(isinstance(value, dict) for value in values):
        return {key: entry for key, entry in first.items() if all(other.get(key) == entry for other in rest)}
    if name == "strict_priorities" and all(isinstance(value, tuple) for value in values):
        return tuple(set(first).intersection(*rest))
    return None
