"""Runs the checks on the state that a plan would leave."""

from typing import NamedTuple

from lossless.checks import evaluate
from lossless.findings import Finding, Outcome, Severity
from lossless.intent import Intent
from lossless.snapshot import Snapshot
from lossless.values import PortRef


class Prediction(NamedTuple):
    cleared: list[Finding]
    caused: list[Finding]
    # Critical findings at places that have none now. At the others, fixing one may only uncover the next.
    harmful: list[Finding]
    # What is wrong with joining ports and their devices, and that the plan does not put right.
    brought: list[Finding]


def predict_findings(now: Snapshot, proposed: Intent, result: Snapshot) -> Prediction:
    """`now` holds the current intent, and `result` the predicted states."""
    report = evaluate(now)
    before = list(report.findings)
    if proposed != now.intent:
        # Ports that are joining were never judged. What is wrong with them already is not the plan's doing.
        members = {ref for _, ref in now.intent.memberships()}
        as_proposed = evaluate(now.replace(intent=proposed)).findings
        known = {finding.key for finding in before}
        before += [
            finding
            for finding in as_proposed
            if PortRef(finding.device, finding.port) not in members and finding.key not in known
        ]
    afterwards = evaluate(result.replace(intent=proposed)).findings
    had, has = {finding.key for finding in before}, {finding.key for finding in afterwards}
    caused = [finding for finding in afterwards if finding.key not in had]
    broken = {(finding.device, finding.port) for finding in before if finding.severity == Severity.CRITICAL}
    # Mending a network uncovers the logins that were lost while it was broken.
    broken |= {
        (each.device, "") for each in report.results if (each.code, each.outcome) == ("paths", Outcome.FAIL)
    }
    harmful = [
        finding
        for finding in afterwards
        if finding.severity == Severity.CRITICAL and (finding.device, finding.port) not in broken
    ]
    joining = had - {finding.key for finding in report.findings}
    brought = [finding for finding in afterwards if finding.key in joining]
    return Prediction([finding for finding in before if finding.key not in has], caused, harmful, brought)
