"""Steps whose commands change several devices at once, such as a setting that a cluster holds."""

from collections.abc import Mapping

from lossless.state import State
from lossless.steps import Step
from lossless.wording import some
from provisioning.briefing import Part


def sent_once(parts: Mapping[str, Part], states: Mapping[str, State]) -> dict[str, Part]:
    """The first device keeps such a step's commands. The others keep the step, to be read back."""
    covered = {(states[name].hostname or name).casefold() for name in parts if name in states}
    first: dict[tuple[str, tuple[str, ...]], tuple[str, Step]] = {}
    shared = {}
    for name, part in sorted(parts.items()):
        steps, refusals = [], list(part.plan.refusals)
        for step in part.plan.steps:
            # A revert's steps were shared out when the original was planned.
            if step.spans and part.goal:
                sender, sent = first.setdefault((step.title, step.spans), (name, step))
                if left_out := [each for each in step.spans if each.casefold() not in covered]:
                    refusals.append(
                        f"{step.title} would also change {some(left_out)}. Put every node in the fabric's "
                        "networks and in this change's scope."
                    )
                if sent.edits != step.edits:
                    refusals.append(f"{step.title} is shared with {sender}, which needs other values.")
                if sender != name:
                    step = step.replace(edits=(), instructions=f"The commands are sent to {sender}.")
            steps.append(step)
        shared[name] = part._replace(plan=part.plan.replace(steps=tuple(steps), refusals=tuple(refusals)))
    return shared
