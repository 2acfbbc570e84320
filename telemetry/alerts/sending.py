"""Empties the destinations' queues: each in order, on a thread of its own, and by one process at a time."""

import logging
import threading
from datetime import timedelta
from typing import Any

from django.db import connections, transaction
from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from core import leases
from core.leases import Holder
from core.models import AuditHead
from telemetry.alerts import announcing, destinations
from telemetry.alerts.channels import CHANNELS
from telemetry.alerts.channels.base import NotDelivered
from telemetry.models import Announcement, Delivery, Destination, Evaluation

log = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 300
GIVE_UP_AFTER = timedelta(days=3)
KEEP_LOG_FOR = timedelta(days=90)


def serve(stopping: threading.Event) -> None:
    dispatcher = Dispatcher()
    while not stopping.is_set():
        dispatcher.step()
        stopping.wait(LOOK_EVERY_SECONDS)


class Dispatcher:
    def __init__(self) -> None:
        self.senders: dict[int, threading.Thread] = {}
        self._announced_at: object = None

    def step(self) -> None:
        self.senders = {pk: sender for pk, sender in self.senders.items() if sender.is_alive()}
        if not Destination.objects.filter(enabled=True).exists():
            # A test may still be waiting: it is sent even to a destination that is off.
            self._announced_at = None
        elif (version := _version_of_findings()) != self._announced_at:
            announcing.announce()
            self._announced_at = version
        for pk in set(due().values_list("destination", flat=True)) - self.senders.keys():
            self.senders[pk] = threading.Thread(target=_drain_apart, args=[pk], name="alerts", daemon=True)
            self.senders[pk].start()


def _version_of_findings() -> object:
    """Findings and destinations are altered only by an evaluation or an audited action."""
    return list(AuditHead.objects.values_list("last_id")), set(Evaluation.objects.values_list("pk", "at"))


def due() -> QuerySet[Delivery]:
    """Tests, and the oldest message of each queue: an end must not overtake its beginning."""
    pending = Delivery.objects.filter(status=Delivery.Status.PENDING)
    test = Q(event=Delivery.Event.TEST)
    queued = pending.filter(~test, destination__enabled=True)
    heads = queued.order_by().values("destination").annotate(head=Min("pk")).values("head")
    return pending.filter(test | Q(pk__in=heads, next_attempt_at__lte=timezone.now())).order_by("pk")


def _drain_apart(destination_id: int) -> None:
    try:
        drain(destination_id)
    except Exception:
        log.exception("Sending to destination %s failed and will be tried again.", destination_id)
    finally:
        connections.close_all()


def drain(destination_id: int) -> None:
    holder = Holder()
    if not holder.acquire(f"destination:{destination_id}"):
        return
    try:
        # However slowly a receiver answers, no other process may start on the same message.
        with leases.kept(holder):
            while (delivery := _next_for(destination_id)) and holder.held().exists():
                _attempt(delivery)
    finally:
        holder.release()


def _next_for(destination_id: int) -> Delivery | None:
    return due().filter(destination=destination_id).select_related("destination").first()


def _attempt(delivery: Delivery) -> None:
    destination = delivery.destination
    # Counted first, so that the log shows an attempt that its process did not live to finish.
    _update(delivery, attempts=delivery.attempts + 1)
    try:
        remark = CHANNELS[destination.kind].send(destination, destinations.secrets_of(destination), delivery)
    except NotDelivered as failure:
        _failed(delivery, failure)
    except Exception as error:
        # Only the type is safe to show: libraries put the address, a secret here, in their messages.
        _failed(delivery, NotDelivered(f"It could not be sent ({type(error).__name__})."))
    else:
        _finish(delivery, Delivery.Status.DELIVERED, remark or "")
        if delivery.event == Delivery.Event.TEST:
            destinations.retry_now(destination)


def _failed(delivery: Delivery, failure: NotDelivered) -> None:
    now = timezone.now()
    log.warning("Destination %s did not take %s. %s", delivery.destination_id, delivery, failure)
    if failure.final or delivery.event == Delivery.Event.TEST:
        _finish(delivery, Delivery.Status.FAILED, str(failure))
    elif now - delivery.created_at < GIVE_UP_AFTER:
        wait = min(max(2**delivery.attempts, failure.wait_seconds), LONGEST_WAIT_SECONDS)
        _update(delivery, error=str(failure), next_attempt_at=now + timedelta(seconds=wait))
    else:
        with transaction.atomic():
            _finish(delivery, Delivery.Status.FAILED, f"Given up after {GIVE_UP_AFTER.days} days. {failure}")
            if delivery.event == Delivery.Event.OPENED:
                # The destination never heard of these findings, so those still open are news again.
                Announcement.objects.filter(alert=delivery.data["alert"]).delete()


def _finish(delivery: Delivery, status: str, error: str) -> None:
    _update(delivery, status=status, error=error, next_attempt_at=None, finished_at=timezone.now())


def _update(delivery: Delivery, **values: Any) -> None:
    """Unlike `save`, this does not mind if the destination has just been removed."""
    vars(delivery).update(values)
    Delivery.objects.filter(pk=delivery.pk).update(**values)


def trim_log() -> None:
    Delivery.objects.filter(finished_at__lt=timezone.now() - KEEP_LOG_FOR).delete()
