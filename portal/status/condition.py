"""How well the portal itself keeps up, in the fabrics that the actor may see."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Literal

from django.db.models import Count, Exists, Min, OuterRef, Q
from django.utils import timezone

from core import processes
from core.access import Actor
from core.models import Job
from drivers.registry import DRIVERS
from inventory.models import Device, Endpoint, Fabric
from lossless.values import Value
from lossless.wording import some
from telemetry import health
from telemetry.models import Delivery, Evaluation

ROLES = ("web", "worker", "scheduler")
POLL_STATES = ("on_time", "late", "failing", "not_started")
# A poll is late once it is overdue by this share of its interval, and by more than storing it takes.
LATE_SHARE = 0.5
LATE_AT_LEAST_SECONDS = 3
LONGEST_HEALTHY_WAIT_SECONDS = 60


class FabricPolling(Value):
    fabric: int
    name: str
    interval_seconds: int
    workers: int
    on_time: int
    late: int
    # The latest poll ended in an error. That is the device's trouble, so it adds no lag.
    failing: int
    not_started: int
    # How far the most overdue poll is behind. Null when no device answers.
    lag_seconds: float | None
    evaluated_at: datetime | None


class JobQueue(Value):
    kind: str
    waiting: int
    running: int
    longest_wait_seconds: float


class PortalCondition(Value):
    status: Literal["healthy", "warning", "critical"]
    problems: list[str]
    processes: dict[str, int]
    fabrics: list[FabricPolling]
    queues: list[JobQueue]
    alerts_waiting: int
    alerts_longest_wait_seconds: float


def of_portal(actor: Actor) -> PortalCondition:
    now = timezone.now()
    alive = list(processes.live().values_list("roles", "groups"))
    roles = Counter(role for own, _ in alive for role in own)
    workers = Counter(group for own, groups in alive if "worker" in own for group in groups)
    fabrics, queues = _polling(actor, workers, now), _queues(actor, now)
    pending = Delivery.objects.filter(status=Delivery.Status.PENDING, destination__enabled=True)
    alerts = actor.visible(pending).aggregate(count=Count("pk"), oldest=Min("created_at"))
    alerts_wait = _since(alerts["oldest"], now)
    stopped = [f"No {role} is running." for role in ("worker", "scheduler") if not roles[role]]
    unserved = [each.name for each in fabrics if not each.workers]
    if unserved and roles["worker"]:
        stopped.append(f"No worker serves {some(unserved)}.")
    problems = stopped + _delays(fabrics, queues, alerts_wait, now)
    return PortalCondition(
        status="critical" if stopped else "warning" if problems else "healthy",
        problems=problems,
        processes={role: roles[role] for role in ROLES},
        fabrics=fabrics,
        queues=queues,
        alerts_waiting=alerts["count"],
        alerts_longest_wait_seconds=alerts_wait,
    )


def _delays(
    fabrics: list[FabricPolling], queues: list[JobQueue], alerts_wait: float, now: datetime
) -> list[str]:
    concerned = {
        "Polls are late in {}.": [each.name for each in fabrics if each.late],
        "The checks have not run lately in {}.": [
            each.name
            for each in fabrics
            if each.evaluated_at and now - each.evaluated_at > health.STALE_AFTER
        ],
        "Jobs have waited for over a minute: {}.": [
            each.kind for each in queues if each.longest_wait_seconds > LONGEST_HEALTHY_WAIT_SECONDS
        ],
    }
    delays = [sentence.format(some(names)) for sentence, names in concerned.items() if names]
    if alerts_wait > LONGEST_HEALTHY_WAIT_SECONDS:
        delays.append("Alerts have waited for over a minute.")
    return delays


def _since(moment: datetime | None, now: datetime) -> float:
    return round(max((now - moment).total_seconds(), 0), 3) if moment else 0


def _polling(actor: Actor, workers: Counter[str], now: datetime) -> list[FabricPolling]:
    fabrics = actor.visible(Fabric.objects.all()).in_bulk()
    counted = [platform for platform, driver in DRIVERS.items() if "counters" in driver.evidence]
    devices = actor.visible(Device.objects.order_by()).filter(
        Q(poll__isnull=False) | Exists(Endpoint.objects.filter(device=OuterRef("pk"))),
        platform__in=counted,
        read_at__isnull=False,
    )
    states: dict[int, Counter[str]] = defaultdict(Counter)
    lags: dict[int, float] = {}
    columns = ("fabric", "platform", "poll__at", "poll__seconds", "poll__error")
    for fabric_id, platform, at, seconds, error in devices.filter(fabric__in=fabrics).values_list(*columns):
        # An array is polled only as often as it renews its statistics, which its second poll shows.
        own_pace = DRIVERS[platform].role == "target"
        if error or at is None or (own_pace and not seconds):
            states[fabric_id]["failing" if error else "not_started"] += 1
            continue
        interval = fabrics[fabric_id].poll_interval_seconds
        period = max(interval, seconds) if own_pace else interval
        lag = max(_since(at, now) - period, 0)
        lags[fabric_id] = round(max(lag, lags.get(fabric_id, 0)), 3)
        states[fabric_id]["late" if lag > max(period * LATE_SHARE, LATE_AT_LEAST_SECONDS) else "on_time"] += 1
    evaluated = dict(Evaluation.objects.filter(fabric__in=fabrics).values_list("fabric", "at"))
    return [
        FabricPolling(
            fabric=pk,
            name=fabric.name,
            interval_seconds=fabric.poll_interval_seconds,
            workers=workers[fabric.worker_group],
            lag_seconds=lags.get(pk),
            evaluated_at=evaluated.get(pk),
            **{state: states[pk][state] for state in POLL_STATES},
        )
        for pk, fabric in fabrics.items()
    ]


def _queues(actor: Actor, now: datetime) -> list[JobQueue]:
    """A job that is scheduled for later is not waiting yet."""
    waiting, running = Q(status=Job.Status.QUEUED, not_before__lte=now), Q(status=Job.Status.RUNNING)
    rows = actor.visible(Job.objects.filter(waiting | running)).order_by("kind").values_list("kind")
    return [
        JobQueue(kind=kind, waiting=count, running=active, longest_wait_seconds=_since(oldest, now))
        for kind, count, active, oldest in rows.annotate(
            count=Count("pk", filter=waiting),
            active=Count("pk", filter=running),
            oldest=Min("not_before", filter=waiting),
        )
    ]
