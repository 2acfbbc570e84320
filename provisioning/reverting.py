"""What it takes to put back a past change: the intent that it replaced, and its steps turned round."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import pydantic

from core.errors import Conflict
from inventory import intents
from inventory.models import Fabric
from lossless import readback
from lossless.intent import Attachment, Cluster, Intent, Network
from lossless.profile import Profile
from lossless.state import State
from lossless.steps import Step, undo_order
from provisioning.models import Target

Named = TypeVar("Named", bound=Profile | Network | Cluster | Attachment)


def carried_over(fabric: Fabric, before: Mapping[str, Any], after: Mapping[str, Any]) -> Intent:
    """The current intent, with each part that differs between two stored ones as in `after`."""
    old, new, now = intents.unpack(fabric, before), intents.unpack(fabric, after), intents.current(fabric)
    try:
        return now.having(
            **{
                part: _merged(*(getattr(each, part) for each in (old, new, now)))
                for part in Intent.model_fields
            }
        )
    except pydantic.ValidationError as error:
        raise Conflict(f"That does not fit with later edits: {error.errors()[0]['msg']}") from None


def _merged(old: Sequence[Named], new: Sequence[Named], now: Sequence[Named]) -> tuple[Named, ...]:
    altered = {each.name for each in (*old, *new) if each not in old or each not in new}
    return (
        *(each for each in now if each.name not in altered),
        *(each for each in new if each.name in altered),
    )


def turned_round(target: Target, state: State) -> list[Step] | None:
    """The undo of what ran on a device, or None if the settings that it changed have moved on since.

    The undo restores the device's own objects by name, which planning afresh could not do.
    """
    ran = [step for step in target.steps.all() if step.touched]
    settings = {setting for step in ran for effect in step.plan.effects for setting in effect.changed}
    if readback.overtaken(state, readback.net_moves(step.plan for step in ran if step.complete)):
        return None
    if target.latest.sent != state.sent:
        return None
    then, now = target.latest.port_by_name, state.port_by_name
    if then.keys() != now.keys() or any(
        getattr(then[name].as_configured, setting) != getattr(now[name].as_configured, setting)
        for name in then
        for setting in settings
    ):
        return None
    if not all(step.plan.can_undo and (step.complete or not step.edits_applied) for step in ran):
        return None
    return [_inverse(step) for step in undo_order([step.plan for step in ran if step.complete])]


def _inverse(step: Step) -> Step:
    if step.kind == "reboot":
        return step.inverse()
    if step.kind == "save" and all(edit.do == edit.undo for edit in step.edits):
        return step
    instructions = (
        step.instructions
        if step.offline
        else step.instructions and f"Take back what was done for this: {step.instructions}"
    )
    title = step.title.removeprefix("Undo: ") if step.title.startswith("Undo: ") else f"Undo: {step.title}"
    return step.inverse().replace(title=title, instructions=instructions)
