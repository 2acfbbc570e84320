"""Queues messages. Call inside the action that caused them, so that both are stored or neither."""

from typing import Any

from django.db.models import Q
from django.utils import timezone

from core.text import storable
from telemetry.models import Delivery, Destination


def queue(destination: Destination, event: Delivery.Event, title: str, data: dict[str, Any]) -> Delivery:
    now = timezone.now()
    return Delivery.objects.create(
        destination=destination,
        event=event,
        title=storable(title),
        data=storable(data),
        created_at=now,
        next_attempt_at=now,
    )


def link(destination: Destination, path: str) -> str | None:
    return destination.portal_url + path if destination.portal_url else None


def queue_change(title: str, data: dict[str, Any], *, fabric_id: int, path: str) -> None:
    covering = Q(fabric=None) | Q(fabric=fabric_id)
    for destination in Destination.objects.filter(covering, enabled=True, changes=True):
        queue(destination, Delivery.Event.CHANGE, title, data | {"url": link(destination, path)})
