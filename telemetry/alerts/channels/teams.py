"""Adaptive Cards for a Workflows webhook."""

from typing import Any

from telemetry.alerts.channels import prose
from telemetry.alerts.channels.base import Channel, Secrets, as_json, check_https, post
from telemetry.models import Delivery, Destination

# Teams refuses a message of about 28 KB, counted after it has added markup of its own.
_MOST_BYTES = 18_000
_COLOURS = {"critical": "attention", "warning": "warning", "info": "default"}


def _text(text: str, *, spacing: str = "default", **style: str) -> dict[str, Any]:
    """Unlike a TextBlock, a TextRun is not read as Markdown. Both expand {{DATE()}} and {{TIME()}}."""
    run = {"type": "TextRun", "text": text.replace("{", "{\u200b"), **style}
    return {"type": "RichTextBlock", "spacing": spacing, "inlines": [run]}


def _message(delivery: Delivery, most: int) -> bytes:
    colour = _COLOURS[prose.severity(delivery)]
    body = [_text(prose.heading(delivery), weight="bolder", size="medium", color=colour)]
    for first, *rest in prose.paragraphs(delivery, most):
        body += [_text(first), *(_text(line, spacing="none") for line in rest)]
    url = delivery.data["url"]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body,
        "actions": [{"type": "Action.OpenUrl", "title": "Open in Dropless", "url": url}] if url else [],
    }
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return as_json({"type": "message", "attachments": [attachment]})


def _send(_: Destination, secrets: Secrets, delivery: Delivery) -> None:
    most = prose.MOST_SHOWN
    while len(message := _message(delivery, most)) > _MOST_BYTES and most:
        most -= 1
    post(secrets["url"], message)


CHANNEL = Channel(
    send=_send,
    check=check_https,
    fields={
        "url": (
            "Workflow address",
            "From a workflow that starts with “When a Teams webhook request is received” and that anyone may trigger.",
        )
    },
    required=("url",),
)
