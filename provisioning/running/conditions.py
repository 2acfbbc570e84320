"""Says how each device stands after a change has stopped, from a read made afterwards."""

from collections.abc import Sequence

from lossless import readback
from lossless.wording import some
from provisioning.fleet import Fleet
from provisioning.models import Step, Target


def note(target: Target, steps: Sequence[Step], fleet: Fleet) -> None:
    """Call inside an action."""
    target.condition = _condition(target, steps, fleet)
    target.save(update_fields=["condition"])


def doubt_after_undo(target: Target, steps: Sequence[Step]) -> str:
    """Why a device whose steps were all undone may still not be as it was."""
    undone = [step.plan for step in steps if step.status == Step.Status.UNDONE]
    state = target.latest
    kept = readback.unsaved(state, readback.net_moves(plan.inverse() for plan in reversed(undone)))
    if kept and state.saved_digest() != target.before.saved_digest():
        return f"Restored, but somebody saved it meanwhile: {some(kept, 3)}."
    if unseen := [plan.title for plan in undone if not plan.can_read_back]:
        return f"Restored, as far as can be read. Check this on the device: {some(unseen, 3)}."
    return ""


def _condition(target: Target, steps: Sequence[Step], fleet: Fleet) -> str:
    state = fleet.state(target.name)
    if not any(step.transcript or step.touched for step in steps):
        return "Untouched."
    if state is None:
        return f"Unknown: it could not be read. {fleet.snapshot.unreadable.get(target.name, '')}"
    moves = {
        key: move
        for key, move in readback.net_moves(step.plan for step in steps).items()
        if move.before != move.after
    }
    missing = readback.unmet(state, moves)
    if not missing and all(step.status in (Step.Status.VERIFIED, Step.Status.UNVERIFIED) for step in steps):
        proved = all(step.status == Step.Status.VERIFIED for step in steps)
        return "Changed, read back and saved." if proved else "Changed. Not all of it could be read back."
    if not any(step.touched for step in steps):
        return doubt_after_undo(target, steps) or "Restored."
    unread = [step for step in steps if not step.plan.can_read_back and not step.plan.by_hand]
    if any(step.touched for step in unread) and not all(step.complete for step in unread):
        done = sum(step.complete for step in unread)
        return f"Unknown: it accepted {done} of {len(unread)} steps that cannot be read back."
    if state.configuration_digest() == target.before.configuration_digest() and missing:
        return "As it was before the change."
    if missing:
        return f"Partly changed: {len(moves) - len(missing)} of {len(moves)} settings. {some(missing, 4)}."
    if not readback.in_force(state, moves):
        return "Changed, but not yet in force."
    saved = all(step.complete for step in steps if step.plan.kind == "save")
    return "Changed." if saved else "Changed, but not known to be saved."
