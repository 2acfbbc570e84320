"""Targets' portals, and the names and protocols with which hosts use them. None of this needs an attachment."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_interface

from lossless.checks.evaluation import Evaluation
from lossless.findings import Severity
from lossless.routes import Routes
from lossless.storage import (
    DISK_FILTER,
    NVME_DISKS_ONLY,
    PROTOCOL_LABELS,
    Portal,
    Storage,
    StorageProtocol,
    is_nvme,
)
from lossless.values import PortRef
from lossless.wording import listed


def check_portals(run: Evaluation) -> None:
    storages = {name: state.storage for name, state in run.topology.states.items() if state.storage}
    users: dict[str, dict[str, set[StorageProtocol]]] = defaultdict(lambda: defaultdict(set))
    for name in sorted(run.devices & storages.keys()):
        for login in storages[name].logins or ():
            users[login.address][name].add(login.protocol)

    @cache
    def subnets_of(routes: Routes) -> set[IPv4Network | IPv6Network]:
        ports = (run.topology.ports[ref] for ref in routes.end_ports if ref in run.topology.ports)
        return {ip_interface(each.cidr).network for port in ports for each in routes.addresses(port)}

    # Where a target does not say which port has a portal, the intent's addresses do.
    given = {
        (member.device, member.address.partition("/")[0]): member.port
        for network in run.snapshot.intent.networks
        for member in network.members
        if member.address
    }
    for target, storage in storages.items():
        if storage.portals is None and run.topology.states[target].role == "target":
            for code in ("portal_inactive", "target_left_out"):
                run.not_checked(code, target, f"The portals of {target} are unknown.")
        protocols: dict[str, set[StorageProtocol]] = defaultdict(set)
        for portal in storage.portals or ():
            ref = PortRef(target, portal.port or given.get((target, portal.address), ""))
            hosts = {name: used for name, used in users[portal.address].items() if name != target}
            for name, used in hosts.items():
                protocols[name] |= used
            if run.networks_of.get(ref):
                run.passed("target_left_out", target)
                _check_active(run, ref, portal)
                continue
            if not ref.port and any(
                member.device == target and not member.address
                for network in run.snapshot.intent.networks
                for member in network.members
            ):
                run.not_checked("target_left_out", target, f"Which port has {portal.address} is unknown.")
                continue
            address = ip_address(portal.address)
            for routes in run.routes:
                if routes.profile.flow_control != "none" and any(
                    address in each for each in subnets_of(routes)
                ):
                    _report_left_out(run, ref, portal, routes, tuple(hosts))
        for name, used in protocols.items():
            _check_one_protocol(run, name, storages[name], target, storage, used)
    _check_names(run, storages)


def _check_active(run: Evaluation, ref: PortRef, portal: Portal) -> None:
    run.passed("portal_inactive", ref.device)
    if portal.active is None:
        run.not_checked("portal_inactive", ref.device, f"Whether {portal.address} accepts logins is unknown.")
    elif not portal.active and all(map(run.topology.is_down, run.topology.wires(ref))):
        run.failed("portal_inactive", ref.device)
    elif not portal.active:
        hosts = {each.host for each in run.snapshot.intent.attachments if each.target == ref.device}
        run.report(
            "portal_inactive",
            Severity.CRITICAL if hosts else Severity.WARNING,
            ref,
            f"{ref} accepts no logins at {portal.address}.",
            subject=portal.address,
            expected="active",
            actual="inactive",
            fix=f"Find out on {ref.device} why the portal is not listening, then reconnect its hosts.",
            affected=tuple(sorted({ref.device, *hosts})),
        )


def _report_left_out(
    run: Evaluation, ref: PortRef, portal: Portal, routes: Routes, hosts: tuple[str, ...]
) -> None:
    network = routes.network.name
    run.report(
        "target_left_out",
        Severity.CRITICAL if hosts else Severity.WARNING,
        ref,
        f"{ref} serves {portal.address} in the subnet of {network}, but is not in that network. "
        "Nothing keeps what it sends lossless.",
        subject=network,
        expected=f"a member of {network}",
        actual="in no network",
        fix=f"Add {ref} and its switch port to {network}.",
        affected=tuple(sorted({ref.device, *hosts})),
    )


def _check_one_protocol(
    run: Evaluation, host: str, own: Storage, target: str, offered: Storage, used: set[StorageProtocol]
) -> None:
    """Multipathing merges the paths of one family, but never an NVMe disk with a SCSI one."""
    run.passed("two_protocols", host)
    if len({is_nvme(each) for each in used}) < 2 or own.details.get(DISK_FILTER) == NVME_DISKS_ONLY:
        return
    by_nvme, by_scsi = (
        {volume for each in offered.hosts or () if name in each.initiators for volume in each.volumes}
        for name in (own.nqn, own.iqn)
    )
    if by_nvme and by_scsi and by_nvme.isdisjoint(by_scsi):
        return
    labels = listed(sorted(PROTOCOL_LABELS[each] for each in used))
    run.report(
        "two_protocols",
        Severity.WARNING,
        host,
        f"{host} sees {listed(sorted(by_nvme & by_scsi)) or 'the volumes'} of {target} over {labels}, "
        "so each shows as two disks.",
        subject=target,
        expected="one protocol",
        actual=labels,
        fix="Log out of one protocol. For StorNext, list only one kind of disk in cvpaths.",
        affected=(host,),
    )


def _check_names(run: Evaluation, storages: Mapping[str, Storage]) -> None:
    holders = defaultdict(list)
    for host in sorted(run.devices & storages.keys()):
        for name in filter(None, (storages[host].nqn, storages[host].iqn)):
            # iSCSI names ignore case.
            holders[name if name.startswith("nqn.") else name.lower()].append(host)
            run.passed("duplicate_initiator", host)
    shared = defaultdict(list)
    for name, hosts in holders.items():
        if len(hosts) > 1:
            shared[tuple(hosts)].append(name)
    attached = {each.host for each in run.snapshot.intent.attachments}
    for group, names in shared.items():
        for host in group:
            run.failed("duplicate_initiator", host)
        in_use = any(host in attached or storages[host].logins for host in group)
        run.report(
            "duplicate_initiator",
            Severity.CRITICAL if in_use else Severity.WARNING,
            group[0],
            f"{listed(group)} have the same initiator name, {listed(names)}.",
            subject=names[0],
            expected="one holder",
            actual=listed(group),
            fix="Give each host a name of its own, and register it with its targets. Clones keep their image's.",
            affected=group,
        )
