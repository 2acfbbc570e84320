"""Whether the cables are where the networks, and the cable plan, need them."""

from collections import defaultdict

from lossless.cable_plan import Misplacement
from lossless.checks.evaluation import Evaluation
from lossless.findings import Severity
from lossless.routes import Routes
from lossless.values import PortRef
from lossless.wording import listed


def check_placement(run: Evaluation) -> None:
    """Crossed cables, ends that hang on one switch, and vNICs that may use either side."""
    topology = run.topology
    entered = {(routes, entry.wire) for routes in run.routes for entry in routes.entries}
    by_end: dict[str, list[tuple[Routes, PortRef]]] = defaultdict(list)
    for routes in run.routes:
        for member in routes.end_ports:
            if member.device in topology.states:
                beneath = topology.wires(member)
                by_end[member.device] += [(routes, wire) for wire in beneath]
                if member in topology.ports and topology.ports[member].kind == "vnic":
                    _check_pinned(run, member, beneath)
    reached = {
        end: {far.device if (far := topology.far_end.get(wire)) else None for _, wire in wires}
        for end, wires in by_end.items()
    }
    redundant_design = 2 * sum(len(devices - {None}) > 1 for devices in reached.values()) >= len(reached)
    for end, wires in by_end.items():
        stranded = [
            (routes, wire)
            for routes, wire in wires
            if (routes, wire) not in entered and wire not in run.misplaced and not topology.is_down(wire)
        ]
        if None in reached[end]:
            for code in ("miscabled", "single_switch"):
                run.not_checked(code, end, f"Not all of the cables of {end} are known.")
        elif redundant_design and len(reached[end]) == 1 and not reached[end] & topology.ends:
            _report_single_switch(run, end, listed(reached[end]), stranded)
            continue
        if redundant_design:
            run.passed("single_switch", end)
        _check_crossed(run, end, wires, cut_off=bool(stranded))


def _check_pinned(run: Evaluation, vnic: PortRef, wires: list[PortRef]) -> None:
    run.passed("vnic_unpinned", vnic.device)
    if len(run.topology.ports[vnic].members) < 2:
        return
    run.misplaced.update(wires)
    run.report(
        "vnic_unpinned",
        Severity.WARNING,
        vnic,
        f"{vnic} is not pinned, so the team chooses its path and may put both sides on one cable.",
        expected="one physical port",
        actual=listed(wire.port for wire in wires),
        fix="Map each storage vNIC to the physical port that is cabled to its side.",
        fix_ports=[vnic],
    )


def _report_single_switch(
    run: Evaluation, end: str, switch: str, stranded: list[tuple[Routes, PortRef]]
) -> None:
    strays = [(routes, wire) for routes, wire in stranded if not routes.is_member(run.topology.far_end[wire])]
    run.misplaced.update(wire for _, wire in strays)
    run.broken.update(routes for routes, _ in strays)
    cut_off = f" It is cut off from {listed(each.network.name for each, _ in strays)}." if strays else ""
    run.report(
        "single_switch",
        Severity.CRITICAL if strays else Severity.WARNING,
        end,
        f"{end} depends on {switch} alone.{cut_off}",
        expected="two switches",
        actual=switch,
        fix=f"Cable {listed(wire for _, wire in strays) or 'one of its storage ports'} to the other side.",
    )


def _check_crossed(run: Evaluation, end: str, wires: list[tuple[Routes, PortRef]], *, cut_off: bool) -> None:
    run.passed("miscabled", end)
    crossed = {}
    for routes, wire in wires:
        far = run.topology.far_end.get(wire)
        theirs = run.networks_of.get(far, []) if far else []
        if theirs and wire not in run.misplaced and set(theirs).isdisjoint(run.networks_of.get(wire, ())):
            crossed[wire] = (routes, far, theirs[0])
    if not crossed:
        return
    run.misplaced.update(crossed, (far for _, far, _ in crossed.values() if far))
    run.broken.update(routes for routes, _, _ in crossed.values())
    swapped = {ours for ours, _, _ in crossed.values()} == {theirs for _, _, theirs in crossed.values()}
    names = listed(wire.port for wire in crossed)
    words = {
        "expected": "; ".join(
            f"{wire.port} in {ours.network.name}" for wire, (ours, _, _) in crossed.items()
        ),
        "actual": "; ".join(
            f"{wire.port} on {far}, in {theirs.network.name}" for wire, (_, far, theirs) in crossed.items()
        ),
        "fix": f"Swap the cables of {names}."
        if swapped
        else "Move the cable, or correct the networks' members.",
    }
    if off_plan := [each for each in run.off_plan if not each.involved.isdisjoint(crossed)]:
        words = _against_plan(off_plan)
    run.report(
        "miscabled",
        Severity.CRITICAL if cut_off else Severity.WARNING,
        end,
        f"{end} has {names} cabled into the wrong network.",
        expected=words["expected"],
        actual=words["actual"],
        fix=words["fix"],
    )


def _against_plan(faults: list[Misplacement]) -> dict[str, str]:
    cables = [cable for each in faults for cable in zip(each.ports, each.planned, each.observed, strict=True)]
    return {
        "expected": "; ".join(f"{port} to {planned}" for port, planned, _ in cables),
        "actual": "; ".join(f"{port} to {observed}" for port, _, observed in cables),
        "fix": " ".join(each.fix for each in faults),
    }


def check_plan(run: Evaluation) -> None:
    """Cables that are not where the plan has them, unless a worse finding has named them."""
    topology = run.topology
    seen: set[str] = set()
    unseen: dict[str, PortRef] = {}
    unmanaged = set(run.snapshot.unmanaged)
    for cable in run.snapshot.planned:
        if cable.a.device in unmanaged or cable.b.device in unmanaged:
            continue
        ports = [topology.ports.get(end) for end in (cable.a, cable.b)]
        for end in (cable.a, cable.b):
            if any(port and port.neighbours for port in ports) and end in topology.far_end:
                seen.add(end.device)
                run.passed("cable_plan", end.device)
            else:
                unseen.setdefault(end.device, end)
    # Some devices never speak LLDP. The plan's page marks each such cable as not seen.
    for device in unseen.keys() - seen:
        run.not_checked("cable_plan", device, f"LLDP does not show where {unseen[device]} is cabled.")
    for fault in run.off_plan:
        port = fault.ports[0]
        run.failed("cable_plan", port.device)
        if fault.involved.isdisjoint(run.misplaced):
            words = _against_plan([fault])
            run.report(
                "cable_plan",
                Severity.WARNING,
                port,
                f"{listed(fault.ports)} {'are' if fault.ports[1:] else 'is'} not cabled as planned.",
                expected=words["expected"],
                actual=words["actual"],
                fix=f"{words['fix']} If the plan is wrong, correct it instead.",
                affected=run.affected(*fault.ports),
            )
