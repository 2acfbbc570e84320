from datetime import timedelta

from celery import current_app, shared_task
from django.core.management import call_command
from django.db import connections
from django.db.models import Q
from django.utils import timezone

from core import background, jobs
from core.models import Job
from core.processes import Process

background.every(2)(jobs.sweep)


@shared_task(name="core.run_job")  # type: ignore[untyped-decorator]
def run_job(job_id: int) -> None:
    try:
        jobs.run(job_id)
    finally:
        # A pool has many threads, and idle ones must not use up the database's connections.
        connections.close_all()


@background.every(600)
def tidy_up() -> None:
    """What a job did stays in the audit log, so its own row need not."""
    now = timezone.now()
    Job.objects.filter(
        Q(requested_by="", finished_at__lt=now - timedelta(hours=1))
        | Q(finished_at__lt=now - timedelta(days=30))
    ).delete()
    Process.objects.filter(expires_at__lt=now - timedelta(hours=1)).delete()
    call_command("clearsessions")
    with current_app.connection_for_write() as broker:
        if forget_delivered := getattr(broker.default_channel, "forget_delivered", None):
            forget_delivered()
