"""What it takes to put back a past change: the intent that it replaced, and its steps turned round."""

from collections.abc import Sequence
from typing import TypeVar

import pydantic

from core.errors import Conflict
from inventory import intents
from lossless import readback
from lossless.intent import Intent, Network
from lossless.profile import Profile
from lossless.state import State
from lossless.steps import Step
from provisioning.models import Change, Target

Named = TypeVar("Named", bound=Profile | Network)


def restored_intent(change: Change) -> Intent:
    """The current intent, with the profiles and networks that the change altered as they were before it."""
    fabric = change.fabric
    old, new, now = (
        intents.unpack(fabric, change.base_intent),
        intents.unpack(fabric, change.intent),
        intents.current(fabric),
    )
    try:
        return Intent(
            profiles=_put_back(old.profiles, new.profiles, now.profiles),
            networks=_put_back(old.networks, new.networks, now.networks),
        )
    except pydantic.ValidationError as error:
        raise Conflict(f"Later edits rely on this change: {error.errors()[0]['msg']}") from None


def _put_back(old: Sequence[Named], new: Sequence[Named], now: Sequence[Named]) -> tuple[Named, ...]:
    altered = {each.name for each in (*old, *new) if each not in old or each not in new}
    return (
        *(each for each in now if each.name not in altered),
        *(each for each in old if each.name in altered),
    )


def turned_round(target: Target, state: State) -> list[Step] | None:
    """The undo of what ran on a device, or None if the settings that it changed have moved on since.

    The undo restores the device's own objects by name, which planning afresh could not do.
    """
    ran = [step for step in target.steps.all() if step.touched]
    settings = {setting for _, setting in readback.net_moves(step.plan for step in ran)}
    then, now = target.latest.port_by_name, state.port_by_name
    if then.keys() != now.keys() or any(
        getattr(then[name].as_configured, setting) != getattr(now[name].as_configured, setting)
        for name in then
        for setting in settings
    ):
        return None
    if not all(step.plan.can_undo and (step.complete or not step.edits_applied) for step in ran):
        return None
    newest_first = [step.plan for step in reversed(ran) if step.complete]
    return [_inverse(step) for step in sorted(newest_first, key=lambda step: step.kind == "save")]


def _inverse(step: Step) -> Step:
    if step.kind == "save":
        return step.inverse()
    instructions = step.instructions and f"Take back what was done for this: {step.instructions}"
    title = step.title.removeprefix("Undo: ") if step.title.startswith("Undo: ") else f"Undo: {step.title}"
    return step.inverse().replace(title=title, instructions=instructions)
