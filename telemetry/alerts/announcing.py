"""Compares the findings with what each destination has been told, and queues the difference.

Nothing is remembered outside the database, so any process may do this at any time, and again.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.urls import reverse

from core import audit
from lossless.findings import Severity
from telemetry.alerts import outbox
from telemetry.alerts.channels import prose
from telemetry.models import Announcement, Delivery, Destination, Finding, Maintenance

Event = Delivery.Event
Document = dict[str, Any]

MOST_LISTED = 100
_WORST_FIRST = [severity.value for severity in Severity]
_rank = _WORST_FIRST.index


def announce() -> None:
    for destination in Destination.objects.filter(enabled=True):
        # Looking first without the lock keeps the usual pass, which finds nothing, out of others' way.
        if _Difference.of(destination):
            with audit.action():
                if current := Destination.objects.filter(pk=destination.pk, enabled=True).first():
                    _tell(current)


def newest_finding() -> int:
    return Finding.objects.aggregate(newest=Max("pk"))["newest"] or 0


@dataclass
class _Difference:
    """Ids of findings, by what has happened to them since the destination was last told."""

    new: list[int]
    worsened: list[int] = field(default_factory=list)
    resumed: list[int] = field(default_factory=list)
    ended: list[int] = field(default_factory=list)
    # Set aside, or milder than before: noted, but not worth a message.
    calmed: list[int] = field(default_factory=list)
    unseen: bool = False

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @classmethod
    def of(cls, destination: Destination) -> "_Difference":
        told = destination.announcements.all()
        routed = _routed(destination)
        untold = routed.exclude(Exists(told.filter(finding=OuterRef("pk"))))
        unseen = Q(pk__gt=destination.seen_finding)
        maintained = Maintenance.objects.current().values("device")
        came_and_went = untold.filter(unseen, state=Finding.State.RESOLVED, accepted_until=None)
        difference = cls(
            new=[
                *untold.filter(state=Finding.State.OPEN).values_list("pk", flat=True),
                *came_and_went.exclude(device__in=maintained).values_list("pk", flat=True),
            ],
            unseen=Finding.objects.filter(unseen).exists(),
        )
        rows = Finding.objects.unresolved().filter(pk__in=told.values("finding"))
        present = {pk: now for pk, *now in rows.values_list("pk", "state", "severity")}
        for pk, told_severity, silenced in told.values_list("finding", "severity", "silenced"):
            state, severity = present.get(pk, (None, ""))
            if state is None:
                difference.ended.append(pk)
            elif state != Finding.State.OPEN:
                difference.calmed += [] if silenced else [pk]
            elif silenced:
                difference.resumed += [pk] if severity in _severities(destination) else []
            elif _rank(severity) < _rank(told_severity) and severity in _severities(destination):
                difference.worsened.append(pk)
            elif severity != told_severity:
                difference.calmed.append(pk)
        return difference


def _severities(destination: Destination) -> list[str]:
    if destination.severity == Destination.Threshold.NONE:
        return []
    return _WORST_FIRST[: _rank(destination.severity) + 1]


def _routed(destination: Destination) -> QuerySet[Finding]:
    rows = Finding.objects.filter(severity__in=_severities(destination))
    return rows.filter(fabric=destination.fabric_id) if destination.fabric_id else rows


def _tell(destination: Destination) -> None:
    difference = _Difference.of(destination)
    came_and_went = _open(destination, difference.new)
    for event, ids in (
        (None, difference.calmed),
        (Event.WORSENED, difference.worsened),
        (Event.RESUMED, difference.resumed),
    ):
        for group in _refreshed(destination, ids):
            if event:
                _queue(destination, event, group)
    for group in _refreshed(destination, [*difference.ended, *came_and_went]):
        members = destination.announcements.filter(alert=group[0].alert)
        members.filter(pk__in=[each.pk for each in group]).delete()
        _queue(destination, Event.PARTLY_RESOLVED if members.exists() else Event.RESOLVED, group)
    Destination.objects.filter(pk=destination.pk).update(seen_finding=newest_finding())


def _open(destination: Destination, ids: list[int]) -> list[int]:
    """One alert for each fabric and check. Returns the findings that are already resolved."""
    alerts: dict[tuple[int, str], uuid.UUID] = defaultdict(uuid.uuid4)
    findings = sorted(_findings(ids).values(), key=lambda each: (_rank(each.severity), each.pk))
    announcements = Announcement.objects.bulk_create(
        Announcement(
            destination=destination,
            finding=finding,
            alert=alerts[finding.fabric_id, finding.code],
            severity=finding.severity,
            document=_document(finding),
        )
        for finding in findings
    )
    for group in _by_alert(announcements):
        _queue(destination, Event.OPENED, group)
    return [finding.pk for finding in findings if finding.resolved_at]


def _refreshed(destination: Destination, ids: list[int]) -> list[list[Announcement]]:
    """The announcements of some findings, brought up to date and grouped by alert."""
    if not ids:
        return []
    findings = _findings(ids)
    announcements = list(destination.announcements.filter(finding__in=ids).order_by("pk"))
    for each in announcements:
        if finding := findings.get(each.finding_id):
            each.severity, each.document = finding.severity, _document(finding)
            each.silenced = finding.state != Finding.State.OPEN
        else:
            each.document["state"] = "removed"
    Announcement.objects.bulk_create(
        announcements,
        update_conflicts=True,
        unique_fields=["pk"],
        update_fields=["severity", "silenced", "document"],
    )
    return _by_alert(announcements)


def _findings(ids: list[int]) -> dict[int, Finding]:
    return Finding.objects.select_related("fabric", "device").in_bulk(ids)


def _by_alert(announcements: Iterable[Announcement]) -> list[list[Announcement]]:
    groups = defaultdict(list)
    for each in sorted(announcements, key=lambda each: _rank(each.severity)):
        groups[each.alert].append(each)
    return list(groups.values())


def _document(finding: Finding) -> Document:
    plain = ("id", "code", "severity", "state", "summary", "expected", "actual", "fix", "affected")
    return {name: getattr(finding, name) for name in plain} | {
        "check": finding.definition.title,
        "fabric": {"id": finding.fabric_id, "name": finding.fabric.name},
        "device": finding.device.name,
        "port": finding.port_name,
        "opened_at": finding.opened_at.isoformat(),
        "resolved_at": finding.resolved_at and finding.resolved_at.isoformat(),
    }


def _queue(destination: Destination, event: Event, group: list[Announcement]) -> None:
    first = group[0].document
    remaining = list(
        destination.announcements.filter(alert=group[0].alert).values_list("severity", flat=True)
    )
    severity = min(remaining or [group[0].severity], key=_rank)
    if len(group) == 1 and first["state"] != "removed":
        path = reverse("finding", args=[first["id"]])
    else:
        path = reverse("findings", query={"fabric": first["fabric"]["id"], "code": first["code"]})
    shared = ("fabric", "code", "check")
    data = {name: first[name] for name in shared} | {
        "alert": str(group[0].alert),
        "severity": severity,
        "count": len(group),
        "unresolved": len(remaining),
        "findings": [
            {name: value for name, value in each.document.items() if name not in shared}
            for each in group[:MOST_LISTED]
        ],
        "url": outbox.link(destination, path),
    }
    more = f" And {len(group) - 1} more like it." if group[1:] else ""
    outbox.queue(destination, event, f"{prose.headline(event, data)}: {first['summary']}{more}", data)
