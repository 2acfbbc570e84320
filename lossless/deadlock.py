"""PFC deadlock risk: a ring of links, each of whose buffers can wait on the next."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set

import networkx

from lossless.crossings import shortest_crossings

Hop = tuple[str, str]
Neighbours = Mapping[str, Set[str]]


def find_ring(flows: Mapping[Hop, int]) -> tuple[str, ...]:
    """The switches of one ring in order, or nothing.

    `flows` gives each lossless directed link a bit for each flow over it. A link waits on the next
    where one flow crosses both.
    """
    leaving: dict[str, list[Hop]] = defaultdict(list)
    arriving: dict[str, int] = defaultdict(int)
    for hop, bits in flows.items():
        arriving[hop[1]] |= bits
    # Nothing waits on a link whose flows all start on it. Leaving those out spares a spine its pairs.
    onward = sorted(hop for hop, bits in flows.items() if bits & arriving[hop[0]])
    for hop in onward:
        leaving[hop[0]].append(hop)
    waits: networkx.DiGraph[Hop] = networkx.DiGraph(
        (hop, after)
        for hop in onward
        for after in leaving[hop[1]]
        if after[1] != hop[0] and flows[hop] & flows[after]
    )
    if networkx.is_directed_acyclic_graph(waits):
        return ()
    return tuple(hop[0] for hop, *_ in networkx.find_cycle(waits))


def ring_on_shortest_paths(
    neighbours: Neighbours, edge_switches: Sequence[str], lossless: Collection[Hop]
) -> tuple[str, ...]:
    flows = shortest_crossings(neighbours, edge_switches)
    return find_ring({hop: bits for hop, bits in flows.items() if hop in lossless})


def distinct_failures(
    neighbours: Neighbours, edge_switches: Collection[str], single: Set[Hop]
) -> Iterator[Hop]:
    """One of each kind among the `single` cables: switches with the same neighbours fail alike."""
    twin_of: dict[object, str] = {}
    twins = {
        switch: twin_of.setdefault((frozenset(others), switch in edge_switches), switch)
        for switch, others in sorted(neighbours.items())
    }
    return iter({frozenset((twins[a], twins[b])): (a, b) for a, b in sorted(single, reverse=True)}.values())


def without(neighbours: Neighbours, cable: Hop) -> Neighbours:
    a, b = cable
    return {**neighbours, a: neighbours[a] - {b}, b: neighbours[b] - {a}}
