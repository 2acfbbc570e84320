"""One path, port by port, with what storage frames meet at each."""

from collections.abc import Iterator
from itertools import pairwise

import networkx

from lossless.compare import differing
from lossless.marking import Marking, as_designed, as_sent, is_lossless, lands_on
from lossless.routes import Routes
from lossless.snapshot import Snapshot
from lossless.state import Settings
from lossless.topology import Topology
from lossless.values import PortRef, Role, Value, known
from lossless.wanted import wanted_by_device, wanted_for

# A cable that the network's frames cannot cross is shown only when there is no way round it.
_BLOCKED = 1_000_000


class Hop(Value):
    ref: PortRef
    # The LAG or vNIC that the frame uses on this port, if any.
    through: str = ""
    arriving: bool
    member: bool
    # Whether the network's frames cross this port's cable.
    carried: bool
    settings: Settings
    marking: Marking
    # None where it is unknown.
    priority: int | None
    queue: int | None
    lossless: bool
    # The names of the settings that differ from the profile.
    differences: tuple[str, ...]


def trace(snapshot: Snapshot, network_name: str, source: str, destination: str) -> tuple[Hop, ...]:
    """One shortest path in order, or nothing if no cables join the two. Swap them for the way back.

    Raises ValueError for a network that does not exist, or unless both are ends of it.
    """
    network = next((each for each in snapshot.intent.networks if each.name == network_name), None)
    if network is None:
        raise ValueError(f"There is no network named {network_name}.")
    routes = Routes(Topology(snapshot), network)
    for end in (source, destination):
        if all(ref.device != end for ref in routes.end_ports):
            raise ValueError(f"{end} is not a host or target in the network {network_name}.")
    if source == destination:
        raise ValueError("A path needs two different ends.")
    return tuple(_Tracer(routes, (source, destination)).hops())


class _Tracer:
    def __init__(self, routes: Routes, ends: tuple[str, str]) -> None:
        self.routes = routes
        self.topology = routes.topology
        self.ends = ends
        self.member_of = {
            wire: ref for ref in routes.end_ports if ref.device in ends for wire in self.topology.wires(ref)
        }
        self.tags = {ref: edge.tag for edge in routes.edges for ref in edge.ports}
        self.tags |= {ref: entry.tag for entry in routes.entries for ref in (entry.wire, entry.far)}

    def hops(self) -> Iterator[Hop]:
        cables = self._cables()
        if not cables:
            return
        topology, profile = self.topology, self.routes.profile
        on_path = {ref.device for cable in cables for ref in cable}
        states = {name: topology.states[name] for name in on_path if name in topology.states}
        wanted = wanted_by_device(topology.snapshot.intent, states, topology.snapshot.links)
        first = cables[0][0]
        marking = as_designed(profile, tagged=True)
        if profile.transport != "tcp":
            marking = as_sent(topology.seen_through(self.member_of[first], first), tagged=True)
        priority = marking.pcp
        for cable in cables:
            tagged = bool(self.tags[cable[0]]) if cable[0] in self.tags else marking.tagged
            # A switch that adds a tag writes the frame's present priority in it.
            marking = marking._replace(tagged=tagged, pcp=marking.pcp if marking.tagged else priority)
            for ref, arriving in zip(cable, (False, True), strict=True):
                upper = self.member_of.get(ref) or topology.logical(ref)
                settings = topology.seen_through(upper, ref)
                if arriving:
                    priority = lands_on(settings, marking)
                own = wanted.get(ref.device, {})
                target = own.get(upper.port) or own.get(ref.port) or wanted_for(profile, (), switch=True)
                role: Role = "host" if ref.device in self.ends else "switch"
                yield Hop(
                    ref=ref,
                    through="" if upper == ref else upper.port,
                    arriving=arriving,
                    member=ref in self.member_of or self.routes.is_member(ref),
                    carried=ref in self.tags,
                    settings=settings,
                    marking=marking,
                    priority=priority,
                    queue=None if priority is None else (known(settings.queue_map) or {}).get(priority),
                    lossless=priority is not None and is_lossless(settings, priority),
                    differences=tuple(sorted(differing(target, settings, role))),
                )

    def _cables(self) -> list[tuple[PortRef, PortRef]]:
        topology = self.topology
        graph: networkx.Graph[str] = networkx.Graph()
        graph.add_nodes_from(self.ends)
        for near in (*self.member_of, *(ref for refs in topology.trunks.values() for ref in refs)):
            far = topology.far_end.get(near)
            if far is None or (far.device in topology.ends and far not in self.member_of):
                continue
            weight = 1 if near in self.tags else _BLOCKED
            best = graph.get_edge_data(near.device, far.device)
            if best is None or weight < best["weight"]:
                graph.add_edge(
                    near.device, far.device, weight=weight, ports={near.device: near, far.device: far}
                )
        try:
            devices = networkx.dijkstra_path(graph, *self.ends)
        except networkx.NetworkXNoPath:
            return []
        return [(graph[a][b]["ports"][a], graph[a][b]["ports"][b]) for a, b in pairwise(devices)]
