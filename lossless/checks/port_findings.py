"""Turns the faults that no wider cause explains into findings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lossless.checks.faults import Fault
from lossless.checks.survey import Survey, Suspect
from lossless.findings import Severity

_CLASSING = ("trust", "pcp_map", "dscp_map", "rdma_priority", "rdma_dscp")
VLAN_SETTINGS = ("tagged_vlans", "untagged_vlan")


def note_consequences(survey: Survey, suspects: Sequence[Suspect], faults: Sequence[Fault]) -> None:
    run = survey.run
    for suspect in suspects:
        if critical := {fault.setting for fault in faults if fault.severity is Severity.CRITICAL}:
            run.explains_loss_at(suspect.ref, misfiled=not critical.isdisjoint(_CLASSING))
        if any(fault.setting in VLAN_SETTINGS for fault in faults):
            run.broken.update([suspect.routes], run.networks_of.get(suspect.ref, ()))


def weighed(survey: Survey, suspect: Suspect, fault: Fault) -> Fault:
    """A fault whose harm depends on the rest of the network, with that taken into account."""
    topology, routes = survey.topology, suspect.routes
    wires = topology.wires(suspect.ref)
    if fault.code == "mtu":
        size = routes.oversized_at(suspect.ref)
        if size:
            problem = f"{fault.problem} Ends exchange packets of up to {size} here, so large I/O stalls."
            return replace(fault, severity=Severity.CRITICAL, problem=problem)
    if fault.code == "transport":
        cards = {topology.ports[wire].adapter for wire in wires if wire in topology.ports}
        for card in topology.states[suspect.ref.device].adapters:
            if card.name in cards and card.transports and suspect.wanted.transport not in card.transports:
                fix = (
                    f"{card.name} cannot speak {fault.expected}. Replace the card, or choose another profile."
                )
                return replace(fault, fix=fix, fixable=False)
    return fault


def report_remaining(survey: Survey) -> None:
    """A finding for each fault that is left, or one for a device where its ports share the cause."""
    run, topology = survey.run, survey.topology
    members_on: dict[str, int] = defaultdict(int)
    for ref in survey.wanted:
        members_on[ref.device] += 1
    alike: dict[tuple[str, Fault], list[Suspect]] = defaultdict(list)
    for suspect in survey.suspects.values():
        for fault in suspect.faults.values():
            alike[suspect.ref.device, weighed(survey, suspect, fault)].append(suspect)
    seen: set[tuple[str, str]] = set()
    for (device, fault), suspects in alike.items():
        device_wide = fault.setting in topology.states[device].device_wide
        if device not in topology.ends:
            # Critical faults stay apart, or fixing some ports would seem to cause new ones on the rest.
            everywhere = device_wide or len(suspects) == members_on[device]
            device_wide = everywhere and fault.severity is not Severity.CRITICAL
        shared = device_wide and len(suspects) > 1 and (device, fault.setting) not in seen
        if shared:
            seen.add((device, fault.setting))
        for group in [suspects] if shared else [[each] for each in suspects]:
            place = device if shared else group[0].ref
            run.report(
                fault.code,
                fault.severity,
                place,
                f"{place} {fault.problem}",
                subject=fault.setting,
                expected=fault.expected,
                actual=fault.actual,
                fix=fault.fix,
                affected=run.affected(*(each.ref for each in group)),
                fix_ports=dict.fromkeys(ref for each in group for ref in each.fix_ports if fault.fixable),
            )
        note_consequences(survey, suspects, [fault])
