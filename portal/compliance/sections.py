"""The report as titled tables, which the page, the printable file and the workbook all draw."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.urls import reverse

from lossless.checks.catalogue import CHECKS
from lossless.findings import Outcome
from lossless.wording import some
from portal.compliance.report import ComplianceReport, ReportedDevice, ReportedEdit, ReportedFinding

T = TypeVar("T")

BRIEF_LINES = 6
OUTCOMES = {
    Outcome.FAIL: "Fail",
    Outcome.NOT_CHECKED: "Not checked",
    Outcome.PASS: "Pass",
    Outcome.NOT_APPLICABLE: "Not applicable",
}


@dataclass(frozen=True)
class Link:
    """Only the page follows it. A file shows its text."""

    text: str
    route: str
    pk: int

    def __str__(self) -> str:
        return self.text

    @property
    def url(self) -> str:
        return reverse(self.route, args=[self.pk])


@dataclass(frozen=True)
class Lines:
    lines: Sequence[str]

    def __str__(self) -> str:
        return "\n".join(self.lines)


@dataclass(frozen=True)
class Section:
    title: str
    headers: Sequence[str]
    # A cell is text, a number, a time, a Link, Lines, or None.
    rows: list[list[Any]]
    empty_text: str
    total: int


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _finding(each: ReportedFinding) -> list[Any]:
    values = [
        f"{label}: {value}" for label, value in (("Expected", each.expected), ("Found", each.actual)) if value
    ]
    place = Link(f"{each.device} {each.port}".strip(), "finding", each.id)
    return [place, _words(each.severity), _words(each.state), Lines([each.summary, *values]), each.read_at]


def _edit(each: ReportedEdit, *, brief: bool) -> list[Any]:
    lines = each.alterations
    if brief and len(lines) > BRIEF_LINES:
        lines = [*lines[: BRIEF_LINES - 1], f"And {len(lines) - BRIEF_LINES + 1} more."]
    return [each.at, Link(each.subject, "audit_record", each.record), Lines(lines)]


def sections_of(report: ComplianceReport, most: int | None = None) -> list[Section]:
    """`most` cuts short the sections that grow with the fabric or the period."""

    def section(
        title: str, headers: str, items: Sequence[T], row: Callable[[T], list[Any]], empty: str
    ) -> Section:
        kept = items if items is report.checks else items[:most]
        return Section(title, headers.split(", "), [row(each) for each in kept], empty, len(items))

    brief = most is not None
    finding_headers = "Place, Severity, State, Evidence, Read"
    return [
        section("Findings", finding_headers, report.findings, _finding, "No finding is unresolved."),
        section(
            "Unsaved settings",
            finding_headers,
            report.unsaved,
            _finding,
            "None was found. “Settings saved”, under Checks, says on how many devices that could be checked.",
        ),
        section(
            "Exceptions",
            "For, Reason, Owner, Expires, Now",
            report.exceptions,
            lambda each: [
                each.what,
                each.reason,
                each.owner,
                each.until,
                "In force" if each.in_force else "Ended",
            ],
            "No finding was accepted, and no device was in maintenance.",
        ),
        section(
            "Versions",
            "Model, Part, Version, Standing, Count, Devices",
            report.versions,
            lambda each: [
                each.model,
                each.part,
                each.version,
                "Outlier" if each.outlier else "Usual",
                len(each.devices),
                some(each.devices, BRIEF_LINES if brief else len(each.devices)),
            ],
            "No version has been read.",
        ),
        section(
            "Changes",
            "Change, Requested, Requester, Approver, Ticket, Reason, Result",
            report.changes,
            lambda each: [
                Link(f"Change {each.id}", "change", each.id),
                each.created_at,
                each.requester,
                each.approver,
                each.ticket,
                each.reason,
                Lines([_words(each.status), *filter(None, [each.message])]),
            ],
            "There was no change in the period.",
        ),
        section(
            "Changes outside the portal",
            "Noticed, Device, Alterations",
            report.outside_changes,
            lambda each: _edit(each, brief=brief),
            "None was noticed in the period.",
        ),
        section(
            "Design edits without a change",
            "Made, Revision, Alterations, By",
            report.design_edits,
            lambda each: [*_edit(each, brief=brief), each.actor],
            "There was none in the period.",
        ),
        section(
            "Retired devices",
            "Device, Serial, Removed, By",
            report.retired,
            lambda each: [
                Link(each.name, "device_past", each.id) if each.has_history else each.name,
                each.serial,
                each.at,
                each.actor,
            ],
            "No device was removed in the period.",
        ),
        section(
            "Checks",
            "Check, Code, Pass, Fail, Not applicable, Not checked",
            report.checks,
            lambda each: [
                each.title,
                each.code,
                each.passed,
                each.failed,
                each.not_applicable,
                each.not_checked,
            ],
            "",
        ),
    ]


def verdicts_of(device: ReportedDevice) -> Iterator[tuple[str, str, str]]:
    """Each outcome, with the checks that share it and their evidence."""
    for outcome, label in OUTCOMES.items():
        codes = defaultdict(list)
        for code in device.outcomes[outcome]:
            codes[device.evidence.get(code, "")].append(CHECKS[code].title)
        yield from ((label, " · ".join(each), evidence) for evidence, each in codes.items())


def readings_of(device: ReportedDevice) -> list[tuple[str, str]]:
    """Each set of settings in force, with the ports that have it."""
    ports = defaultdict(list)
    for port in device.ports:
        ports[tuple(port.settings.items())].append(port.name)
    return [
        (", ".join(names), " · ".join(f"{label}: {value}" for label, value in settings))
        for settings, names in ports.items()
    ]


def described(devices: Sequence[ReportedDevice]) -> list[dict[str, Any]]:
    return [
        {"device": each, "verdicts": list(verdicts_of(each)), "readings": readings_of(each)}
        for each in devices
    ]
