"""Who can reach whom over the storage networks, now or with some ports taken out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from typing import Any

from networkx.utils import UnionFind

from lossless.routes import ROUTER, Entry, Node, Routes
from lossless.snapshot import Snapshot
from lossless.topology import Topology
from lossless.tracing import Hop, trace
from lossless.values import PortRef

__all__ = ["Hop", "Reach", "trace"]

Groups = dict[str, list[frozenset[str]]]


class Peers(Set[str]):
    """A group of ends less one of them. It acts as a frozenset, but all its ends share one copy."""

    __slots__ = ("_end", "_group")

    def __init__(self, group: frozenset[str], end: str) -> None:
        self._group = group
        self._end = end

    @classmethod
    def _from_iterable(cls, names: Iterable[Any]) -> frozenset[Any]:
        return frozenset(names)

    def __contains__(self, name: object) -> bool:
        return name != self._end and name in self._group

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._group if name != self._end)

    def __len__(self) -> int:
        return len(self._group) - (self._end in self._group)

    def __sub__(self, other: Set[Any]) -> frozenset[str]:
        if isinstance(other, Peers) and other._end == self._end:
            return frozenset() if other._group is self._group else self._group - other._group - {self._end}
        return self._group - {self._end} - frozenset(other)

    def __repr__(self) -> str:
        return repr(set(self))


class Reach:
    """A path works when its links are up, it carries the VLAN and the ends' MTU, and they share a transport.

    It need not be lossless. What is unknown never counts as working.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._topology = Topology(snapshot)
        self._routes = [Routes(self._topology, network) for network in snapshot.intent.networks]
        self._shared: dict[frozenset[str], frozenset[str]] = {}

    def peers(self, without: Set[PortRef] = frozenset()) -> dict[str, Set[str]]:
        """For each host and target in a network, the others that it reaches without the given ports."""
        groups: Groups = {ref.device: [] for routes in self._routes for ref in routes.end_ports}
        for routes in self._routes:
            for end, found in self._groups(routes, without).items():
                groups[end] += found
        return {end: Peers(group, end) for end, group in self._united(groups).items()}

    @cached_property
    def unproven(self) -> dict[str, str]:
        """The ends that have a path which is neither proved nor disproved, with the reason."""
        own: dict[str, str] = {}
        through_others: dict[str, str] = {}
        for routes in self._routes:
            own |= {entry.member.device: entry.doubt for entry in routes.entries if entry.doubt}
            own |= {ref.device: reason for ref, reason in routes.unplaced.items()}
            through_others |= self._doubts(routes)
        return through_others | own

    def present_in(self, network: str) -> set[str]:
        """The ends that use a network, or of which that is not known."""
        routes = next(each for each in self._routes if each.network.name == network)
        unread = (ref for ref in routes.members if ref.device not in self._topology.states)
        return {ref.device for ref in (*(each.member for each in routes.entries), *routes.unplaced, *unread)}

    def _doubts(self, routes: Routes) -> dict[str, str]:
        topology = self._topology
        live = {entry.member.device for entry in routes.entries}
        never_read = (ref for ref in routes.members if ref.device not in topology.snapshot.states)
        if anywhere := next(iter(routes.unplaced.values()), "") or next(
            map(topology.why_unread, never_read), ""
        ):
            return dict.fromkeys(live, anywhere)
        proved = self._united(self._groups(routes))
        doubts = {}
        reasons = [entry.doubt for entry in routes.entries] + [edge.doubt for edge in routes.edges]
        if reason := next(filter(None, reasons), ""):
            possible = self._united(self._groups(routes, trusting=True))
            doubts = {end: reason for end, group in possible.items() if group is not proved.get(end)}
        loose = (
            wire
            for ref in routes.members
            for wire in topology.wires(ref)
            if wire in topology.ports and wire not in topology.far_end and not topology.is_down(wire)
        )
        if wire := next(loose, None):
            cut_off = (end for end in live if len(proved.get(end, ())) < len(live))
            doubts = dict.fromkeys(cut_off, f"No cable is known on {wire}.") | doubts
        return doubts

    def _groups(self, routes: Routes, without: Set[PortRef] = frozenset(), trusting: bool = False) -> Groups:
        """For each end, sets of ends that it reaches. `trusting` takes what is in doubt to work."""
        logical = self._topology.logical

        def works(doubt: str, *ports: PortRef) -> bool:
            taken_out = without and any(port in without or logical(port) in without for port in ports)
            return (trusting or not doubt) and not taken_out

        entries = [each for each in routes.entries if works(each.doubt, each.member, each.wire, each.far)]
        edges = [edge for edge in routes.edges if works(edge.doubt, *edge.ports)]
        groups: Groups = defaultdict(list)
        # Two ends use the smaller of their MTUs, so each MTU in use has its own graph.
        for mtu, transport in {(entry.mtu, entry.transport) for entry in entries}:
            joined: UnionFind[Node] = UnionFind()
            for edge in edges:
                crosses_router = ROUTER in (edge.a.vlan, edge.b.vlan)
                if edge.limit >= mtu and not (transport == "roce_v1" and crosses_router):
                    joined.union(edge.a, edge.b)
            together: dict[Node, list[Entry]] = defaultdict(list)
            for entry in entries:
                if entry.transport == transport and min(entry.mtu, entry.limit) >= mtu:
                    together[joined[entry.node]].append(entry)
            for found in together.values():
                everyone = self._share(entry.member.device for entry in found)
                smallest = self._share(entry.member.device for entry in found if entry.mtu == mtu)
                for entry in found:
                    groups[entry.member.device].append(everyone if entry.mtu == mtu else smallest)
        return groups

    def _united(self, groups: Groups) -> dict[str, frozenset[str]]:
        keys = {end: frozenset(found) for end, found in groups.items()}
        unions = {key: self._share(name for group in key for name in group) for key in set(keys.values())}
        return {end: unions[key] for end, key in keys.items()}

    def _share(self, names: Iterable[str]) -> frozenset[str]:
        """Equal groups become one object, so comparing two costs nothing."""
        group = frozenset(names)
        return self._shared.setdefault(group, group)
