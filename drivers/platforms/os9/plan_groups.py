"""Works out the priority groups that a port should have."""

from collections.abc import Collection

from drivers.platforms.os9.dcb_map import Group, settings_of
from drivers.platforms.os9.settings import priorities_by_dscp
from lossless.shares import target_shares
from lossless.wanted import Wanted

NO_MAP = {0: Group(tuple(range(8)), 100, pfc=False)}


def sharing_a_queue(priority: int, queues: list[int]) -> tuple[int, ...]:
    return tuple(each for each in range(8) if queues[each] == queues[priority])


def crowded_priority(wanted: Wanted, queues: list[int]) -> int | None:
    """One that needs a queue to itself and has none. Priorities that share a queue must share a group."""
    classes = {0, *(wanted.ets_percent or ())}
    for priority in sorted({*classes, *(wanted.pfc_priorities or ())} - {0}):
        others = set(sharing_a_queue(priority, queues)) - {priority}
        if others & classes or (others and priority in (wanted.pfc_priorities or ())):
            return priority
    return None


def cnp_priorities(wanted: Wanted, queues: list[int]) -> tuple[int, ...]:
    """Those that must be strict. Empty if notifications land in a queue that has a share."""
    if wanted.cnp_dscp is None:
        return ()
    priorities = sharing_a_queue(priorities_by_dscp(queues).get(wanted.cnp_dscp, 0), queues)
    return priorities if {0, *(wanted.ets_percent or ())}.isdisjoint(priorities) else ()


def target_groups(current: dict[int, Group], wanted: Wanted, queues: list[int]) -> list[Group]:
    groups = _with_shares(current, wanted, queues) if wanted.ets_percent else list(current.values())
    if wanted.pfc_priorities is None:
        return groups
    return [group._replace(pfc=set(group.priorities) <= set(wanted.pfc_priorities)) for group in groups]


def _with_shares(current: dict[int, Group], wanted: Wanted, queues: list[int]) -> list[Group]:
    """Unrelated groups stay as they are, unless the default group would be left with no share."""
    needed, strict = wanted.ets_percent or {}, cnp_priorities(wanted, queues)
    group_of = {priority: group for group in current.values() for priority in group.priorities}
    taken = {*strict, *(each for priority in needed for each in sharing_a_queue(priority, queues))}
    shares = target_shares(needed, settings_of({n: g for n, g in current.items() if _outside(g, strict)}))
    groups = [
        group_of[priority]._replace(priorities=sharing_a_queue(priority, queues), percent=percent)
        for priority, percent in needed.items()
    ]
    if strict:
        groups.append(Group(strict, None, pfc=False))
    for group in current.values():
        left = tuple(each for each in group.priorities if each not in taken)
        unrelated = group.priorities[0] in shares.keys() - needed.keys()
        if left and 0 not in left and (unrelated or group.percent is None):
            groups.append(group._replace(priorities=left))
    rest = tuple(each for each in range(8) if all(each not in group.priorities for group in groups))
    return [group_of[0]._replace(priorities=rest, percent=shares[0]), *groups]


def _outside(group: Group, priorities: Collection[int]) -> bool:
    return not set(group.priorities) <= set(priorities)
