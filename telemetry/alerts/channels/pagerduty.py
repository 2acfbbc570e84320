"""Events API v2. An alert's id is the dedup key, so its later messages update or resolve one incident."""

import re
from typing import Any

from django.core.exceptions import ValidationError

from telemetry.alerts.channels import prose
from telemetry.alerts.channels.base import Channel, Secrets, as_json, check_https, post
from telemetry.models import Delivery, Destination

Event = Delivery.Event

_LONGEST_SUMMARY = 1024


def _check(destination: Destination, secrets: Secrets) -> None:
    check_https(destination, secrets)
    if not re.fullmatch("[A-Za-z0-9]{32}", secrets["secret"]):
        raise ValidationError({"secret": "An integration key is 32 letters and digits."})
    if destination.changes:
        raise ValidationError({"changes": "PagerDuty gets findings only, since each message pages somebody."})


def _trigger(delivery: Delivery) -> dict[str, Any]:
    data = delivery.data
    payload = {
        "summary": prose.line(delivery.title, _LONGEST_SUMMARY),
        "severity": data.get("severity", "info"),
        "source": "Dropless",
        "timestamp": delivery.created_at.isoformat(),
        "custom_details": {"findings": [" ".join(lines) for lines in prose.paragraphs(delivery)]},
    }
    if delivery.event != Event.TEST:
        first = data["findings"][0]
        payload |= {"source": first["device"], "group": data["fabric"]["name"], "class": data["code"]}
        payload |= {"component": prose.line(first["port"], 200)} if first["port"] else {}
    link = {"client_url": data["url"]} if data["url"] else {}
    return {"event_action": "trigger", "payload": payload, "client": "Dropless", **link}


def _send(_: Destination, secrets: Secrets, delivery: Delivery) -> str | None:
    if delivery.event == Event.PARTLY_RESOLVED:
        # A trigger would page again if somebody had closed the incident by hand.
        return "Nothing was sent: the incident stays open until all its findings are resolved."
    keys = {
        "routing_key": secrets["secret"],
        "dedup_key": delivery.data.get("alert", str(delivery.message_id)),
    }
    if delivery.event != Event.RESOLVED:
        post(secrets["url"], as_json(keys | _trigger(delivery)))
    if delivery.event in (Event.RESOLVED, Event.TEST):
        post(secrets["url"], as_json(keys | {"event_action": "resolve"}))
    return None


CHANNEL = Channel(
    send=_send,
    check=_check,
    fields={
        "url": (
            "Events address",
            "https://events.pagerduty.com/v2/enqueue, or https://events.eu.pagerduty.com/v2/enqueue in the EU.",
        ),
        "secret": ("Integration key", "From the service's Events API v2 integration."),
    },
    required=("url", "secret"),
    sends_secret=True,
    sends_changes=False,
)
