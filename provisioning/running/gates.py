"""What must be proved, from fresh reads, before a wave or its undo may run."""

from collections import Counter
from collections.abc import Sequence

from lossless import readback
from lossless.exposure import Prover, Stages, disturbed_ports
from lossless.snapshot import Snapshot
from lossless.state import State, StorageHealth
from lossless.steps import Edit
from lossless.values import UNSUPPORTED
from lossless.wording import some
from provisioning.models import Step, Target
from provisioning.preview import WavePreview


def path_objections(snapshot: Snapshot, stages: Stages, wave: WavePreview) -> list[str]:
    """A run may cause the outages that were acknowledged for this wave, and no others."""
    exposure = Prover(snapshot).exposure(stages)
    objections = list(exposure.refusals)
    if outages := exposure.outages - set(wave.outages):
        objections.append(f"{some(outages)} would lose storage, which the preview did not show.")
    if blind := {str(port) for port in exposure.blind} - set(wave.blind_ports):
        objections.append(f"Something that is in no network is now cabled to {some(blind)}.")
    return objections


def health_objections(snapshot: Snapshot, stages: Stages, wave: WavePreview) -> list[str]:
    """A step on both sides of a node needs all storage healthy. Any other must take no path from sick storage."""
    steps = [each for stage in stages for each in stage]
    changed, disturbed = {each.device for each in steps}, disturbed_ports(steps)
    groups = [{member.device for member in network.members} for network in snapshot.intent.networks]
    prover, objections = Prover(snapshot), []
    for name in sorted(set().union(*(group for group in groups if group & changed))):
        state = snapshot.states.get(name)
        if state and state.role == "switch":
            continue
        health = state.storage_health if state and name not in snapshot.unreadable else None
        both_sides = wave.takes_every_path
        if isinstance(health, StorageHealth):
            if not health.healthy and (both_sides or (disturbed and prover.takes_a_path_of(name, disturbed))):
                objections.append(f"Storage on {name} is not healthy: {health.detail.rstrip('.')}.")
        elif both_sides and health != UNSUPPORTED:
            objections.append(f"The health of storage on {name} could not be read.")
    return objections


def moved(known: State, state: State) -> bool:
    """Whether anything that a plan could depend on differs between two reads."""

    def bearing(each: State) -> object:
        ports = [
            (port.name, port.owner, port.carries_management, port.members, port.addresses, port.in_force)
            for port in each.ports
        ]
        return (
            each.configuration_digest(),
            each.saved_digest(),
            each.serial,
            each.version,
            each.storage,
            ports,
        )

    return bearing(known) != bearing(state)


def still_needs(target: Target, state: State, edit: Edit) -> bool:
    """Whether an edit whose reply was lost has yet to take effect. True where that cannot be told."""
    plan = target.replanned(state)
    return plan is None or any(
        (each.enter, each.do) == (edit.enter, edit.do) for each in readback.edits_of(plan.steps)
    )


def regressions(before: Prover, planned: Prover, now: Prover) -> list[str]:
    """What worked before a wave and was meant to work after it, but does not.

    Each side is judged alone, since the other would hide a path that did not come back.
    """
    lost = {
        f"{name} cannot be read"
        for name in now.snapshot.unreadable.keys() - before.snapshot.unreadable.keys()
    }
    if lost:
        return sorted(lost)
    for side in {network.side for network in now.snapshot.intent.networks}:
        had, meant, has = (each.on_side(side) for each in (before, planned, now))
        lost |= {
            f"{end} no longer reaches {some(gone, 3)} on side {side}"
            for end in has
            if (gone := [peer for peer in meant[end] - has[end] if peer in had[end]])
        }
    had_portals, meant_portals, has_portals = (_active_portals(each) for each in (before, planned, now))
    lost |= {f"{name} has no active portal on {address}" for name, address in meant_portals - has_portals}
    given_up = {address for _, address in had_portals - meant_portals}
    for name, state in now.snapshot.states.items():
        had_live, meant_live = (_live_logins(each.snapshot.states.get(name)) for each in (before, planned))
        lost |= {
            f"{name} is not logged in to {address}"
            for address in (had_live & meant_live) - _live_logins(state) - given_up
        }
    lost |= {f"{ref} has no link" for ref in before.linked_ports - now.linked_ports}
    return sorted(lost)


def _active_portals(prover: Prover) -> set[tuple[str, str]]:
    return {
        (name, portal.address)
        for name, state in prover.snapshot.states.items()
        for portal in (state.storage.portals or () if state.storage else ())
        if portal.active
    }


def _live_logins(state: State | None) -> set[str]:
    logins = state.storage.logins if state and state.storage else None
    return {login.address for login in logins or () if login.live}


def why_stale(target: Target, steps: Sequence[Step], state: State) -> str:
    """Whether the steps still to come are the ones that the device needs, after others have edited it."""
    if not target.is_same_device(state):
        return f"{target.name} has been replaced or upgraded since this was planned."
    changed = f"{target.name} has been changed since this was planned."
    plan = target.replanned(state)
    if plan is None:
        # A target reports who is logged in, and a revert's own earlier steps alter that.
        undone = readback.net_moves(step.plan.inverse() for step in reversed(steps) if not step.complete)
        only_storage = not moved(target.latest.replace(storage=state.storage), state)
        return "" if only_storage and not readback.unmet(state, undone) else changed
    if plan.refusals:
        return f"{changed} {' '.join(plan.refusals)}"
    needed = Counter(readback.edits_of(plan.steps))
    to_come = Counter(
        edit for step in steps if not step.complete for edit in step.plan.edits[step.edits_applied :]
    )
    doubted = Counter(step.plan.edits[step.edits_applied - 1] for step in steps if step.in_doubt)
    return "" if to_come <= needed <= to_come + doubted else changed
