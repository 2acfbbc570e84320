"""Puts a fabric's report together. It reads the database and no device."""

from datetime import date, timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from core.access import Actor, Right
from inventory.models import Fabric
from lossless.history import describe_subnet, profile_facts
from portal.compliance import results
from portal.compliance.period import Period
from portal.compliance.report import ComplianceReport, ReportedDesign
from telemetry import health

USUAL_DAYS = 90
UNSAVED_CODES = ("unsaved", "login_unsaved", "reboot_pending")


def report_of(
    actor: Actor,
    fabric: Fabric,
    since: date | None = None,
    until: date | None = None,
    *,
    shown: slice = slice(None),
) -> ComplianceReport:
    """`shown` picks the devices that are described one by one. Everything else covers them all."""
    actor.require(Right.VIEW, fabric.pk)
    period = _period(fabric, since, until)
    standing = health.of_fabrics([fabric])[fabric.pk]
    devices = list(fabric.devices.all())
    outcomes = results.outcomes_of(fabric, devices, stale=standing.stale)
    findings = results.findings_of(fabric)
    return ComplianceReport(
        fabric=fabric.pk,
        fabric_name=fabric.name,
        generated_at=timezone.now(),
        generated_by=actor.name,
        since=period.since,
        until=period.until,
        time_zone=timezone.get_current_timezone_name(),
        checked_at=standing.evaluated_at,
        status="unknown" if standing.stale else standing.status,
        doubt=standing.doubt,
        design=_design(fabric),
        checks=results.checks_of(outcomes.values()),
        findings=findings,
        unsaved=[each for each in findings if each.code in UNSAVED_CODES],
        exceptions=period.exceptions(),
        versions=results.versions_of(fabric, devices),
        changes=period.changes(),
        outside_changes=period.outside_changes(),
        design_edits=period.design_edits(),
        retired=period.retired(),
        devices=results.devices_of(devices[shown], outcomes, findings),
    )


def _period(fabric: Fabric, since: date | None, until: date | None) -> Period:
    for name, day in (("since", since), ("until", until)):
        if day and not 1970 <= day.year < 9999:
            raise ValidationError({name: "Enter a year from 1970 to 9998."})
    until = until or timezone.localdate()
    since = since or until - timedelta(days=USUAL_DAYS - 1)
    if since > until:
        raise ValidationError({"since": "The period cannot start after it ends."})
    return Period(fabric, since, until)


def _design(fabric: Fabric) -> ReportedDesign | None:
    revision = fabric.revisions.defer("document").first()
    if revision is None:
        return None
    return ReportedDesign(
        revision=revision.number,
        author=revision.author,
        at=revision.created_at,
        change=revision.change_id,
        profiles=[
            f"{each.name}. "
            + "; ".join(f"{label}: {value}" for label, value in profile_facts(each.design).items())
            for each in fabric.profiles.all()
        ],
        networks=[
            f"{each.name}. Side {each.side}, profile {each.profile}: "
            + ("; ".join(map(describe_subnet, each.subnet_designs)) or "no subnet")
            for each in fabric.networks.select_related("profile")
        ],
    )
