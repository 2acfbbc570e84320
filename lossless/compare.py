"""The one comparison of intent with state. Drift, plans and read-back all rest on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from lossless.state import Ecn, Settings
from lossless.values import UNSUPPORTED, Role, known
from lossless.wanted import Wanted

# Switches round thresholds to whole buffer cells, and some to blocks of 64 cells.
ECN_ROUNDING_BYTES = 12_288

# Most platforms have no such setting and lose nothing by it, so its absence needs no explaining.
OPTIONAL_SETTINGS = frozenset({"lossless_mtu", "cluster_priority", "willing"})


@dataclass(frozen=True, slots=True)
class Difference:
    setting: str
    wanted: Any
    actual: Any
    kind: Literal["differs", "unknown", "unsupported"]


def compare(wanted: Wanted, settings: Settings, role: Role) -> list[Difference]:
    """Each owned setting that is not known to be as wanted."""
    found = []
    for setting in COMPARED_SETTINGS:
        target, actual = getattr(wanted, setting), getattr(settings, setting)
        if target is None or (setting == "cnp_dscp" and role == "switch"):
            continue
        if actual is None:
            found.append(Difference(setting, target, None, "unknown"))
        elif actual == UNSUPPORTED:
            # A port that has no PFC or pause at all already has them off.
            if setting not in OPTIONAL_SETTINGS and target not in ((), "off"):
                found.append(Difference(setting, target, actual, "unsupported"))
        elif not _satisfies(setting, wanted, settings, role):
            found.append(Difference(setting, target, actual, "differs"))
    return found


def differing(wanted: Wanted, settings: Settings, role: Role) -> set[str]:
    """The names of the settings that a planner has to change."""
    return {each.setting for each in compare(wanted, settings, role) if each.kind == "differs"}


def same_value(setting: str, expected: Any, actual: Any) -> bool:
    """Whether a value read back is the one that was written, allowing for the device's rounding."""
    if setting == "ecn" and isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and _ecn_within(expected, actual)
    return bool(expected == actual)


def _satisfies(setting: str, wanted: Wanted, settings: Settings, role: Role) -> bool:
    target, actual = getattr(wanted, setting), getattr(settings, setting)
    if setting in ("lossless_mtu", "headroom_bytes") or (setting == "mtu" and role == "switch"):
        return bool(actual >= target)
    rule = _RULES.get(setting)
    return rule(target, actual, wanted, settings) if rule else bool(actual == target)


def _ecn_within(wanted: dict[int, Ecn], actual: dict[int, Ecn]) -> bool:
    def close(target: int | None, value: int | None) -> bool:
        if target is None or value is None:
            return target is None
        return abs(target - value) <= min(ECN_ROUNDING_BYTES, target // 8)

    return all(
        priority in actual
        and close(ecn.min_bytes, actual[priority].min_bytes)
        and close(ecn.max_bytes, actual[priority].max_bytes)
        # A platform with a fixed marking curve reports no probability.
        and (
            None in (ecn.probability_percent, actual[priority].probability_percent)
            or ecn.probability_percent == actual[priority].probability_percent
        )
        for priority, ecn in wanted.items()
    )


def _maps(target: dict[int, int], actual: dict[int, int], *_: object) -> bool:
    return all(actual.get(marking, 0) == priority for marking, priority in target.items())


def _maps_dscp(target: dict[int, int], actual: dict[int, int], wanted: Wanted, settings: Settings) -> bool:
    if not _maps(target, actual):
        return False
    if wanted.cnp_dscp is None:
        return True
    lands_on, strict = actual.get(wanted.cnp_dscp, 0), known(settings.strict_priorities)
    return lands_on == wanted.cnp_priority if strict is None else lands_on in strict


def _pauses(target: tuple[int, ...], actual: tuple[int, ...], wanted: Wanted, _: Settings) -> bool:
    return set(target) <= set(actual) <= {*target, *wanted.pfc_tolerated} if target else not actual


def _shares(target: dict[int, int], actual: dict[int, int], _: Wanted, settings: Settings) -> bool:
    queues = known(settings.queue_map)
    # A share is only a guarantee when the class is not also the default one or another's.
    separate = queues is None or len({queues.get(priority) for priority in {0, *target}}) == len({0, *target})
    return separate and all(actual.get(priority) == percent for priority, percent in target.items())


_RULES: dict[str, Callable[[Any, Any, Wanted, Settings], bool]] = {
    "tagged_vlans": lambda target, actual, *_: set(target) <= set(actual),
    "pfc_priorities": _pauses,
    "trust": lambda target, actual, *_: actual in (target, "both"),
    "pcp_map": _maps,
    "dscp_map": _maps_dscp,
    "ets_percent": _shares,
    "ecn": lambda target, actual, *_: _ecn_within(target, actual),
}

COMPARED_SETTINGS = tuple(name for name in Settings.model_fields if name in Wanted.model_fields)
