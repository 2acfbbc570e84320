"""Decides, from what the devices show, whether steps were carried out."""

from collections.abc import Iterator

from lossless import readback
from lossless.compare import differing
from lossless.state import State
from lossless.waves import Release, release_of
from lossless.wording import SETTING_LABELS, some
from provisioning.models import ProvenRelease, Step
from provisioning.running.context import Context
from provisioning.running.journal import Mark, by_device
from provisioning.running.stops import Interruption, Stop, Wait


class Verifier:
    def __init__(self, context: Context) -> None:
        self._journal, self._fleet = context.journal, context.fleet
        self._steps_on = by_device(context.journal.steps)
        self._proven: set[Release] = set()

    def problems_in(self, stage: list[Step]) -> list[str]:
        """Gives each step that was sent its verdict."""
        verdicts: list[Mark] = []
        try:
            return list(self._judge(stage, verdicts))
        finally:
            self._journal.mark_all(verdicts)

    def _judge(self, stage: list[Step], verdicts: list[Mark]) -> Iterator[str]:
        for name, steps in by_device(step for step in stage if step.status == Step.Status.SENT).items():
            state = self._fleet.state(name)
            if state is None:
                raise Interruption(f"{name} could not be read back. {self._fleet.snapshot.unreadable[name]}")
            if wrong := self._not_as_planned(name, steps, state):
                error = f"It accepted the commands, but {some(wrong, 3)}."
                yield f"{name}: {error}"
                for step in steps:
                    self._journal.mark_and_audit(step, Step.Status.FAILED, error=error)
                continue
            verdicts += (Mark(step, {"status": _verdict(step, state)}) for step in steps)
            if any(step.plan.can_read_back and step.plan.kind == "configure" for step in steps):
                self._note_proven(release_of(self._fleet.snapshot, name))

    def _note_proven(self, release: Release) -> None:
        if release not in self._proven:
            ProvenRelease.objects.get_or_create(platform=release[0], version=release[1])
            self._proven.add(release)

    def _not_as_planned(self, name: str, steps: list[Step], state: State) -> list[str]:
        target, own = self._journal.targets[name], self._steps_on[name]
        if wrong := readback.unmet(state, readback.net_moves(step.plan for step in steps)):
            return wrong
        to_come = [step for step in own if not step.complete]
        if any(step.plan.kind != "save" for step in to_come) or not all(
            step.plan.can_read_back for step in own
        ):
            return []
        moves = readback.net_moves(step.plan for step in own)
        again = target.replanned(state)
        if again is None or target.goal is None:
            return readback.unsaved(state, moves) if steps[0].plan.kind == "save" else []
        ports = state.port_by_name
        if gone := target.goal.ports.keys() - ports.keys():
            return [f"it no longer reports {some(gone)}"]
        wrong = [
            f"{port} {SETTING_LABELS[setting]} is not in force"
            for port, wanted in target.goal.ports.items()
            for setting in differing(wanted, ports[port].in_force, state.role)
            if (port, setting) in moves
        ]
        # Where the saved configuration cannot be read, a planner may always ask for a save.
        kinds = ("configure",) if to_come or not state.saved_known else ("configure", "save")
        return wrong or [f"it still needs: {step.title}" for step in again.steps if step.kind in kinds]

    def confirm_by_hand(self, name: str, steps: list[Step]) -> None:
        state = self._fleet.state(name)
        if state is None:
            raise Wait(f"{name} could not be read. {self._fleet.snapshot.unreadable[name]}")
        plans = [step.plan for step in steps]
        wrong = readback.unmet(state, {**readback.net_moves(plans), **readback.awaited(plans)})
        if state.reboot_pending and any(step.plan.kind == "reboot" for step in steps):
            wrong.append("it still needs a reboot")
        if wrong:
            raise Wait(
                f"{name} does not show the step as done: {some(wrong, 3)}. {steps[0].plan.instructions}"
            )
        for step in steps:
            shown = readback.moves_of(step.plan) or step.plan.awaits or step.plan.kind == "reboot"
            proved = step.plan.can_read_back and shown
            status = Step.Status.VERIFIED if proved else Step.Status.UNVERIFIED
            self._journal.mark_and_audit(step, status, edits_applied=len(step.plan.edits))
        # More may have been altered during the wait than was asked for.
        to_come = [step.plan for step in self._steps_on[name] if not step.complete]
        if not all(plan.by_hand for plan in to_come):
            if overtaken := readback.overtaken(state, readback.net_moves(to_come)):
                raise Stop(f"{name} has been changed since this was planned: {some(overtaken, 3)}.")
            if not self._journal.targets[name].is_same_device(state):
                raise Stop(f"{name} has been replaced or upgraded since this was planned.")
        self._journal.saw({name: self._fleet.text(name)})

    def require_all_in_place(self) -> None:
        """A device that was finished early may have been put back while the others were changed."""
        for name, steps in self._steps_on.items():
            moves = readback.net_moves(step.plan for step in steps)
            on_ports = {(port, setting): move for (port, setting), move in moves.items() if port}
            if (state := self._fleet.state(name)) and (wrong := readback.unmet(state, on_ports)):
                raise Stop(f"{name} has been changed since it was read back: {some(wrong, 3)}.")


def _verdict(step: Step, state: State) -> Step.Status:
    """For a step of which the read shows nothing amiss."""
    proved = step.plan.can_read_back and (step.plan.kind != "save" or state.saved_known)
    return Step.Status.VERIFIED if proved else Step.Status.UNVERIFIED
