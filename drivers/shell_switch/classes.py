"""Choices about traffic classes that do not depend on the vendor."""

from lossless.state import Settings
from lossless.values import known
from lossless.wanted import Wanted


def wanted_dscp(wanted: Wanted, now: Settings) -> dict[int, int]:
    """With congestion notifications left where they are if that is a strict priority that stays one."""
    table = dict(wanted.dscp_map or {})
    if table and wanted.cnp_dscp is not None and wanted.cnp_priority is not None:
        lands_on = (known(now.dscp_map) or {}).get(wanted.cnp_dscp, 0)
        stays = lands_on in (known(now.strict_priorities) or ()) and lands_on not in (
            0,
            *(wanted.ets_percent or ()),
        )
        table[wanted.cnp_dscp] = lands_on if stays else wanted.cnp_priority
    return table


def cnp_priority(wanted: Wanted, now: Settings) -> int | None:
    return None if wanted.cnp_dscp is None else wanted_dscp(wanted, now).get(wanted.cnp_dscp)


def separated(wanted: Wanted, now: Settings) -> dict[int, int]:
    """The priorities that must move to have a queue to themselves, each to its new queue."""
    queues = known(now.queue_map) or {}
    needy = sorted(
        {*(wanted.ets_percent or ()), *(wanted.pfc_priorities or ()), cnp_priority(wanted, now) or 0} - {0}
    )
    taken, moving = {queues[0]}, []
    for priority in needy:
        moving += [priority] * (queues[priority] in taken)
        taken.add(queues[priority])
    moves = {}
    for priority in moving:
        moves[priority] = next(queue for queue in (priority, *range(8)) if queue not in taken)
        taken.add(moves[priority])
    return moves
