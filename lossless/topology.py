"""A snapshot's ports and cables, indexed for walking."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from lossless.snapshot import Snapshot
from lossless.state import Port, Settings
from lossless.values import UNSUPPORTED, PortRef, known

# A LAG or vNIC decides these for the physical ports beneath it, which decide the rest.
UPPER_SETTINGS = frozenset(
    {"tagged_vlans", "untagged_vlan", "transport", "rdma_priority", "rdma_dscp", "cluster_priority"}
)

_NOT_READ = Settings()


class Topology:
    """`states` and `ports` hold only what can be trusted: an unreadable device's old state is left out."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.states = {
            name: state for name, state in snapshot.states.items() if name not in snapshot.unreadable
        }
        self.ends = {name for name, state in snapshot.states.items() if state.role != "switch"}
        self.ports: dict[PortRef, Port] = {}
        self.lag_of: dict[PortRef, PortRef] = {}
        for device, state in self.states.items():
            for port in state.ports:
                ref = PortRef(device, port.name)
                self.ports[ref] = port
                if port.kind == "lag":
                    self.lag_of.update((PortRef(device, member), ref) for member in port.members)
        self._refs = {ref: ref for ref in self.ports}
        self.far_end: dict[PortRef, PortRef] = {}
        # By switch, its ports that lead to another switch.
        self.trunks: dict[str, list[PortRef]] = defaultdict(list)
        for link in snapshot.links:
            a, b = self.shared(link.a), self.shared(link.b)
            if a in self.far_end or b in self.far_end:
                continue
            self.far_end[a], self.far_end[b] = b, a
            if a.device not in self.ends and b.device not in self.ends:
                self.trunks[a.device].append(a)
                self.trunks[b.device].append(b)
        self._overlays: dict[tuple[PortRef, PortRef], Settings] = {}

    def shared(self, ref: PortRef) -> PortRef:
        """The one object that stands for a port, which look-ups match without comparing names."""
        return self._refs.get(ref, ref)

    def logical(self, ref: PortRef) -> PortRef:
        return self.lag_of.get(ref, ref)

    def wires(self, ref: PortRef) -> list[PortRef]:
        """The physical ports beneath a port, or the port itself."""
        port = self.ports.get(ref)
        if port is None or port.kind not in ("lag", "vnic"):
            return [ref]
        wires = []
        for name in port.members:
            member = self.ports.get(PortRef(ref.device, name))
            names = member.members if member and member.kind == "lag" else (name,)
            wires += [PortRef(ref.device, each) for each in names]
        return wires

    def settings(self, ref: PortRef) -> Settings:
        """What is in force on a port, with what its LAG decides for it."""
        port = self.ports.get(ref)
        if port is None:
            return _NOT_READ
        if ref not in self.lag_of:
            return port.in_force
        return self.seen_through(self.lag_of[ref], ref)

    def seen_through(self, upper: PortRef, wire: PortRef) -> Settings:
        """What applies to the frames of a LAG or vNIC on one of the physical ports beneath it."""
        if upper == wire or upper not in self.ports or wire not in self.ports:
            return self.settings(wire)
        if (upper, wire) not in self._overlays:
            beneath = self.ports[wire].in_force if self.lag_of.get(wire) == upper else self.settings(wire)
            self._overlays[upper, wire] = _overlaid(beneath, self.ports[upper].in_force)
        return self._overlays[upper, wire]

    def is_opaque(self, ref: PortRef) -> bool:
        """Whether it is a target's port of which nothing at all can be read."""
        port = self.ports.get(ref)
        return port is not None and self.states[ref.device].role == "target" and port == Port(name=port.name)

    @cached_property
    def logged_in_to(self) -> set[str]:
        """The addresses to which some host has a live login."""
        storages = (state.storage for state in self.states.values() if state.storage)
        return {login.address for storage in storages for login in storage.logins or () if login.live}

    def is_routed(self, ref: PortRef) -> bool:
        port = self.ports.get(self.logical(ref))
        return port is not None and port.routed

    def is_down(self, ref: PortRef) -> bool:
        port = self.ports.get(ref)
        if port is not None and (port.link_up is False or port.enabled is False):
            return True
        lag = self.ports[self.lag_of[ref]] if ref in self.lag_of else None
        return lag is not None and (lag.link_up is False or lag.enabled is False)

    def why_unread(self, ref: PortRef) -> str:
        """Empty when the port was read."""
        if ref in self.ports:
            return ""
        if ref.device in self.states:
            return f"{ref.device} reports no port {ref.port}."
        return f"{ref.device} could not be read."


def _overlaid(wire: Settings, upper: Settings) -> Settings:
    taken: dict[str, Any] = {
        name: value
        for name, value in vars(upper).items()
        if getattr(wire, name) is None
        or (known(value) is not None and (name in UPPER_SETTINGS or getattr(wire, name) == UNSUPPORTED))
    }
    return wire.replace(**taken)
