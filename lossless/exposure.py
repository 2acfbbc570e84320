"""Works out who would lose their last storage path if some steps ran together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property

from lossless.goals import WantedLogin, wanted_attachments
from lossless.intent import Intent
from lossless.paths import Reach
from lossless.snapshot import Snapshot
from lossless.state import Port, State
from lossless.steps import Impact, Step, predict
from lossless.topology import Topology
from lossless.values import PortRef, known
from lossless.wanted import Wanted, wanted_by_device
from lossless.wording import some

# A wrong value of one of these stops traffic, however gently it is set.
PATH_SETTINGS = frozenset({"mtu", "lossless_mtu", "tagged_vlans", "untagged_vlan", "transport"})


@dataclass(frozen=True, eq=False)
class DeviceStep:
    device: str
    step: Step

    @property
    def changed_settings(self) -> set[str]:
        return {setting for effect in self.step.effects for setting in effect.changed}


# The steps of one stage run side by side. Stages run one after another.
Stages = Sequence[Sequence[DeviceStep]]


@dataclass(frozen=True)
class Exposure:
    # Hosts and targets that lose a path for which the design has no spare. An operator may accept that.
    outages: frozenset[str] = frozenset()
    # Disturbed switch ports behind which is something that no network lists.
    blind: frozenset[PortRef] = frozenset()
    # Why the steps must not run now: a spare path is down, or cannot be proved.
    refusals: tuple[str, ...] = ()

    @property
    def safe(self) -> bool:
        return not (self.outages or self.blind or self.refusals)


def disturbed_ports(steps: Iterable[DeviceStep]) -> frozenset[PortRef]:
    return frozenset(PortRef(each.device, port) for each in steps for port in _disturbed_by(each.step))


def _disturbed_by(step: Step) -> Iterator[str]:
    """A port that moves to another VLAN, transport or address is cut off until its peers have followed."""
    if step.impact != Impact.NONE:
        yield from step.ports
    for effect in step.effects:
        old, new = (set(known(each.tagged_vlans) or ()) for each in (effect.before, effect.after))
        if (old - new and new - old) or {"untagged_vlan", "transport"}.intersection(effect.changed):
            yield effect.port
    yield from (each.port for each in step.address_effects if set(each.before) - set(each.after))


def after(snapshot: Snapshot, steps: Iterable[DeviceStep]) -> Snapshot:
    """The snapshot that the steps would leave."""
    by_device = defaultdict(list)
    for each in steps:
        by_device[each.device].append(each.step)
    predicted = {name: predict(snapshot.states[name], own) for name, own in by_device.items()}
    return snapshot.replace(states=snapshot.states | predicted)


def spanning(old: Intent, new: Intent) -> Intent:
    """An intent that has the paths of both, since traffic uses the old ones until a change replaces them."""

    def paths(intent: Intent) -> list[object]:
        return [
            (each.subnets, {member.ref for member in each.members}, intent.profile_of(each).transport)
            for each in intent.networks
        ]

    kept = paths(new)
    former = [
        network.replace(name=f"{network.name} (before)", profile=f"{network.profile} (before)")
        for network, path in zip(old.networks, paths(old), strict=True)
        if path not in kept
    ]
    profiles = (profile.replace(name=f"{profile.name} (before)") for profile in old.profiles)
    return new.replace(profiles=(*new.profiles, *profiles), networks=(*new.networks, *former))


def departures(old: Intent, new: Intent) -> frozenset[str]:
    """The devices that are to be in no network any more."""
    before, after = ({ref.device for _, ref in each.memberships()} for each in (old, new))
    return frozenset(before - after)


def is_unaddressed(intent: Intent, end: str, state: State) -> bool:
    """Whether an end has yet to be given an address on any of its ports, and so has no storage to lose."""
    ports = state.port_by_name
    own = [each for network in intent.networks for each in network.members if each.device == end]
    return (
        bool(own)
        and not state.problems
        and all(each.address and each.port in ports and not ports[each.port].addresses for each in own)
    )


class Prover:
    """Judges steps against one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self.snapshot)

    @cached_property
    def _topology(self) -> Topology:
        return Topology(self.snapshot)

    @cached_property
    def _designed(self) -> Reach:
        return Reach(_as_designed(self.snapshot))

    @cached_property
    def peers(self) -> dict[str, Set[str]]:
        return self._reach.peers()

    @cached_property
    def _end_ports(self) -> dict[str, set[PortRef]]:
        ports = defaultdict(set)
        for _, ref in self.snapshot.intent.memberships():
            if ref.device in self._topology.ends:
                ports[ref.device].add(ref)
        return ports

    @property
    def linked_ports(self) -> set[PortRef]:
        """The physical ports of every network that have link."""
        topology = self._topology
        wires = (wire for _, ref in self.snapshot.intent.memberships() for wire in topology.wires(ref))
        return {wire for wire in wires if wire in topology.ports and topology.ports[wire].link_up}

    def on_side(self, side: str) -> dict[str, Set[str]]:
        """Who reaches whom over one side alone."""
        intent = self.snapshot.intent
        networks = tuple(network for network in intent.networks if network.side == side)
        return Reach(self.snapshot.replace(intent=intent.replace(networks=networks))).peers()

    def exposure(self, stages: Stages) -> Exposure:
        steps = [each for stage in stages for each in stage]
        disturbed = disturbed_ports(each for each in steps if not self._only_mends(each))
        if not disturbed and not any(each.changed_settings & PATH_SETTINGS for each in steps):
            return Exposure()
        lost = self._lost_peers(stages, disturbed)
        # An end that is on its way out has to lose its last path. That is its outage, and not its peers'.
        gone = lost.keys() & self.snapshot.leaving
        lost = {end: rest for end, peers in lost.items() if end not in gone and (rest := peers - gone)}
        outages, refusals = gone, []
        if lost:
            designed = self._designed.peers(without=disturbed | self._altered(steps))
            outages |= {
                end for end, peers in lost.items() if not any(peer in designed[end] for peer in peers)
            }
            if unspared := lost.keys() - outages:
                refusals.append(
                    f"{some(unspared)} would lose the last working path to a peer. {self._why(unspared)}"
                )
        for end, ports in self._end_ports.items():
            spare = [port for port in ports if not self._is_hit(port, disturbed)]
            if end in lost or self.peers.get(end) or len(spare) == len(ports):
                continue
            if is_unaddressed(self.snapshot.intent, end, self.snapshot.states[end]):
                continue
            # Its peers may be outside the fabric, so links are all there is to go by.
            if not spare and self._any_up(ports):
                outages.add(end)
            elif self._any_up(ports) and not self._any_up(spare):
                refusals.append(f"{end} would lose its last link: {some(map(str, spare))} is down.")
        refusals += self._unproven(disturbed, excused=outages | lost.keys())
        refusals += self._last_logins(disturbed, excused=outages | lost.keys())
        return Exposure(frozenset(outages), self._blind(disturbed), tuple(refusals))

    def _only_mends(self, each: DeviceStep) -> bool:
        """Whether a step pins a vNIC away from ports that drop its VLAN: it either stays put or had no path."""
        topology = self._topology

        def drops(vnic: PortRef, port: str) -> bool:
            far = topology.far_end.get(PortRef(vnic.device, port))
            sent = known(topology.settings(vnic).tagged_vlans)
            carried = known(topology.settings(far).tagged_vlans) if far else None
            return bool(sent) and carried is not None and set(carried).isdisjoint(sent or ())

        return bool(each.step.pin_effects) and all(
            set(pin.after) < set(pin.before)
            and all(drops(PortRef(each.device, pin.port), port) for port in {*pin.before} - {*pin.after})
            for pin in each.step.pin_effects
        )

    def has_lost_a_spare(self, earlier: "Prover", disturbed: Set[PortRef]) -> bool:
        """Whether a path or link that avoids the disturbed ports has gone since an earlier snapshot."""
        had, has = (each._reach.peers(without=disturbed) for each in (earlier, self))
        return any(peers - has.get(end, frozenset()) for end, peers in had.items()) or any(
            not self._is_hit(ref, disturbed) for ref in earlier.linked_ports - self.linked_ports
        )

    def takes_a_path_of(self, end: str, disturbed: Set[PortRef]) -> bool:
        """Whether the disturbed ports include any on which this end's traffic works now."""
        ports = self._end_ports.get(end, set())
        return any(
            self._reach.peers(without=ports - {port})[end]
            - self._reach.peers(without=ports - {port} | set(disturbed))[end]
            for port in ports
        )

    def _last_logins(self, disturbed: Set[PortRef], excused: Set[str]) -> Iterator[str]:
        """A path that the network carries is no spare unless the host is logged in over it."""
        intent, states = self.snapshot.intent, self._topology.states

        @cache
        def peers_in(name: str) -> dict[str, Set[str]]:
            networks = tuple(network for network in intent.networks if network.name == name)
            return Reach(self.snapshot.replace(intent=intent.replace(networks=networks))).peers(
                without=disturbed
            )

        def is_spared(host: str, login: WantedLogin) -> bool:
            ends = (PortRef(host, login.port), PortRef(login.target, login.target_port))
            hit = any(self._is_hit(end, disturbed) for end in ends)
            return not hit and login.target in peers_in(login.network).get(host, ())

        for wanted in wanted_attachments(intent, states) if disturbed else ():
            host, storage = wanted.attachment.host, states[wanted.attachment.host].storage
            held = {(each.protocol, each.address) for each in (storage and storage.logins) or () if each.live}
            live = [each for each in wanted.logins if (each.protocol, each.address) in held]
            if host in excused or len(live) in (0, len(wanted.logins)):
                continue
            if not any(is_spared(host, each) for each in live):
                yield (
                    f"{host} has {len(live)} of {len(wanted.logins)} expected paths to "
                    f"{wanted.attachment.target}, and this would take the rest. Reconnect it first."
                )

    def _lost_peers(self, stages: Stages, disturbed: Set[PortRef]) -> dict[str, set[str]]:
        lost: dict[str, set[str]] = defaultdict(set)
        snapshot = self.snapshot
        moments = [self._reach.peers(without=disturbed)]
        for stage in stages:
            if any(each.changed_settings & PATH_SETTINGS for each in stage):
                snapshot = after(snapshot, stage)
                moments.append(Reach(snapshot).peers(without=disturbed))
        for moment in moments:
            for end, peers in self.peers.items():
                if gone := peers - moment[end]:
                    lost[end].update(gone)
        return dict(lost)

    @staticmethod
    def _altered(steps: Iterable[DeviceStep]) -> set[PortRef]:
        return {
            PortRef(each.device, effect.port)
            for each in steps
            for effect in each.step.effects
            if PATH_SETTINGS.intersection(effect.changed)
        }

    def _why(self, ends: Set[str]) -> str:
        topology = self._topology
        if unreadable := self.snapshot.unreadable.keys() & {
            ref.device for _, ref in self.snapshot.intent.memberships()
        }:
            return f"{some(unreadable)} could not be read, so the other side is not proved."
        down = [
            str(port)
            for end in ends
            for port in self._end_ports[end]
            if any(map(topology.is_down, topology.wires(port)))
        ]
        if down:
            return f"{some(down)} is down."
        doubts = (self._reach.unproven.get(end) for end in sorted(ends))
        return next(filter(None, doubts), "The other side does not carry them: fix that first.")

    def _is_hit(self, port: PortRef, disturbed: Set[PortRef]) -> bool:
        topology = self._topology

        def cut(wire: PortRef) -> bool:
            ends = (wire, topology.far_end.get(wire, wire))
            return any(end in disturbed or topology.logical(end) in disturbed for end in ends)

        wires = topology.wires(port)
        return port in disturbed or (bool(wires) and all(map(cut, wires)))

    def _any_up(self, ports: Iterable[PortRef]) -> bool:
        return any(not self._topology.is_down(wire) for port in ports for wire in self._topology.wires(port))

    def _unproven(self, disturbed: Set[PortRef], excused: Set[str]) -> list[str]:
        """An end whose paths are in doubt needs positive proof that it keeps every peer."""
        doubted = {end: why for end, why in self._reach.unproven.items() if end not in excused}
        if not doubted or not disturbed:
            return []
        during = self._reach.peers(without=disturbed)
        by_reason = defaultdict(set)
        for network in self.snapshot.intent.networks:
            refs = [member.ref for member in network.members]
            ends = {ref.device for ref in refs} - (self.snapshot.states.keys() - self._topology.ends)
            ends &= self._reach.present_in(network.name)
            hit = {owner for ref in refs if self._is_hit(ref, disturbed) for owner in self._ends_on(ref)}
            for end in ends & doubted.keys():
                at_risk = ends if hit & {end, None} else (ends & hit) - excused
                if any(peer != end and peer not in during[end] for peer in at_risk):
                    by_reason[doubted[end]].add(end)
        return [
            f"No working path elsewhere could be proved for {some(ends)}. {why}"
            for why, ends in by_reason.items()
        ]

    def _ends_on(self, ref: PortRef) -> set[str | None]:
        """Whose traffic alone a port carries. None stands for anybody's."""
        topology = self._topology
        if ref.device in topology.ends:
            return {ref.device}
        fars = [topology.far_end.get(wire) for wire in topology.wires(ref)] or [None]
        return {far.device if far and far.device in topology.ends else None for far in fars}

    def _blind(self, disturbed: Set[PortRef]) -> frozenset[PortRef]:
        topology = self._topology
        listed = {
            wire for ports in self._end_ports.values() for port in ports for wire in topology.wires(port)
        }

        def leads_outside(wire: PortRef) -> bool:
            far = topology.far_end.get(wire)
            return far is None or (far.device in topology.ends and far not in listed)

        return frozenset(
            ref
            for _, ref in self.snapshot.intent.memberships()
            if ref.device not in topology.ends
            and self._is_hit(ref, disturbed)
            and any(leads_outside(wire) and not topology.is_down(wire) for wire in topology.wires(ref))
        )


def _as_designed(snapshot: Snapshot) -> Snapshot:
    """The fabric with nothing broken. What is lost even there has no spare by design."""
    wanted = wanted_by_device(snapshot.intent, snapshot.states)

    def mended(state: State, own: dict[str, Wanted]) -> State:
        return state.replace(ports=tuple(_working(port, own.get(port.name), state) for port in state.ports))

    states = {name: mended(state, wanted.get(name, {})) for name, state in snapshot.states.items()}
    return snapshot.replace(states=states, unreadable={})


def _working(port: Port, wanted: Wanted | None, state: State) -> Port:
    settings = port.in_force
    if wanted:
        values = {name: value for name in PATH_SETTINGS if (value := getattr(wanted, name)) is not None}
        values["tagged_vlans"] = (*(known(settings.tagged_vlans) or ()), *(wanted.tagged_vlans or ()))
        if state.role == "switch":
            values["mtu"] = values["lossless_mtu"] = max(wanted.mtu or 0, known(settings.mtu) or 0)
        settings = settings.replace(**values)
    return port.replace(link_up=True, enabled=True, in_force=settings)
