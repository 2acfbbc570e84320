"""Resolves the model into each port's vendor-neutral settings."""

from abc import ABC, abstractmethod
from functools import cached_property

from drivers.dell.model import UNREADABLE, Config, Lines, addresses
from lossless.state import Pause, Settings, Trust

_NOT_QOS = ("description", "ip address", "shutdown", "mtu", "switchport", "vlt-")


def pause_of(*, receive: bool, send: bool) -> Pause:
    return ("both" if send else "receive") if receive else "send" if send else "off"


def trust_of(*, pcp: bool, dscp: bool) -> Trust:
    return ("both" if dscp else "pcp") if pcp else "dscp" if dscp else "none"


class Resolver(ABC):
    """Valid until the model changes. QoS is set on physical ports, and VLANs on their LAG if they have one."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.members = config.members()
        self._by_lines: dict[object, Settings] = {}

    @abstractmethod
    def qos(self, lines: Lines) -> Settings:
        """All but the MTU and the VLANs."""

    @abstractmethod
    def mtu(self, port: str) -> int | None:
        """The largest IP packet."""

    @abstractmethod
    def untagged_vlan(self, port: str) -> int:
        """For a port that is not routed. 0 is none."""

    def is_routed(self, port: str) -> bool:
        return bool(addresses(self.config.interfaces[self.bridged(port)]))

    def bridged(self, port: str) -> str:
        return self.config.lag_of.get(port, port)

    def is_peer_link(self, port: str) -> bool:
        return self.bridged(port) in self.config.peer_links

    def settings(self, port: str) -> Settings:
        physical = self.members.get(port, [port])
        if any(UNREADABLE in self.config.interfaces[name] for name in (self.bridged(port), *physical)):
            return Settings()
        first, *others = map(self._qos_of, physical)
        disputed = {name: None for other in others for name, held in other if held != getattr(first, name)}
        tagged, untagged = self._vlans(self.bridged(port))
        return first.replace(**disputed, mtu=self.mtu(port), tagged_vlans=tagged, untagged_vlan=untagged)

    def _qos_of(self, port: str) -> Settings:
        lines = self.config.interfaces[port]
        key = frozenset(item for item in lines.items() if not item[0].startswith(_NOT_QOS))
        if key not in self._by_lines:
            self._by_lines[key] = self.qos({**self.config.defaults, **lines})
        return self._by_lines[key]

    def _vlans(self, port: str) -> tuple[tuple[int, ...], int]:
        if self.is_peer_link(port):
            return self._peer_link_vlans, 1
        if self.is_routed(port):
            return (), 0
        untagged, defined = self.untagged_vlan(port), self.config.vlans
        tagged = self.config.tagged.get(port, set()) & defined
        return tuple(sorted(tagged - {untagged})), untagged if untagged in defined else 0

    @cached_property
    def _peer_link_vlans(self) -> tuple[int, ...]:
        """The switch puts the VLT interconnect in its VLANs by itself."""
        return tuple(sorted(self.config.vlans - {1}))
