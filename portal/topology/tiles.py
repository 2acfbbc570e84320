"""Sums a large fabric up in tiles: one for each spine, and one for each set of leaves with their hosts."""

from collections import defaultdict
from dataclasses import dataclass

from django.template.defaultfilters import pluralize
from django.urls import reverse

from portal.topology.graph import WORST_FIRST, Graph, Node


@dataclass(frozen=True)
class Tiles:
    spines: list[Node]
    groups: list[Node]


def tile(graph: Graph) -> Tiles:
    ends_on: dict[frozenset[int], list[int]] = defaultdict(list)
    for pk in graph.ends:
        ends_on[frozenset(graph.cabled[pk] & graph.switches)].append(pk)
    groups = [_group(graph, leaves, ends) for leaves, ends in ends_on.items()]
    groups += (graph.node(pk) for pk in graph.leaves if not graph.cabled[pk])
    spines = [graph.node(pk) for pk in graph.spines]
    return Tiles(
        *(sorted(each, key=lambda node: WORST_FIRST.index(node.status)) for each in (spines, groups))
    )


def _group(graph: Graph, leaves: frozenset[int], ends: list[int]) -> Node:
    detail = f"{len(ends)} device{pluralize(ends)}"
    if not leaves:
        return graph.shared_node(ends, "On no known switch", detail, graph.list_url(ends[0]))
    label = " + ".join(sorted(graph.devices[pk].name for pk in leaves))
    return graph.shared_node([*leaves, *ends], label, detail, reverse("device_topology", args=[ends[0]]))
