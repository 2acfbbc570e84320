"""Chooses the qos-group for each wanted priority.

It keeps what the switch already does, and the plan's own edits only confirm its choices, so
planning again halfway through makes the same ones.
"""

from dataclasses import dataclass

from drivers.drafting import Refusal
from drivers.platforms.nxos import qos
from drivers.platforms.nxos.draft import NxosDraft, readable
from lossless.wanted import Wanted


@dataclass(frozen=True, slots=True)
class Placement:
    # Each priority to its group. One for which there is no room is left out.
    groups: dict[int, int]
    # The priorities that end up no-drop. None if the plan has no opinion.
    paused: set[int] | None
    # The strict group for congestion notifications, if any are wanted and one can be had.
    cnp_group: int | None


def priorities_in(wanted: Wanted) -> set[int]:
    return {
        *(wanted.pfc_priorities or ()),
        *(wanted.ets_percent or ()),
        *(wanted.ecn or ()),
        *(wanted.pcp_map or {}).values(),
        *(wanted.dscp_map or {}).values(),
    }


def place(draft: NxosDraft) -> Placement:
    config = draft.config
    needed = sorted(
        {priority for wanted in draft.wanted.values() for priority in priorities_in(wanted)} - {0}
    )
    if not needed and not any(wanted.pfc_priorities for wanted in draft.wanted.values()):
        return Placement({0: 0}, None, None)
    name = config.attached("network-qos")
    network = readable(qos.network_qos(config, name), "network-qos", name)
    marks = {port: classification_on(draft, port) for port in draft.wanted}
    now_paused = network.paused(next(iter(marks.values())))
    paused = _paused_at_end(draft, set(now_paused))
    kept = {each: group for each, group in now_paused.items() if paused is None or each in paused}
    groups, taken = {0: 0}, {0}

    def give(priority: int, group: int) -> None:
        if priority not in groups and group not in taken:
            groups[priority] = group
            taken.add(group)

    for priority in needed:
        give(priority, kept.get(priority, 0))
    taken.update(kept.values())
    for port, policy in marks.items():
        for priority, group in policy.cos_groups().items():
            if priority in needed and (config.family != "8q" or _has_its_share(draft, port, priority, group)):
                give(priority, group)
    top = qos.top_group(config.family)
    if config.family == "4q" and any(wanted.cnp_dscp is not None for wanted in draft.wanted.values()):
        taken.add(top)
    for priority in needed:
        give(priority, priority if priority <= top else 0)
    busy = _groups_in_use(draft, set(needed))
    for priority in needed:
        for group in sorted(range(top, 0, -1), key=busy.__contains__):
            give(priority, group)
    return Placement(groups, paused, _cnp_group(draft, marks, {*groups.values(), *kept.values()}))


def classification_on(draft: NxosDraft, port: str) -> qos.Classification:
    name = draft.config.attached("qos input", draft.config.interfaces[port])
    return readable(qos.classification(draft.config, name), "qos", name)


def _queuing_on(draft: NxosDraft, port: str) -> qos.Queuing:
    name = draft.config.attached("queuing output", draft.config.interfaces[port])
    return qos.queuing(draft.config, name) or qos.Queuing()


def _has_its_share(draft: NxosDraft, port: str, priority: int, group: int) -> bool:
    share = (draft.wanted[port].ets_percent or {}).get(priority)
    return share is not None and _queuing_on(draft, port).shares.get(group) == share


def _paused_at_end(draft: NxosDraft, now: set[int]) -> set[int] | None:
    accepted = {
        port: {*wanted.pfc_priorities, *wanted.pfc_tolerated}
        for port, wanted in draft.wanted.items()
        if wanted.pfc_priorities
    }
    if not accepted:
        return None
    by_all = set.intersection(*accepted.values())
    for port in accepted:
        if unwelcome := set(draft.wanted[port].pfc_priorities or ()) - by_all:
            other = next(each for each in accepted if not unwelcome <= accepted[each])
            raise Refusal(
                f"{port} needs PFC on priority {min(unwelcome)} and {other} must not have it, but the switch "
                "has one set of no-drop classes. Give their networks the same priority."
            )
    return (now & by_all).union(*(draft.wanted[port].pfc_priorities or () for port in accepted))


def _groups_in_use(draft: NxosDraft, ours: set[int]) -> set[int]:
    """Those into which some policy puts other traffic by its CoS."""
    policies = (
        qos.classification(draft.config, key[4:]) for key in draft.config.policies if key[:4] == "qos "
    )
    return {group for each in policies if each for cos, group in each.cos_groups().items() if cos not in ours}


def _cnp_group(draft: NxosDraft, marks: dict[str, qos.Classification], used: set[int]) -> int | None:
    """Where classes are fixed, strict queues must be the highest ones, so a new one is the top one."""
    asking = {port: wanted for port, wanted in draft.wanted.items() if wanted.cnp_dscp is not None}
    if not asking:
        return None
    fixed, top = draft.config.family != "self_named", qos.top_group(draft.config.family)
    free = [group for group in range(top, 0, -1) if group not in used and (not fixed or group > max(used))]
    for port, wanted in asking.items():
        lands_in = marks[port].group(("dscp", wanted.cnp_dscp or 0))
        if lands_in in free and all(lands_in in _queuing_on(draft, each).strict for each in asking):
            return lands_in
    if fixed:
        return top if top in free else None
    # These chips have one strict queue, so an existing one is shared.
    strict = _queuing_on(draft, next(iter(asking))).strict
    preferred = [*sorted(strict), *(wanted.cnp_priority for wanted in asking.values()), *free]
    return next((group for group in preferred if group in free), None)
