"""Judges a snapshot against its intent."""

from collections.abc import Collection

from lossless.checks.catalogue import CHECKS
from lossless.compare import compare
from lossless.findings import Finding, Report, Severity
from lossless.snapshot import Snapshot
from lossless.topology import Topology
from lossless.values import PortRef
from lossless.wanted import wanted_by_device
from lossless.wording import SETTING_LABELS, describe

__all__ = ["CHECKS", "evaluate"]


def evaluate(snapshot: Snapshot, *, skip: Collection[str] = ()) -> Report:
    topology = Topology(snapshot)
    findings = [
        Finding(code="unreadable", severity=Severity.WARNING, device=device, summary=why, fix="Test access.")
        for device, why in snapshot.unreadable.items()
    ]
    for device, by_port in wanted_by_device(snapshot.intent, topology.states).items():
        for port, wanted in by_port.items():
            ref = PortRef(device, port)
            findings += [
                Finding(
                    code="drift",
                    severity=Severity.WARNING,
                    device=device,
                    port=port,
                    subject=each.setting,
                    summary=f"{SETTING_LABELS[each.setting]} on {ref} differs from the profile.",
                    expected=describe(each.setting, each.wanted),
                    actual=describe(each.setting, each.actual),
                    fix="Apply the profile.",
                    fix_ports=(ref,),
                )
                for each in compare(wanted, topology.settings(ref), topology.states[device].role)
                if each.kind == "differs"
            ]
    return Report(findings=tuple(finding for finding in findings if finding.code not in skip))
