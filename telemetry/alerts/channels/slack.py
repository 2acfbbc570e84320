"""Block Kit messages for an incoming webhook."""

import html
from typing import Any

from telemetry.alerts.channels import prose
from telemetry.alerts.channels.base import Channel, Secrets, as_json, check_https, post
from telemetry.models import Delivery, Destination

_LONGEST_HEADER = 150
_LONGEST_SECTION = 3000


def _escaped(text: str, most: int) -> str:
    """Slack reads what is between angle brackets as a mention or a link. Limits count the escapes."""
    escaped = html.escape(text, quote=False)
    if len(escaped) <= most:
        return escaped
    start, mark, rest = escaped[: most - 1].rpartition("&")
    return f"{start if mark and ';' not in rest else start + mark + rest}…"


def _block(kind: str, text: str, most: int) -> dict[str, Any]:
    return {"type": kind, "text": {"type": "plain_text", "text": _escaped(text, most), "emoji": False}}


def _send(_: Destination, secrets: Secrets, delivery: Delivery) -> None:
    title = prose.line(delivery.title)
    blocks = [_block("header", prose.heading(delivery), _LONGEST_HEADER)]
    blocks += [_block("section", "\n".join(lines), _LONGEST_SECTION) for lines in prose.paragraphs(delivery)]
    if url := delivery.data["url"]:
        link = f"<{_escaped(url, _LONGEST_SECTION)}|Open in Dropless>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}})
    message = {
        "text": _escaped(title, _LONGEST_SECTION),
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": blocks,
    }
    post(secrets["url"], as_json(message))


CHANNEL = Channel(
    send=_send,
    check=check_https,
    fields={"url": ("Webhook address", "From Incoming Webhooks in your Slack app's settings.")},
    required=("url",),
)
