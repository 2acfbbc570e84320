"""Undoes a change's waves with their previewed undo, newest first, behind the same gates."""

from collections.abc import Sequence

from lossless import readback
from lossless.exposure import DeviceStep, Prover, Stages
from lossless.state import State
from lossless.wording import some
from provisioning.models import Step
from provisioning.preview import WavePreview
from provisioning.running import gates
from provisioning.running.context import Context
from provisioning.running.guard import Guard, require_writable
from provisioning.running.journal import by_device, by_stage
from provisioning.running.sending import Sender
from provisioning.running.stops import Interruption, Stop, Wait


class Backward:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._journal, self._fleet = context.journal, context.fleet
        self._guard = Guard(context, lambda: require_writable(context.change))
        self._last_undone: tuple[Prover, Stages] | None = None

    def run(self, *, down_to: int = 1) -> None:
        """Undo wave `down_to` and all after it. Raises a `Stop` unless the devices are seen to be restored."""
        self._context.view_everything()
        self._context.forget_new_networks()
        numbered = list(enumerate(self._context.waves, 1))[down_to - 1 :]
        # Saving comes last in this direction too: it is the restored configuration that has to be kept.
        for number, wave in sorted(numbered, key=lambda pair: (pair[1].kind == "save", -pair[0])):
            if touched := [step for step in self._journal.wave(number) if step.touched]:
                self._journal.update(
                    undoing=True,
                    waves_done=min(self._context.change.waves_done, number - 1),
                    message=f"Undoing wave {number}: {wave.title}.",
                )
                # Nothing takes a reboot back. Undoing what it brought into force asks for another.
                self._mark_undone([step for step in touched if step.plan.kind == "reboot"])
                if steps := [step for step in touched if step.plan.kind != "reboot"]:
                    self._undo_wave(wave, steps)

    def _undo_wave(self, wave: WavePreview, steps: list[Step]) -> None:
        self._context.look_around()
        if self._last_undone and wave.kind != "save":
            # Whatever stays away is for the gates below to judge.
            self._guard.await_paths(*self._last_undone)
        # The newest wave may be what made storage sick, so its undo cannot wait for health.
        wave = wave.replace(outages=(*wave.outages, *self._context.dismiss_newcomers()))
        later = (step for step in self._journal.steps if step.wave > steps[0].wave)
        is_newest = not any(step.transcript and step.plan.kind != "save" for step in later)
        objections = [] if is_newest else self._guard.await_health(wave, _inverses(by_stage(steps)[::-1]))
        for name, own in by_device(steps).items():
            state = self._read(name)
            edited = state.configuration_digest() != self._journal.targets[name].latest.configuration_digest()
            self._journal.saw({name: self._fleet.text(name)}, edited_by_others=edited)
            # No read can show that a step is gone if none could show that it was there.
            unseen = any(step.transcript and not step.plan.can_read_back for step in own)
            if not unseen and not self._remains(name, own, exactly=True):
                self._mark_undone(own)
            else:
                self._require_undoable(name, own, state)
        stages = by_stage(step for step in steps if step.touched)[::-1]
        before, inverses = Prover(self._context.snapshot), _inverses(stages)
        for done, stage in enumerate(stages):
            require_writable(self._context.change)
            if done:
                objections = self._guard.objections_midway(wave, before, inverses, done)
            else:
                objections += gates.path_objections(before.snapshot, inverses, wave)
            if objections:
                raise Stop(f"Undoing {wave.title} is not safe now. {' '.join(objections)}")
            self._undo_stage(stage, steps)
            self._last_undone = before, inverses

    def _require_undoable(self, name: str, steps: Sequence[Step], state: State) -> None:
        if not self._journal.targets[name].is_same_device(state):
            raise Stop(f"{name} has been replaced or upgraded since, so the previewed undo may not fit it.")
        for step in steps:
            if step.plan.by_hand or not step.plan.can_undo:
                # Only a read could show that it was put back by hand.
                advice = (
                    "Put it back by hand, then undo again"
                    if step.plan.can_read_back
                    else "Resume, or leave it"
                )
                raise Stop(f"Dropless cannot undo this on {name}: {step.plan.title}. {advice}.")
        taken = readback.overtaken(state, readback.net_moves(step.plan for step in steps))
        if taken and self._journal.targets[name].edited_by_others and all(step.complete for step in steps):
            raise Stop(f"Somebody has changed {name} since, so it was not undone: {some(taken, 3)}.")

    def _undo_stage(self, stage: list[Step], wave: list[Step]) -> None:
        devices = by_device(stage)
        applied = {step.pk: step.edits_applied for step in stage}

        def undo_all(name: str) -> bool:
            return all(
                Sender(self._journal, self._fleet, step).backward() for step in reversed(devices[name])
            )

        connected = self._fleet.in_parallel(undo_all, devices)
        self._context.read_back(devices)
        if lost := [name for name, held in connected.items() if not held]:
            raise Interruption(f"The connection to {some(lost)} was lost during the undo.")
        self._context.await_settling(
            {name: [step.plan.inverse() for step in reversed(own)] for name, own in devices.items()}
        )
        failures = []
        for name, steps in devices.items():
            self._read(name)
            # The whole configuration can match only once the device's first step of the wave is undone.
            last = by_device(wave)[name][0] in steps
            if remains := self._remains(
                name, steps, exactly=last and not self._journal.targets[name].edited_by_others
            ):
                rejected = " ".join(dict.fromkeys(step.error for step in steps if step.error))
                error = f"What remains: {some(remains)}. {rejected}".strip()
                failures.append(f"{name}: {error}")
                for step in steps:
                    self._journal.mark_and_audit(
                        step, Step.Status.UNDO_FAILED, error=error, edits_applied=applied[step.pk]
                    )
            else:
                self._mark_undone(steps)
        if failures:
            raise Stop(f"The undo failed. {' '.join(failures)}")

    def _remains(self, name: str, steps: Sequence[Step], *, exactly: bool) -> list[str]:
        """What the device still shows of these steps. `exactly` also looks for objects left behind."""
        target, state = self._journal.targets[name], self._fleet.snapshot.states[name]
        if steps[0].plan.kind == "save":
            if state.saved_digest() == target.before.saved_digest():
                return []
            everything = (step.plan.inverse() for step in reversed(by_device(self._journal.steps)[name]))
            unsaved = readback.unsaved(state, readback.net_moves(everything))
            return unsaved or (["its saved configuration"] if steps[0].status != Step.Status.UNDOING else [])
        moves = readback.net_moves(step.plan.inverse() for step in reversed(steps))
        if wrong := readback.unmet(state, moves):
            return wrong
        if state.reboot_pending and readback.in_force(target.before, moves):
            self._require_in_force(name, state, moves)
        if not exactly:
            return []
        # A reboot takes a device further back than this wave, to how an earlier one found it.
        earlier = {
            step.digest_before for step in by_device(self._journal.steps)[name] if step.wave <= steps[0].wave
        }
        if state.configuration_digest() not in earlier:
            return ["its configuration is not what it was"]
        if readback.in_force(target.before, moves) and not readback.in_force(state, moves):
            return ["its old settings are not in force"]
        return []

    def _require_in_force(self, name: str, state: State, moves: readback.Moves) -> None:
        """Waits for the operator to reboot a device that has its old settings back, but only staged."""
        reboots = (step for step in by_device(self._journal.steps)[name] if step.plan.kind == "reboot")
        reboot = next(reboots, None)
        if reboot is None or readback.in_force(state, moves):
            return
        stages, wave = [[DeviceStep(name, reboot.plan)]], self._context.waves[reboot.wave - 1]
        snapshot = self._context.snapshot
        objections = gates.path_objections(snapshot, stages, wave) + gates.health_objections(
            snapshot, stages, wave
        )
        if objections:
            raise Wait(
                f"{name} needs a reboot to finish the undo, but that is not safe yet. {' '.join(objections)}"
            )
        raise Wait(f"{name}: Reboot to bring its old settings back. {reboot.plan.instructions}")

    def _read(self, name: str) -> State:
        if state := self._fleet.state(name):
            return state
        raise Interruption(f"{name} could not be read. {self._fleet.snapshot.unreadable[name]}")

    def _mark_undone(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self._journal.mark_and_audit(step, Step.Status.UNDONE, edits_applied=0, in_doubt=False)


def _inverses(stages: Sequence[Sequence[Step]]) -> Stages:
    return [[DeviceStep(step.target.name, step.plan.inverse()) for step in stage[::-1]] for stage in stages]
