"""Fits wanted ETS shares into a table that may hold other people's classes."""

from collections.abc import Mapping

from lossless.state import Settings
from lossless.values import known


def target_shares(wanted: Mapping[int, int], current: Settings) -> dict[int, int]:
    """One entry for each class that ends with a share, keyed by a priority in it, totalling 100.

    Unrelated classes keep their shares if the default class (priority 0) is left at least 1%.
    Otherwise they give them up, which the step's effects show in the preview.
    """
    shares = known(current.ets_percent) or {}
    queues = known(current.queue_map) or {}
    taken = {queues.get(priority, priority) for priority in (0, *wanted)}
    unrelated = {}
    for priority, percent in sorted(shares.items()):
        queue = queues.get(priority, priority)
        if percent and queue not in taken:
            taken.add(queue)
            unrelated[priority] = percent
    if sum(wanted.values()) + sum(unrelated.values()) > 99:
        unrelated = {}
    table = {**unrelated, **wanted}
    return {0: 100 - sum(table.values()), **table}
