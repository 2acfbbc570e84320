from datetime import timedelta
from typing import Any

from django.utils import timezone

from core import audit, background, jobs
from core.leases import Holder
from core.models import Job
from inventory import search
from inventory.models import Device, Import
from inventory.sheets import imports

KEPT_FOR = timedelta(days=7)


@background.every(60)
def index_new_devices() -> None:
    """Those read before there was a search, and those whose ports were stored some other way."""
    missing = Device.objects.filter(search_text=None).exclude(read_at=None)
    while some := list(missing.values_list("pk", flat=True)[:100]):
        with audit.action():
            search.index(list(missing.filter(pk__in=some).values_list("pk", flat=True)))


def _interrupted(job: Job) -> None:
    imports.abandon(job.subject_id, f"Nothing was imported. {job.error}")


@jobs.handler(imports.JOB, on_interrupted=_interrupted, anywhere=True)
def check_or_import(job: Job, _: Holder) -> dict[str, Any]:
    return imports.run(job.subject_id)


@background.every(3600)
def forget_old_imports() -> None:
    """What they did stays in the audit log."""
    Import.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
