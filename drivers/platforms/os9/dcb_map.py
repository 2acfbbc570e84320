"""A dcb-map, which holds both PFC and ETS, as groups of priorities."""

from typing import NamedTuple

from drivers.dell.model import OWN, UNREADABLE, Body, Lines, value
from lossless.state import Settings


class Group(NamedTuple):
    priorities: tuple[int, ...]
    # None is strict.
    percent: int | None
    pfc: bool
    # Committed and peak rates, as typed.
    rates: str = ""


def groups_in(body: Body | None) -> dict[int, Group] | None:
    """By number, without those that no priority is in. None for a map that is missing or incomplete."""
    lines = body[OWN] if body else {}
    numbers = [int(each) for each in (value(lines, "priority-pgid") or "").split()]
    if not numbers or UNREADABLE in lines:
        return None
    pfc_mode = lines.get("pfc mode", "pfc mode on") == "pfc mode on"
    groups = {}
    for number in sorted(set(numbers)):
        words = (value(lines, f"priority-group {number}") or "").split()
        if not words:
            return None
        shared = words[0] == "bandwidth"
        groups[number] = Group(
            priorities=tuple(priority for priority, each in enumerate(numbers) if each == number),
            percent=int(words[1]) if shared else None,
            pfc=pfc_mode and words[-1] == "on",
            rates=" ".join(words[1 + shared : -2]),
        )
    return groups


def body_for(groups: list[Group]) -> Body:
    lines: Lines = {}
    numbers: dict[int, int] = {}
    for number, group in enumerate(sorted(groups)):
        share = "strict-priority" if group.percent is None else f"bandwidth {group.percent}"
        key = f"priority-group {number}"
        lines[key] = " ".join(filter(None, (key, share, group.rates, "pfc on" if group.pfc else "pfc off")))
        numbers |= dict.fromkeys(group.priorities, number)
    lines["priority-pgid"] = f"priority-pgid {' '.join(str(numbers[priority]) for priority in range(8))}"
    return {OWN: lines}


def settings_of(groups: dict[int, Group]) -> Settings:
    numbers = dict(sorted((each, number) for number, group in groups.items() for each in group.priorities))
    shares = {priority: groups[number].percent for priority, number in numbers.items()}
    return Settings(
        pfc_priorities=tuple(priority for priority, number in numbers.items() if groups[number].pfc),
        queue_map=numbers,
        ets_percent={priority: share for priority, share in shares.items() if share is not None},
        strict_priorities=tuple(priority for priority, share in shares.items() if share is None),
    )
