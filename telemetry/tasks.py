from core import background, jobs
from core.leases import Holder
from core.models import Job
from inventory.models import Fabric
from telemetry import diagnosing, diagnostics, evaluator, poller, rollups

background.service(poller.serve)
background.every(1)(evaluator.request_due)
background.every(300)(rollups.maintain)
background.every(3600)(rollups.tidy_up)


@jobs.handler("evaluate", anywhere=True)
def evaluate(job: Job, holder: Holder) -> None:
    if fabric := Fabric.objects.filter(pk=job.subject_id).first():
        evaluator.evaluate(fabric, holder)


@jobs.handler("evaluate_added", anywhere=True)
def evaluate_added(job: Job, holder: Holder) -> None:
    if fabric := Fabric.objects.filter(pk=job.subject_id).first():
        evaluator.evaluate_added(fabric, holder)


@jobs.handler(diagnostics.JOB, on_interrupted=diagnosing.interrupted)
def diagnose(job: Job, _: Holder) -> None:
    diagnosing.run(job.subject_id)
