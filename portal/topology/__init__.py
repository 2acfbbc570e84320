"""Shows how devices are cabled, with their health and load: as a drawing, or as tiles if that would be too wide."""

from typing import Any

from portal.topology.drawing import draw
from portal.topology.graph import Graph
from portal.topology.tiles import tile

MOST_SWITCHES_IN_A_ROW = 8


def picture(graph: Graph) -> dict[str, Any]:
    """What `portal/topology.html` shows."""
    if max(len(graph.leaves), len(graph.spines)) > MOST_SWITCHES_IN_A_ROW:
        return {"tiles": tile(graph)}
    return {"drawing": draw(graph)}
