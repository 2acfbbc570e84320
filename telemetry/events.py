"""The changes and reboots that may explain a finding or a bend in a chart."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.urls import reverse

from core.models import AuditRecord
from inventory.models import Device, Port
from telemetry.models import Finding, Reboot

JUST_BEFORE = timedelta(hours=1)
MOST_EVENTS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    at: datetime
    # "change", "outside_change" or "reboot".
    kind: str
    device: int
    summary: str
    url: str


def before(finding: Finding, count: int = 10) -> list[Event]:
    """Anywhere in its fabric, newest first, keeping those of its own device if there are too many."""
    found = between(finding.fabric.devices.all(), finding.opened_at - JUST_BEFORE, finding.opened_at)
    kept = sorted(found, key=lambda event: event.device != finding.device_id)[:count]
    return sorted(kept, key=lambda event: event.at, reverse=True)


def around(port: Port, since: datetime, until: datetime) -> list[Event]:
    """On the port's device and at the other end of its cable."""
    ends = Port.objects.filter(Q(link_as_a__b=port) | Q(link_as_b__a=port)).values_list("device", flat=True)
    return between(Device.objects.filter(pk__in=[port.device_id, *ends]), since, until)


def between(devices: QuerySet[Device], since: datetime, until: datetime) -> list[Event]:
    """Newest first. A change counts once for each device, however many steps it had."""
    records = AuditRecord.objects.filter(
        device_id__in=devices.values("pk"),
        action__in=["device.changed", "device.changed_outside"],
        at__range=(since, until),
    )
    changes = {}
    for record in records.only("at", "device_id", "change_id", "object_name")[:MOST_EVENTS]:
        how = f"by change {record.change_id}" if record.change_id else "outside the portal"
        changes[record.device_id, record.change_id or -record.pk] = Event(
            at=record.at,
            kind="change" if record.change_id else "outside_change",
            device=record.device_id or 0,
            summary=f"{record.object_name} was changed {how}",
            url=reverse("audit_record", args=[record.pk]),
        )
    reboots = [
        Event(
            at=reboot.at,
            kind="reboot",
            device=reboot.device_id,
            summary=f"{reboot.device} rebooted",
            url=reboot.device.get_absolute_url(),
        )
        for reboot in Reboot.objects.filter(device__in=devices, at__range=(since, until)).select_related(
            "device"
        )[:MOST_EVENTS]
    ]
    return sorted([*changes.values(), *reboots], key=lambda event: event.at, reverse=True)
