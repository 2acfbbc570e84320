"""Faults that no single port's comparison shows: what happens to real frames on the way."""

from collections import defaultdict
from functools import partial
from itertools import chain

from lossless.checks.evaluation import Evaluation
from lossless.checks.survey import Survey
from lossless.findings import Severity
from lossless.marking import Marking, as_designed, as_sent, lands_on
from lossless.routes import ROUTER, Entry, Routes
from lossless.values import PortRef
from lossless.wording import listed

_SENDING = {"transport", "rdma_priority", "rdma_dscp", "tagged_vlans", "trust", "dscp_map", "pcp_map"}
_FILING = {"trust", "dscp_map", "pcp_map", "tagged_vlans", "pfc_priorities"}


def check_marking_followed(survey: Survey) -> None:
    """Follows what each end really sends, which matters where it lacks a control that the profile uses."""
    for routes in survey.run.routes:
        if routes.profile.marking != "none" and routes.profile.transport != "tcp":
            _follow(survey, routes)


def _follow(survey: Survey, routes: Routes) -> None:
    run, topology = survey.run, survey.topology
    senders: dict[Marking, list[Entry]] = defaultdict(list)
    designed = [as_designed(routes.profile, tagged=tagged) for tagged in (False, True)]
    for entry in routes.entries:
        marking = as_sent(topology.seen_through(entry.member, entry.wire), tagged=bool(entry.tag))
        if marking not in designed and not any(
            _is_wrong(survey, ref, _SENDING) for ref in (entry.member, entry.wire)
        ):
            senders[marking].append(entry)
    bit_of = {node: 1 << index for index, node in enumerate(routes.ends_at)}
    for marking, entries in senders.items():
        misfiles = partial(_misfiles, survey, routes, marking)
        # Each with the nodes whose traffic arrives there.
        trunks = [
            (found, routes.crossings[hop])
            for edge in routes.edges_in_use
            for ref, hop in zip(edge.ports, ((edge.b, edge.a), (edge.a, edge.b)), strict=True)
            if (found := misfiles(ref, edge.tag))
        ]
        receivers = [found for entry in routes.entries if (found := misfiles(entry.wire, entry.tag))]
        for entry in entries:
            device = entry.member.device
            run.passed("marking", device)
            if lands_on(topology.settings(entry.far), marking) is None:
                reason = f"The class that {entry.far} gives to {entry.member} ({marking}) is unknown."
                run.not_checked("marking", device, reason)
            on_the_way = chain(
                filter(None, [misfiles(entry.far, entry.tag)]),
                (found for found, bits in trunks if bits & bit_of[entry.node]),
                (found for found in receivers if found[0].device != device),
            )
            if first := next(on_the_way, None):
                _report_misfiled(run, routes, entry.member, marking, *first)


def _misfiles(
    survey: Survey, routes: Routes, marking: Marking, ref: PortRef, tag: int
) -> tuple[PortRef, int] | None:
    """A port that has no finding of its own, and the wrong priority that it gives to a marking."""
    if _is_wrong(survey, ref, _FILING) or survey.run.has_failed("lossy_switch", ref.device):
        return None
    priority = lands_on(survey.topology.settings(ref), marking._replace(tagged=marking.tagged and bool(tag)))
    return None if priority is None or priority == routes.priority else (ref, priority)


def _report_misfiled(
    run: Evaluation, routes: Routes, sender: PortRef, marking: Marking, where: PortRef, priority: int
) -> None:
    # Another end may never be sent to, but a switch on the path always is.
    certain = routes.profile.is_roce and where.device not in run.topology.ends
    if certain:
        run.explains_loss_at(sender, misfiled=True)
    run.report(
        "marking",
        Severity.CRITICAL if certain else Severity.WARNING,
        sender,
        f"{sender} sends RDMA as {marking}, which {where} puts on priority {priority}.",
        subject="path",
        expected=f"priority {routes.priority}",
        actual=f"priority {priority}",
        fix=f"Use a profile whose marking this end can send, or have {where.device} map its marking too.",
    )


def _is_wrong(survey: Survey, ref: PortRef, settings: set[str]) -> bool:
    refs = (ref, survey.topology.logical(ref))
    return any(not settings.isdisjoint(survey.wrong_settings.get(each, ())) for each in refs)


def check_routed_hops(survey: Survey) -> None:
    """A router removes the VLAN tag, and passes nothing that is not IP."""
    run = survey.run
    for routes in run.routes:
        profile, name = routes.profile, routes.network.name
        routers = sorted({node.device for hop in routes.crossings for node in hop if node.vlan == ROUTER})
        bare = sorted(ref for edge in routes.edges_in_use if edge.a.vlan == ROUTER for ref in edge.ports)
        if routers and profile.transport == "roce_v1":
            run.report(
                "transport",
                Severity.CRITICAL,
                routers[0],
                f"{name} is routed by {listed(routers)}, and RoCE v1 cannot cross a router.",
                subject=name,
                expected="RoCE v2",
                actual="RoCE v1",
                fix="Use RoCE v2, or keep the network in one VLAN.",
                affected=routes.ends,
            )
        elif bare and profile.marking == "pcp":
            run.explains_loss_at(bare[0], misfiled=True)
            run.report(
                "untagged",
                Severity.CRITICAL if profile.is_roce else Severity.WARNING,
                bare[0].device,
                f"{name} crosses routed links ({listed(bare)}), where frames lose their 802.1p priority.",
                subject=name,
                expected="DSCP",
                actual="802.1p",
                fix="Use a profile that marks with DSCP.",
                affected=run.affected(*bare),
            )
