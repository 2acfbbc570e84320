"""Every check, as pages and the manual explain it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Check:
    code: str
    title: str
    explanation: str
    uses_counters: bool = False


_ALL = (
    Check("unreadable", "Device readable", "Nothing is known about a device that could not be read."),
    Check("drift", "Drift", "A setting differs from the profile."),
)

CHECKS: dict[str, Check] = {check.code: check for check in _ALL}
