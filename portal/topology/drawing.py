"""Lays a fabric out as a drawing: spines, then the switches that hosts attach to, then hosts and targets."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from django.urls import reverse

from portal.topology.graph import Graph, Node, highest, level_of

WIDE, NARROW, HEIGHT, GAP, TIER_GAP, MARGIN = 152, 100, 56, 8, 96, 12
MOST_WIDE_IN_A_ROW = 6
# How far a cable between two devices of one tier bows out.
BOW = 44
# Past this many hosts and targets, those alike in cabling and health share a box.
MOST_DRAWN_SINGLY = 10
SEVERITIES = ("neutral", "warning", "critical")


@dataclass
class Edge:
    """Every cable between two boxes, drawn as the worst and the busiest of them."""

    path: str
    cables: list[str] = field(default_factory=list)
    status: str = "neutral"
    load: float | None = None
    url: str = ""

    @property
    def level(self) -> int:
        return level_of(self.load)


@dataclass(frozen=True)
class Drawing:
    nodes: list[Node]
    edges: list[Edge]
    width: int
    height: int
    box: int

    @property
    def letters(self) -> int:
        """How many of a name fit in a box."""
        return self.box // 8


def draw(graph: Graph) -> Drawing:
    node_of = _nodes(graph)
    place = {pk: index for index, pk in enumerate(graph.leaves)}

    def beside_its_leaves(pk: int) -> float:
        return fmean([place[other] for other in graph.cabled[pk] if other in place] or [len(place)])

    rows = (
        sorted(graph.spines, key=beside_its_leaves),
        graph.leaves,
        sorted(graph.ends, key=beside_its_leaves),
    )
    tiers = [list(dict.fromkeys(node_of[pk] for pk in row)) for row in rows if row]
    most = max((len(tier) for tier in tiers), default=0)
    box = WIDE if most <= MOST_WIDE_IN_A_ROW else NARROW
    width = most * (box + GAP)
    first = set(next(filter(None, rows), ()))
    top = BOW if any(graph.cabled[pk] & first for pk in first) else MARGIN
    for level, tier in enumerate(tiers):
        for index, node in enumerate(tier):
            node.x = round(width * (index + 0.5) / len(tier) - box / 2)
            node.y = top + level * (HEIGHT + TIER_GAP)
    nodes = [node for tier in tiers for node in tier]
    height = max((node.y for node in nodes), default=0) + HEIGHT + MARGIN
    return Drawing(nodes, _edges(graph, node_of, box), width, height, box)


def _nodes(graph: Graph) -> dict[int, Node]:
    crowded = len(graph.ends) > MOST_DRAWN_SINGLY
    alike: dict[object, list[int]] = defaultdict(list)
    for pk in graph.devices:
        shares = crowded and pk not in graph.switches
        alike[(frozenset(graph.cabled[pk]), graph.statuses[pk]) if shares else pk].append(pk)
    node_of: dict[int, Node] = {}
    for group in alike.values():
        node = graph.node(group[0])
        if len(group) > 1:
            texts = (f"{len(group)} devices", f"{node.label} and others", graph.list_url(group[0]))
            node = graph.shared_node(group, *texts)
        node_of |= dict.fromkeys(group, node)
    return node_of


def _edges(graph: Graph, node_of: Mapping[int, Node], box: int) -> list[Edge]:
    loads = dict(graph.current_rates.filter(load__isnull=False).values_list("pk", "load"))
    edges: dict[tuple[Node, Node], Edge] = {}
    for row in graph.links.values_list("a", "a__device", "a__name", "b", "b__device", "b__name"):
        ends = (row[:3], row[3:])
        upper, lower = sorted((node_of[device] for _, device, _ in ends), key=lambda node: (node.y, node.x))
        edge = edges.setdefault((upper, lower), Edge(_path(upper, lower, box)))
        edge.cables.append(" to ".join(f"{graph.devices[device]} {name}" for _, device, name in ends))
        for port, _, _ in ends:
            edge.load = highest([edge.load, loads.get(port)])
            status = graph.faults.get(port, "neutral")
            if SEVERITIES.index(status) > SEVERITIES.index(edge.status):
                edge.status, edge.url = status, reverse("port", args=[port])
    # Faults go last, so that they are drawn on top.
    return sorted(edges.values(), key=lambda edge: (SEVERITIES.index(edge.status), edge.level))


def _path(upper: Node, lower: Node, box: int) -> str:
    start, end = upper.x + box // 2, lower.x + box // 2
    if upper.y == lower.y:
        return f"M{start} {upper.y} C{start} {upper.y - BOW} {end} {upper.y - BOW} {end} {upper.y}"
    # Ends fan out a little towards the other box, so that cables can be told apart where they meet.
    lean = max(-box // 3, min(box // 3, (end - start) // 10))
    return f"M{start + lean} {upper.y + HEIGHT} L{end - lean} {lower.y}"
