"""Runs a change's waves: prove, send, read back, watch, and only then go on."""

import threading
from collections.abc import Callable, Sequence

from django.utils import timezone

from lossless import exposure, readback
from lossless.compare import differing
from lossless.exposure import DeviceStep, Prover
from lossless.topology import Topology
from lossless.values import PortRef
from lossless.waves import release_of
from lossless.wording import SETTING_LABELS, some
from provisioning import lifecycle
from provisioning.models import Change, ProvenRelease, Status, Step
from provisioning.preview import WavePreview
from provisioning.running import clock, gates
from provisioning.running.context import Context
from provisioning.running.journal import by_device, by_stage
from provisioning.running.sending import Sender
from provisioning.running.soak import DropWatch
from provisioning.running.stops import Interruption, Stop, UndoAll, UndoWave, Wait

HEALTH_PATIENCE_SECONDS = 30 * 60
# A Mellanox port can take three minutes to link again after a restart.
RELINK_PATIENCE_SECONDS = 180
RETRY_SECONDS = 5


class Forward:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._journal, self._fleet, self._change = context.journal, context.fleet, context.change
        self._soak_seconds = context.change.fabric.soak_seconds
        topology = Topology(context.snapshot)
        self._ports_by_side: dict[str, set[PortRef]] = {}
        for network, ref in context.intent.memberships():
            if ref.device in context.involved:
                self._ports_by_side.setdefault(network.side, set()).update(topology.wires(ref))
        self._drops = DropWatch(context.fleet, set().union(*self._ports_by_side.values()), self._checkpoint)

    def run(self) -> None:
        """Raises a `Stop` unless every wave is applied and verified."""
        self._journal.say("Reading the devices.")
        self._context.look_around()
        waiting = (step for step in self._journal.steps if step.status == Step.Status.WAITING)
        for name, steps in by_device(waiting).items():
            self._confirm_by_hand(name, steps)
        for number, wave in enumerate(self._context.waves, 1):
            if number > self._change.waves_done:
                self._run_wave(
                    wave, self._journal.wave(number), f"Wave {number} of {len(self._context.waves)}"
                )
                self._journal.update(waves_done=number)

    def _run_wave(self, wave: WavePreview, steps: list[Step], label: str) -> None:
        self._checkpoint()
        end = self._change.window_end
        if end and timezone.now() > end and wave.kind != "save":
            raise Stop(f"The maintenance window closed before {wave.title}.", Status.REFUSED)
        watched = self._soak_seconds > 0 and wave.kind != "save"
        if watched:
            self._journal.say(f"{label}: measuring drops as they are now.")
            self._drops.learn_usual(self._soak_seconds)
            if not self._change.written:
                self._context.look_around()
        self._journal.say(f"{label}: proving that every host has another path.")
        self._pass_gates(wave, [step for step in steps if not step.complete])
        before = Prover(self._context.snapshot)
        self._begin(steps)
        for stage in by_stage(steps):
            self._journal.say(f"{label}: {wave.title}.")
            self._send(stage)
            self._context.await_settling(
                {name: [step.plan for step in own] for name, own in by_device(stage).items()}
            )
            self._verify(stage)
        if wave.kind == "save":
            return
        self._context.look_around(just_read=by_device(by_stage(steps)[-1]))
        self._require_paths_back(before, steps, RELINK_PATIENCE_SECONDS)
        if watched:
            self._journal.say(f"{label}: watching drops and paths for {self._soak_seconds} s.")
            unsettled = {ref for side in wave.unsettled_sides for ref in self._ports_by_side.get(side, ())}
            if worse := self._drops.watch(self._soak_seconds, ignoring=unsettled):
                raise UndoWave(f"Drops rose after {wave.title}: {worse}")
            self._context.look_around()
            self._require_paths_back(before, steps, 0)

    def _checkpoint(self) -> None:
        cancelled, enabled = Change.objects.values_list("cancel_requested", "fabric__changes_enabled").get(
            pk=self._change.pk
        )
        if not enabled:
            raise Stop("An admin made the fabric read-only.", Status.REFUSED)
        if cancelled:
            raise UndoWave("It was cancelled.", Status.CANCELLED)

    def _pass_gates(self, wave: WavePreview, steps: list[Step]) -> None:
        stages = [[DeviceStep(step.target.name, step.plan) for step in stage] for stage in by_stage(steps)]
        # Storage that an earlier wave unsettled needs time. Storage that was sick to begin with does not get any.
        deadline = clock.now() + (HEALTH_PATIENCE_SECONDS if self._change.written else 0)
        while True:
            self._require_preview_holds()
            if objections := gates.path_objections(self._context.snapshot, stages, wave):
                raise Stop(f"{wave.title} was not started. {' '.join(objections)}", Status.REFUSED)
            objections = gates.health_objections(self._context.snapshot, stages, wave)
            if not objections:
                return
            if clock.now() >= deadline:
                raise Stop(f"{wave.title} was not started. {' '.join(objections)}", Status.REFUSED)
            self._journal.say(f"Waiting before {wave.title}. {' '.join(objections)}")
            clock.sleep(RETRY_SECONDS)
            self._checkpoint()
            self._context.look_around()

    def _require_preview_holds(self) -> None:
        """Checks every device with steps to come, so that a run does not start what it cannot finish."""
        for name, steps in by_device(self._journal.steps).items():
            if all(step.complete for step in steps):
                continue
            target, state = self._journal.targets[name], self._fleet.state(name)
            if state is None:
                raise Stop(f"{name} could not be read. {self._fleet.snapshot.unreadable[name]}")
            known = target.latest
            edited = state.configuration_digest() != known.configuration_digest()
            if gates.moved(known, state) and (why := gates.why_stale(target, steps, state)):
                raise Stop(why, Status.STALE)
            self._journal.saw(name, state, edited_by_others=edited)

    def _begin(self, steps: list[Step]) -> None:
        for name, own in by_device(steps).items():
            if not any(step.touched for step in own):
                digest = self._fleet.snapshot.states[name].configuration_digest()
                for step in own:
                    self._journal.mark(step, digest_before=digest, error="")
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

    def _verify(self, stage: list[Step]) -> None:
        problems = []
        for name, steps in by_device(step for step in stage if step.status == Step.Status.SENT).items():
            if self._fleet.state(name) is None:
                raise Interruption(f"{name} could not be read back. {self._fleet.snapshot.unreadable[name]}")
            if wrong := self._not_as_planned(name, steps):
                error = f"It accepted the commands, but {some(wrong, 3)}."
                problems.append(f"{name}: {error}")
                for step in steps:
                    self._journal.mark_and_audit(step, Step.Status.FAILED, error=error)
                continue
            for step in steps:
                self._journal.mark(
                    step, status=Step.Status.VERIFIED if step.plan.can_read_back else Step.Status.UNVERIFIED
                )
            if any(step.plan.can_read_back and step.plan.kind == "configure" for step in steps):
                platform, version = release_of(self._fleet.snapshot, name)
                ProvenRelease.objects.get_or_create(platform=platform, version=version)
        if problems:
            raise _failure(stage)(" ".join(problems))

    def _not_as_planned(self, name: str, steps: list[Step]) -> list[str]:
        target, state = self._journal.targets[name], self._fleet.snapshot.states[name]
        own = by_device(self._journal.steps)[name]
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
        wrong = [
            f"{port} {SETTING_LABELS[setting]} is not in force"
            for port, wanted in target.goal.ports.items()
            for setting in differing(wanted, ports[port].in_force, state.role)
            if (port, setting) in moves
        ]
        kinds = ("configure",) if to_come else ("configure", "save")
        return wrong or [f"it still needs: {step.title}" for step in again.steps if step.kind in kinds]

    def _confirm_by_hand(self, name: str, steps: list[Step]) -> None:
        state = self._fleet.state(name)
        if state is None:
            raise Wait(f"{name} could not be read. {self._fleet.snapshot.unreadable[name]}")
        wrong = readback.unmet(state, readback.net_moves(step.plan for step in steps))
        if state.reboot_pending and any(step.plan.kind == "reboot" for step in steps):
            wrong.append("it still needs a reboot")
        if wrong:
            raise Wait(
                f"{name} does not show the step as done: {some(wrong, 3)}. {steps[0].plan.instructions}"
            )
        self._journal.saw(name, state)
        for step in steps:
            proved = step.plan.can_read_back and (readback.moves_of(step.plan) or step.plan.kind == "reboot")
            status = Step.Status.VERIFIED if proved else Step.Status.UNVERIFIED
            self._journal.mark_and_audit(step, status, edits_applied=len(step.plan.edits))

    def _require_paths_back(self, before: Prover, steps: Sequence[Step], patience: float) -> None:
        """Every link and path that worked before the wave must work again, or be replaced as planned."""
        planned = Prover(
            exposure.after(before.snapshot, (DeviceStep(step.target.name, step.plan) for step in steps))
        )
        deadline = clock.now() + patience
        while lost := gates.regressions(before, planned, Prover(self._context.snapshot)):
            if clock.now() >= deadline:
                raise UndoWave(f"Paths did not come back: {some(lost, 3)}.")
            self._journal.say(f"Waiting for paths to come back: {some(lost, 3)}.")
            clock.sleep(RETRY_SECONDS)
            self._checkpoint()
            self._context.look_around()


def _failure(stage: Sequence[Step]) -> Callable[[str], Stop]:
    if stage[0].plan.kind == "save":
        return lambda why: Stop(f"Applied, but not saved. {why}")
    return UndoAll
