"""Orders the steps of all devices into waves that never take both sides at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from lossless.exposure import DeviceStep, Exposure, Prover, after, departures, spanning
from lossless.intent import Intent, Network
from lossless.snapshot import Snapshot
from lossless.steps import Impact, Step
from lossless.topology import Topology
from lossless.values import PortRef, known

WaveKind = Literal["side", "node", "manual", "storage", "save"]
Release = tuple[str, str]

# Until every hop agrees on these, storage works but is not lossless.
AGREED_SETTINGS = frozenset(
    {"pfc_priorities", "pause", "trust", "pcp_map", "dscp_map", "rdma_priority", "rdma_dscp"}
)


@dataclass(frozen=True)
class Wave:
    """A `node` wave touches several sides of one device, so it waits for storage to be healthy."""

    title: str
    kind: WaveKind
    sides: frozenset[str]
    stages: tuple[tuple[DeviceStep, ...], ...]
    canaries: frozenset[str]
    exposure: Exposure
    # Sides that are partway between two designs after this wave, where drops are to be expected.
    unsettled_sides: frozenset[str]


class _Group(NamedTuple):
    kind: WaveKind
    name: str


def release_of(snapshot: Snapshot, device: str) -> Release:
    state = snapshot.states[device]
    return state.platform, state.version or "unknown"


def arrange(
    now: Snapshot, proposed: Intent, steps: Mapping[str, Sequence[Step]], proven: Set[Release]
) -> list[Wave]:
    """`proven` holds the platform versions that this installation has changed before."""
    snapshot = now.replace(intent=spanning(now.intent, proposed), leaving=departures(now.intent, proposed))
    return _Arranger(snapshot, steps, proven, _redesigned_sides(now.intent, proposed)).waves()


def _redesigned_sides(old: Intent, new: Intent) -> set[str]:
    """The sides that were lossless one way and are to be so another."""

    def design(intent: Intent, network: Network) -> object:
        profile = intent.profile_of(network)
        return profile.flow_control, profile.marking, profile.storage_priority, profile.storage_dscp

    before = {ref: design(old, network) for network, ref in old.memberships()}
    return {
        network.side
        for network, ref in new.memberships()
        if ref in before and before[ref] != design(new, network)
    }


class _Arranger:
    def __init__(
        self,
        snapshot: Snapshot,
        steps: Mapping[str, Sequence[Step]],
        proven: Set[Release],
        redesigned: Set[str],
    ) -> None:
        self.snapshot = snapshot
        self.redesigned = redesigned
        self.proven = set(proven)
        # No earlier wave gives these a spare, and none rescues a refused plan, so neither is searched again.
        self.without_spare: set[tuple[DeviceStep, ...]] = set()
        self.refused = False
        self.begun_sides: frozenset[str] = frozenset()
        self.topology = Topology(snapshot)
        self.cables: dict[str, set[PortRef]] = defaultdict(set)
        for _, ref in snapshot.intent.memberships():
            if ref.device in self.topology.ends:
                self.cables[ref.device].update(self.topology.wires(ref))
        by_port = _sides_by_port(self.topology)
        everything = [
            DeviceStep(device, _widened(device, step, by_port))
            for device, own in sorted(steps.items())
            for step in own
        ]
        self.saves = [each for each in everything if each.step.kind == "save"]
        changing = [each for each in everything if each.step.kind != "save"]
        self.remaining = [each for each in changing if not each.step.after_networks]
        self.storage = [each for each in changing if each.step.after_networks]
        # A revert has its steps turned round: logins and bindings go before the addresses that they use.
        self.storage_first = any(
            first.device == second.device and first.step.after_networks and not second.step.after_networks
            for first, second in pairwise(changing)
        )
        self.sides = {
            each: frozenset(
                side for port in each.step.ports for side in by_port.get(PortRef(each.device, port), ())
            )
            for each in everything
        }

    def waves(self) -> list[Wave]:
        waves = self._storage_waves() if self.storage_first else []
        while self.remaining:
            waves.append(self._take(self._next_wave()))
        # What can never be taken back must not come to rest on settings that a reboot would lose.
        if any(each.step.confirmation for each in self.storage):
            busy = {each.device for each in self.storage}
            if finished := [each for each in self.saves if each.device not in busy]:
                waves.append(self._wave(_Group("save", ""), finished, Prover(self.snapshot)))
                self.saves = _without(self.saves, finished)
        if not self.storage_first:
            waves += self._storage_waves()
        if self.saves:
            waves.append(self._wave(_Group("save", ""), self.saves, Prover(self.snapshot)))
        return waves

    def _storage_waves(self) -> list[Wave]:
        waves = []
        for run in self._storage_runs():
            group = _Group("manual" if run[0].step.by_hand else "storage", run[0].device)
            waves.append(self._take(self._wave(group, run, Prover(self.snapshot))))
        return waves

    def _next_wave(self) -> Wave:
        """Splitting a wave is worth it only if that makes it safe, or turns a refusal into a choice."""
        prover = Prover(self.snapshot)
        best: Wave | None = None
        for group, steps in self._candidates():
            has_choice = best is not None and not best.exposure.refusals
            if has_choice and tuple(steps) in self.without_spare:
                continue
            wave = self._wave(group, steps, prover)
            if wave.exposure.safe or self.refused:
                return wave
            if not wave.exposure.refusals:
                self.without_spare.add(tuple(steps))
            if best is None or not (has_choice or wave.exposure.refusals):
                best = wave
        assert best is not None
        self.refused = bool(best.exposure.refusals)
        return best

    def _storage_runs(self) -> list[list[DeviceStep]]:
        """One device at a time. A target must know a host before that logs in, and until it has logged out."""

        def rank(each: DeviceStep) -> int:
            return (
                1
                if self.snapshot.states[each.device].role == "target"
                else 0
                if each.device in leaving
                else 2
            )

        leaving = {each.device for each in self.storage if each.step.logs_out}
        ordered = sorted(self.storage, key=rank)
        return [list(run) for _, run in groupby(ordered, lambda each: (each.device, each.step.by_hand))]

    def _take(self, wave: Wave) -> Wave:
        taken = [each for stage in wave.stages for each in stage]
        self.snapshot = after(self.snapshot, taken)
        self.remaining = _without(self.remaining, taken)
        self.begun_sides |= self._renegotiated(taken)
        self.proven |= {release_of(self.snapshot, device) for device in wave.canaries}
        return wave

    def _group(self, each: DeviceStep) -> _Group:
        if each.step.by_hand:
            return _Group("manual", each.device)
        if each.step.spans:
            return _Group("node", each.step.title)
        sides = self.sides[each]
        is_one_side = len(sides) == 1 and not self._takes_every_cable(each)
        return _Group("side", *sides) if is_one_side else _Group("node", each.device)

    def _takes_every_cable(self, each: DeviceStep) -> bool:
        """A bond has both of a host's paths in one network, and so under one side's label."""
        cables = self.cables.get(each.device, set())
        named = (PortRef(each.device, port) for port in each.step.ports)
        return len(cables) > 1 and cables <= {wire for ref in named for wire in self.topology.wires(ref)}

    def _candidates(self) -> Iterator[tuple[_Group, list[DeviceStep]]]:
        """What could go next, best first: whole groups, a port of each host, single devices, single steps."""
        ready: dict[_Group, list[DeviceStep]] = defaultdict(list)
        group_of_ready: dict[DeviceStep, _Group] = {}
        incomplete = set()
        earlier: dict[str, list[DeviceStep]] = defaultdict(list)
        for each in self.remaining:
            group = self._group(each)
            before = (other for other in earlier[each.device] if _depends(each.step, other.step))
            if all(group_of_ready.get(other) == group for other in before):
                ready[group].append(each)
                group_of_ready[each] = group
            else:
                incomplete.add(group)
            earlier[each.device].append(each)
        groups = sorted(ready, key=lambda group: (group in incomplete, group.kind != "side", group))
        for group in groups:
            yield group, ready[group]
        for group in groups:
            part = self._first_port_of_each_end(ready[group])
            if group.kind == "side" and 0 < len(part) < len(ready[group]):
                yield group, part
        for limit in (None, 1):
            for group in groups:
                for device in dict.fromkeys(each.device for each in ready[group]):
                    part = [each for each in ready[group] if each.device == device][:limit]
                    if len(part) < len(ready[group]) and not part[0].step.spans:
                        yield group, part

    def _first_port_of_each_end(self, steps: list[DeviceStep]) -> list[DeviceStep]:
        """Hosts keep their place behind switches, which may have to make room first."""
        if any(each.device not in self.topology.ends for each in steps):
            return []
        by_device = (own for _, own in groupby(steps, lambda each: each.device))
        return [each for own in by_device for each in next(groupby(own, lambda each: each.step.ports))[1]]

    def _wave(self, group: _Group, steps: list[DeviceStep], prover: Prover) -> Wave:
        stages, canaries = self._stages(steps)
        later = _without(self.remaining, steps)
        unsettled = (
            (self.begun_sides | self._renegotiated(steps)) & self._renegotiated(later) & self.redesigned
        )
        titles = {
            "side": f"Side {group.name}",
            "node": group.name,
            "manual": f"{group.name}, by hand",
            "storage": f"Storage on {group.name}",
            "save": "Save",
        }
        return Wave(
            title=titles[group.kind],
            kind=group.kind,
            sides=frozenset(side for each in steps for side in self.sides[each]),
            stages=stages,
            canaries=canaries,
            exposure=prover.exposure(stages),
            unsettled_sides=unsettled,
        )

    def _renegotiated(self, steps: Iterable[DeviceStep]) -> frozenset[str]:
        return frozenset(
            side for each in steps if each.changed_settings & AGREED_SETTINGS for side in self.sides[each]
        )

    def _stages(self, steps: list[DeviceStep]) -> tuple[tuple[tuple[DeviceStep, ...], ...], frozenset[str]]:
        """Switches make room, then hosts and targets change, then switches take room away."""
        phases: list[list[DeviceStep]] = [[], [], [], []]
        narrowing: set[str] = set()
        for each in steps:
            is_switch = self.snapshot.states[each.device].role == "switch"
            if is_switch and _narrows(each.step):
                narrowing.add(each.device)
            phase = 1 if not is_switch else 2 if each.device in narrowing else 0
            phases[3 if each.step.by_hand else phase].append(each)
        stages, first_of_release = [], dict.fromkeys(self.proven, "")
        for together in phases:
            new = set()
            for each in (each for each in together if not (each.step.by_hand or each.step.spans)):
                release = release_of(self.snapshot, each.device)
                if release not in first_of_release:
                    first_of_release[release] = each.device
                    new.add(each.device)
            for first in (True, False):
                chosen = [each for each in together if (each.device in new) == first]
                stages.append(tuple(each for each in chosen if not each.step.alone))
                stages += [(each,) for each in chosen if each.step.alone]
        return tuple(filter(None, stages)), frozenset(filter(None, first_of_release.values()))


def _widened(device: str, step: Step, in_networks: Iterable[PortRef]) -> Step:
    """A reboot takes every port, even those outside the scope that its driver was asked about."""
    if step.impact != Impact.REBOOT:
        return step
    return step.replace(
        ports=tuple(sorted({*step.ports, *(ref.port for ref in in_networks if ref.device == device)}))
    )


def _without(steps: list[DeviceStep], taken: Iterable[DeviceStep]) -> list[DeviceStep]:
    gone = set(taken)
    return [each for each in steps if each not in gone]


def _depends(step: Step, earlier: Step) -> bool:
    """A step that names no port, such as installing a feature, is taken to concern them all."""
    return not step.ports or not earlier.ports or not set(step.ports).isdisjoint(earlier.ports)


def _narrows(step: Step) -> bool:
    for effect in step.effects:
        old, new = effect.before, effect.after
        sizes = ((known(old.mtu), known(new.mtu)), (known(old.lossless_mtu), known(new.lossless_mtu)))
        if any(was and now and now < was for was, now in sizes):
            return True
        if set(known(old.tagged_vlans) or ()) - set(known(new.tagged_vlans) or ()):
            return True
    return False


def _sides_by_port(topology: Topology) -> dict[PortRef, set[str]]:
    sides = defaultdict(set)
    for network, ref in topology.snapshot.intent.memberships():
        for port in {ref, topology.logical(ref), *topology.wires(ref)}:
            sides[port].add(network.side)
    return sides
