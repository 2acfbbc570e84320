"""Cables, the storage paths across them, and the record of paths lost."""

from collections import deque
from collections.abc import Iterator
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_interface
from typing import NamedTuple, Protocol

from lab.clock import Clock
from lab.record import Outage
from lab.wire import Address, PortId, PortView

# Far longer than a real flap, so that a slow test machine cannot turn an outage into none.
RECOVERY_SECONDS = 30


class Node(Protocol):
    name: str

    @property
    def role(self) -> str: ...

    def port_view(self, port: str) -> PortView: ...


class Hop(NamedTuple):
    """One cable, in the direction of travel."""

    sender: PortId
    receiver: PortId
    tag: int | None


Path = tuple[Hop, ...]


class Conditions(NamedTuple):
    """All that paths depend on and that a change to one device can alter."""

    views: dict[str, PortView]
    recovering: dict[str, float]
    unplugged: set[PortId]
    powered_off: set[str]


@cache
def _subnet(cidr: str) -> IPv4Network | IPv6Network:
    return ip_interface(cidr).network


class Network:
    """Not thread-safe: callers hold the lab's lock. Paths are bridged, never routed."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.nodes: dict[str, Node] = {}
        self.cables: dict[str, dict[str, PortId]] = {}
        self.unplugged: set[PortId] = set()
        self.powered_off: set[str] = set()
        self.outages: list[Outage] = []
        # Rises with everything that could alter a device's answers, time apart.
        self.version = 0
        self._recovering: dict[str, dict[str, float]] = {}
        self._views: dict[str, dict[str, PortView]] = {}

    def add(self, node: Node) -> None:
        self.nodes[node.name] = node
        self.cables[node.name] = {}

    def peer(self, end: PortId) -> PortId | None:
        """The far end of a cable that is plugged in and has power."""
        far = self.cables[end.device].get(end.port)
        if far is None or {end, far} & self.unplugged or {end.device, far.device} & self.powered_off:
            return None
        return far

    def view(self, end: PortId) -> PortView:
        views = self._views.setdefault(end.device, {})
        if end.port not in views:
            views[end.port] = self.nodes[end.device].port_view(end.port)
        return views[end.port]

    def forget_views(self, device: str) -> None:
        """Its neighbours' go too, since they may follow it by DCBX."""
        self.version += 1
        for name in (device, *(far.device for far in self.cables[device].values())):
            self._views.pop(name, None)

    def link_up(self, end: PortId) -> bool:
        far = self.peer(end)
        return far is not None and self.view(end).enabled and self.view(far).enabled

    def disturb(self, end: PortId) -> None:
        self._recovering.setdefault(end.device, {})[end.port] = self.clock() + RECOVERY_SECONDS

    def recover(self, device: str) -> None:
        if self._recovering.pop(device, None):
            self.version += 1

    def routes(self, start: PortId, address: Address, *, steady: bool = False) -> Iterator[Path]:
        """The shortest way to each other device in the subnet, whatever the MTU, nearest first.

        With `steady`, recovering ports count as working.
        """
        waiting: deque[tuple[Path, PortId, int | None]] = deque([((), start, address.vlan)])
        flooded: set[tuple[str, int]] = set()
        while waiting:
            before, sender, tag = waiting.popleft()
            receiver = self.peer(sender)
            if receiver is None or not self.link_up(sender):
                continue
            if not steady and (self._is_recovering(sender) or self._is_recovering(receiver)):
                continue
            path = (*before, Hop(sender, receiver, tag))
            view = self.view(receiver)
            if self.nodes[receiver.device].role != "switch":
                wanted = (tag, _subnet(address.cidr))
                answers = any((own.vlan, _subnet(own.cidr)) == wanted for own in view.addresses)
                if answers and receiver.device != start.device:
                    yield path
                continue
            vlan = view.untagged_vlan if tag is None else tag if tag in view.tagged_vlans else None
            if vlan is not None and (receiver.device, vlan) not in flooded:
                flooded.add((receiver.device, vlan))
                waiting.extend((path, *way_out) for way_out in self._flood(receiver, vlan))

    def frame_size(self, path: Path) -> int:
        return min(self.view(path[0].sender).mtu, self.view(path[-1].receiver).mtu)

    def too_small(self, path: Path) -> PortId | None:
        """The first port that cannot take the frames that the two ends would use."""
        size = self.frame_size(path)
        ends = (end for hop in path for end in (hop.sender, hop.receiver))
        return next((end for end in ends if self.view(end).mtu < size), None)

    def endpoints(self, device: str) -> Iterator[tuple[PortId, Address]]:
        if self.nodes[device].role != "switch":
            for port in self.cables[device]:
                end = PortId(device, port)
                yield from ((end, address) for address in self.view(end).addresses)

    def working_ports(self, device: str) -> set[str]:
        """The ports from which a host or target reaches another."""
        return {
            end.port
            for end, address in self.endpoints(device)
            if any(self.too_small(path) is None for path in self.routes(end, address))
        }

    def conditions(self, device: str) -> Conditions:
        views = {port: self.view(PortId(device, port)) for port in self.cables[device]}
        return Conditions(
            views, dict(self._recovering.get(device, {})), {*self.unplugged}, {*self.powered_off}
        )

    def cut_off(self, device: str, before: Conditions) -> set[str]:
        """What had a working path under a device's earlier conditions, and has none now."""
        now = self.conditions(device)
        if now == before:
            return set()
        unserved = [name for name in self._around(device) if not self.working_ports(name)]
        self._assume(device, before)
        try:
            return set(filter(self.working_ports, unserved))
        finally:
            self._assume(device, now)

    def _assume(self, device: str, conditions: Conditions) -> None:
        self._views[device], self._recovering[device], self.unplugged, self.powered_off = conditions

    def _around(self, device: str) -> set[str]:
        """Everything cabled to `device`, however indirectly."""
        reached, waiting = {device}, [device]
        while waiting:
            found = {far.device for far in self.cables[waiting.pop()].values()} - reached
            reached |= found
            waiting.extend(found)
        return reached

    def note_outages(self, hosts: set[str], *, device: str, cause: str) -> None:
        self.outages.extend(
            Outage(host=host, seconds=self.clock(), device=device, cause=cause) for host in sorted(hosts)
        )

    def _flood(self, arrival: PortId, vlan: int) -> Iterator[tuple[PortId, int | None]]:
        for port in self.cables[arrival.device]:
            end = PortId(arrival.device, port)
            if end == arrival:
                continue
            if self.view(end).untagged_vlan == vlan:
                yield end, None
            elif vlan in self.view(end).tagged_vlans:
                yield end, vlan

    def _is_recovering(self, end: PortId) -> bool:
        until = self._recovering.get(end.device, {}).get(end.port)
        return until is not None and self.clock() < until
