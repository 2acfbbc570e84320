"""What people do about findings: acknowledge them, accept them, and put devices in maintenance."""

from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from core import audit
from core.access import Actor, Right
from core.errors import Conflict
from inventory.models import Device
from telemetry.models import Finding, Maintenance

LONGEST_ACCEPTANCE = timedelta(days=366)
LONGEST_MAINTENANCE = timedelta(days=31)
LONGEST_REASON = 500


def acknowledge(actor: Actor, finding: Finding, *, note: str = "") -> None:
    """Says that somebody is looking into it. The finding stays open. A new note replaces the last."""
    with audit.action():
        _require_unresolved(actor, finding, Right.RESPOND)
        if not finding.acknowledged_at or note not in ("", finding.acknowledged_note):
            _save(finding, acknowledged_by=actor.name, acknowledged_at=timezone.now(), acknowledged_note=note)
            after = {"note": note} if note else None
            audit.record(actor, "finding.acknowledged", finding, after=after, detail=finding.summary)


def accept(actor: Actor, finding: Finding, *, reason: str, until: datetime) -> None:
    """Set a finding aside until a given time, or until it gets more severe."""
    with audit.action():
        _require_unresolved(actor, finding)
        _require_expiry(until, LONGEST_ACCEPTANCE)
        _save(finding, accepted_by=actor.name, accepted_reason=reason, accepted_until=until)
        after = {"reason": reason, "until": until}
        audit.record(actor, "finding.accepted", finding, after=after, detail=finding.summary)


def reopen(actor: Actor, finding: Finding) -> None:
    """Take back an acceptance and an acknowledgement."""
    with audit.action():
        _require_unresolved(actor, finding, Right.RESPOND)
        if finding.state == Finding.State.ACCEPTED:
            actor.require(Right.OPERATE, finding.fabric_id)
        if finding.accepted_until or finding.acknowledged_at:
            nobody = {
                "acknowledged_by": "",
                "acknowledged_note": "",
                "accepted_by": "",
                "accepted_reason": "",
            }
            _save(finding, acknowledged_at=None, accepted_until=None, **nobody)
            audit.record(actor, "finding.reopened", finding, detail=finding.summary)


def start_maintenance(actor: Actor, device: Device, *, reason: str, until: datetime) -> Maintenance:
    """Set a device's findings aside. It is still read and polled. This replaces any earlier period."""
    actor.require(Right.OPERATE, device.fabric_id)
    _require_expiry(until, LONGEST_MAINTENANCE)
    values = {"reason": reason, "until": until}
    with audit.action():
        period, _ = Maintenance.objects.update_or_create(values | {"started_by": actor.name}, device=device)
        audit.record(actor, "device.maintenance_started", device, after=values)
        _restate(device)
    return period


def end_maintenance(actor: Actor, device: Device) -> None:
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        if Maintenance.objects.filter(device=device).delete()[0]:
            audit.record(actor, "device.maintenance_ended", device)
            _restate(device)


def _require_unresolved(actor: Actor, finding: Finding, right: Right = Right.OPERATE) -> None:
    actor.require(right, finding.fabric_id)
    finding.refresh_from_db()
    if finding.resolved_at:
        raise Conflict("This finding has been resolved.")


def _require_expiry(until: datetime, longest: timedelta) -> None:
    if not timedelta() < until - timezone.now() <= longest:
        raise ValidationError({"until": f"Choose a time within the next {longest.days} days."})


def _save(finding: Finding, **values: Any) -> None:
    for name, value in values.items():
        setattr(finding, name, value)
    maintained = Maintenance.objects.current().filter(device=finding.device_id).exists()
    finding.state = finding.state_at(timezone.now(), in_maintenance=maintained)
    finding.save(update_fields=[*values, "state"])


def _restate(device: Device) -> None:
    for finding in Finding.objects.unresolved().filter(device=device):
        _save(finding)
