import random
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from core import audit, background, jobs
from core.leases import Holder
from core.models import Job
from drivers.errors import Unreachable
from inventory import cabling, captures, discovery, fabrics
from inventory.models import Device, Fabric

READS = ("test_access", "discover")
# With more reads than this under way in a fabric, its cables are worked out once after them.
FEW_READS = 16


@jobs.handler("test_access")
@jobs.handler("discover")
def discover(job: Job, _: Holder) -> dict[str, Any]:
    """Only a whole read proves that the account may see everything, so a test of access is one too."""
    return {"changed": discovery.discover(_device_of(job), find_cables=_find_cables_soon)}


def _find_cables_soon(fabric: Fabric) -> None:
    """It takes every state of the fabric, so to do it after each of a thousand first reads would take hours."""
    if Job.objects.filter(kind__in=READS, fabric_id=fabric.pk, finished_at=None).count() > FEW_READS:
        jobs.enqueue("find_cables", fabric_id=fabric.pk, subject_id=fabric.pk)
    else:
        cabling.refresh(fabric)


@jobs.handler("find_cables", anywhere=True)
def find_cables(job: Job, _: Holder) -> None:
    with audit.action():
        if fabric := Fabric.objects.filter(pk=job.subject_id).first():
            cabling.refresh(fabric)
            fabrics.reevaluate(fabric.pk)


@jobs.handler(captures.JOB)
def capture(job: Job, _: Holder) -> dict[str, Any]:
    taken = captures.take_and_keep(_device_of(job))
    return {"commands": len(taken.exchanges), "notes": list(taken.notes)}


def _device_of(job: Job) -> Device:
    device = Device.objects.filter(pk=job.subject_id).first()
    if device is None:
        raise Unreachable("The device has been removed.")
    return device


@background.every(5)
def read_due_devices() -> None:
    now = timezone.now()
    due = Device.objects.filter(Q(next_read_at=None) | Q(next_read_at__lte=now), endpoints__pin__gt="")
    for device in due.select_related("fabric").distinct():
        interval = timedelta(seconds=device.fabric.read_interval_seconds)
        # The first wait is random, which spreads the reads of devices that were added together.
        wait = interval if device.next_read_at else interval * random.random()
        Device.objects.filter(pk=device.pk).update(next_read_at=now + wait)
        if device.next_read_at or not device.read_at:
            jobs.enqueue("discover", fabric_id=device.fabric_id, subject_id=device.pk)
