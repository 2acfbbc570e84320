"""What the latest evaluation says of fabrics and devices. What is unknown or old is never healthy."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Literal

import orjson
from django.db.models import Count, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from inventory.models import Device, Fabric
from lossless.checks.catalogue import CHECKS
from lossless.findings import Outcome
from telemetry.evaluator import EVALUATE_AT_LEAST_EVERY
from telemetry.models import DeviceResults, Evaluation, Finding

STALE_AFTER = 3 * EVALUATE_AT_LEAST_EVERY
STALE = "The checks have not run lately. Is a worker running?"

Status = Literal["critical", "warning", "unknown", "healthy"]
# By id, each one's fabric, and its name if it is a device.
_Subjects = dict[int, tuple[int, str | None]]
_Counts = dict[int, Counter[str]]
_FELT = ("critical", "warning")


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
    # Unresolved findings of other devices that affect this one. `as_felt_by` counts them, and
    # `as_felt_by_each` those that it has counted as critical or warning.
    elsewhere: int
    # Their ids, from `as_felt_by` only.
    elsewhere_ids: tuple[int, ...]

    @property
    def has_findings(self) -> bool:
        return any((self.critical, self.warning, self.info, self.set_aside))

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
    subjects: _Subjects = {fabric.pk: (fabric.pk, None) for fabric in fabrics}
    return _health(subjects, _own_findings(subjects, "fabric"), "device__fabric")


def of_devices(devices: Iterable[Device]) -> dict[int, Health]:
    """By device id, in three queries."""
    subjects = _named(devices)
    return _health(subjects, _own_findings(subjects, "device"), "device")


def as_felt_by(device: Device) -> Health:
    """Its own health, and the faults on other devices that its storage suffers from.

    One query, if the device was loaded with its `results` and `fabric__evaluation`.
    """
    counts: Counter[str] = Counter()
    findings = Finding.objects.unresolved().concerning(device).order_by()
    found = findings.values_list("pk", "device", "state", "severity")
    for _, on, state, severity in found:
        kind = _counted_as(state, severity)
        counts[kind] += on == device.pk or kind in _FELT
    if results := getattr(device, "results", None):
        counts.update(passed=results.passed, not_checked=results.not_checked)
    evaluation = getattr(device.fabric, "evaluation", None)
    own = _from(counts, evaluation, _suspects(evaluation)[device.name])
    others = tuple(pk for pk, on, *_ in found if on != device.pk)
    return replace(own, elsewhere=len(others), elsewhere_ids=others)


def as_felt_by_each(devices: Iterable[Device]) -> dict[int, Health]:
    """The same for a list, by device id, in three queries."""
    subjects = _named(devices)
    return _health(subjects, _felt_findings(subjects), "device")


def affected_among(devices: QuerySet[Device]) -> dict[str, list[int]]:
    """By severity, the ids of those that an open finding is on or affects."""
    counts = _felt_findings(
        {pk: (fabric, name) for pk, fabric, name in devices.values_list("pk", "fabric", "name")}
    )
    return {severity: [pk for pk in counts if counts[pk][severity]] for severity in _FELT}


def _named(devices: Iterable[Device]) -> _Subjects:
    return {device.pk: (device.fabric_id, device.name) for device in devices}


def _own_findings(subjects: _Subjects, of_finding: str) -> _Counts:
    counts: _Counts = defaultdict(Counter)
    findings = Finding.objects.unresolved().filter(**{f"{of_finding}__in": subjects}).order_by()
    for pk, state, severity, count in findings.values_list(of_finding, "state", "severity").annotate(
        Count("pk")
    ):
        counts[pk][_counted_as(state, severity)] += count
    return counts


def _felt_findings(subjects: _Subjects) -> _Counts:
    ids: dict[int, dict[str | None, int]] = defaultdict(dict)
    for pk, (fabric, name) in subjects.items():
        ids[fabric][name] = pk

    # The faults of one switch tend to name the same hosts.
    @cache
    def named_in(fabric: int, names: str) -> set[int]:
        return {ids[fabric][name] for name in ids[fabric].keys() & orjson.loads(names)}

    spreading = Q(fabric__in=ids, state=Finding.State.OPEN, severity__in=_FELT)
    findings = Finding.objects.filter(spreading | Q(device__in=subjects, resolved_at=None)).order_by()
    counts: _Counts = defaultdict(Counter)
    for fabric, device, state, severity, names in findings.values_list(
        "fabric", "device", "state", "severity", Cast("affected", TextField())
    ):
        kind = _counted_as(state, severity)
        for pk in named_in(fabric, names) | {device} if kind in _FELT else (device,):
            if pk in subjects:
                counts[pk][kind] += 1
                counts[pk]["elsewhere"] += pk != device
    return counts


def _health(subjects: _Subjects, counts: _Counts, of_result: str) -> dict[int, Health]:
    results = DeviceResults.objects.filter(**{f"{of_result}__in": subjects}).values_list(of_result)
    for pk, passed, not_checked in results.annotate(Sum("passed"), Sum("not_checked")):
        counts[pk].update(passed=passed, not_checked=not_checked)
    fabrics = {fabric for fabric, _ in subjects.values()}
    evaluations = Evaluation.objects.in_bulk(fabrics)
    suspects = {fabric: _suspects(evaluations.get(fabric)) for fabric in fabrics}
    return {
        pk: _from(counts[pk], evaluations.get(fabric), suspects[fabric][name])
        for pk, (fabric, name) in subjects.items()
    }


def _counted_as(state: str, severity: str) -> str:
    return severity if state == Finding.State.OPEN else "set_aside"


def _suspects(evaluation: Evaluation | None) -> Counter[str | None]:
    """By device name, and for the whole fabric under None."""
    devices = [device for (_, device, *_), _ in evaluation.suspects] if evaluation else []
    return Counter([*devices, *[None] * len(devices)])


def _from(counts: Counter[str], evaluation: Evaluation | None, suspected: int) -> Health:
    counted = ("critical", "warning", "info", "set_aside", "passed", "not_checked", "elsewhere")
    return Health(
        evaluated_at=evaluation.at if evaluation else None,
        suspected=suspected,
        elsewhere_ids=(),
        **{name: counts[name] for name in counted},
    )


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
