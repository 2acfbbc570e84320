"""Jobs are rows. A Celery message only says "look at this row", so losing or repeating one is harmless."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from core import audit, leases, outages, processes
from core.access import PORTAL, Actor
from core.leases import Holder, LeaseLost
from core.models import Job
from core.text import storable
from drivers.errors import DeviceError

log = logging.getLogger(__name__)

DEFAULT_QUEUE = "default"
CHANGES_QUEUE = "changes"
_SHARED_QUEUE = "anywhere"

Handler = Callable[[Job, Holder], dict[str, Any] | None]


@dataclass(frozen=True)
class Kind:
    handle: Handler
    queue: str
    on_interrupted: Callable[[Job], None] | None
    anywhere: bool = False


_kinds: dict[str, Kind] = {}
_routers: list[Callable[[int], str | None]] = []


def router(group_of: Callable[[int], str | None]) -> Callable[[int], str | None]:
    """Register what gives a fabric's worker group, or None if there is no such fabric."""
    _routers.append(group_of)
    return group_of


def _group(job: Job) -> str | None:
    """None if any worker may run it."""
    kind = _kinds.get(job.kind)
    return None if kind is None or kind.anywhere else _routers[0](job.fabric_id)


def queue_names(queue: str, groups: Iterable[str]) -> list[str]:
    """What a worker of these groups reads."""
    return [_SHARED_QUEUE] * (queue == DEFAULT_QUEUE) + [f"{queue}.{group}" for group in groups]


def handler(
    kind: str,
    *,
    queue: str = DEFAULT_QUEUE,
    on_interrupted: Callable[[Job], None] | None = None,
    anywhere: bool = False,
) -> Callable[[Handler], Handler]:
    """Register what runs jobs of a kind. What it returns becomes the job's result.

    `on_interrupted` runs, inside an action, when the worker vanished or the handler raised anything.
    A job runs on a worker of its fabric's group, unless it talks to no device and so may run `anywhere`.
    """

    def register(handle: Handler) -> Handler:
        _kinds[kind] = Kind(handle, queue, on_interrupted, anywhere)
        return handle

    return register


def enqueue(
    kind: str, *, fabric_id: int, subject_id: int, actor: Actor = PORTAL, not_before: datetime | None = None
) -> Job:
    """Queue a job, unless the same one is waiting. Jobs of one kind and subject never overlap."""
    now = timezone.now()
    with audit.action():
        waiting = Job.objects.filter(kind=kind, subject_id=subject_id, status=Job.Status.QUEUED)
        if not_before is None and (job := waiting.filter(not_before__lte=now).first()):
            return job
        job = Job.objects.create(
            kind=kind,
            fabric_id=fabric_id,
            subject_id=subject_id,
            requested_by=actor.name if actor.user else "",
            not_before=not_before or now,
            announced_at=None if not_before else now,
        )
        if not_before is None:
            transaction.on_commit(partial(_announce, job))
    return job


def _announce(job: Job) -> bool:
    try:
        queue = f"{_kinds[job.kind].queue}.{group}" if (group := _group(job)) else _SHARED_QUEUE
        current_app.send_task("core.run_job", args=[job.pk], queue=queue)
    except Exception as error:
        log.warning("Could not announce %s (%s). It will be announced again.", job, type(error).__name__)
        return False
    return True


def _lease_name(job: Job) -> str:
    return f"job:{job.kind}:{job.subject_id}"


def run(job_id: int) -> None:
    """Run a job if it is due and nobody else has. Any number of deliveries run it once."""
    holder = Holder()
    job = _claim(job_id, holder)
    if job is None:
        return
    about = {"job": job.pk, "kind": job.kind, "fabric": job.fabric_id}
    log.info("%s started.", job, extra=about)
    try:
        with leases.kept(holder):
            result = _kinds[job.kind].handle(job, holder)
        _finish(job, Job.Status.SUCCEEDED, result=storable(result or {}))
    except DeviceError as error:
        _abandon(job, storable(str(error)), Job.Status.FAILED, error_kind=error.kind)
    except LeaseLost:
        log.warning("%s lost its lease and stopped.", job, extra=about)
    except Exception as error:
        log.exception("%s crashed.", job, extra=about)
        if not connection.in_atomic_block:
            # It may be the connection that broke.
            connection.close()
        _abandon(
            job, outages.explain(error) or "The job hit an internal error. The worker's log has the details."
        )
    else:
        log.info("%s succeeded.", job, extra=about)
    finally:
        holder.release()
    same = Job.objects.filter(kind=job.kind, subject_id=job.subject_id, status=Job.Status.QUEUED)
    if held_back := same.filter(not_before__lte=timezone.now()).last():
        _announce(held_back)


def _claim(job_id: int, holder: Holder) -> Job | None:
    with audit.action():
        now = timezone.now()
        job = Job.objects.filter(pk=job_id, status=Job.Status.QUEUED, not_before__lte=now).first()
        # Its fabric may have been given to another group since it was announced.
        if job is None or _group(job) not in (None, *processes.own_groups()):
            return None
        # One that only looks as if it were running has to be declared interrupted first.
        if Job.objects.filter(kind=job.kind, subject_id=job.subject_id, status=Job.Status.RUNNING).exists():
            return None
        if not holder.acquire(_lease_name(job)):
            return None
        job.status, job.started_at = Job.Status.RUNNING, now
        job.save(update_fields=["status", "started_at"])
        return job


def _finish(job: Job, status: str, **fields: Any) -> bool:
    running = Job.objects.filter(pk=job.pk, status=Job.Status.RUNNING)
    return bool(running.update(status=status, finished_at=timezone.now(), **fields))


def _abandon(job: Job, why: str, status: str = Job.Status.INTERRUPTED, **fields: Any) -> None:
    with audit.action():
        kind = _kinds.get(job.kind)
        if _finish(job, status, error=why, **fields) and kind and kind.on_interrupted:
            job.error = why
            kind.on_interrupted(job)


def close_abandoned(why: str) -> None:
    running = list(Job.objects.filter(status=Job.Status.RUNNING))
    held = set(leases.live().filter(name__startswith="job:").values_list("name", flat=True))
    for job in running:
        if _lease_name(job) not in held:
            try:
                _abandon(job, why)
            except Exception:
                log.exception("%s could not be closed. The other jobs must not wait for it.", job)


def sweep() -> None:
    """Declare jobs interrupted whose worker went silent, and announce those that nobody picked up."""
    close_abandoned("The worker stopped answering.")
    now = timezone.now()
    again = now - timedelta(seconds=settings.LEASE_SECONDS * 0.75)
    overdue = Job.objects.filter(
        Q(announced_at=None) | Q(announced_at__lt=again), status=Job.Status.QUEUED, not_before__lte=now
    )
    # Messages that no worker reads would pile up, so those jobs are announced once one is there.
    served = processes.served_groups()
    wanted: dict[tuple[str, int], bool] = {}
    for job in list(overdue.order_by("id")) if served else ():
        if (key := (job.kind, job.fabric_id)) not in wanted:
            wanted[key] = _group(job) in (None, *served)
        if wanted[key]:
            Job.objects.filter(pk=job.pk).update(announced_at=now)
            if not _announce(job):
                return
