"""Takes a change from `running` to a status that says what became of the devices."""

from django.utils import timezone

from core import audit, jobs
from core.errors import Conflict
from core.leases import Holder
from inventory import discovery, fabrics
from lossless.wording import some
from provisioning import lifecycle, planning
from provisioning.fleet import Fleet
from provisioning.models import HOLDING, Change, Status, Step, Target
from provisioning.running import conditions
from provisioning.running.backward import Backward
from provisioning.running.context import Context
from provisioning.running.forward import Forward
from provisioning.running.journal import Journal, by_device, record_step
from provisioning.running.stops import Interruption, Stop, UndoAll, UndoWave, Wait

BEING_READ = "Being read."


def run(change: Change, holder: Holder) -> None:
    if not _claim(change):
        return
    journal = Journal(change, holder)
    with Fleet(change.fabric, holder) as fleet:
        try:
            _take_devices(journal, fleet)
            context = Context(journal, fleet)
            status, message = (
                _undo(context, "It was undone on request.") if change.undoing else _apply(context)
            )
        except Stop as stop:
            status, message = _outcome(journal, stop, str(stop))
        with journal.action():
            for name, steps in by_device(journal.steps).items():
                conditions.note(journal.targets[name], steps, fleet)
            journal.finish(status, message)
            fabrics.reevaluate(change.fabric_id)


def _claim(change: Change) -> bool:
    with audit.action():
        change.refresh_from_db()
        if change.status == Status.SCHEDULED:
            try:
                fabrics.require_idle(change.fabric_id)
            except Conflict as conflict:
                lifecycle.move(change, Status.REFUSED, str(conflict))
                return False
            lifecycle.move(change, Status.RUNNING)
        if change.status != Status.RUNNING:
            return False
        lifecycle.update(change, started_at=change.started_at or timezone.now())
        return True


def _take_devices(journal: Journal, fleet: Fleet) -> None:
    change = journal.change
    if planning.digest_of(change) != change.approved_digest:
        raise Stop("The stored plan is not the one that was approved.", Status.REFUSED)
    if not change.undoing and (why := lifecycle.why_overtaken(change)):
        raise Stop(why, Status.STALE)
    if gone := journal.targets.keys() - fleet.devices.keys():
        raise Stop(f"{min(gone)} has been removed or renamed.", Status.STALE)
    names = {discovery.write_lease(fleet.devices[name]): name for name in journal.targets}
    # A change that is waiting or interrupted has no worker, and so no leases, but still holds its devices.
    others = Target.objects.filter(change__status__in=HOLDING).exclude(change=change)
    lean = others.select_related("device").defer(*Target.BULKY)
    held = {discovery.write_lease(each.device) for each in lean if each.device}
    if busy := names.keys() - (journal.holder.acquire_many(names) - held):
        raise Stop(f"A change in another fabric holds {names[min(busy)]}.", Status.REFUSED)
    # From here on, all of this worker's leases end together.
    journal.holder.renew()


def _apply(context: Context) -> tuple[Status, str]:
    forward = Forward(context)
    try:
        forward.run()
    except UndoAll as failure:
        return _undo(context, str(failure), failure)
    except UndoWave as regression:
        return _undo(context, str(regression), regression, down_to=context.change.waves_done + 1)
    unwatched = forward.drops.unwatched
    note = (
        f"Drops could not be watched on {some(map(str, unwatched))}, for lack of counters."
        if unwatched
        else ""
    )
    if any(step.status == Step.Status.UNVERIFIED for step in context.journal.steps):
        return (
            Status.APPLIED_UNVERIFIED,
            f"Everything was sent, but not all of it could be read back. {note}".strip(),
        )
    return Status.APPLIED, note


def _undo(context: Context, why: str, cause: Stop | None = None, *, down_to: int = 1) -> tuple[Status, str]:
    try:
        Backward(context).run(down_to=down_to)
    except Stop as stop:
        return _outcome(context.journal, stop, f"{why} {stop}")
    return _outcome(context.journal, cause or Stop(why, Status.CANCELLED), why)


def _outcome(journal: Journal, stop: Stop, message: str) -> tuple[Status, str]:
    if isinstance(stop, Wait):
        return Status.WAITING, message
    if not any(step.touched for step in journal.steps):
        sent = any(step.transcript for step in journal.steps)
        journal.update(written=sent)
        doubts = " ".join(
            f"{name}: {doubt}"
            for name, steps in by_device(journal.steps).items()
            if (doubt := conditions.doubt_after_undo(journal.targets[name], steps))
        )
        if sent:
            return Status.ROLLED_BACK, f"{message} {doubts or 'Every device is back as it was.'}"
        return stop.unwritten, f"{message} {doubts}".strip()
    return Status.INTERRUPTED if isinstance(stop, Interruption) else Status.PARTLY_APPLIED, message


def interrupt(change: Change, why: str) -> None:
    """The worker is gone. Call inside an action. Nothing restarts: the devices are only read."""
    if change.status not in (Status.RUNNING, Status.SCHEDULED):
        return
    for step in change.steps.filter(status__in=[Step.Status.RUNNING, Step.Status.UNDOING]):
        if step.status == Step.Status.RUNNING:
            step.status, step.error = Step.Status.INTERRUPTED, why
            step.save(update_fields=["status", "error"])
        record_step(step, step.transcript)
    if not change.written:
        lifecycle.move(change, Status.FAILED, f"{why} Nothing had been written.")
        return
    change.targets.update(condition=BEING_READ)
    lifecycle.move(change, Status.INTERRUPTED, why)
    jobs.enqueue("survey", fabric_id=change.fabric_id, subject_id=change.pk)


def survey(change: Change) -> None:
    """Read the devices of an interrupted change, so that the operator can choose to resume or undo."""
    with Fleet(change.fabric) as fleet:
        names = set(change.targets.values_list("name", flat=True)) & fleet.devices.keys()
        fleet.read(names, change_id=change.pk)
    with audit.action():
        if not Change.objects.filter(
            pk=change.pk, status__in=[Status.INTERRUPTED, Status.PARTLY_APPLIED]
        ).exists():
            return
        for target in change.targets.prefetch_related("steps"):
            steps = list(target.steps.all())
            # Only on a device that was being written to is a difference this change's own.
            unread = (Step.Status.INTERRUPTED, Step.Status.SENT, Step.Status.FAILED, Step.Status.UNDOING)
            if fleet.state(target.name) and any(step.status in unread for step in steps):
                target.latest_text = fleet.text(target.name)
                target.save(update_fields=["latest_text"])
            conditions.note(target, steps, fleet)
