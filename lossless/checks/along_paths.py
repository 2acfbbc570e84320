"""Faults that no single port's comparison shows: what happens to real frames on the way."""

from lossless.checks.evaluation import listed
from lossless.checks.survey import Survey
from lossless.findings import Severity
from lossless.marking import Marking, as_designed, as_sent, lands_on
from lossless.routes import ROUTER, Routes
from lossless.values import PortRef

_SENDING = {"rdma_priority", "rdma_dscp", "tagged_vlans", "trust", "dscp_map", "pcp_map"}
_FILING = {"trust", "dscp_map", "pcp_map", "tagged_vlans", "pfc_priorities"}


def check_marking_followed(survey: Survey) -> None:
    """Follows what each end really sends, which matters where it lacks a control that the profile uses."""
    for routes in survey.run.routes:
        if routes.profile.marking != "none" and routes.profile.transport != "tcp":
            _follow(survey, routes)


def _follow(survey: Survey, routes: Routes) -> None:
    run, topology, profile = survey.run, survey.topology, routes.profile
    further_on: dict[Marking, list[tuple[PortRef, int]]] = {}
    for entry in routes.entries:
        if _is_wrong(survey, entry.member, _SENDING) or _is_wrong(survey, entry.wire, _SENDING):
            continue
        marking = as_sent(topology.seen_through(entry.member, entry.wire), tagged=bool(entry.tag))
        if marking == as_designed(profile, tagged=marking.tagged):
            continue
        run.passed("marking", entry.member.device)
        if marking not in further_on:
            onward = [(ref, edge.tag) for edge in routes.edges_in_use for ref in edge.ports]
            further_on[marking] = _misfiled(survey, routes, marking, onward)[:1]
        first = [] if entry.far.device in topology.ends else [(entry.far, entry.tag)]
        if lands_on(topology.settings(entry.far), marking) is None:
            reason = f"The class that {entry.far} gives to {entry.member} ({marking}) is unknown."
            run.not_checked("marking", entry.member.device, reason)
        for ref, priority in (_misfiled(survey, routes, marking, first) + further_on[marking])[:1]:
            run.explains_loss_at(entry.member)
            run.report(
                "marking",
                Severity.CRITICAL if profile.is_roce else Severity.WARNING,
                entry.member,
                f"{entry.member} sends RDMA as {marking}, which {ref} puts on priority {priority}.",
                subject="path",
                expected=f"priority {profile.storage_priority}",
                actual=f"priority {priority}",
                fix="Use a profile whose marking this end can send, or map its marking on the switches.",
            )


def _misfiled(
    survey: Survey, routes: Routes, marking: Marking, hops: list[tuple[PortRef, int]]
) -> list[tuple[PortRef, int]]:
    landings = (
        (ref, lands_on(survey.topology.settings(ref), marking._replace(tagged=marking.tagged and bool(tag))))
        for ref, tag in hops
        if not _is_wrong(survey, ref, _FILING) and not survey.run.has_failed("lossy_switch", ref.device)
    )
    storage = routes.profile.storage_priority
    return [(ref, priority) for ref, priority in landings if priority is not None and priority != storage]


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
            run.losing.update(routers)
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
