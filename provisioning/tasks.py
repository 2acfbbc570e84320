from core import jobs
from core.leases import Holder
from core.models import Job
from provisioning import lifecycle, planning
from provisioning.models import Change, Status, Target
from provisioning.running import runner


def _change(job: Job) -> Change:
    return Change.objects.select_related("fabric").defer(*Change.BULKY).get(pk=job.subject_id)


def _planning_lost(job: Job) -> None:
    if change := Change.objects.filter(pk=job.subject_id, status=Status.PLANNING).first():
        lifecycle.move(change, Status.FAILED, f"Planning did not finish. {job.error}")


def _run_lost(job: Job) -> None:
    if change := Change.objects.filter(pk=job.subject_id).first():
        runner.interrupt(change, job.error)


def _survey_lost(job: Job) -> None:
    unread = Target.objects.filter(change=job.subject_id, condition=runner.BEING_READ)
    unread.update(condition=f"Unknown: it could not be read. {job.error}")


@jobs.handler("plan", queue=jobs.CHANGES_QUEUE, on_interrupted=_planning_lost)
def plan(job: Job, _: Holder) -> None:
    planning.plan(_change(job))


@jobs.handler("run_change", queue=jobs.CHANGES_QUEUE, on_interrupted=_run_lost)
def run_change(job: Job, holder: Holder) -> None:
    runner.run(_change(job), holder)


@jobs.handler("survey", queue=jobs.CHANGES_QUEUE, on_interrupted=_survey_lost)
def survey(job: Job, _: Holder) -> None:
    runner.survey(_change(job))
