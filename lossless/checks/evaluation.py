"""What the checks of one evaluation share: the paths, and the findings and outcomes so far."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import copy

from lossless.cable_plan import far_ends, misplacements
from lossless.checks.catalogue import CHECKS
from lossless.counters import Counter
from lossless.findings import Finding, Outcome, Report, Result, Severity
from lossless.routes import Edge, Routes
from lossless.snapshot import Activity, Snapshot
from lossless.topology import Topology
from lossless.values import PortRef

SEVERITY_ORDER = {severity: rank for rank, severity in enumerate(Severity)}

_NAMES = {counter: [counter.on(priority) for priority in range(8)] for counter in Counter}
_NO_ACTIVITY: tuple[dict[str, float], float] = ({}, 1)
_CONCLUSIONS = (
    "devices", "misplaced", "broken", "losing", "misfiling", "stalled",
    "_findings", "_reported", "_failed", "_unchecked",
)  # fmt: skip


class Evaluation:
    """Checks run in order, causes before symptoms, so that a later one can see what is explained."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.topology = topology = Topology(snapshot)
        self.routes = [Routes(topology, network) for network in snapshot.intent.networks]
        # For each member and each port beneath one, its networks.
        self.networks_of: dict[PortRef, list[Routes]] = defaultdict(list)
        # Each physical port that was read and is a member or on a path, with one network that uses it.
        self.wires: dict[PortRef, Routes] = {}
        self._edges_at: dict[PortRef, list[tuple[Routes, Edge]]] = defaultdict(list)
        for routes in self.routes:
            self._index(routes)
        self.devices = {ref.device for refs in (self.networks_of, self.wires) for ref in refs}
        self.devices.update(ref.device for ref in self._edges_at)
        self.off_plan = misplacements(far_ends(snapshot.planned), topology.far_end, topology.ends)
        # End ports whose cable goes to the wrong place, so that the port it reaches is not to blame.
        self.misplaced: set[PortRef] = set()
        # Networks in which a finding already explains why some ends cannot reach each other.
        self.broken: set[Routes] = set()
        # By network, the devices on which a finding already explains lost or wrongly classed frames.
        self.losing: set[tuple[Routes, str]] = set()
        # Networks with frames in the wrong class. Those ignore pauses, so any port may drop them.
        self.misfiling: set[Routes] = set()
        # Devices caught in a pause storm.
        self.stalled: set[str] = set()
        self._activity: dict[PortRef, tuple[dict[str, float], float]] = {}
        self._findings: dict[tuple[str, str, str, str], Finding] = {}
        self._reported: set[tuple[str, PortRef]] = set()
        # By code, the devices. Nearly every check passes on every device.
        self._passed: dict[str, set[str]] = defaultdict(set)
        self._failed: set[tuple[str, str]] = set()
        self._unchecked: dict[tuple[str, str], str] = {}

    def with_activity(self, activity: dict[str, Activity]) -> "Evaluation":
        """A copy that has counters. What is found in it leaves this one as it is."""
        run = copy(self)
        for name in _CONCLUSIONS:
            setattr(run, name, getattr(self, name).copy())
        run._passed = defaultdict(set, {code: set(devices) for code, devices in self._passed.items()})
        run.snapshot = self.snapshot.replace(activity=activity)
        run._activity = {
            ref: (own.ports[ref.port], own.seconds)
            for ref in self.topology.ports
            if (own := activity.get(ref.device)) and ref.port in own.ports
        }
        return run

    def _index(self, routes: Routes) -> None:
        topology = self.topology
        wires = []
        for member in routes.members:
            beneath = topology.wires(member)
            wires += beneath
            for ref in {member, *beneath}:
                if routes not in self.networks_of[ref]:
                    self.networks_of[ref].append(routes)
        wires += [entry.far for entry in routes.entries]
        for edge in routes.edges_in_use:
            wires += edge.ports
            for ref in edge.ports:
                self._edges_at[ref].append((routes, edge))
        for wire in wires:
            if wire in topology.ports:
                self.wires.setdefault(wire, routes)

    def affected(self, *refs: PortRef) -> tuple[str, ...]:
        """The hosts and targets whose storage traffic uses these ports, or would if they worked."""
        topology = self.topology
        ends: set[str] = set()
        groups: dict[int, tuple[str, ...]] = {}
        for ref in refs:
            if ref.device in topology.ends:
                ends.add(ref.device)
                continue
            for wire in topology.wires(ref):
                far = topology.far_end.get(wire)
                if far and far.device in topology.ends:
                    ends.add(far.device)
                elif far:
                    crossing = [routes.ends_crossing(edge) for routes, edge in self._edges_at.get(wire, ())]
                    for group in crossing or [routes.ends for routes in self.networks_of.get(wire, ())]:
                        groups[id(group)] = group
        # A trunk's list can be long, so findings share it where they can.
        if len(groups) == 1 and not ends:
            return next(iter(groups.values()))
        return tuple(sorted(ends.union(*groups.values())))

    def one_for_each_cable(self, wires: Collection[PortRef]) -> list[PortRef]:
        """Where both ends of a cable are given, keeps the one on a host or target, or else the first."""
        ends, far_end = self.topology.ends, self.topology.far_end
        return [
            wire
            for wire in wires
            if (far := far_end.get(wire)) is None
            or far not in wires
            or (wire.device not in ends, wire) < (far.device not in ends, far)
        ]

    def rise(self, ref: PortRef, counter: Counter, priority: int | None = None) -> float | None:
        """How much a counter rose each second, or None if the port does not have it."""
        rises, seconds = self._activity.get(ref, _NO_ACTIVITY)
        rise = rises.get(counter if priority is None else _NAMES[counter][priority])
        return None if rise is None else rise / seconds

    def rise_in_class(self, ref: PortRef, counter: Counter, priority: int) -> float | None:
        """That of one priority, or of the whole port where it is not counted by priority."""
        rises, seconds = self._activity.get(ref, _NO_ACTIVITY)
        rise = rises.get(_NAMES[counter][priority], rises.get(counter))
        return None if rise is None else rise / seconds

    def report(
        self,
        code: str,
        severity: Severity,
        place: PortRef | str,
        summary: str,
        *,
        fix: str,
        expected: str = "",
        actual: str = "",
        subject: str = "",
        affected: tuple[str, ...] | None = None,
        fix_ports: Iterable[PortRef] = (),
    ) -> None:
        ref = place if isinstance(place, PortRef) else PortRef(place, "")
        finding = Finding(
            code=code,
            severity=severity,
            device=ref.device,
            port=ref.port,
            subject=subject,
            summary=summary,
            expected=expected,
            actual=actual,
            fix=fix,
            fix_ports=tuple(each for each in fix_ports if each.device not in self.snapshot.read_only),
        ).replace(affected=self.affected(ref) if affected is None else affected)
        self._findings.setdefault(finding.key, finding)
        self._reported.add((code, ref))
        self.failed(code, ref.device)

    def explains_loss_at(self, ref: PortRef, *, misfiled: bool = False) -> None:
        """On the devices at both ends of a port's cables, in the networks that use them."""
        for wire in self.topology.wires(ref):
            cable = (wire, self.topology.far_end.get(wire, wire))
            networks = {routes for each in cable for routes in self.networks_of.get(each, ())}
            networks.update(routes for routes, _ in self._edges_at.get(wire, ()))
            self.losing.update((routes, each.device) for routes in networks for each in cable)
            if misfiled:
                self.misfiling |= networks

    def passed(self, code: str, device: str) -> None:
        """One look found nothing wrong. Any other outcome on the same device outranks this."""
        self._passed[code].add(device)

    def failed(self, code: str, device: str) -> None:
        """On its own, for a failure that another finding explains."""
        self._failed.add((code, device))

    def excuse(self, code: str, device: str) -> None:
        """Take back a failure that turns out to be by design."""
        self._failed.discard((code, device))

    def has_failed(self, code: str, device: str) -> bool:
        return (code, device) in self._failed

    def has_finding(self, code: str, ref: PortRef) -> bool:
        return (code, ref) in self._reported

    def not_checked(self, code: str, device: str, reason: str) -> None:
        self._unchecked.setdefault((code, device), reason)

    def finish(self, skip: Collection[str]) -> Report:
        counted = bool(self.snapshot.activity)
        codes = [code for code in CHECKS if code not in skip and (counted or not CHECKS[code].uses_counters)]
        devices = self.devices.union(device for _, device in self._failed)
        findings = sorted(
            (finding for finding in self._findings.values() if finding.code not in skip),
            key=lambda each: (SEVERITY_ORDER[each.severity], each.device, each.port, each.code, each.subject),
        )
        results = [self._result(code, device) for device in sorted(devices) for code in codes]
        return Report.model_construct(findings=tuple(findings), results=tuple(results))

    def _result(self, code: str, device: str) -> Result:
        key = (code, device)
        if key in self._failed:
            return Result(code=code, device=device, outcome=Outcome.FAIL)
        if key in self._unchecked:
            return Result(code=code, device=device, outcome=Outcome.NOT_CHECKED, reason=self._unchecked[key])
        outcome = Outcome.PASS if device in self._passed[code] else Outcome.NOT_APPLICABLE
        return Result(code=code, device=device, outcome=outcome)
