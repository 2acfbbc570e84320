"""What each difference from the profile means on one port, taken by itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from lossless.compare import Difference, compare
from lossless.findings import Severity
from lossless.headroom import rdma_path_mtu
from lossless.marking import as_designed, lands_on
from lossless.profile import Profile
from lossless.state import Settings
from lossless.values import UNSUPPORTED, Role, known
from lossless.wanted import Wanted
from lossless.wording import SETTING_LABELS, describe, ranges

CRITICAL, WARNING = Severity.CRITICAL, Severity.WARNING

CODE_OF_SETTING = {
    "mtu": "mtu",
    "lossless_mtu": "mtu",
    "tagged_vlans": "vlan",
    "untagged_vlan": "vlan",
    "pfc_priorities": "pfc",
    "pause": "global_pause",
    "trust": "trust",
    "pcp_map": "priority_map",
    "dscp_map": "priority_map",
    "ets_percent": "ets",
    "ecn": "ecn",
    "watchdog": "watchdog",
    "willing": "willing",
    "transport": "transport",
    "rdma_priority": "marking",
    "rdma_dscp": "marking",
    "cluster_priority": "marking",
    "cnp_dscp": "cnp",
}


@dataclass(frozen=True, slots=True)
class Fault:
    """`problem` is a sentence less its subject, which is the port or the device."""

    code: str
    severity: Severity
    setting: str
    problem: str
    fix: str
    expected: str
    actual: str
    # Whether a change can put it right.
    fixable: bool = True

    @property
    def in_brief(self) -> tuple[str, str]:
        label = SETTING_LABELS[self.setting]
        return f"{label} {self.expected}", f"{label} {self.actual}"


@dataclass(frozen=True, slots=True)
class Verdict:
    faults: dict[str, Fault]
    # Names of settings.
    unknown: tuple[str, ...]
    # Codes of the checks that had something to look at.
    judged: frozenset[str]


@dataclass(frozen=True, slots=True)
class _Case:
    profile: Profile
    wanted: Wanted
    settings: Settings
    difference: Difference

    def fault(self, severity: Severity, problem: str, fix: str, code: str = "") -> Fault:
        setting = self.difference.setting
        return Fault(
            code or CODE_OF_SETTING[setting],
            severity,
            setting,
            problem,
            fix,
            describe(setting, self.difference.wanted),
            describe(setting, self.difference.actual),
            fixable=self.difference.kind == "differs",
        )

    @property
    def storage_lands_on(self) -> int | None:
        tagged = self.profile.marking == "pcp" or bool(self.wanted.tagged_vlans)
        return lands_on(self.settings, as_designed(self.profile, tagged=tagged))

    @property
    def if_misfiled(self) -> Severity:
        """Storage in the wrong class loses frames only in a design that counts on losing none."""
        return CRITICAL if self.profile.is_roce or self.profile.flow_control == "pfc" else WARNING


def judge(profile: Profile, wanted: Wanted, settings: Settings, role: Role) -> Verdict:
    differences = compare(wanted, settings, role)
    faults = {}
    for difference in differences:
        case = _Case(profile, wanted, settings, difference)
        if difference.kind == "differs":
            faults[difference.setting] = _RULES.get(difference.setting, _drift)(case)
        elif difference.kind == "unsupported" and (fault := _unsupported(case, role)):
            faults[difference.setting] = fault
    for setting in list(_mere_effects(faults, profile, settings, role)):
        faults.pop(setting, None)
    judged = (
        code
        for setting, code in CODE_OF_SETTING.items()
        if getattr(wanted, setting) is not None
        and known(getattr(settings, "dscp_map" if (setting, role) == ("cnp_dscp", "switch") else setting))
        is not None
    )
    unknown = tuple(each.setting for each in differences if each.kind == "unknown")
    return Verdict(faults, unknown, frozenset(("drift", *judged)))


def _mere_effects(
    faults: dict[str, Fault], profile: Profile, settings: Settings, role: Role
) -> Iterator[str]:
    """Settings that read wrong only because of another one."""
    codes = {setting: fault.code for setting, fault in faults.items()}
    if "mtu" in codes or "pfc_priorities" in codes:
        yield "lossless_mtu"
    if "transport" in codes and settings.transport == "none":
        yield from ("rdma_priority", "rdma_dscp", "cnp_dscp", "ecn")
    cannot_read_dscp = profile.marking == "dscp" and settings.dscp_map == UNSUPPORTED
    if cannot_read_dscp and (role != "switch" or "dscp_map" in codes):
        # No change can mend this. Such an end is judged by where its real marking lands.
        yield "trust"
    elif "trust" in codes:
        yield from ("pcp_map", "dscp_map")
    derives_priority = profile.marking == "dscp" and not cannot_read_dscp
    if derives_priority and (
        "trust" in codes or "rdma_dscp" in codes or codes.get("dscp_map") == "priority_map"
    ):
        yield "rdma_priority"


def _drift(case: _Case) -> Fault:
    label = SETTING_LABELS[case.difference.setting]
    problem = f"has drifted from the profile: {label}."
    return case.fault(WARNING, problem, "Apply the profile, or adopt the new value.", "drift")


def _mtu(case: _Case) -> Fault:
    """How much it matters depends on the ends, which the caller weighs."""
    actual, wanted = case.difference.actual, case.difference.wanted
    name = "an MTU" if case.difference.setting == "mtu" else "a no-drop class MTU"
    problem = f"has {name} of {actual}, where the profile needs {wanted}."
    if case.wanted.transport and case.profile.is_roce and rdma_path_mtu(actual) < rdma_path_mtu(wanted):
        problem += f" RDMA falls back to {rdma_path_mtu(actual)}-byte packets."
    return case.fault(WARNING, problem, f"Set it to {wanted}. Raise switches before hosts.")


def _tagged_vlans(case: _Case) -> Fault:
    missing = ranges(set(case.difference.wanted) - set(case.difference.actual))
    problem = f"does not carry VLAN {missing} tagged, so storage cannot pass."
    return case.fault(CRITICAL, problem, f"Tag VLAN {missing} on the port, and define it if need be.")


def _untagged_vlan(case: _Case) -> Fault:
    vlan = case.difference.wanted
    problem = f"does not put untagged frames in VLAN {vlan}, so storage cannot pass."
    return case.fault(CRITICAL, problem, f"Make {vlan} the port's untagged VLAN.")


def _pfc(case: _Case) -> Fault:
    wanted, actual = set(case.difference.wanted), set(case.difference.actual)
    if missing := ranges(wanted - actual):
        problem = f"does not pause priority {missing}, so storage is dropped under load."
        return case.fault(CRITICAL, problem, f"Turn PFC on for priority {missing}.")
    extra = ranges(actual - wanted - set(case.wanted.pfc_tolerated if wanted else ()))
    fix = f"Turn PFC off for priority {extra}."
    if case.profile.flow_control == "global_pause":
        return case.fault(CRITICAL, "runs PFC, which displaces the global pause that storage relies on.", fix)
    return case.fault(WARNING, f"pauses priority {extra}, which is not meant to be lossless.", fix)


def _pause(case: _Case) -> Fault:
    if case.difference.wanted == "both":
        problem = "does not both send and obey pauses, so storage is dropped under load."
        return case.fault(CRITICAL, problem, "Turn global pause on in both directions.")
    problem = "has global pause on, which stops every class at once and can displace PFC."
    return case.fault(WARNING, problem, "Turn global pause off.")


def _trust(case: _Case) -> Fault:
    wanted, landed = describe("trust", case.difference.wanted), case.storage_lands_on
    actual = "no marking" if case.difference.actual == "none" else describe("trust", case.difference.actual)
    problem, fix = f"trusts {actual}, but the fabric marks with {wanted}.", f"Trust {wanted} on the port."
    if landed == case.profile.storage_priority:
        return case.fault(WARNING, f"{problem} Storage is classed rightly only by chance.", fix)
    where = "" if landed is None else f" Storage lands on priority {landed}."
    return case.fault(case.if_misfiled, problem + where, fix)


def _map(case: _Case) -> Fault:
    field = "DSCP" if case.difference.setting == "dscp_map" else "802.1p"
    actual, storage = case.difference.actual, case.profile.storage_priority
    wrong = {mark: to for mark, to in case.difference.wanted.items() if actual.get(mark, 0) != to}
    if wrong:
        mark = min(wrong, key=lambda each: wrong[each] != storage)
        severity = case.if_misfiled if wrong[mark] == storage else WARNING
        problem = f"puts {field} {mark} on priority {actual.get(mark, 0)}, not {wrong[mark]}."
        if wrong[mark] == storage:
            problem += " Storage misses its class."
        fault = case.fault(severity, problem, f"Map {field} {mark} to priority {wrong[mark]}.")
        return _showing(fault, f"{mark} → {wrong[mark]}", f"{mark} → {actual.get(mark, 0)}")
    mark = case.wanted.cnp_dscp
    problem = (
        f"queues congestion notifications (DSCP {mark}) behind other traffic, so senders slow down late."
    )
    fault = case.fault(WARNING, problem, f"Map DSCP {mark} to a strict priority.", "cnp")
    return _showing(fault, f"{mark} → a strict priority", f"{mark} → {actual.get(mark, 0)}")


def _ets(case: _Case) -> Fault:
    wanted, actual = case.difference.wanted, case.difference.actual
    queues = known(case.settings.queue_map) or {}
    fix = "Give each class its own queue and the profile's share."
    for priority, percent in wanted.items():
        if priority in (known(case.settings.strict_priorities) or ()):
            return case.fault(
                WARNING, f"serves priority {priority} strictly, so it can starve the rest.", fix
            )
        if not actual.get(priority) or (priority in queues and queues[priority] == queues.get(0)):
            return case.fault(WARNING, f"gives priority {priority} no share of the link of its own.", fix)
        if actual[priority] != percent:
            problem = f"guarantees priority {priority} {actual[priority]}% of the link, not {percent}%."
            return case.fault(WARNING, problem, fix)
    fault = case.fault(WARNING, "puts two classes in one queue, so neither has a share of its own.", fix)
    return _showing(fault, "a queue for each class", describe("queue_map", case.settings.queue_map))


def _ecn(case: _Case) -> Fault:
    priority = case.profile.storage_priority
    if priority in case.difference.actual:
        return _drift(case)
    fix = f"Turn ECN on for priority {priority}."
    if case.profile.flow_control == "none":
        return case.fault(case.if_misfiled, "has ECN off, and nothing else holds back congestion.", fix)
    return case.fault(WARNING, "has ECN off for storage, so pauses do all the work.", fix)


def _watchdog(case: _Case) -> Fault:
    problem = "has no PFC watchdog, so one stuck receiver can stall the others."
    return case.fault(WARNING, problem, "Turn the PFC watchdog on.")


def _willing(case: _Case) -> Fault:
    problem = "is DCBX willing, so the switch can replace its PFC and ETS settings."
    return case.fault(WARNING, problem, "Turn willing off.")


def _transport(case: _Case) -> Fault:
    wanted, actual = (
        describe("transport", each) for each in (case.difference.wanted, case.difference.actual)
    )
    problem = "has RDMA off." if actual == "none" else f"speaks {actual}, but the network uses {wanted}."
    return case.fault(CRITICAL, problem, f"Turn RDMA on with {wanted}.")


def _marking(case: _Case) -> Fault:
    setting, wanted, actual = case.difference.setting, case.difference.wanted, case.difference.actual
    field = "DSCP" if setting.endswith("dscp") else "priority"
    traffic = {"cluster_priority": "cluster heartbeats", "cnp_dscp": "congestion notifications"}.get(setting)
    problem = f"sends {traffic or 'RDMA'} as {field} {actual}, but the fabric expects {wanted}."
    severity = WARNING if traffic else case.if_misfiled
    return case.fault(severity, problem, f"Mark {traffic or 'RDMA'} with {field} {wanted}.")


def _unsupported(case: _Case, role: Role) -> Fault | None:
    """A missing control matters only where the design rests on it."""
    setting, profile = case.difference.setting, case.profile
    label = SETTING_LABELS[setting]
    essential = setting in ("pfc_priorities", "pause") or (
        setting == "ecn" and profile.flow_control == "none" and profile.is_roce
    )
    if role == "switch":
        if essential or (setting == "dscp_map" and profile.flow_control == "pfc"):
            problem = f"has no {label}, so storage that crosses it is dropped under load."
            fix = "Route storage around it, replace it, or choose a profile that it can follow."
            return case.fault(CRITICAL, problem, fix, "lossy_switch")
        if setting == "ecn":
            problem = "cannot mark with ECN, so pauses do all the work."
            return case.fault(Severity.INFO, problem, "Accept this, or use a profile without ECN here.")
    elif essential or (setting == "rdma_priority" and profile.marking == "pcp"):
        problem = f"has no {label} setting, and the profile depends on it."
        return case.fault(
            case.if_misfiled, problem, "Use a card that has it, or a profile that does without."
        )
    return None


def _showing(fault: Fault, expected: str, actual: str) -> Fault:
    return replace(fault, expected=expected, actual=actual)


_RULES: dict[str, Callable[[_Case], Fault]] = {
    "mtu": _mtu,
    "lossless_mtu": _mtu,
    "tagged_vlans": _tagged_vlans,
    "untagged_vlan": _untagged_vlan,
    "pfc_priorities": _pfc,
    "pause": _pause,
    "trust": _trust,
    "pcp_map": _map,
    "dscp_map": _map,
    "ets_percent": _ets,
    "ecn": _ecn,
    "watchdog": _watchdog,
    "willing": _willing,
    "transport": _transport,
    "rdma_priority": _marking,
    "rdma_dscp": _marking,
    "cluster_priority": _marking,
    "cnp_dscp": _marking,
}
