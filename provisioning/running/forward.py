"""Runs a change's waves: prove, send, read back, watch, and only then go on."""

import threading
from collections.abc import Callable, Sequence

from django.utils import timezone

from core import disk
from lossless import readback
from lossless.exposure import DeviceStep, Prover, Stages
from lossless.topology import Topology
from lossless.values import PortRef
from lossless.wording import some
from provisioning import crew, lifecycle
from provisioning.models import Change, Status, Step
from provisioning.preview import WavePreview
from provisioning.running import gates
from provisioning.running.context import Context
from provisioning.running.guard import Guard, require_writable
from provisioning.running.journal import Mark, by_device, by_stage
from provisioning.running.sending import Sender
from provisioning.running.soak import DropWatch
from provisioning.running.stops import Interruption, Stop, UndoAll, UndoWave, Wait
from provisioning.running.verifying import Verifier


class Forward:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._journal, self._fleet, self._change = context.journal, context.fleet, context.change
        self._soak_seconds = context.change.fabric.soak_seconds
        self._may_go_on = Change.objects.filter(
            pk=self._change.pk, fabric__changes_enabled=True, cancel_requested=False
        )
        self._guard, self._verifier = Guard(context, self._checkpoint), Verifier(context)
        topology = Topology(context.snapshot)
        self._ports_by_side: dict[str, set[PortRef]] = {}
        for network, ref in context.intent.memberships():
            if ref.device in context.involved:
                self._ports_by_side.setdefault(network.side, set()).update(topology.wires(ref))
        self.drops = DropWatch(context.fleet, set().union(*self._ports_by_side.values()), self._checkpoint)

    def run(self) -> None:
        """Raises a `Stop` unless every wave is applied and verified."""
        self._journal.say("Reading the devices.")
        self._context.look_around()
        waiting = (step for step in self._journal.steps if step.status == Step.Status.WAITING)
        for name, steps in by_device(waiting).items():
            self._verifier.confirm_by_hand(name, steps)
        for number, wave in enumerate(self._context.waves, 1):
            if number > self._change.waves_done:
                self._run_wave(
                    wave, self._journal.wave(number), f"Wave {number} of {len(self._context.waves)}"
                )
                self._journal.update(waves_done=number)
        self._context.view_everything()
        self._verifier.require_all_in_place()

    def _run_wave(self, wave: WavePreview, steps: list[Step], label: str) -> None:
        self._checkpoint()
        self._require_may_start(wave)
        self._context.view_around([each for stage in _planned(steps) for each in stage])
        watched = self._soak_seconds > 0 and wave.kind != "save"
        if watched and not self.drops.has_learnt:
            self._journal.say(f"{label}: measuring drops as they are now.")
            self.drops.learn_usual(self._soak_seconds)
            self._context.look_around()
        self._journal.say(f"{label}: proving that every host has another path.")
        self._pass_gates(wave, _planned([step for step in steps if not step.complete]))
        before, stages = Prover(self._context.snapshot), _planned(steps)
        self._begin(steps)
        for done, stage in enumerate(by_stage(steps)):
            if done and (objections := self._guard.objections_midway(wave, before, stages, done)):
                raise Stop(f"{wave.title} was stopped partway. {' '.join(objections)}", Status.REFUSED)
            self._journal.say(f"{label}: {wave.title}.")
            earlier = Prover(self._context.snapshot)
            self._send(stage)
            self._context.await_settling(
                {name: [step.plan for step in own] for name, own in by_device(stage).items()}
            )
            if problems := self._verifier.problems_in(stage):
                raise _failure(stage)(" ".join(problems))
            if any(step.plan.alone for step in steps):
                self._context.look_around(just_read=by_device(stage))
            if stage[0].plan.alone:
                self._require_paths_back(earlier, _planned(stage), patient=True)
        if wave.kind == "save":
            return
        self._context.look_around(just_read=by_device(by_stage(steps)[-1]))
        self._require_paths_back(before, stages, patient=True)
        if watched:
            self._journal.say(f"{label}: watching drops and paths for {self._soak_seconds} s.")
            unsettled = {ref for side in wave.unsettled_sides for ref in self._ports_by_side.get(side, ())}
            if worse := self.drops.watch(self._soak_seconds, ignoring=unsettled):
                raise UndoWave(f"Drops rose after {wave.title}: {worse}")
            self._context.look_around()
            self._require_paths_back(before, stages, patient=False)

    def _checkpoint(self) -> None:
        crew.together(self._look_for_stops, None)

    def _look_for_stops(self, _: object) -> None:
        if self._may_go_on.exists():
            return
        require_writable(self._change)
        if Change.objects.filter(pk=self._change.pk, cancel_requested=True).exists():
            # A save is undone by saving the old settings, so it cannot be undone by itself.
            saving = self._context.waves[self._change.waves_done].kind == "save"
            raise (Stop if saving else UndoWave)("It was cancelled.", Status.CANCELLED)

    def _require_may_start(self, wave: WavePreview) -> None:
        # Only between waves: the disk's reserve is for a wave or an undo to finish in.
        if shortage := disk.shortage():
            raise Stop(shortage, Status.REFUSED)
        end = self._change.window_end
        if end and timezone.now() > end and wave.kind != "save":
            raise Stop(f"The maintenance window closed before {wave.title}.", Status.REFUSED)

    def _pass_gates(self, wave: WavePreview, stages: Stages) -> None:
        def path_objections() -> list[str]:
            self._require_preview_holds()
            return gates.path_objections(self._context.snapshot, stages, wave)

        looked_at = self._context.looked_at
        objections = path_objections() or self._guard.await_health(wave, stages)
        if not objections and self._context.looked_at != looked_at:
            objections = path_objections()
        if objections:
            raise Stop(f"{wave.title} was not started. {' '.join(objections)}", Status.REFUSED)
        self._require_may_start(wave)

    def _require_preview_holds(self) -> None:
        """Checks every device with steps to come, so that a run does not start what it cannot finish."""
        for name, steps in by_device(self._journal.steps).items():
            if all(step.complete for step in steps):
                continue
            target, state = self._journal.targets[name], self._fleet.state(name)
            if state is None:
                raise Stop(f"{name} could not be read. {self._fleet.snapshot.unreadable[name]}")
            if self._fleet.text(name) == target.latest_text:
                continue
            known = target.latest
            edited = state.configuration_digest() != known.configuration_digest()
            if gates.moved(known, state) and (why := gates.why_stale(target, steps, state)):
                raise Stop(why, Status.STALE)
            self._journal.saw({name: self._fleet.text(name)}, edited_by_others=edited)

    def _begin(self, steps: list[Step]) -> None:
        marks: list[Mark] = []
        for name, own in by_device(steps).items():
            if not any(step.touched for step in own):
                digest = self._fleet.snapshot.states[name].configuration_digest()
                marks += (Mark(step, {"digest_before": digest, "error": ""}) for step in own)
        self._journal.mark_all(marks)
        if self._change.own_revision is None:
            with self._journal.action():
                lifecycle.make_intent_current(self._change)

    def _send(self, stage: list[Step]) -> None:
        todo = by_device(step for step in stage if not step.complete)
        if by_hand := [step for steps in todo.values() for step in steps if step.plan.by_hand]:
            self._journal.update(written=True)
            for step in by_hand:
                self._journal.mark_and_audit(step, Step.Status.WAITING)
            first = by_hand[0]
            raise Wait(f"{first.target.name}: {first.plan.title}. {first.plan.instructions}")
        self._checkpoint()
        self._journal.update(written=True)
        stopping = threading.Event()

        def send_all(name: str) -> None:
            try:
                for step in todo[name]:
                    if not stopping.is_set():
                        self._checkpoint()
                    # Another device's step may have failed while that was looked up.
                    if not stopping.is_set():
                        self._send_step(step)
                    if not step.complete:
                        stopping.set()
            except BaseException:
                stopping.set()
                raise

        try:
            self._fleet.in_parallel(send_all, todo)
        except Stop:
            self._context.read_back(todo)
            if not any(step.status == Step.Status.INTERRUPTED for step in stage):
                raise
        else:
            self._context.read_back(by_device(stage))
        for status, stop in ((Step.Status.INTERRUPTED, Interruption), (Step.Status.FAILED, _failure(stage))):
            if errors := [f"{step.target.name}: {step.error}" for step in stage if step.status == status]:
                raise stop(" ".join(errors))

    def _send_step(self, step: Step) -> None:
        """A step that was cut short goes on from the first edit that the device does not have."""
        state, edits = self._fleet.snapshot.states[step.target.name], step.plan.edits
        first, doubted = step.edits_applied, False
        if step.status == Step.Status.FAILED and step.plan.kind == "save":
            first = 0
        elif step.in_doubt and gates.still_needs(step.target, state, edits[first - 1]):
            first, doubted = first - 1, True
        # Closing lines, such as a restart, leave no trace that a read is sure to show.
        closed = not step.plan.closing or step.closing_sent
        moves = readback.net_moves([step.plan])
        if step.touched and first == len(edits) and closed and readback.in_force(state, moves):
            self._journal.mark_and_audit(step, Step.Status.SENT, in_doubt=False, error="")
        else:
            Sender(self._journal, self._fleet, step).forward(first, doubted=doubted)

    def _require_paths_back(self, before: Prover, stages: Stages, *, patient: bool) -> None:
        if lost := self._guard.await_paths(before, stages, patient=patient):
            raise UndoWave(f"Paths did not come back: {some(lost, 3)}.")


def _planned(steps: Sequence[Step]) -> Stages:
    return [[DeviceStep(step.target.name, step.plan) for step in stage] for stage in by_stage(steps)]


def _failure(stage: Sequence[Step]) -> Callable[[str], Stop]:
    if stage[0].plan.kind == "save":
        return lambda why: Stop(f"Applied, but not saved. {why}")
    return UndoAll
