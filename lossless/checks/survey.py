"""Judges every member port and every other hop on a path, and keeps the faults until they are explained."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from lossless.checks.evaluation import Evaluation
from lossless.checks.faults import CODE_OF_SETTING, Fault, Verdict, judge
from lossless.routes import Routes
from lossless.state import Settings
from lossless.topology import UPPER_SETTINGS
from lossless.values import PortRef, known
from lossless.wanted import Wanted, wanted_by_device, wanted_for
from lossless.wording import SETTING_LABELS

_REMEMBERED_VERDICTS = 8


@dataclass(slots=True)
class Suspect:
    """A port with faults that no finding has taken yet, by setting."""

    ref: PortRef
    routes: Routes
    wanted: Wanted
    faults: dict[str, Fault]
    # The member to plan for. None on a hop that belongs to no network.
    member: PortRef | None

    def take(self, settings: Iterable[str]) -> list[Fault]:
        return [self.faults.pop(setting) for setting in tuple(settings) if setting in self.faults]

    @property
    def fix_ports(self) -> list[PortRef]:
        return [self.member] if self.member else []


class Survey:
    def __init__(self, run: Evaluation) -> None:
        self.run = run
        self.topology = run.topology
        wanted_on = wanted_by_device(run.snapshot.intent, run.topology.states, run.snapshot.links)
        self.wanted = {
            run.topology.shared(PortRef(device, port)): wanted
            for device, by_port in wanted_on.items()
            for port, wanted in by_port.items()
        }
        self.suspects: dict[PortRef, Suspect] = {}
        # Hops that belong to no network, with faults or without.
        self.outsiders: dict[PortRef, Suspect] = {}
        self._recent: dict[str, list[tuple[Routes, Wanted, Settings, Verdict]]] = defaultdict(list)
        # These are judged together with the LAG or vNIC above them.
        self._beneath_members = {
            wire for ref in self.wanted for wire in self.topology.wires(ref) if wire != ref
        }
        for member, wanted in self.wanted.items():
            self._judge_member(member, wanted)
        for routes in run.routes:
            self._judge_outsiders(routes)
        # Stays whole while `suspects` is emptied.
        self.wrong_settings = {
            ref: set(each.faults) for ref, each in (self.suspects | self.outsiders).items() if each.faults
        }

    def at(self, ref: PortRef | None) -> list[Suspect]:
        """The suspects on a physical port: itself, and the LAG that it is in."""
        refs = dict.fromkeys((ref, self.topology.logical(ref))) if ref else ()
        return [self.suspects[each] for each in refs if each in self.suspects]

    def facing(self, ref: PortRef) -> list[Suspect]:
        fars = map(self.topology.far_end.get, self.topology.wires(ref))
        return list({each.ref: each for far in fars for each in self.at(far)}.values())

    def _judge_member(self, member: PortRef, wanted: Wanted) -> None:
        topology = self.topology
        routes = next(each for each in self.run.networks_of[member] if member in each.members)
        wires = [wire for wire in topology.wires(member) if wire in topology.ports]
        if wires == [member] or not wires:
            if member not in self._beneath_members:
                self._keep(
                    member,
                    routes,
                    wanted,
                    self._faults(member, routes, wanted, topology.settings(member)),
                    member,
                )
            return
        own = topology.settings(member)
        is_lag = topology.ports[member].kind == "lag"
        by_wire = {
            wire: self._faults(wire, routes, wanted, topology.seen_through(member, wire)) for wire in wires
        }
        upper = {
            setting: fault
            for setting, fault in self._verdict(member, routes, wanted, own).faults.items()
            if known(getattr(own, setting)) is not None and (is_lag or setting in {"mtu", *UPPER_SETTINGS})
        }
        self._keep(member, routes, wanted, upper, member)
        for wire, faults in by_wire.items():
            rest = {setting: fault for setting, fault in faults.items() if setting not in upper}
            self._keep(wire, routes, wanted, rest, wire if wire in self.wanted else member)

    def _judge_outsiders(self, routes: Routes) -> None:
        run, topology = self.run, self.topology
        plain = wanted_for(routes.profile, (), switch=True)
        tagged: dict[object, Wanted] = {}
        hops = {ref: plain for edge in routes.edges_in_use for ref in edge.ports}
        for member in routes.end_ports:
            for wire in topology.wires(member):
                far = topology.far_end.get(wire)
                if (
                    far is None
                    or far.device in topology.ends
                    or wire in run.misplaced
                    or routes.is_member(far)
                ):
                    continue
                tags = self.wanted[member].tagged_vlans if member in self.wanted else None
                hops[far] = (
                    plain
                    if topology.is_routed(far)
                    else tagged.setdefault(tags, plain.replace(tagged_vlans=tags))
                )
        for wire, wanted in hops.items():
            judged_already = any(each.profile is routes.profile for each in run.networks_of.get(wire, ()))
            if wire in topology.ports and not judged_already:
                ref = topology.logical(wire)
                suspect = self.outsiders.setdefault(ref, Suspect(ref, routes, wanted, {}, None))
                suspect.faults |= self._faults(wire, routes, wanted, topology.settings(wire))
                run.devices.add(wire.device)

    def _keep(
        self, ref: PortRef, routes: Routes, wanted: Wanted, faults: dict[str, Fault], member: PortRef
    ) -> None:
        if faults:
            self.suspects.setdefault(ref, Suspect(ref, routes, wanted, {}, member)).faults |= faults
            for fault in faults.values():
                self.run.failed(fault.code, ref.device)

    def _faults(self, ref: PortRef, routes: Routes, wanted: Wanted, settings: Settings) -> dict[str, Fault]:
        verdict = self._verdict(ref, routes, wanted, settings)
        for setting in verdict.unknown:
            reason = f"{SETTING_LABELS[setting]} on {ref} is unknown."
            for code in (CODE_OF_SETTING.get(setting, "drift"), "drift"):
                self.run.not_checked(code, ref.device, reason)
        return verdict.faults

    def _verdict(self, ref: PortRef, routes: Routes, wanted: Wanted, settings: Settings) -> Verdict:
        """Most ports of a device are set alike, so a verdict is worked out once for each kind."""
        recent = self._recent[ref.device]
        for other_routes, other_wanted, other_settings, verdict in recent:
            if other_routes is routes and other_wanted is wanted and vars(other_settings) == vars(settings):
                return verdict
        verdict = judge(routes.profile, wanted, settings, self.topology.states[ref.device].role)
        recent.insert(0, (routes, wanted, settings, verdict))
        del recent[_REMEMBERED_VERDICTS:]
        for code in verdict.judged:
            self.run.passed(code, ref.device)
        return verdict
