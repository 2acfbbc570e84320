"""Clusters that give up RDMA on every node when one node is not ready for it."""

from collections import defaultdict
from collections.abc import Sequence

from lossless.checks.port_findings import note_consequences
from lossless.checks.survey import Survey
from lossless.findings import Severity
from lossless.state import Port, RdmaCluster
from lossless.values import PortRef, known
from lossless.wording import describe, listed

_CODE = "cluster_fallback"
# Global pause comes back by itself where PFC stops.
_EXPLAINED = ("pfc_priorities", "pause")


def check_fallback(survey: Survey) -> None:
    run = survey.run
    clusters = {name: state.rdma_cluster for name, state in run.topology.states.items() if state.rdma_cluster}
    nodes: dict[str, list[str]] = defaultdict(list)
    for name, cluster in sorted(clusters.items()):
        nodes[cluster.id].append(name)
    misdesigned: set[tuple[str, str]] = set()
    for name, cluster in sorted(clusters.items()):
        own = (PortRef(name, port) for port in cluster.ports)
        judged = []
        for wire in (wire for wire in own if wire in run.wires and run.wires[wire].profile.is_roce):
            profile = run.wires[wire].profile
            if (profile.flow_control, profile.storage_priority) == ("pfc", cluster.priority):
                judged.append(wire)
                continue
            run.failed(_CODE, name)
            if (cluster.id, profile.name) not in misdesigned:
                misdesigned.add((cluster.id, profile.name))
                _report_profile(survey, wire, cluster, nodes[cluster.id])
        _check_node(survey, judged, cluster, nodes[cluster.id])


def _report_profile(survey: Survey, wire: PortRef, cluster: RdmaCluster, nodes: Sequence[str]) -> None:
    profile = survey.run.wires[wire].profile
    survey.run.report(
        _CODE,
        Severity.CRITICAL,
        wire,
        f"The profile {profile.name} has no PFC on priority {cluster.priority}, which {cluster.product} "
        "needs for RDMA. Following it puts the entire cluster on TCP.",
        subject=profile.name,
        expected=f"PFC on {cluster.priority}",
        actual=f"PFC on {profile.storage_priority}" if profile.flow_control == "pfc" else "no PFC",
        fix=f"Give the cluster's networks a profile with PFC on priority {cluster.priority}.",
        affected=tuple(nodes),
    )


def _objection(port: Port, priority: int) -> str:
    pfc = known(port.in_force.pfc_priorities)
    if port.dcbx_version == "cee":
        return "CEE DCBX"
    return "" if pfc is None or priority in pfc else f"PFC {describe('pfc_priorities', pfc)}"


def _check_node(survey: Survey, wires: Sequence[PortRef], cluster: RdmaCluster, nodes: Sequence[str]) -> None:
    run, topology = survey.run, survey.topology
    wrong = {}
    for wire in (wire for wire in wires if not topology.is_down(wire)):
        port = topology.ports[wire]
        if objection := _objection(port, cluster.priority):
            wrong[wire] = objection
        elif port.dcbx_version is None or port.in_force.pfc_priorities is None:
            run.not_checked(_CODE, wire.device, f"The DCBX mode or PFC of {wire} is unknown.")
        else:
            run.passed(_CODE, wire.device)
    if not wrong:
        return
    suspects = [each for wire in wrong for each in (*survey.at(wire), *survey.facing(wire))]
    suspects = [each for each in suspects if not each.faults.keys().isdisjoint(_EXPLAINED)]
    note_consequences(survey, suspects, [fault for each in suspects for fault in each.take(_EXPLAINED)])
    first, *others = wrong
    cables = [*wrong, *(topology.far_end[wire] for wire in wrong if wire in topology.far_end)]
    actual = listed(set(wrong.values()))
    run.report(
        _CODE,
        Severity.CRITICAL,
        first.device if others else first,
        f"{cluster.product} has put the entire cluster on TCP because of {actual} on {listed(wrong)}.",
        expected=f"IEEE DCBX and PFC on {cluster.priority}",
        actual=actual,
        fix=f"Have {listed(cables)} run IEEE DCBX and PFC on priority {cluster.priority}.",
        affected=tuple(nodes),
        # No driver chooses the DCBX version.
        fix_ports=()
        if "CEE DCBX" in wrong.values()
        else dict.fromkeys(ref for each in suspects for ref in each.fix_ports),
    )
