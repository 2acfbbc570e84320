"""Hosts' logins against the paths that their attachments should have."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from lossless.checks.evaluation import Evaluation
from lossless.findings import Severity
from lossless.goals import WantedAttachment, WantedLogin, wanted_attachments
from lossless.storage import ANY_INITIATOR, PROTOCOL_LABELS, Login, Storage
from lossless.values import PortRef
from lossless.wording import listed

# With these, a finding on the host's or the target's port already says why no login crosses it.
_BLOCKING = ("address", "transport")


def check_attachments(run: Evaluation) -> None:
    states = run.topology.states
    for attachment in run.snapshot.intent.attachments:
        for end in {attachment.host, attachment.target} - states.keys():
            for code in ("paths", "login_unsaved"):
                run.not_checked(code, attachment.host, f"{end} could not be read.")
    for wanted in wanted_attachments(run.snapshot.intent, states):
        host = wanted.attachment.host
        own = states[host].storage
        if own is None or own.logins is None or wanted.attachment.protocol in own.unlisted:
            for code in ("paths", "login_unsaved"):
                run.not_checked(code, host, f"The logins of {host} are unknown.")
            continue
        held = {each.address: each for each in own.logins if each.protocol == wanted.attachment.protocol}
        _check_paths(run, wanted, own, held)
        _check_lasting(run, wanted, held)


def _check_paths(run: Evaluation, wanted: WantedAttachment, own: Storage, held: Mapping[str, Login]) -> None:
    attachment, expected = wanted.attachment, wanted.logins
    host, target = attachment.host, attachment.target
    if not expected:
        run.not_checked("paths", host, f"{host} and {target} have no addresses in a network that they share.")
        return
    run.passed("paths", host)
    lost = [each for each in expected if each.address not in held or not held[each.address].live]
    if not lost:
        return
    run.failed("paths", host)
    offered = run.topology.states[target].storage or Storage()
    unexplained = [each for each in lost if not _is_explained(run, host, each, offered)]
    if not unexplained:
        return
    fix_ports = [PortRef(host, each.port) for each in unexplained if each.address not in held]
    if not _admits(offered, wanted.initiator):
        fix = f"{target} does not know {wanted.initiator or 'the host'}. Register it there, then connect."
        fix_ports += (PortRef(target, each.target_port) for each in unexplained)
    elif fix_ports and attachment.protocol == "nvme_rdma" and own.ran_out_of_regions:
        fix = (
            "The host's kernel log shows that its adapter ran out of memory regions. "
            "Lower the attachment's I/O queues, starting at 8, then reconnect."
        )
        # With the default of one queue for each CPU, reconnecting would fail in the same way.
        fix_ports = fix_ports if attachment.io_queues else []
    elif fix_ports:
        fix = "Reconnect. The host has stopped trying, so these paths will not come back by themselves."
    else:
        fix = f"The host is still trying. Check that {target} is serving {listed(e.address for e in unexplained)}."
    run.report(
        "paths",
        Severity.CRITICAL,
        host,
        f"{host} has {len(expected) - len(lost)} of {len(expected)} expected paths to {target}.",
        subject=target,
        expected=_by_controller(expected, expected),
        actual=_by_controller(expected, [each for each in expected if each not in lost]),
        fix=fix,
        affected=(host,),
        fix_ports=dict.fromkeys(fix_ports),
    )


def _by_controller(expected: Sequence[WantedLogin], shown: Sequence[WantedLogin]) -> str:
    addresses: dict[str, list[str]] = {each.controller or each.target: [] for each in expected}
    for each in shown:
        addresses[each.controller or each.target].append(each.address)
    return "; ".join(f"{name}: {', '.join(own) or 'none'}" for name, own in addresses.items())


def _admits(target: Storage, initiator: str | None) -> bool:
    """True where the target does not say."""
    if target.hosts is None or initiator is None:
        return True
    known = {each.lower() for host in target.hosts for each in host.initiators}
    return not known.isdisjoint({initiator.lower(), ANY_INITIATOR})


def _is_explained(run: Evaluation, host: str, login: WantedLogin, target: Storage) -> bool:
    topology = run.topology
    if any(each.address == login.address and each.active is False for each in target.portals or ()):
        return True
    for end in (PortRef(host, login.port), PortRef(login.target, login.target_port)):
        wires = topology.wires(end)
        if end not in topology.ports or all(
            topology.is_down(wire) or wire in run.misplaced for wire in wires
        ):
            return True
        if any(run.has_finding(code, end) for code in _BLOCKING):
            return True
        hops = [topology.logical(topology.far_end[wire]) for wire in wires if wire in topology.far_end]
        for routes in (each for each in run.networks_of[end] if each.network.name == login.network):
            if routes in run.broken or any(
                run.has_finding("mtu", hop) and routes.oversized_at(hop) for hop in hops
            ):
                return True
    return False


def _check_lasting(run: Evaluation, wanted: WantedAttachment, held: Mapping[str, Login]) -> None:
    host, target = wanted.attachment.host, wanted.attachment.target
    by_fate: dict[bool | None, list[WantedLogin]] = defaultdict(list)
    for each in wanted.logins:
        if each.address in held:
            by_fate[held[each.address].survives_reboot].append(each)
            run.passed("login_unsaved", host)
    if by_fate[None]:
        run.not_checked("login_unsaved", host, f"Whether {host} logs in to {target} at boot is unknown.")
    if fleeting := by_fate[False]:
        run.report(
            "login_unsaved",
            Severity.WARNING,
            host,
            f"After a reboot, {host} will not log in to {target} at {listed(e.address for e in fleeting)}.",
            subject=target,
            expected=f"{PROTOCOL_LABELS[wanted.attachment.protocol]} login at boot",
            actual="none",
            fix="Have the host make these logins at boot.",
            affected=(host,),
            fix_ports=dict.fromkeys(PortRef(host, each.port) for each in fleeting),
        )
