"""Causes that show as several wrong settings. Each takes those faults and reports them as one finding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lossless.checks.evaluation import SEVERITY_ORDER
from lossless.checks.faults import Fault
from lossless.checks.port_findings import VLAN_SETTINGS, note_consequences, weighed
from lossless.checks.survey import Survey, Suspect
from lossless.findings import Severity
from lossless.values import PortRef, known
from lossless.wording import SETTING_LABELS, describe, listed, ranges

# What DCBX can hand to a willing port, and what a DCB daemon writes.
_NEGOTIATED = ("pfc_priorities", "ets_percent")
_DCB = (*_NEGOTIATED, "trust", "pcp_map", "dscp_map", "willing", "rdma_priority", "cluster_priority")
_QOS = (*_DCB, "pause", "ecn", "watchdog", "lossless_mtu")


def _worst(faults: Sequence[Fault]) -> Fault:
    return min(faults, key=lambda fault: SEVERITY_ORDER[fault.severity])


def _report(
    survey: Survey,
    code: str,
    suspects: Sequence[Suspect],
    faults: Sequence[Fault],
    summary: str,
    fix: str,
    *,
    severity: Severity | None = None,
    fixable: bool = True,
) -> None:
    """One finding, placed on the first suspect, that shows all of the faults."""
    run, severity = survey.run, severity or _worst(faults).severity
    briefs = dict.fromkeys(fault.in_brief for fault in faults)
    run.report(
        code,
        severity,
        suspects[0].ref,
        summary,
        expected="; ".join(dict.fromkeys(expected for expected, _ in briefs)),
        actual="; ".join(actual for _, actual in briefs),
        fix=fix,
        fix_ports=dict.fromkeys(ref for each in suspects for ref in each.fix_ports if fixable),
    )
    note_consequences(survey, suspects, faults)


def check_lossy_switches(survey: Survey) -> None:
    run, topology = survey.run, survey.topology
    everyone = [*survey.suspects.values(), *survey.outsiders.values()]
    causes = {
        each.ref.device: fault
        for each in everyone
        for fault in each.faults.values()
        if fault.code == "lossy_switch"
    }
    wires_on: dict[str, list[PortRef]] = defaultdict(list)
    for wire, routes in run.wires.items():
        if wire.device in topology.ends or routes.profile.flow_control == "none":
            continue
        wires_on[wire.device].append(wire)
        setting = "pfc_priorities" if routes.profile.flow_control == "pfc" else "pause"
        run.passed("lossy_switch", wire.device)
        if getattr(topology.settings(wire), setting) is not None:
            continue
        label = SETTING_LABELS[setting]
        run.not_checked("lossy_switch", wire.device, f"{label} on {wire} is unknown.")
        if wire.device in run.snapshot.read_only:
            problem = f"is on a lossless path, but Dropless can neither read nor set {label} on it."
            fix = "Route storage around it, replace it, or choose a profile that tolerates loss."
            fault = Fault("lossy_switch", Severity.CRITICAL, setting, problem, fix, "on", "unknown")
            causes.setdefault(wire.device, fault)
    for suspect in everyone:
        if suspect.ref.device in causes:
            suspect.take(_QOS)
            wires_on[suspect.ref.device].append(suspect.ref)
            if not suspect.faults:
                survey.outsiders.pop(suspect.ref, None)
    for switch, fault in causes.items():
        expected, actual = fault.in_brief
        run.report(
            "lossy_switch",
            fault.severity,
            switch,
            f"{switch} {fault.problem}",
            expected=expected,
            actual=actual,
            fix=fault.fix,
            affected=run.affected(*wires_on[switch]),
        )
        for wire in wires_on[switch]:
            run.explains_loss_at(wire)


def check_outsiders(survey: Survey) -> None:
    run, topology = survey.run, survey.topology
    for wire in run.wires:
        if wire.device not in topology.ends:
            run.passed("unmanaged_hop", wire.device)
    waiting = dict(survey.outsiders)
    for ref in sorted(waiting, key=lambda each: (not waiting[each].faults, each)):
        if ref not in waiting:
            continue
        fars = (topology.logical(far) for wire in topology.wires(ref) if (far := topology.far_end.get(wire)))
        hop = [waiting.pop(each) for each in (ref, *fars) if each in waiting]
        faults = [weighed(survey, each, fault) for each in hop for fault in each.faults.values()]
        for each in hop:
            for fault in each.faults.values():
                run.failed(fault.code, each.ref.device)
        name, ports = hop[0].routes.network.name, listed(each.ref for each in hop)
        summary = f"The path of {name} uses {ports}, outside the network."
        fix = f"Add {ports} to {name} and apply it, or keep storage off this link."
        if faults:
            worst = _worst(faults)
            culprit = next(each.ref for each in hop if worst.setting in each.faults)
            _report(survey, "unmanaged_hop", hop, faults, f"{summary} {culprit} {worst.problem}", fix)
        else:
            summary += " Nothing is known to be wrong there, but changes to the profile will pass it by."
            run.report(
                "unmanaged_hop",
                Severity.INFO,
                ref,
                summary,
                fix=fix,
                expected="a member",
                actual="not a member",
            )


def check_mlag(survey: Survey) -> None:
    run, topology = survey.run, survey.topology
    halves: dict[tuple[object, ...], list[PortRef]] = defaultdict(list)
    for ref in survey.wanted:
        port, domain = topology.ports[ref], topology.states[ref.device].mlag_domain
        if port.mlag_id is not None:
            # Pairs reuse domain numbers, so the device at the other end tells them apart.
            fars = frozenset(
                far.device for wire in topology.wires(ref) if (far := topology.far_end.get(wire))
            )
            halves[domain, port.mlag_id, fars & topology.ends].append(ref)
    for pair in halves.values():
        if len(pair) != 2:
            continue
        for ref, twin in (pair, pair[::-1]):
            run.passed("mlag", ref.device)
            suspect = survey.suspects.get(ref)
            if suspect is None:
                continue
            read = {name for name, value in vars(topology.settings(twin)).items() if value is not None}
            one_sided = read - survey.wrong_settings.get(twin, set())
            settings = [each for each in suspect.faults if each in one_sided and suspect.faults[each].fixable]
            if faults := [weighed(survey, suspect, fault) for fault in suspect.take(settings)]:
                labels = listed(SETTING_LABELS[fault.setting] for fault in faults)
                summary = f"{ref} differs from its other half, {twin}, in {labels}. Only some flows suffer."
                _report(survey, "mlag", [suspect], faults, summary, f"Apply the profile to {ref}.")


def check_untagged(survey: Survey) -> None:
    """Both ends of a cable agree to leave a VLAN untagged: traffic passes, but without 802.1p."""
    topology = survey.topology
    for wire, routes in survey.run.wires.items():
        if routes.profile.marking == "pcp":
            survey.run.passed("untagged", wire.device)
    for suspect in sorted(survey.suspects.values(), key=lambda each: each.ref.device not in topology.ends):
        vlans = set(suspect.wanted.tagged_vlans or ())
        if "tagged_vlans" not in suspect.faults:
            continue
        others = [each for each in survey.facing(suspect.ref) if "tagged_vlans" in each.faults]
        link = [suspect, *others]
        if not others or not all(_sends_untagged(survey, each, vlans) for each in link):
            continue
        if suspect.routes.profile.marking != "pcp":
            for each in link:
                problem = "carries the storage VLAN untagged, which works but is not the design."
                fault = each.faults["tagged_vlans"]
                each.faults["tagged_vlans"] = replace(
                    fault, code="drift", severity=Severity.WARNING, problem=problem
                )
            continue
        faults = [fault for each in link for fault in each.take(VLAN_SETTINGS)]
        ports = listed(each.ref for each in link)
        summary = f"Storage frames between {ports} are untagged, so they ride the lossy class."
        survey.run.explains_loss_at(suspect.ref, misfiled=True)
        _report(survey, "untagged", link, faults, summary, f"Tag VLAN {ranges(vlans)} at both ends.")


def _sends_untagged(survey: Survey, suspect: Suspect, vlans: set[int]) -> bool:
    settings = survey.topology.settings(suspect.ref)
    if suspect.ref.device in survey.topology.ends:
        return not settings.tagged_vlans
    return settings.untagged_vlan in vlans


def check_negotiation(survey: Survey) -> None:
    """Ports whose settings in force come from someone else: a DCBX peer, or another program."""
    run, topology = survey.run, survey.topology
    for wire, routes in run.wires.items():
        if routes.profile.flow_control == "pfc":
            run.passed("pfc_not_running", wire.device)
            if wire.device in topology.ends:
                run.passed("other_owner", wire.device)
            if wire in topology.ports and topology.ports[wire].needs_dcbx:
                _check_fed_by_dcbx(survey, wire)
    for suspect in sorted(survey.suspects.values(), key=lambda each: each.ref.device not in topology.ends):
        if "willing" in suspect.faults and topology.states[suspect.ref.device].role == "target":
            suspect.take(["willing"])
            run.excuse("willing", suspect.ref.device)
            _check_fed_by_dcbx(survey, suspect.ref)
        if owner := topology.ports[suspect.ref].owner:
            _check_owned(survey, suspect, owner)
        if topology.settings(suspect.ref).willing is True and suspect.ref.device in topology.ends:
            _check_learned(survey, suspect)
        _check_pfc_running(survey, suspect)


def _check_fed_by_dcbx(survey: Survey, ref: PortRef) -> None:
    """An array that is willing is meant to be: it has no other way to learn its settings."""
    run, topology = survey.run, survey.topology
    for far in filter(None, map(topology.far_end.get, topology.wires(ref))):
        advertises = topology.settings(far).sends_dcbx
        run.passed("dcbx", ref.device)
        if advertises is None:
            run.not_checked("dcbx", ref.device, f"DCBX advertising on {far} is unknown.")
        elif advertises is not True:
            if ref in survey.suspects:
                survey.suspects[ref].take(_NEGOTIATED)
            silent = [each for each in survey.at(far) if each.take(["sends_dcbx"])]
            run.explains_loss_at(ref)
            run.report(
                "dcbx",
                Severity.CRITICAL,
                ref,
                f"{ref} learns PFC by DCBX, but {far} advertises nothing.",
                expected="on",
                actual=describe("sends_dcbx", advertises),
                fix=f"Turn DCBX on at {far}. Leave it as it is towards hosts that are not willing.",
                fix_ports=[port for each in silent for port in each.fix_ports],
            )


def _check_owned(survey: Survey, suspect: Suspect, owner: str) -> None:
    if faults := suspect.take(_DCB):
        summary = f"{suspect.ref} {_worst(faults).problem} {owner} also manages this port."
        fix = f"Make the change in {owner}, or stop it managing this port. It would undo a direct change."
        _report(survey, "other_owner", [suspect], faults, summary, fix, fixable=False)


def _check_learned(survey: Survey, suspect: Suspect) -> None:
    port = survey.topology.ports[suspect.ref]
    teachers, faults = [], []
    for setting in _NEGOTIATED:
        if setting not in suspect.faults:
            continue
        actual = suspect.faults[setting].actual
        alike = [
            each
            for each in survey.facing(suspect.ref)
            if setting in each.faults and each.faults[setting].actual == actual
        ]
        if alike or getattr(port.as_configured, setting) != getattr(port.in_force, setting):
            teachers += alike
            faults += [fault for each in (suspect, *alike) for fault in each.take([setting])]
    if not faults:
        return
    fault = _worst(faults)
    configured = describe(fault.setting, getattr(port.as_configured, fault.setting))
    source = listed(dict.fromkeys(each.ref for each in teachers)) or "its switch"
    summary = f"{suspect.ref} is willing and runs {fault.in_brief[1]}, learned from {source}."
    if configured != fault.actual:
        summary += f" Its own setting, {configured}, is ignored."
    fix = f"Correct {source}." if teachers else "Check what the switch advertises by DCBX."
    if "willing" in suspect.faults:
        fix = f"Turn willing off. {fix}" if teachers else "Turn willing off."
    _report(survey, "willing", [suspect, *teachers], faults + suspect.take(["willing"]), summary, fix)


def _check_pfc_running(survey: Survey, suspect: Suspect) -> None:
    fault, topology = suspect.faults.get("pfc_priorities"), survey.topology
    port, priority = topology.ports[suspect.ref], suspect.routes.priority
    if fault is None or priority in (known(port.in_force.pfc_priorities) or ()):
        return
    wires = (topology.ports[wire] for wire in topology.wires(suspect.ref) if wire in topology.ports)
    two_speakers = any(len(wire.neighbours) > 1 for wire in wires)
    if port.configured:
        configured = port.configured.pfc_priorities
    elif two_speakers and port.in_force.sends_dcbx is True and port.in_force.pfc_priorities == ():
        # Some switches show a port that is left to negotiation only by its outcome.
        configured = None
    else:
        return
    if not suspect.wanted.pfc_priorities or (
        configured is not None and priority not in (known(configured) or ())
    ):
        return
    summary, fix = (
        f"PFC on {suspect.ref} is not running: negotiation has left it off.",
        "Force PFC on at this port.",
    )
    if configured is not None:
        summary = f"PFC is configured on {suspect.ref} but not running."
    if two_speakers:
        summary += " The port hears two LLDP speakers, so DCBX cannot settle."
        fix += " Then silence LLDP in the card's firmware, one host at a time."
    _report(survey, "pfc_not_running", [suspect], suspect.take(["pfc_priorities"]), summary, fix)
