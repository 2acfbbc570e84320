"""Runs the checks on a fabric, and opens, keeps and resolves its findings."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from core import audit
from core.leases import Holder
from core.models import Job
from inventory import fabrics
from inventory.models import Device, Fabric, Port
from inventory.snapshots import part_of
from lossless import checks, findings
from lossless.checks.evaluation import SEVERITY_ORDER
from lossless.collector import collector_paused
from lossless.findings import Outcome, Severity
from lossless.snapshot import Snapshot
from telemetry import snapshots
from telemetry.models import DeviceResults, Evaluation, Finding, Maintenance, Poll
from telemetry.origins import Origins

# Even with nothing new to judge, so that old states turn unknown and acceptances expire.
EVALUATE_AT_LEAST_EVERY = timedelta(seconds=60)
# A finding that rests on counters resolves once they have been clean for this many polling intervals.
CLEAN_INTERVALS = 4
# A change passes through states in which the two ends of a link disagree. One that lasts is a fault.
HELD_BACK_BY_A_CHANGE = timedelta(minutes=15)
NEVER_HELD_BACK = {"unreadable", "pause_storm"}
# These count events that need not repeat to matter.
OPEN_AT_FIRST_SIGHT = {"flapping", "watchdog_fired"}

Key = tuple[str, ...]
Outcomes = dict[str, dict[str, list[str]]]


def request_due() -> None:
    """Ask for an evaluation once an interval while polls arrive, and now and then while none do."""
    now = timezone.now()
    asked = Job.objects.filter(kind="evaluate")
    for fabric in Fabric.objects.annotate(polled=Max("devices__poll__at")):
        period = EVALUATE_AT_LEAST_EVERY.total_seconds()
        if fabric.polled and fabric.polled >= snapshots.fresh_since(fabric):
            period = min(period, fabric.poll_interval_seconds)
        # Counted from fixed moments, so that small delays do not add up to a skipped poll.
        recent = Q(created_at__gte=now - timedelta(seconds=now.timestamp() % period)) | Q(finished_at=None)
        if not asked.filter(recent, subject_id=fabric.pk).exists():
            fabrics.reevaluate(fabric.pk)


@lru_cache(maxsize=256)
def _judge_of(fabric_id: int) -> checks.Judge:
    return checks.Judge()


@collector_paused()
def evaluate(fabric: Fabric, holder: Holder | None = None) -> None:
    began = timezone.now()
    polls = snapshots.fresh_polls(fabric)
    snapshot = snapshots.snapshot_of(fabric, polls.values())
    report = _judge_of(fabric.pk).evaluate(snapshot)
    outcomes = _outcomes(snapshot, report)
    with audit.action():
        if holder:
            holder.renew()
        latest = Fabric.objects.filter(pk=fabric.pk).first()
        if latest is None:
            return
        changing = bool(fabric.active_change or latest.active_change)
        ledger = _Ledger(latest, snapshot, polls, outcomes, changing=changing, now=began)
        ledger.enter(report.findings)
        ledger.store_outcomes(DeviceResults.objects.filter(device__fabric=fabric))


def evaluate_added(fabric: Fabric, holder: Holder | None = None) -> None:
    """Judge only devices that no other depends on yet. A read, a cable or a network asks for the rest."""
    if not Evaluation.objects.filter(fabric=fabric).exists():
        evaluate(fabric, holder)
        return
    with audit.action():
        if holder:
            holder.renew()
        added = list(_unjudged_and_apart(fabric).values_list("pk", flat=True))
        snapshot = part_of(fabric, pk__in=added)
        report = checks.evaluate(snapshot)
        ledger = _Ledger(
            fabric, snapshot, {}, _outcomes(snapshot, report), changing=False, now=timezone.now()
        )
        ledger.open(report.findings)
        ledger.store_outcomes(DeviceResults.objects.none())


def _unjudged_and_apart(fabric: Fabric) -> QuerySet[Device]:
    ties = ("networks", "link_as_a", "link_as_b", "plan_as_a", "plan_as_b")
    tied = Port.objects.filter(Q(*((f"{tie}__isnull", False) for tie in ties), _connector=Q.OR))
    unread = fabric.devices.filter(managed=True, current=None).values_list("pk", flat=True)
    devices = Device.objects.filter(pk__in=list(unread))
    for rows in (DeviceResults.objects.all(), Finding.objects.unresolved(), tied):
        devices = devices.exclude(Exists(rows.filter(device=OuterRef("pk"))))
    return devices


def _outcomes(snapshot: Snapshot, report: findings.Report) -> Outcomes:
    outcomes: Outcomes = defaultdict(dict)
    # Nearly all are one of a few.
    entry = cache(lambda outcome, reason: [outcome.value, reason])
    for result in report.results:
        outcomes[result.device][result.code] = entry(result.outcome, result.reason)
    # With no counters at all, the checks that need them return no result.
    for device, by_code in outcomes.items() if not snapshot.activity else ():
        reason = f"{device} has no recent counters."
        if device in snapshot.unreadable:
            reason = next(why for outcome, why in by_code.values() if outcome == Outcome.NOT_CHECKED)
        for code in checks.CHECKS:
            by_code.setdefault(code, entry(Outcome.NOT_CHECKED, reason))
    return dict(outcomes)


def _uses_counters(code: str) -> bool:
    return code in checks.CHECKS and checks.CHECKS[code].uses_counters


class _Ledger:
    """Brings the stored findings into line with one evaluation."""

    def __init__(
        self,
        fabric: Fabric,
        snapshot: Snapshot,
        polls: dict[str, Poll],
        outcomes: Outcomes,
        *,
        changing: bool,
        now: datetime,
    ) -> None:
        self.fabric, self.snapshot, self.polls, self.outcomes = fabric, snapshot, polls, outcomes
        self.changing, self.now, self.origins = changing, now, Origins(fabric)
        self.clean_for = timedelta(seconds=fabric.poll_interval_seconds * CLEAN_INTERVALS)
        self.device_ids = dict(fabric.devices.values_list("name", "pk"))
        self.evaluation = Evaluation.objects.filter(fabric=fabric).first() or Evaluation(fabric=fabric)
        self.suspects = {tuple(key): datetime.fromisoformat(at) for key, at in self.evaluation.suspects}
        maintained = Maintenance.objects.current().filter(device__fabric=fabric)
        self.maintained = set(maintained.values_list("device", flat=True))

    def enter(self, found: tuple[findings.Finding, ...]) -> None:
        names = {pk: name for name, pk in self.device_ids.items()}
        new: dict[Key, findings.Finding] = {
            each.key: each for each in found if each.device in self.device_ids
        }
        if self.changing:
            self.evaluation.settled_at = self.now
        for row in Finding.objects.filter(fabric=self.fabric).unresolved():
            device = names[row.device_id]
            if self._was_judged(device):
                again = new.pop((row.code, device, row.port_name, row.subject), None)
                self._update(row, self._seen(again, row) if again else self._not_seen(row, device))
        self.open(new.values())
        self.evaluation.at = self.now
        self.evaluation.suspects = [
            [key, at.isoformat()]
            for key, at in self.suspects.items()
            if key in new or (_uses_counters(key[0]) and at > self._suspects_count_since())
        ]
        self.evaluation.save()

    def store_outcomes(self, earlier: QuerySet[DeviceResults]) -> None:
        names = {pk: name for name, pk in self.device_ids.items()}
        unstored, gone = dict(self.outcomes), []
        for device_id, stored in earlier.values_list("device", "outcomes").iterator(50):
            name = names[device_id]
            if stored == unstored.get(name):
                del unstored[name]
            elif name not in unstored and self._was_judged(name):
                gone.append(device_id)
        altered = []
        for name in sorted(unstored.keys() & self.device_ids.keys()):
            device_id, by_code = self.device_ids[name], unstored[name]
            counts = Counter(outcome for outcome, _ in by_code.values())
            passed, not_checked = counts[Outcome.PASS], counts[Outcome.NOT_CHECKED]
            altered.append(
                DeviceResults(device_id=device_id, outcomes=by_code, passed=passed, not_checked=not_checked)
            )
        DeviceResults.objects.filter(device__in=gone).delete()
        DeviceResults.objects.bulk_create(
            altered,
            batch_size=100,
            update_conflicts=True,
            unique_fields=["device"],
            update_fields=["outcomes", "passed", "not_checked"],
        )

    def _was_judged(self, device: str) -> bool:
        """One that was added or renamed since the snapshot was not, under this name."""
        return device in self.snapshot.states or device in self.snapshot.unreadable

    def _suspects_count_since(self) -> datetime:
        since = self.now - self.clean_for
        if settled_at := self.evaluation.settled_at:
            return max(since, settled_at + timedelta(seconds=self.fabric.poll_interval_seconds))
        return since

    def _read_at(self, code: str, device: str) -> datetime | None:
        if _uses_counters(code):
            return self.polls[device].at if device in self.polls else self.now
        return self.snapshot.read_at.get(device)

    def _seen(self, found: findings.Finding, row: Finding | None = None) -> dict[str, Any]:
        origin = self.origins.of(
            found.code, self.device_ids[found.device], row.opened_at if row else self.now
        )
        values = {name: getattr(found, name) for name in ("expected", "actual", "fix")} | {
            "summary": f"{found.summary} {origin}".rstrip(),
            "severity": found.severity.value,
            "affected": list(found.affected),
            "fix_ports": [list(ref) for ref in found.fix_ports],
            "read_at": self._read_at(found.code, found.device),
            "unconfirmed": "",
        }
        if row and SEVERITY_ORDER[found.severity] < SEVERITY_ORDER[Severity(row.severity)]:
            # What somebody agreed to live with was the milder fault.
            values |= {"acknowledged_by": "", "acknowledged_note": "", "acknowledged_at": None}
            values["accepted_until"] = None
        elif row and _uses_counters(row.code) and row.severity == Severity.CRITICAL:
            # A rate that hovers at a threshold must not flap between severities.
            values["severity"] = row.severity
        return values

    def _not_seen(self, row: Finding, device: str) -> dict[str, Any]:
        if reason := self._why_unchecked(row, device):
            return {"unconfirmed": reason}
        if not _uses_counters(row.code):
            self.evaluation.settled_at = self.now
        elif row.read_at and (self._read_at(row.code, device) or self.now) < row.read_at + self.clean_for:
            return {"unconfirmed": ""}
        return {"unconfirmed": "", "resolved_at": self.now}

    def _why_unchecked(self, row: Finding, device: str) -> str:
        outcome, reason = self.outcomes.get(device, {}).get(row.code, ("", ""))
        if outcome == Outcome.NOT_CHECKED:
            return reason or "The check could not run."
        if device in self.snapshot.unreadable:
            return self.snapshot.unreadable[device]
        if outcome and _uses_counters(row.code):
            activity = self.snapshot.activity.get(device)
            if activity is None or (row.port_id and row.port_name not in activity.ports):
                return f"{device} {row.port_name}".strip() + " has no recent counters."
        # A failure on another port hides from the outcome that this one may not have been read.
        if outcome == Outcome.FAIL and (problems := self.snapshot.states[device].problems):
            return problems[0]
        return ""

    def _is_confirmed(self, found: findings.Finding) -> bool:
        read_at = self._read_at(found.code, found.device) or self.now
        first_seen = self.suspects.setdefault(found.key, read_at if _uses_counters(found.code) else self.now)
        if self.changing and found.code not in NEVER_HELD_BACK:
            return self.now - first_seen >= HELD_BACK_BY_A_CHANGE
        if not _uses_counters(found.code):
            return True
        poll, settled_at = self.polls.get(found.device), self.evaluation.settled_at
        began = read_at - timedelta(seconds=poll.seconds if poll else 0)
        if settled_at and began < settled_at and found.code not in NEVER_HELD_BACK:
            return False
        return (
            found.severity == Severity.CRITICAL or found.code in OPEN_AT_FIRST_SIGHT or read_at > first_seen
        )

    def _update(self, row: Finding, values: dict[str, Any]) -> None:
        altered = [name for name, value in values.items() if getattr(row, name) != value]
        for name in altered:
            setattr(row, name, values[name])
        state = row.state_at(self.now, in_maintenance=row.device_id in self.maintained)
        if altered or state != row.state:
            row.state = state
            row.save(update_fields=[*altered, "state"])

    def open(self, new: Iterable[findings.Finding]) -> None:
        confirmed = list(filter(self._is_confirmed, new))
        ports = Port.objects.filter(device__in={self.device_ids[each.device] for each in confirmed})
        port_ids = {(device, name): pk for device, name, pk in ports.values_list("device", "name", "pk")}
        rows = []
        for found in confirmed:
            del self.suspects[found.key]
            device_id = self.device_ids[found.device]
            row = Finding(
                fabric=self.fabric,
                device_id=device_id,
                port_id=port_ids.get((device_id, found.port)),
                port_name=found.port,
                code=found.code,
                subject=found.subject,
                opened_at=self.now,
                **self._seen(found),
            )
            row.state = row.state_at(self.now, in_maintenance=device_id in self.maintained)
            rows.append(row)
        Finding.objects.bulk_create(rows)
