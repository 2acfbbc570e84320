"""Pause storms, followed downstream to the receiver that starts them."""

from collections import defaultdict

from lossless.checks.evaluation import Evaluation
from lossless.counters import Counter
from lossless.findings import Severity
from lossless.headroom import most_paused_share
from lossless.values import PortRef
from lossless.wording import listed

STALLED_SHARE = 0.5
# Pause frames only bound the time paused, so they count as a stall only while little gets through.
COLLAPSED_SHARE = 0.05


def check_pause_storms(run: Evaluation) -> None:
    topology = run.topology
    # By the port that is told to stop, the evidence.
    stalled = {wire: evidence for wire in run.wires if (evidence := _stall(run, wire))}
    held_up = {wire.device for wire in stalled if wire.device not in topology.ends}
    if not stalled:
        return
    pausing: dict[str, list[str]] = defaultdict(list)
    for wire, routes in run.wires.items():
        far, priority = topology.far_end.get(wire), routes.priority
        if far and wire in stalled:
            pausing[far.device].append(wire.device)
        if far and run.rise_in_class(wire, Counter.TX_PAUSE, priority):
            pausing[wire.device].append(far.device)
    sources: dict[PortRef | str, PortRef] = {}
    for wire in sorted(stalled):
        far = topology.far_end.get(wire)
        if far is None or far.device in topology.ends:
            sources[far or wire] = wire
        elif far.device not in held_up:
            sources.setdefault(far.device, wire)
    explained: set[str] = set()
    behind: dict[str, set[str]] = {}
    for source, wire in sources.items():
        start = source if isinstance(source, str) else wire.device
        if start not in behind:
            behind[start] = _upstream(run, start, pausing)
        explained |= behind[start]
        _report(run, source, wire, stalled[wire], behind[start])
    # What is left leads to no receiver, so it leads to a ring.
    waits_at = {wire.device: wire for wire in stalled if wire.device in held_up}
    for switch in sorted(held_up):
        if switch not in explained:
            ring = _ring_from(run, switch, waits_at)
            victims = _upstream(run, ring[0], pausing)
            explained |= victims
            _report(run, ring, waits_at[ring[0]], stalled[waits_at[ring[0]]], victims)
    run.stalled |= explained


def _stall(run: Evaluation, wire: PortRef) -> str:
    """Evidence that a port is kept from sending, from its own counters or those of its peer."""
    priority, far = run.wires[wire].priority, run.topology.far_end.get(wire)

    def either(own: Counter, theirs: Counter) -> float | None:
        rise = run.rise_in_class(wire, own, priority)
        return run.rise_in_class(far, theirs, priority) if rise is None and far else rise

    frames = either(Counter.RX_PAUSE, Counter.TX_PAUSE)
    microseconds = either(Counter.RX_PAUSE_MICROSECONDS, Counter.TX_PAUSE_MICROSECONDS)
    if frames is None and microseconds is None:
        return ""
    run.passed("pause_storm", wire.device)
    if microseconds is not None:
        share = microseconds / 1e6
        return f"paused {min(share, 1):.0%} of the time" if share >= STALLED_SHARE else ""
    speed = run.topology.ports[wire].speed_mbps
    if not frames or (speed and most_paused_share(frames, 1, speed) < STALLED_SHARE):
        return ""
    sent = either(Counter.TX_BYTES, Counter.RX_BYTES)
    if not speed or sent is None:
        run.not_checked(
            "pause_storm", wire.device, f"{wire} is paused, and its speed or throughput is unknown."
        )
        return ""
    collapsed = sent * 8 / 1e6 < speed * COLLAPSED_SHARE
    return f"{frames:,.0f} pauses a second, with almost no data" if collapsed else ""


def _ring_from(run: Evaluation, switch: str, waits_at: dict[str, PortRef]) -> list[str]:
    walked: dict[str, int] = {}
    while switch not in walked:
        walked[switch] = len(walked)
        switch = run.topology.far_end[waits_at[switch]].device
    return sorted(list(walked)[walked[switch] :])


def _upstream(run: Evaluation, start: str, pausing: dict[str, list[str]]) -> set[str]:
    found, waiting = {start}, [start]
    while waiting:
        device = waiting.pop()
        if device not in run.topology.ends:
            fresh = set(pausing.get(device, ())) - found
            found |= fresh
            waiting += fresh
    return found


def _report(
    run: Evaluation, source: PortRef | str | list[str], wire: PortRef, evidence: str, behind: set[str]
) -> None:
    culprit = source.device if isinstance(source, PortRef) and source != wire else None
    victims = tuple(sorted(behind & run.topology.ends - {culprit}))
    fix = "Confirm that its other side works, then isolate this port and check the card's firmware and load."
    if isinstance(source, list):
        summary = f"Pauses on {listed(source)} wait on each other: a deadlock."
        fix = f"Take {wire} down and up to break the ring, and turn the PFC watchdog on."
    elif isinstance(source, str):
        summary = f"{source} keeps pausing {wire}, and nothing is pausing it in turn."
        fix = f"Look for an overloaded or slow port on {source}, and check its buffers."
    elif source == wire:
        summary = f"Whatever is cabled to {wire} keeps it paused."
    else:
        summary = f"{source} is not taking its traffic and keeps {wire} paused."
    if victims:
        summary += f" The back-pressure stalls {listed(victims)}."
    run.stalled.update([culprit] if culprit else [])
    run.report(
        "pause_storm",
        Severity.CRITICAL,
        wire if isinstance(source, list) else source,
        summary,
        expected="brief pauses",
        actual=evidence,
        fix=fix,
        affected=victims or None,
    )
