"""What the latest evaluation says of fabrics and devices. What is unknown or old is never healthy."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from django.db.models import Count, Sum
from django.utils import timezone

from inventory.models import Device, Fabric
from lossless.checks.catalogue import CHECKS
from lossless.findings import Outcome
from telemetry.evaluator import EVALUATE_AT_LEAST_EVERY
from telemetry.models import DeviceResults, Evaluation, Finding

STALE_AFTER = 3 * EVALUATE_AT_LEAST_EVERY
STALE = "The checks have not run lately. Is a worker running?"

Status = Literal["critical", "warning", "unknown", "healthy"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Health:
    # Open findings.
    critical: int
    warning: int
    info: int
    # Findings that are accepted, or on a device in maintenance.
    set_aside: int
    # Faults that wait for a second reading, or for a change to end.
    suspected: int
    passed: int
    not_checked: int
    evaluated_at: datetime | None

    @property
    def stale(self) -> bool:
        return _is_stale(self.evaluated_at)

    @property
    def doubt(self) -> str:
        """Why the absence of findings would not prove health."""
        if self.stale:
            return STALE if self.evaluated_at else "The checks have not run yet."
        if self.suspected:
            return "A possible fault is being confirmed."
        if self.not_checked:
            return f"{self.not_checked} check{'s' if self.not_checked > 1 else ''} could not run."
        return "" if self.passed else "There is nothing to check until ports are put into a network."

    @property
    def status(self) -> Status:
        if self.critical:
            return "critical"
        if self.warning:
            return "warning"
        return "unknown" if self.doubt else "healthy"


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckResult:
    device: Device
    code: str
    title: str
    outcome: str
    reason: str


def _is_stale(evaluated_at: datetime | None) -> bool:
    return evaluated_at is None or timezone.now() - evaluated_at > STALE_AFTER


def of_fabrics(fabrics: Iterable[Fabric]) -> dict[int, Health]:
    """By fabric id, in three queries."""
    return _health({fabric.pk: (fabric.pk, None) for fabric in fabrics}, "fabric", "device__fabric")


def of_devices(devices: Iterable[Device]) -> dict[int, Health]:
    """By device id, in three queries."""
    return _health({device.pk: (device.fabric_id, device.name) for device in devices}, "device", "device")


def as_felt_by(device: Device) -> Health:
    """Its own health, and the faults on other devices that its storage suffers from."""
    own = of_devices([device])[device.pk]
    others = Finding.objects.open().affecting(device).exclude(device=device)
    counts = Counter(others.values_list("severity", flat=True))
    return replace(own, critical=own.critical + counts["critical"], warning=own.warning + counts["warning"])


def _health(
    subjects: dict[int, tuple[int, str | None]], of_finding: str, of_result: str
) -> dict[int, Health]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    findings = Finding.objects.unresolved().filter(**{f"{of_finding}__in": subjects}).order_by()
    for pk, state, severity, count in findings.values_list(of_finding, "state", "severity").annotate(
        Count("pk")
    ):
        counts[pk][severity if state == Finding.State.OPEN else "set_aside"] += count
    results = DeviceResults.objects.filter(**{f"{of_result}__in": subjects}).values_list(of_result)
    for pk, passed, not_checked in results.annotate(Sum("passed"), Sum("not_checked")):
        counts[pk].update(passed=passed, not_checked=not_checked)
    evaluated_at = {}
    suspected: Counter[tuple[int, str | None]] = Counter()
    for evaluation in Evaluation.objects.filter(fabric__in={fabric for fabric, _ in subjects.values()}):
        evaluated_at[evaluation.pk] = evaluation.at
        for (_, device, *_), _ in evaluation.suspects:
            suspected.update([(evaluation.pk, device), (evaluation.pk, None)])
    counted = ("critical", "warning", "info", "set_aside", "passed", "not_checked")
    return {
        pk: Health(
            evaluated_at=evaluated_at.get(subject[0]),
            suspected=suspected[subject],
            **{name: counts[pk][name] for name in counted},
        )
        for pk, subject in subjects.items()
    }


def results_of(row: DeviceResults) -> list[CheckResult]:
    """In the catalogue's order. Once the evaluation is old, none of them counts as having run."""
    stale = _is_stale(row.device.fabric.evaluation.at)
    results = []
    for code, check in CHECKS.items():
        if code in row.outcomes:
            outcome, reason = (Outcome.NOT_CHECKED.value, STALE) if stale else row.outcomes[code]
            results.append(
                CheckResult(device=row.device, code=code, title=check.title, outcome=outcome, reason=reason)
            )
    return results


def unchecked(results: Iterable[CheckResult]) -> dict[str, list[str]]:
    """The titles of the checks that could not run, by the reason."""
    titles: dict[str, list[str]] = {}
    for result in results:
        if result.outcome == Outcome.NOT_CHECKED:
            titles.setdefault(result.reason, []).append(result.title)
    return titles
