"""What a compliance report holds. The page, the downloads and the API all show this one document."""

from datetime import date, datetime

from lossless.findings import Outcome
from lossless.values import Value


class ReportedDesign(Value):
    revision: int
    author: str
    at: datetime
    change: int | None
    profiles: list[str]
    networks: list[str]


class ReportedCheck(Value):
    """How many devices had each outcome."""

    code: str
    title: str
    explanation: str
    passed: int
    failed: int
    not_applicable: int
    not_checked: int


class ReportedPort(Value):
    name: str
    # In force, in words. Those that the platform lacks are left out.
    settings: dict[str, str]


class ReportedDevice(Value):
    id: int
    name: str
    platform: str
    model: str
    version: str
    serial: str
    read_at: datetime | None
    # Every check's code is under one outcome.
    outcomes: dict[Outcome, list[str]]
    # By code, why it failed or could not run.
    evidence: dict[str, str]
    # What the checks judged: its ports that are in a network.
    ports: list[ReportedPort]


class ReportedFinding(Value):
    id: int
    code: str
    severity: str
    state: str
    device: str
    port: str
    summary: str
    expected: str
    actual: str
    read_at: datetime | None
    opened_at: datetime


class ReportedException(Value):
    what: str
    reason: str
    owner: str
    until: datetime
    in_force: bool


class ReportedVersion(Value):
    model: str
    part: str
    version: str
    devices: list[str]
    # More devices with this model have some other version.
    outlier: bool


class ReportedChange(Value):
    id: int
    created_at: datetime
    finished_at: datetime | None
    requester: str
    approver: str
    applied_by: str
    ticket: str
    reason: str
    status: str
    message: str


class ReportedEdit(Value):
    """Something that was altered without a change. `record` is its id in the audit log."""

    record: int
    at: datetime
    actor: str
    subject: str
    alterations: list[str]


class RetiredDevice(Value):
    id: int
    name: str
    at: datetime
    actor: str
    serial: str
    has_history: bool


class ComplianceReport(Value):
    fabric: int
    fabric_name: str
    generated_at: datetime
    generated_by: str
    # The period's first and last day, in `time_zone`. Results are as of `checked_at`, whatever the period.
    since: date
    until: date
    time_zone: str
    checked_at: datetime | None
    status: str
    doubt: str
    design: ReportedDesign | None
    checks: list[ReportedCheck]
    findings: list[ReportedFinding]
    unsaved: list[ReportedFinding]
    exceptions: list[ReportedException]
    versions: list[ReportedVersion]
    changes: list[ReportedChange]
    outside_changes: list[ReportedEdit]
    design_edits: list[ReportedEdit]
    retired: list[RetiredDevice]
    devices: list[ReportedDevice]
