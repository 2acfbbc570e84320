from core import background, jobs
from core.leases import Holder
from core.models import Job
from inventory.models import Fabric
from telemetry import evaluator

background.every(2)(evaluator.request_due)


@jobs.handler("evaluate")
def evaluate(job: Job, holder: Holder) -> None:
    if fabric := Fabric.objects.filter(pk=job.subject_id).first():
        evaluator.evaluate(fabric, holder)
