"""What checks return."""

from dataclasses import dataclass
from enum import StrEnum

from lossless.values import PortRef, Value


class Severity(StrEnum):
    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_APPLICABLE = "not_applicable"
    NOT_CHECKED = "not_checked"


class Finding(Value):
    code: str
    severity: Severity
    device: str
    # Empty when the finding concerns the whole device.
    port: str = ""
    # Tells apart findings of one code at one place, such as drift in two settings.
    subject: str = ""
    summary: str
    expected: str = ""
    actual: str = ""
    fix: str
    # Names of the hosts and targets that suffer.
    affected: tuple[str, ...] = ()
    # The member ports to plan for, when a change can fix it.
    fix_ports: tuple[PortRef, ...] = ()

    @property
    def key(self) -> tuple[str, str, str, str]:
        """The same from one evaluation to the next for as long as the fault lasts."""
        return (self.code, self.device, self.port, self.subject)


# Not a Value: an evaluation makes one for each check on each device.
@dataclass(frozen=True, slots=True)
class Result:
    """How one check ended on one device. `reason` says why it could not run."""

    code: str
    device: str
    outcome: Outcome
    reason: str = ""


class Report(Value):
    findings: tuple[Finding, ...] = ()
    results: tuple[Result, ...] = ()
