"""What the next reboot will do to settings that are right today."""

from collections import defaultdict

from lossless.checks.survey import Survey
from lossless.compare import Difference, compare, differing
from lossless.findings import Severity
from lossless.values import PortRef
from lossless.wording import SETTING_LABELS, describe, listed


def check_saved(survey: Survey) -> None:
    run, topology = survey.run, survey.topology
    lost: dict[str, dict[PortRef, list[Difference]]] = defaultdict(dict)
    for member, wanted in survey.wanted.items():
        state = topology.states[member.device]
        run.passed("unsaved", member.device)
        for ref in {member, *topology.wires(member)}:
            port = topology.ports.get(ref)
            if port is None or port.after_reboot is port.in_force:
                continue
            wrong_already = differing(wanted, port.in_force, state.role)
            for each in compare(wanted, port.after_reboot, state.role):
                if each.setting in wrong_already or each.actual == getattr(port.in_force, each.setting):
                    continue
                if each.kind == "differs":
                    lost[member.device].setdefault(member, []).append(each)
                elif each.kind == "unknown":
                    reason = f"{SETTING_LABELS[each.setting]} on {ref} after a reboot is unknown."
                    run.not_checked("unsaved", member.device, reason)
    for device, by_port in lost.items():
        first = {each.setting: each for differences in by_port.values() for each in differences}.values()
        labels = {each.setting: SETTING_LABELS[each.setting] for each in first}
        run.report(
            "unsaved",
            Severity.WARNING,
            device,
            f"On {listed(by_port)}, {listed(labels.values())} will not survive a reboot.",
            expected="; ".join(
                f"{labels[each.setting]} {describe(each.setting, each.wanted)}" for each in first
            ),
            actual="; ".join(
                f"{labels[each.setting]} {describe(each.setting, each.actual)}" for each in first
            ),
            fix="Save the running settings.",
            affected=run.affected(*by_port),
            fix_ports=by_port,
        )
    for device in run.devices & topology.states.keys():
        state = topology.states[device]
        if not state.saved_known:
            run.not_checked("unsaved", device, f"The saved configuration of {device} could not be read.")
        run.passed("reboot_pending", device)
        if state.reboot_pending:
            run.report(
                "reboot_pending",
                Severity.WARNING,
                device,
                f"{device} has changes that take effect only after a reboot.",
                fix="Drain it and reboot it while the rest of the storage is healthy.",
            )
