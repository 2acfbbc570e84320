"""What counters show of storage traffic. A symptom is a finding only while no cause is known."""

from collections import defaultdict

from lossless.arrivals import arriving
from lossless.checks.catalogue import CHECKS
from lossless.checks.evaluation import Evaluation
from lossless.counters import Counter
from lossless.findings import Severity
from lossless.routes import Routes
from lossless.values import PortRef

# Each a second.
BUSY_BYTES = 1_000_000
BUSY_PAUSES = 100
BUSY_MARKS = 10
BUSY_RETRANSMITS = 1
# A design that tolerates loss recovers from this many retransmissions unnoticed.
BUSY_LOSSY_RETRANSMITS = 100
# Devices are polled at different instants, so only a gulf between two byte counts means anything.
STRAY_SHARE = 0.1


def check_polled(run: Evaluation) -> None:
    for device in run.devices - run.snapshot.activity.keys():
        for check in CHECKS.values():
            if check.uses_counters:
                run.not_checked(check.code, device, f"{device} has no recent counters.")


def _is_news(run: Evaluation, code: str, ref: PortRef) -> bool:
    run.failed(code, ref.device)
    networks = run.networks_of.get(ref) or [run.wires[ref]]
    return ref.device not in run.stalled and all((each, ref.device) not in run.losing for each in networks)


def check_class_in_use(run: Evaluation) -> None:
    for routes in run.routes:
        priority = routes.priority
        for entry in routes.entries if priority else ():
            rdma = run.rise(entry.member, Counter.RDMA_TX_BYTES)
            in_class = run.rise(entry.wire, Counter.TX_BYTES, priority)
            if run.topology.wires(entry.member) == [entry.wire]:
                _compare_bytes(run, entry.member, priority, rdma, in_class, "sends RDMA")
    for wire, routes in run.wires.items():
        far, priority = run.topology.far_end.get(wire), routes.priority
        if far and priority and (sent := run.rise(far, Counter.TX_BYTES, priority)):
            arrived = run.rise(wire, Counter.RX_BYTES)
            in_class = run.rise(wire, Counter.RX_BYTES, priority)
            if arrived is not None and arrived >= sent / 2:
                _compare_bytes(run, wire, priority, sent, in_class, f"receives storage from {far}")
        elif far and priority and run.topology.is_opaque(far):
            _check_unreadable_sender(run, wire, far, priority)


def _check_unreadable_sender(run: Evaluation, wire: PortRef, far: PortRef, priority: int) -> None:
    """A target's storage port sends little else, and this is the only sign of its priority."""
    arrived = run.rise(wire, Counter.RX_BYTES) or 0
    bounds = arriving(run.topology, run.snapshot.activity, wire, priority)
    enough = arrived * STRAY_SHARE
    if bounds is None or arrived < BUSY_BYTES or bounds.least < enough <= bounds.most:
        why = (
            "does not count bytes by priority" if bounds is None else "has too little of its traffic to tell"
        )
        run.not_checked("wrong_class", wire.device, f"The priority of {far} is unknown: {wire.device} {why}.")
    elif bounds.least >= enough:
        run.passed("wrong_class", wire.device)
    elif _is_news(run, "wrong_class", wire):
        run.explains_loss_at(wire, misfiled=True)
        run.report(
            "wrong_class",
            Severity.CRITICAL,
            wire,
            f"{wire} receives storage from {far}, but hardly any of it on priority {priority}.",
            expected=f"{arrived / 1e6:,.0f} MB/s on priority {priority}",
            actual=f"at most {bounds.most / 1e6:,.0f} MB/s",
            fix=f"Set {far} to priority {priority}, or the profile to the one that it uses.",
        )


def _compare_bytes(
    run: Evaluation, ref: PortRef, priority: int, storage: float | None, in_class: float | None, doing: str
) -> None:
    if storage is None or in_class is None or storage < BUSY_BYTES:
        return
    run.passed("wrong_class", ref.device)
    if in_class < storage * STRAY_SHARE and _is_news(run, "wrong_class", ref):
        run.explains_loss_at(ref, misfiled=True)
        run.report(
            "wrong_class",
            Severity.CRITICAL,
            ref,
            f"{ref} {doing}, but hardly any of it on priority {priority}.",
            expected=f"{storage / 1e6:,.0f} MB/s on priority {priority}",
            actual=f"{in_class / 1e6:,.0f} MB/s",
            fix="Check how the application marks its traffic. Open connections keep their old marking.",
        )


def check_drops(run: Evaluation) -> None:
    dropping = []
    for wire, routes in run.wires.items():
        if routes.profile.flow_control == "none":
            continue
        _check_watchdog(run, wire, routes)
        incoming = _drops(run, wire, routes, Counter.RX_DROPS)
        leaving = _drops(run, wire, routes, Counter.TX_DROPS)
        if not (incoming or leaving) or not _is_news(run, "lossless_drops", wire):
            continue
        if routes in run.misfiling:
            continue
        dropping.append(wire)
        fix = "Check this port's queue limit, and that every port that feeds it classes storage as lossless."
        if incoming:
            fix = "Check this port's headroom against its speed and cable, and that its peer obeys pauses."
        run.report(
            "lossless_drops",
            Severity.CRITICAL,
            wire,
            f"{wire} drops {'arriving' if incoming else 'outgoing'} frames of the lossless class.",
            expected="no drops",
            actual=f"{incoming + leaving:,.2f} a second",
            fix=fix,
        )
    # A port that drops explains the retransmissions around it, but not the drops on its neighbours.
    for wire in dropping:
        run.explains_loss_at(wire)


def _drops(run: Evaluation, wire: PortRef, routes: Routes, counter: Counter) -> float:
    priority = routes.priority
    in_class, in_all = run.rise(wire, counter, priority), run.rise(wire, counter)
    if in_class is not None or in_all is not None:
        run.passed("lossless_drops", wire.device)
    if in_class is not None or not in_all:
        return in_class or 0
    pausing = counter is Counter.RX_DROPS and run.rise_in_class(wire, Counter.TX_PAUSE, priority)
    if pausing or routes.profile.flow_control == "global_pause":
        return in_all
    run.not_checked("lossless_drops", wire.device, f"{wire} drops frames but does not say of which class.")
    return 0


def _check_watchdog(run: Evaluation, wire: PortRef, routes: Routes) -> None:
    events = run.rise_in_class(wire, Counter.WATCHDOG_EVENTS, routes.priority)
    if events is not None:
        run.passed("watchdog_fired", wire.device)
    if not events:
        return
    run.failed("watchdog_fired", wire.device)
    if wire.device not in run.stalled:
        peer = run.topology.far_end.get(wire, "its peer")
        run.explains_loss_at(wire)
        run.report(
            "watchdog_fired",
            Severity.CRITICAL,
            wire,
            f"The PFC watchdog on {wire} dropped storage traffic because {peer} would not stop pausing.",
            expected="no events",
            actual=f"{events * run.snapshot.activity[wire.device].seconds:,.0f} in the last interval",
            fix=f"Check the firmware, driver and load behind {peer}.",
        )


def check_congestion_control(run: Evaluation) -> None:
    pauses: dict[str, float] = defaultdict(float)
    marks: dict[str, float] = defaultdict(float)
    wires_on: dict[str, list[PortRef]] = defaultdict(list)
    for wire, routes in run.wires.items():
        if routes.profile.ecn and wire.device not in run.topology.ends:
            priority = routes.priority
            marked = run.rise_in_class(wire, Counter.ECN_MARKS, priority)
            if marked is not None:
                wires_on[wire.device].append(wire)
                marks[wire.device] += marked
                pauses[wire.device] += run.rise_in_class(wire, Counter.TX_PAUSE, priority) or 0
    for switch, wires in wires_on.items():
        run.passed("ecn_not_marking", switch)
        idle = pauses[switch] >= BUSY_PAUSES and not marks[switch]
        if idle and _is_news(run, "ecn_not_marking", wires[0]) and not run.has_failed("ecn", switch):
            run.report(
                "ecn_not_marking",
                Severity.WARNING,
                switch,
                f"ECN is set on {switch} but marks nothing, so pauses do all the work.",
                expected="marks before pauses",
                actual=f"{pauses[switch]:,.0f} pauses a second and no marks",
                fix="Lower the ECN thresholds, and check that the hosts send ECN-capable packets.",
                affected=run.affected(*wires),
            )
    for routes in run.routes:
        if routes.profile.ecn and routes.profile.is_roce:
            _check_reaction(run, routes)


def _check_reaction(run: Evaluation, routes: Routes) -> None:
    priority = routes.priority
    sent: dict[PortRef, float] = {}
    handled: dict[PortRef, float | None] = {}
    for wire in dict.fromkeys(entry.wire for entry in routes.entries):
        marks = run.rise_in_class(wire, Counter.ECN_MARKS, priority) or 0
        notices = run.rise_in_class(wire, Counter.CNP_SENT, priority)
        handled[wire] = run.rise_in_class(wire, Counter.CNP_HANDLED, priority)
        if notices is None:
            continue
        sent[wire] = notices
        run.passed("dcqcn", wire.device)
        if marks >= BUSY_MARKS and not notices and not run.has_failed("ecn", wire.device):
            run.report(
                "dcqcn",
                Severity.WARNING,
                wire,
                f"{wire} receives ECN marks but tells no sender to slow down.",
                expected="congestion notifications",
                actual=f"{marks:,.0f} marks a second and none sent",
                fix="Turn on the card's DCQCN notification point for the storage priority.",
            )
    if not sent or any(run.has_failed(code, end) for end in routes.ends for code in ("ecn", "cnp")):
        return
    loudest = max(sent, key=sent.__getitem__)
    others = [rate for wire, rate in handled.items() if wire.device != loudest.device]
    if sent[loudest] >= BUSY_MARKS and others and all(rate == 0 for rate in others):
        run.report(
            "dcqcn",
            Severity.WARNING,
            loudest,
            f"{loudest} asks its senders to slow down, and none reacts.",
            expected="notifications handled",
            actual=f"{sent[loudest]:,.0f} sent a second and none handled",
            fix="Turn on the DCQCN reaction point on the senders, and check that notifications reach them.",
            affected=routes.ends,
        )


def check_retransmissions(run: Evaluation) -> None:
    losing = {routes for routes, _ in run.losing}
    for routes in run.routes:
        explained = routes in losing or any(ref.device in run.stalled for ref in routes.members)
        limit = BUSY_LOSSY_RETRANSMITS if routes.profile.flow_control == "none" else BUSY_RETRANSMITS
        for ref in dict.fromkeys(ref for entry in routes.entries for ref in (entry.member, entry.wire)):
            rate = run.rise(ref, Counter.RDMA_RETRANSMITS)
            if rate is None:
                continue
            (run.passed if rate < limit else run.failed)("retransmissions", ref.device)
            if rate >= limit and not explained:
                run.report(
                    "retransmissions",
                    Severity.WARNING,
                    ref,
                    f"{ref} resends RDMA packets, so some are lost on a hop that does not count them.",
                    expected=f"under {limit} a second",
                    actual=f"{rate:,.1f} a second",
                    fix="Look for a hop that Dropless does not poll, or a peer that is overloaded.",
                )
