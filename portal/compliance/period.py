"""The report's past: what was done in a fabric between two days."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from core.models import AuditRecord
from inventory.models import Fabric, StateRecord
from portal.compliance.report import ReportedChange, ReportedEdit, ReportedException, RetiredDevice
from provisioning.models import Change
from telemetry.models import Finding, Maintenance
from telemetry.triage import LONGEST_ACCEPTANCE

_SET_ASIDE = ("finding.accepted", "device.maintenance_started")


@dataclass(frozen=True)
class Period:
    """Both days are included, in the viewer's time zone."""

    fabric: Fabric
    since: date
    until: date

    @property
    def start(self) -> datetime:
        return timezone.make_aware(datetime.combine(self.since, time.min))

    @property
    def end(self) -> datetime:
        return timezone.make_aware(datetime.combine(self.until + timedelta(days=1), time.min))

    def _records(self, *actions: str, earlier: timedelta = timedelta()) -> QuerySet[AuditRecord]:
        return AuditRecord.objects.filter(
            fabric_id=self.fabric.pk, action__in=actions, at__gte=self.start - earlier, at__lt=self.end
        )

    def changes(self) -> list[ReportedChange]:
        """Every change that existed unfinished at some time in the period, whatever became of it."""
        rows = Change.objects.filter(
            Q(finished_at=None) | Q(finished_at__gte=self.start), fabric=self.fabric, created_at__lt=self.end
        )
        plain = ReportedChange.model_fields.keys() - {"requester"}
        return [ReportedChange(**row) for row in rows.values(*plain, requester=F("author"))]

    def outside_changes(self) -> list[ReportedEdit]:
        return [_edit(record) for record in self._records("device.changed_outside")]

    def design_edits(self) -> list[ReportedEdit]:
        return [_edit(record) for record in self._records("intent.revised").filter(change_id=None)]

    def retired(self) -> list[RetiredDevice]:
        records = list(self._records("device.deleted"))
        states = StateRecord.objects.filter(
            device_id__in=[record.object_id or 0 for record in records]
        ).order_by()
        remembered = set(states.values_list("device_id", flat=True).distinct())
        return [
            RetiredDevice(
                id=record.object_id or 0,
                name=record.object_name,
                at=record.at,
                actor=record.actor,
                serial=record.before.get("serial", ""),
                has_history=record.object_id in remembered,
            )
            for record in records
        ]

    def exceptions(self) -> list[ReportedException]:
        """Those in force now, and then those that were granted for some of the period and have ended."""
        accepted = Finding.objects.filter(fabric=self.fabric, accepted_until__gt=timezone.now()).unresolved()
        maintained = Maintenance.objects.current().filter(device__fabric=self.fabric).select_related("device")
        present = {
            ("finding", each.pk): (each.summary, each.accepted_reason, each.accepted_by, each.accepted_until)
            for each in accepted
        } | {
            ("device", each.device_id): (
                _maintenance_of(each.device.name),
                each.reason,
                each.started_by,
                each.until,
            )
            for each in maintained
        }
        found = [
            ReportedException(what=what, reason=reason, owner=owner, until=until, in_force=True)
            for what, reason, owner, until in present.values()
            if until
        ]
        for record in self._records(*_SET_ASIDE, earlier=LONGEST_ACCEPTANCE):
            until = datetime.fromisoformat(record.after["until"])
            in_force = present.get((record.object_type, record.object_id or 0), [None])[-1]
            # The log keeps times to the millisecond.
            if until > self.start and not (in_force and abs(in_force - until) < timedelta(milliseconds=1)):
                what = (
                    record.detail if record.object_type == "finding" else _maintenance_of(record.object_name)
                )
                found.append(
                    ReportedException(
                        what=what,
                        reason=record.after["reason"],
                        owner=record.actor,
                        until=until,
                        in_force=False,
                    )
                )
        return found


def _maintenance_of(device: str) -> str:
    return f"All findings of {device}, for maintenance."


def _edit(record: AuditRecord) -> ReportedEdit:
    return ReportedEdit(
        record=record.pk,
        at=record.at,
        actor=record.actor,
        subject=record.object_name,
        alterations=[
            f"{name}: {record.before.get(name, 'absent')} → {record.after.get(name, 'absent')}"
            for name in sorted(record.before | record.after)
        ],
    )
