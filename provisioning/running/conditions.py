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


def _condition(target: Target, steps: Sequence[Step], fleet: Fleet) -> str:
    state = fleet.state(target.name)
    if not any(step.transcript or step.touched for step in steps):
        return "Untouched."
    if state is None:
        return f"Unknown: it could not be read. {fleet.snapshot.unreadable.get(target.name, '')}"
    if all(step.status in (Step.Status.VERIFIED, Step.Status.UNVERIFIED) for step in steps):
        proved = all(step.status == Step.Status.VERIFIED for step in steps)
        return "Changed, read back and saved." if proved else "Changed. Not all of it could be read back."
    if not any(step.touched for step in steps):
        return "Restored."
    moves = {
        key: move
        for key, move in readback.net_moves(step.plan for step in steps).items()
        if move.before != move.after
    }
    missing = readback.unmet(state, moves)
    if state.configuration_digest() == target.before.configuration_digest() and missing:
        return "As it was before the change."
    if missing:
        return f"Partly changed: {len(moves) - len(missing)} of {len(moves)} settings. {some(missing, 4)}."
    saved = all(step.complete for step in steps if step.plan.kind == "save")
    return "Changed." if saved else "Changed, but not known to be saved."
