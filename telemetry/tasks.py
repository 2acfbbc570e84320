from core import jobs
from core.leases import Holder
from core.models import Job


@jobs.handler("evaluate")
def evaluate(job: Job, _: Holder) -> None:
    """Replaced by the findings evaluator."""
