"""JSON for programs, signed as the Standard Webhooks specification says."""

import base64
import binascii
import hmac
import time

from django.core.exceptions import ValidationError

from telemetry.alerts.channels.base import Channel, Secrets, as_json, post, web_address
from telemetry.models import Delivery, Destination

SHORTEST_KEY_BYTES = 24
_PREFIX = "whsec_"


def _key(secret: str) -> bytes:
    if secret.startswith(_PREFIX):
        return base64.b64decode(secret.removeprefix(_PREFIX).encode(), validate=True)
    return secret.encode()


def _check(_: Destination, secrets: Secrets) -> None:
    web_address("url", secrets["url"])
    try:
        key = _key(secrets["secret"])
    except binascii.Error:
        raise ValidationError({"secret": f"What follows {_PREFIX} must be base64."}) from None
    if len(key) < SHORTEST_KEY_BYTES:
        raise ValidationError({"secret": f"Use a key of at least {SHORTEST_KEY_BYTES} bytes."})


def sign(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    mac = hmac.digest(_key(secret), f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(mac).decode()}"


def _send(_: Destination, secrets: Secrets, delivery: Delivery) -> None:
    body = as_json(
        {
            "type": delivery.event,
            "timestamp": delivery.created_at.isoformat(),
            "title": delivery.title,
            "data": delivery.data,
        }
    )
    message_id, now = str(delivery.message_id), str(int(time.time()))
    signature = sign(secrets["secret"], message_id, now, body)
    post(
        secrets["url"],
        body,
        {"webhook-id": message_id, "webhook-timestamp": now, "webhook-signature": signature},
    )


CHANNEL = Channel(
    send=_send,
    check=_check,
    fields={
        "url": ("Address", "Each message is posted here as JSON."),
        "secret": (
            "Signing secret",
            f"At least {SHORTEST_KEY_BYTES} random characters, or {_PREFIX} and a key in base64. "
            "The receiver needs the same one.",
        ),
    },
    required=("url", "secret"),
)
