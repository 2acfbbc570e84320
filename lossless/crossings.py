"""Which edges of a graph lie on shortest paths between chosen nodes, without visiting pairs."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TypeVar

N = TypeVar("N", bound=Hashable)


def shortest_crossings(neighbours: Mapping[N, Collection[N]], ends: Sequence[N]) -> dict[tuple[N, N], int]:
    """For each directed edge in use, the ends whose traffic crosses it: bit i stands for `ends[i]`.

    Every equal-cost path counts. All ends are searched from at once, one bit each.
    """
    own = {node: 1 << index for index, node in enumerate(ends)}
    seen = defaultdict(int, own)
    levels = [own]
    while levels[-1]:
        reached: dict[N, int] = defaultdict(int)
        for node, sources in levels[-1].items():
            for neighbour in neighbours.get(node, ()):
                if fresh := sources & ~seen[neighbour]:
                    reached[neighbour] |= fresh
        for node, sources in reached.items():
            seen[node] |= sources
        levels.append(reached)

    crossings: dict[tuple[N, N], int] = defaultdict(int)
    leads_to_an_end: dict[N, int] = {}
    for level in reversed(levels):
        nearer = {}
        for node, sources in level.items():
            onward = 0
            for neighbour in neighbours.get(node, ()):
                if crossing := sources & leads_to_an_end.get(neighbour, 0):
                    crossings[node, neighbour] |= crossing
                    onward |= crossing
            nearer[node] = sources if node in own else onward
        leads_to_an_end = nearer
    return dict(crossings)
