"""The shortest ways between switches over known cables, for building a network that does not exist yet."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import networkx

from lossless.topology import Topology
from lossless.values import PortRef


class Switches:
    """Unreadable switches and management ports lead nowhere."""

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._graph: networkx.Graph[str] = networkx.Graph()
        for switch in topology.states.keys() - topology.ends:
            self._graph.add_node(switch)
            self._graph.add_edges_from((switch, far.device) for _, far in self._trunks(switch))

    def ways(self, start: str, end: str) -> list[list[str]]:
        """Every shortest one, as the names of its switches."""
        try:
            return list(networkx.all_shortest_paths(self._graph, start, end))
        except (networkx.NetworkXNoPath, networkx.NodeNotFound):
            return []

    def ports_along(self, ways: Sequence[Sequence[str]]) -> list[PortRef]:
        """Both ends of each cable between one switch of a way and the next."""
        hops = {pair for way in ways for pair in pairwise(way)}
        return [
            ref
            for near, far in hops
            for cable in self._trunks(near)
            if cable[1].device == far
            for ref in cable
        ]

    def _trunks(self, switch: str) -> Iterator[tuple[PortRef, PortRef]]:
        topology = self._topology
        for near in topology.trunks.get(switch, ()):
            cable = (near, topology.far_end[near])
            if all(ref in topology.ports and topology.ports[ref].kind != "management" for ref in cable):
                yield cable
