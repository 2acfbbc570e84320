"""Lays a fabric out as a drawing: spines, then the switches that hosts attach to, then hosts and targets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from django.urls import reverse

from inventory.models import Device, Fabric, Link
from telemetry import health
from telemetry.models import Finding

WIDTH, HEIGHT, GAP, TIER_GAP, MARGIN = 144, 50, 16, 96, 12
# How far a cable between two devices of one tier bows out.
BOW = 44
# Past this many hosts and targets, those alike in cabling and health share a box.
MOST_DRAWN_SINGLY = 16
MOST_IN_VIEW = 6
WORST_FIRST = ("critical", "warning", "unknown", "healthy")
SEVERITIES = ("neutral", "warning", "critical")


@dataclass(eq=False)
class Node:
    label: str
    detail: str
    status: str
    url: str
    x: int = 0
    y: int = 0


@dataclass
class Edge:
    """Every cable between two boxes, drawn as the worst of them."""

    cables: list[str] = field(default_factory=list)
    status: str = "neutral"
    url: str = ""
    path: str = ""


@dataclass(frozen=True)
class Drawing:
    nodes: list[Node]
    edges: list[Edge]
    width: int
    height: int
    wide: bool


def draw(fabric: Fabric) -> Drawing:
    devices = list(fabric.devices.all())
    links = list(fabric.links.select_related("a__device", "b__device").defer("a__document", "b__document"))
    cabled: dict[int, set[int]] = defaultdict(set)
    for link in links:
        cabled[link.a.device_id].add(link.b.device_id)
        cabled[link.b.device_id].add(link.a.device_id)
    node_of = _nodes(devices, cabled)
    switches = {device.pk for device in devices if device.role == "switch"}
    leaves = [pk for pk in node_of if pk in switches and (cabled[pk] - switches or not cabled[pk])]
    if wide := len(leaves) > MOST_IN_VIEW:
        leaves = _worst_first(leaves, cabled, switches, node_of)
    place = {pk: index for index, pk in enumerate(leaves)}

    def beside_its_leaves(pk: int) -> float:
        return fmean([place[other] for other in cabled[pk] if other in place] or [len(place)])

    others = sorted((pk for pk in node_of if pk not in place), key=beside_its_leaves)
    rows = ([pk for pk in others if pk in switches], leaves, [pk for pk in others if pk not in switches])
    tiers = [list(dict.fromkeys(node_of[pk] for pk in row)) for row in rows if row]
    width = max((len(tier) for tier in tiers), default=0) * (WIDTH + GAP)
    top = BOW if any(cabled[pk] & switches for pk in switches) else MARGIN
    for level, tier in enumerate(tiers):
        for index, node in enumerate(tier):
            node.x = round(width * (index + 0.5) / len(tier) - WIDTH / 2)
            node.y = top + level * (HEIGHT + TIER_GAP)
    nodes = [node for tier in tiers for node in tier]
    height = max((node.y for node in nodes), default=0) + HEIGHT + MARGIN
    return Drawing(nodes, _edges(fabric, links, node_of), width, height, wide)


def _worst_first(
    leaves: list[int], cabled: Mapping[int, set[int]], switches: set[int], node_of: Mapping[int, Node]
) -> list[int]:
    """Bring trouble into view, keeping together the switches that share a host."""

    def worst_around(leaf: int) -> int:
        hosts = cabled[leaf] - switches
        around = {leaf, *hosts}.union(*(cabled[host] for host in hosts))
        return min(WORST_FIRST.index(node_of[pk].status) for pk in around)

    return sorted(leaves, key=worst_around)


def _nodes(devices: Sequence[Device], cabled: Mapping[int, set[int]]) -> dict[int, Node]:
    statuses = {pk: each.status for pk, each in health.of_devices(devices).items()}
    crowded = sum(device.role != "switch" for device in devices) > MOST_DRAWN_SINGLY
    alike: dict[object, list[Device]] = defaultdict(list)
    for device in devices:
        shares = crowded and device.role != "switch"
        alike[(frozenset(cabled[device.pk]), statuses[device.pk]) if shares else device.pk].append(device)
    node_of: dict[int, Node] = {}
    for group in alike.values():
        first = group[0]
        kind = first.driver.label if first.platform else "Not detected yet"
        node = Node(first.name, kind, statuses[first.pk], first.get_absolute_url())
        if len(group) > 1:
            near = {"cabled_to": min(cabled[first.pk])} if cabled[first.pk] else {}
            url = reverse("devices", query={"fabric": first.fabric_id} | near)
            node = Node(f"{len(group)} devices", f"{first.name} and others", node.status, url)
        node_of |= {device.pk: node for device in group}
    return node_of


def _edges(fabric: Fabric, links: Sequence[Link], node_of: Mapping[int, Node]) -> list[Edge]:
    faults = (
        Finding.objects.open().filter(fabric=fabric, severity__in=SEVERITIES).values_list("port", "severity")
    )
    worst = dict(sorted(faults, key=lambda fault: SEVERITIES.index(fault[1])))
    edges: dict[tuple[Node, Node], Edge] = {}
    for link in links:
        ends = (node_of[link.a.device_id], node_of[link.b.device_id])
        upper, lower = sorted(ends, key=lambda node: (node.y, node.x))
        edge = edges.setdefault((upper, lower), Edge(path=_path(upper, lower)))
        edge.cables.append(str(link))
        for port in (link.a, link.b):
            status = worst.get(port.pk, "neutral")
            if SEVERITIES.index(status) > SEVERITIES.index(edge.status):
                edge.status, edge.url = status, port.get_absolute_url()
    # Faults go last, so that they are drawn on top.
    return sorted(edges.values(), key=lambda edge: SEVERITIES.index(edge.status))


def _path(upper: Node, lower: Node) -> str:
    start, end = upper.x + WIDTH // 2, lower.x + WIDTH // 2
    if upper.y == lower.y:
        return f"M{start} {upper.y} C{start} {upper.y - BOW} {end} {upper.y - BOW} {end} {upper.y}"
    # Ends fan out a little towards the other box, so that cables can be told apart where they meet.
    lean = max(-WIDTH // 3, min(WIDTH // 3, (end - start) // 10))
    return f"M{start + lean} {upper.y + HEIGHT} L{end - lean} {lower.y}"
