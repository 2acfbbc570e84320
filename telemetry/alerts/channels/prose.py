"""A message in words, for the channels that people read. None of it is markup."""

import re
from collections.abc import Mapping
from typing import Any

from lossless.wording import some
from telemetry.models import Delivery

Event = Delivery.Event

MOST_SHOWN = 10
_GOOD_NEWS = (Event.RESOLVED, Event.PARTLY_RESOLVED)
_BAD_ENDS = {
    "critical": ("partly_applied", "interrupted"),
    "warning": ("rolled_back", "failed", "refused", "stale", "waiting", "applied_unverified"),
}
# Line breaks, terminal escapes, and the marks that reverse the direction of text.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")


def line(text: str, most: int = 1000) -> str:
    """Text from a device must not be able to start a line, a header or a log record of its own."""
    plain = _CONTROLS.sub(" ", text)
    return plain if len(plain) <= most else f"{plain[: most - 1]}…"


def headline(event: str, data: Mapping[str, Any]) -> str:
    """What has become of an alert, and where."""
    labels: dict[str, str] = {
        Event.OPENED: data["severity"].title(),
        Event.WORSENED: f"Now {data['severity']}",
    }
    return f"{labels.get(event) or Event(event).label} in {data['fabric']['name']}"


def heading(delivery: Delivery) -> str:
    """To stand above the paragraphs. An alert's title would repeat the first of them."""
    return line(headline(delivery.event, delivery.data) if "alert" in delivery.data else delivery.title)


def severity(delivery: Delivery) -> str:
    """How loudly to say it: critical, warning or info."""
    if delivery.event == Event.CHANGE:
        return next((name for name, ends in _BAD_ENDS.items() if delivery.data["status"] in ends), "info")
    return "info" if delivery.event in _GOOD_NEWS else str(delivery.data.get("severity", "info"))


def paragraphs(delivery: Delivery, most: int = MOST_SHOWN) -> list[list[str]]:
    """Each is a list of lines, and none is empty."""
    data = delivery.data
    if delivery.event == Event.TEST:
        found = [[f"{data['requested_by']} asked for this test. Nothing needs doing."]]
    elif delivery.event == Event.CHANGE:
        facts = {"Reason": "reason", "Ticket": "ticket", "Author": "author", "Approver": "approver"}
        found = [
            [data["message"], *(f"{label}: {data[name]}" for label, name in facts.items() if data[name])]
        ]
    else:
        found = [_finding(each, ended=delivery.event in _GOOD_NEWS) for each in data["findings"][:most]]
        if (more := data["count"] - len(found)) > 0:
            found.append([f"And {more} more."])
        if delivery.event == Event.PARTLY_RESOLVED:
            found.append([f"Not resolved yet: {data['unresolved']}."])
    return [[line(text) for text in lines if text] for lines in found]


def _finding(finding: Mapping[str, Any], *, ended: bool) -> list[str]:
    if ended:
        return [
            f"{'Device removed' if finding['state'] == 'removed' else 'No longer so'}: {finding['summary']}"
        ]
    facts = {
        "Expected": finding["expected"],
        "Found": finding["actual"],
        "Affected": some(finding["affected"]),
        "Fix": finding["fix"],
    }
    return [finding["summary"], *(f"{label}: {value}" for label, value in facts.items() if value)]
