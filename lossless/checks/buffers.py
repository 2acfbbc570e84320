"""Risks in the design itself: headroom, ECN thresholds, the RDMA path MTU and deadlock."""

from collections import Counter as Tally
from collections import defaultdict
from itertools import pairwise

from lossless import deadlock
from lossless.checks.evaluation import Evaluation
from lossless.counters import Counter
from lossless.findings import Severity
from lossless.headroom import (
    RDMA_HEADER_BYTES,
    advised_headroom,
    highest_safe_ecn_threshold,
    least_headroom,
    rdma_path_mtu,
    worst_case_headroom,
)
from lossless.marking import is_lossless
from lossless.routes import ROUTER, Routes
from lossless.values import PortRef, known

# Each failure tried walks every link. An irregular fabric beyond this many visits is "not checked".
MOST_LINK_VISITS = 300_000


def check_headroom(run: Evaluation) -> None:
    topology = run.topology
    for wire, routes in run.wires.items():
        settings, port, priority = (
            topology.settings(wire),
            topology.ports[wire],
            routes.priority,
        )
        headroom = known(settings.headroom_bytes)
        if headroom is None or routes.profile.flow_control != "pfc" or not is_lossless(settings, priority):
            continue
        far = topology.ports.get(topology.far_end.get(wire, wire), port)
        speed, metres = port.speed_mbps or 0, port.cable_metres or far.cable_metres or 0
        least = least_headroom(speed, metres, routes.profile.mtu)
        run.passed("headroom", wire.device)
        if headroom >= least or topology.is_down(wire):
            continue
        summary = (
            f"{wire} has {headroom:,} bytes of headroom, too little for the frames in flight when it pauses."
        )
        if drops := run.rise_in_class(wire, Counter.RX_DROPS, priority):
            summary += f" It is dropping {drops:,.1f} frames a second despite PFC."
        advice = advised_headroom(speed, metres)
        run.explains_loss_at(wire)
        run.report(
            "headroom",
            Severity.CRITICAL if drops or not headroom else Severity.WARNING,
            wire,
            summary,
            expected=f"at least {least:,} bytes",
            actual=f"{headroom:,} bytes",
            fix="Use the buffer profile for this port's speed and cable length, or give the profile a least headroom."
            + (f" The worst case needs {advice:,} bytes." if advice else ""),
        )


def check_ecn_before_pfc(run: Evaluation) -> None:
    topology = run.topology
    lowest: dict[str, list[tuple[int, PortRef]]] = defaultdict(list)
    for wire, routes in run.wires.items():
        if wire.device in run.snapshot.buffer_bytes and routes.profile.flow_control == "pfc":
            ecn = (known(topology.settings(wire).ecn) or {}).get(routes.priority)
            if ecn and ecn.min_bytes:
                lowest[wire.device].append((ecn.min_bytes, wire))
    for switch, thresholds in lowest.items():
        ports = [port for port in topology.states[switch].ports if port.kind == "physical"]
        paused = [(port, pfc) for port in ports if (pfc := known(port.in_force.pfc_priorities))]
        if not paused:
            continue
        headroom = max(
            known(port.in_force.headroom_bytes)
            or worst_case_headroom(port.speed_mbps or 0, port.cable_metres or 0)
            or 0
            for port, _ in paused
        )
        priorities = max(len(pfc) for _, pfc in paused)
        safe = highest_safe_ecn_threshold(
            run.snapshot.buffer_bytes[switch], len(paused), priorities, headroom
        )
        run.passed("ecn_threshold", switch)
        if late := [wire for threshold, wire in thresholds if threshold >= safe]:
            run.report(
                "ecn_threshold",
                Severity.WARNING,
                switch,
                f"With many ports congested at once, {switch} may pause before ECN marks.",
                expected=f"below {max(safe, 0) / 1024:,.0f} KB",
                actual=f"{max(thresholds)[0] / 1024:,.0f} KB",
                fix="Lower the profile's minimum ECN threshold, or make fewer ports and priorities lossless.",
                affected=run.affected(*late),
            )


def check_rdma_mtu(run: Evaluation) -> None:
    for routes in run.routes:
        profile = routes.profile
        if not (profile.is_roce and routes.ends):
            continue
        for end in routes.ends:
            run.passed("rdma_mtu", end)
        payload, within_reach = rdma_path_mtu(profile.mtu), rdma_path_mtu(profile.mtu + RDMA_HEADER_BYTES)
        if within_reach > payload:
            run.report(
                "rdma_mtu",
                Severity.INFO,
                routes.ends[0],
                f"An MTU of {profile.mtu} leaves no room for headers, so RDMA sends {payload}-byte packets.",
                subject=profile.name,
                expected=f"at least {within_reach + RDMA_HEADER_BYTES}",
                actual=str(profile.mtu),
                fix=f"Raise the MTU in the profile {profile.name}.",
                affected=routes.ends,
            )


def check_deadlock(run: Evaluation) -> None:
    for routes in run.routes:
        if routes.profile.flow_control != "none":
            _check_deadlock_in(run, routes)


def _check_deadlock_in(run: Evaluation, routes: Routes) -> None:
    topology, priority = run.topology, routes.priority
    neighbours: dict[str, set[str]] = defaultdict(set)
    lossless: set[deadlock.Hop] = set()
    routed: set[deadlock.Hop] = set()
    cables = {edge.ports: edge for edge in routes.edges if edge.ports}
    for (a, b), edge in cables.items():
        neighbours[a.device].add(b.device)
        neighbours[b.device].add(a.device)
        both_ways = ((a.device, b.device), (b.device, a.device))
        if is_lossless(topology.settings(a), priority) and is_lossless(topology.settings(b), priority):
            lossless.update(both_ways)
        if edge.a.vlan == ROUTER:
            routed.update(both_ways)
    edge_switches = sorted({node.device for node in routes.ends_at if not node.direct_port})
    switches = {*neighbours, *edge_switches} & run.devices
    for switch in switches:
        run.passed("deadlock", switch)

    def give_up(reason: str) -> None:
        for switch in switches:
            run.not_checked("deadlock", switch, reason)

    if unread := sorted(neighbours.keys() - topology.states.keys()):
        give_up(f"{unread[0]} could not be read.")
    parallel = Tally((min(a.device, b.device), max(a.device, b.device)) for a, b in cables)
    single = {hop for hop, count in parallel.items() if count == 1 and hop in routed}
    failures = list(deadlock.distinct_failures(neighbours, set(edge_switches), single))
    if len(failures) * len(parallel) > MOST_LINK_VISITS:
        give_up("The fabric has too many unlike links to try the loss of each.")
        failures = []
    for failure in (None, *failures):
        left = deadlock.without(neighbours, failure) if failure else neighbours
        ring = deadlock.ring_on_shortest_paths(left, edge_switches, lossless)
        if ring and routed.issuperset(pairwise((*ring, ring[0]))):
            _report_ring(run, routes, ring, failure)
            return
        if ring:
            give_up("The switches form a loop, and which of its links spanning tree blocks is unknown.")


def _report_ring(
    run: Evaluation, routes: Routes, ring: tuple[str, ...], failure: deadlock.Hop | None
) -> None:
    start = ring.index(min(ring))
    drawn = " → ".join((*ring[start:], *ring[: start + 1]))
    when = f"If the link from {failure[0]} to {failure[1]} fails, pauses" if failure else "Pauses"
    run.report(
        "deadlock",
        Severity.WARNING,
        min(ring),
        f"{when} can wait on each other round {drawn} and stop {routes.network.name} for good.",
        subject=routes.network.name,
        expected="no ring of waiting buffers",
        actual=drawn,
        fix="Cable the switches as leaves and spines, or keep storage off one link of the ring. "
        "Until then, keep the PFC watchdog on.",
        affected=routes.ends,
    )
