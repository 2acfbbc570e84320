"""Holds a run back, in either direction, until the fabric can stand what comes next."""

from collections.abc import Callable, Sequence

from lossless import exposure
from lossless.exposure import Prover, Stages
from lossless.wording import some
from provisioning.models import Change, Status
from provisioning.preview import WavePreview
from provisioning.running import clock, gates
from provisioning.running.context import Context
from provisioning.running.stops import Stop

HEALTH_PATIENCE_SECONDS = 30 * 60
# A Mellanox port can take three minutes to link again after a restart.
RELINK_PATIENCE_SECONDS = 180
RETRY_SECONDS = 5
# Reads older than this no longer prove a spare path.
FRESH_SECONDS = 5


class Guard:
    """`checkpoint` runs during every wait, and raises a `Stop` to end it."""

    def __init__(self, context: Context, checkpoint: Callable[[], None]) -> None:
        self._context, self._checkpoint = context, checkpoint

    def await_health(self, wave: WavePreview, stages: Stages) -> list[str]:
        """Returns the objections that outlasted the wait.

        Storage that an earlier wave unsettled needs time. Storage that was sick to begin with does not get any.
        """
        return self._outlast(
            lambda: gates.health_objections(self._context.snapshot, stages, wave),
            HEALTH_PATIENCE_SECONDS if self._context.change.written else 0,
            lambda objections: f"Waiting before {wave.title}. {' '.join(objections)}",
        )

    def await_paths(self, before: Prover, stages: Stages, *, patient: bool = True) -> list[str]:
        """Returns the links and paths that worked before the stages, were meant to after them, and do not."""
        planned = Prover(exposure.after(before.snapshot, (each for stage in stages for each in stage)))
        return self._outlast(
            lambda: gates.regressions(before, planned, Prover(self._context.snapshot)),
            RELINK_PATIENCE_SECONDS if patient else 0,
            lambda lost: f"Waiting for paths to come back: {some(lost, 3)}.",
        )

    def objections_midway(self, wave: WavePreview, before: Prover, stages: Stages, done: int) -> list[str]:
        """A wave can take minutes, in which the other side may fail. Paths that it has just made do not count."""
        if clock.now() - self._context.looked_at > FRESH_SECONDS:
            self._context.look_around()
        now = self._context.snapshot
        disturbed = exposure.disturbed_ports(each for stage in stages for each in stage)
        if not Prover(now).has_lost_a_spare(before, disturbed):
            return []
        return gates.path_objections(now, stages[done:], wave)

    def _outlast(
        self, look: Callable[[], list[str]], patience: float, told: Callable[[Sequence[str]], str]
    ) -> list[str]:
        deadline = clock.now() + patience
        while (found := look()) and clock.now() < deadline:
            self._context.journal.say(told(found))
            clock.sleep(RETRY_SECONDS)
            self._checkpoint()
            self._context.look_around()
        return found


def require_writable(change: Change) -> None:
    if not Change.objects.filter(pk=change.pk, fabric__changes_enabled=True).exists():
        raise Stop("An admin made the fabric read-only.", Status.REFUSED)
