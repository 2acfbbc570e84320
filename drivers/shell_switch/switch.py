"""A switch's configuration tree, seen as ports with settings."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_interface
from typing import Any, ClassVar, Self

from drivers.replies import whole_number
from lossless.state import Address, Port, Settings, State
from lossless.values import Value

# Mappings all the way down, with text at the leaves.
Tree = dict[str, Any]
Fields = dict[str, Any]


class Native(Value):
    """What a read leaves for the planner."""

    tree: Tree
    management_vlans: list[int] = []
    refusals: list[str] = []


def at(tree: Tree, *path: object) -> Any:
    """The subtree or leaf at a path, or an empty mapping."""
    for key in path:
        tree = tree.get(str(key), {})
    return tree


def number(text: object, low: int = 0, high: int = 2**40) -> int:
    found = whole_number(text)
    if found is None or not low <= found <= high:
        raise ValueError(f"{str(text)[:20]!r} is not a number from {low} to {high}")
    return found


def in_port_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: re.sub(r"[0-9]+", lambda digits: digits[0].zfill(8), name))


def addresses(cidrs: Iterable[str], vlan: int | None = None) -> Iterator[Address]:
    """Leaves out what is no address, such as "dhcp"."""
    for cidr in cidrs:
        with suppress(ValueError):
            yield Address(cidr=str(ip_interface(cidr)), vlan=vlan)


class Switch(ABC):
    """Settings are worked out on each call, so they follow a planner's edits to the tree."""

    platform: ClassVar[str]
    device_wide: ClassVar[tuple[str, ...]] = ()

    def __init__(self, tree: Tree, physical: Iterable[str], members: Mapping[str, Iterable[str]]) -> None:
        self.tree = tree
        self.members = {lag: tuple(in_port_order(ports)) for lag, ports in members.items()}
        self.lag_of = {port: lag for lag, ports in self.members.items() for port in ports}
        self.ports = in_port_order({*physical, *self.lag_of, *self.members})
        # The first reason for each part of the configuration that could not be understood.
        self.flaws: dict[str, str] = {}

    @classmethod
    @abstractmethod
    def of(cls, tree: Tree) -> Self: ...

    @abstractmethod
    def link_readers(self) -> Mapping[str, Callable[[str], Fields]]:
        """By subject, functions from a LAG or a lone port to fields of `Settings`. They raise ValueError."""

    @abstractmethod
    def qos_readers(self) -> Mapping[str, Callable[[str], Fields]]:
        """The same for what each physical port has to itself."""

    @abstractmethod
    def describe(self, port: str) -> Fields:
        """Fields of `Port`, other than settings."""

    @abstractmethod
    def identity(self) -> Fields:
        """Fields of `State`, with `gateways` among them."""

    @abstractmethod
    def management_ports(self) -> Iterable[Port]: ...

    @abstractmethod
    def management_gateways(self) -> Iterable[Address]:
        """Addresses of VLAN interfaces in the management VRF."""

    def physical(self, port: str) -> tuple[str, ...]:
        return self.members.get(port, (port,))

    def settings(self, port: str) -> Settings:
        """A LAG has the QoS that its members agree on."""
        first, *others = [self._read(self.qos_readers(), each) for each in self.physical(port)] or [{}]
        agreed = {
            name: value for name, value in first.items() if all(each.get(name) == value for each in others)
        }
        link = self._read(self.link_readers(), self.lag_of.get(port, port))
        return Settings(**agreed, **link, lossless_mtu="unsupported", willing=False)

    def _read(self, readers: Mapping[str, Callable[[str], Fields]], port: str) -> Fields:
        fields: Fields = {}
        for subject, reader in readers.items():
            try:
                fields |= reader(port)
            except ValueError as error:
                self.flaws.setdefault(subject, f"{subject} of {port[:40]} that cannot be read: {error}")
        return fields

    def state(
        self, source: str, *, saved: "Switch | None", own_address: str = "", refusals: Iterable[str] = ()
    ) -> State:
        """`source` names where the tree came from, and `own_address` is the one that Dropless reached."""
        identity = self.identity()

        def reached(found: Iterable[Address]) -> list[Address]:
            return [each for each in found if each.cidr.partition("/")[0] == own_address]

        managing = {
            each.vlan for each in (*reached(identity["gateways"]), *self.management_gateways()) if each.vlan
        }
        ports, unsaved = {}, saved and saved.tree != self.tree
        for name in self.ports:
            settings = self.settings(name)
            rebooted = saved.settings(name) if saved and unsaved else settings
            ports[name] = Port(
                name=name,
                kind="lag" if name in self.members else "physical",
                members=self.members.get(name, ()),
                in_force=settings,
                saved=None if rebooted == settings else rebooted,
                **self.describe(name),
            )
        for name, port in ports.items():
            holder, settings = ports[self.lag_of.get(name, name)], port.in_force
            carried = {*(settings.tagged_vlans or ()), settings.untagged_vlan}
            in_band = bool(managing & carried or reached(holder.addresses))
            ports[name] = port.replace(carries_management=in_band, routed=holder.routed)
        native = Native(tree=self.tree, management_vlans=sorted(managing), refusals=list(refusals))
        return State(
            platform=self.platform,
            role="switch",
            ports=(*ports.values(), *self.management_ports()),
            device_wide=self.device_wide,
            saved_known=saved is not None,
            problems=tuple(f"{source} has {flaw}." for flaw in self.flaws.values()),
            native=native.model_dump(),
            **identity,
        )
