"""The report's present: what the latest checks said, and the readings that they said it of."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache

from django.db.models import Exists, OuterRef, TextField
from django.db.models.fields.json import KeyTransform
from django.db.models.functions import Cast

from inventory.models import Adapter, Device, Fabric, Network, Port
from lossless.checks.catalogue import CHECKS
from lossless.findings import Outcome
from lossless.state import Settings
from lossless.values import UNSUPPORTED
from lossless.wording import SETTING_LABELS, describe
from portal.compliance.report import (
    ReportedCheck,
    ReportedDevice,
    ReportedFinding,
    ReportedPort,
    ReportedVersion,
)
from telemetry import health
from telemetry.models import DeviceResults, Finding

# By code, the outcome and its reason.
Outcomes = dict[str, list[str]]

JUDGED_SETTINGS = (
    "mtu",
    "tagged_vlans",
    "pfc_priorities",
    "pause",
    "trust",
    "ets_percent",
    "ecn",
    "watchdog",
)
NO_RESULT = "The latest run of the checks gave no result for this device."
NO_FINDING = "It follows from a finding elsewhere, or is still being confirmed."


def outcomes_of(fabric: Fabric, devices: Iterable[Device], *, stale: bool) -> dict[int, Outcomes]:
    """Every check on every device. One with no fresh result counts as not checked."""
    rows = DeviceResults.objects.filter(device__fabric=fabric).values_list(
        "device", Cast("outcomes", TextField())
    )
    stored = {} if stale else dict(rows)
    unknown = dict.fromkeys(CHECKS, (Outcome.NOT_CHECKED.value, health.STALE if stale else NO_RESULT))

    # Most devices have the same results as many others.
    @cache
    def completed(text: str) -> Outcomes:
        found = json.loads(text)
        return {code: found.get(code) or list(unknown[code]) for code in CHECKS}

    return {device.pk: completed(stored.get(device.pk, "{}")) for device in devices}


def checks_of(outcomes: Iterable[Outcomes]) -> list[ReportedCheck]:
    counts = Counter((code, result[0]) for each in outcomes for code, result in each.items())
    return [
        ReportedCheck(
            code=code,
            title=check.title,
            explanation=check.explanation,
            passed=counts[code, Outcome.PASS],
            failed=counts[code, Outcome.FAIL],
            not_applicable=counts[code, Outcome.NOT_APPLICABLE],
            not_checked=counts[code, Outcome.NOT_CHECKED],
        )
        for code, check in CHECKS.items()
    ]


def findings_of(fabric: Fabric) -> list[ReportedFinding]:
    plain = ReportedFinding.model_fields.keys() - {"device", "port"}
    rows = Finding.objects.filter(fabric=fabric).unresolved().worst_first()
    return [
        ReportedFinding(device=row.pop("device__name"), port=row.pop("port_name"), **row)
        for row in map(dict, rows.values(*plain, "device__name", "port_name"))
    ]


def devices_of(
    devices: list[Device], outcomes: dict[int, Outcomes], findings: list[ReportedFinding]
) -> list[ReportedDevice]:
    said = defaultdict(list)
    for finding in findings:
        said[finding.device, finding.code].append(finding.summary)
    ports = _ports(devices)
    reported = []
    for device in devices:
        codes: dict[Outcome, list[str]] = {outcome: [] for outcome in Outcome}
        evidence = {}
        for code, (outcome, reason) in outcomes[device.pk].items():
            codes[Outcome(outcome)].append(code)
            if outcome == Outcome.FAIL:
                evidence[code] = " ".join(said[device.name, code]) or reason or NO_FINDING
            elif outcome == Outcome.NOT_CHECKED:
                evidence[code] = reason
        plain = {
            name: getattr(device, name)
            for name in ("id", "name", "platform", "model", "version", "serial", "read_at")
        }
        reported.append(ReportedDevice(outcomes=codes, evidence=evidence, ports=ports[device.pk], **plain))
    return reported


def _ports(devices: list[Device]) -> dict[int, list[ReportedPort]]:
    member = Exists(Network.ports.through.objects.filter(port=OuterRef("pk")))
    rows = Port.objects.filter(member, device__in=devices, present=True)
    ports = defaultdict(list)
    for device, name, text in rows.values_list(
        "device", "name", Cast(KeyTransform("in_force", "document"), TextField())
    ):
        ports[device].append(ReportedPort(name=name, settings=_in_words(text)))
    return ports


@lru_cache(maxsize=256)
def _in_words(document: str | None) -> dict[str, str]:
    settings = Settings.model_validate_json(document or "{}")
    values = {name: getattr(settings, name) for name in JUDGED_SETTINGS}
    return {
        SETTING_LABELS[name]: describe(name, value) for name, value in values.items() if value != UNSUPPORTED
    }


def versions_of(fabric: Fabric, devices: list[Device]) -> list[ReportedVersion]:
    """Versions are compared only within a model, and drivers only within a platform too."""
    holders: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for device in devices:
        if device.version:
            holders[device.model or device.platform, f"{device.platform} software"][device.version].add(
                device.name
            )
    cards = Adapter.objects.filter(device__fabric=fabric).order_by()
    for name, platform, card in cards.values_list("device__name", "device__platform", "document"):
        for part, key in (("firmware", "firmware"), (f"{platform} driver", "driver_version")):
            if card.get("model") and card.get(key):
                holders[card["model"], part][card[key]].add(name)
    versions = []
    for (model, part), by_version in holders.items():
        usual = max(map(len, by_version.values()))
        versions += [
            ReportedVersion(
                model=model, part=part, version=version, devices=sorted(names), outlier=len(names) < usual
            )
            for version, names in by_version.items()
        ]
    return sorted(versions, key=lambda each: (not each.outlier, each.model, each.part, each.version))
