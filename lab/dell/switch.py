"""A Dell switch beneath its CLI: two configurations, and the impact of changing the running one."""

import random
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from lab.cli import CliSession
from lab.cli_switch import CliSwitch
from lab.configtree import Node
from lab.faults import Rejected
from lab.session import Account
from lab.wire import StoragePort
from lab.world import World


def error(reason: str) -> Rejected:
    return Rejected(f"% Error: {reason}")


class DellSwitch(CliSwitch):
    role = "switch"
    physical: ClassVar[re.Pattern[str]]
    # The prefixes of top-level lines, in the order that the switch prints them.
    order: ClassVar[Sequence[str]]

    def __init__(self, name: str, world: World, listing: str) -> None:
        super().__init__(name, world)
        self.tree = Node.parse(listing)
        self.startup = self.tree.copy()
        version = re.search(r"^! Version (\S+)", listing, re.MULTILINE)
        if not version:
            raise ValueError("A Dell lab switch boots only from a configuration that a switch printed.")
        self.version = version[1]
        self._ports = tuple(filter(self.physical.fullmatch, self.interfaces()))

    @abstractmethod
    def open_session(self, account: Account) -> "CliSession[DellSwitch]": ...

    @abstractmethod
    def link_settings(self, port: str) -> object:
        """Whatever takes the link down when it changes."""

    @abstractmethod
    def storage_lines(self, port: str, storage: StoragePort) -> Iterator[str]:
        """Commands to run as they are yielded, since each depends on the configuration so far."""

    @abstractmethod
    def random_lines(self, chance: random.Random) -> Iterator[str]: ...

    @property
    def data_ports(self) -> Sequence[str]:
        return self._ports

    @property
    def hostname(self) -> str:
        return self.tree.value("hostname") or "Dell"

    def lldp_name(self) -> str:
        return self.hostname

    def interfaces(self) -> dict[str, Node]:
        blocks = (node for node in self.tree.find("interface") if not node.starts("interface breakout"))
        return {node.line.removeprefix("interface "): node for node in blocks}

    def interface(self, name: str) -> Node:
        if node := self.tree.child(f"interface {name}"):
            return node
        raise error("Interface does not exist.")

    def block(self, header: str) -> Node:
        """A top-level block, made if it is missing."""
        node = self.tree.ensure(header, self.order)
        node.above = node.above or ["!"]
        return node

    def running(self) -> tuple[str, ...]:
        with self.world.lock:
            return tuple(sorted(self.tree.paths()))

    def saved(self) -> tuple[str, ...]:
        return tuple(sorted(self.startup.paths()))

    def save(self) -> None:
        self.startup = self.tree.copy()

    def boot(self) -> None:
        self.tree = self.startup.copy()

    def rejection(self, line: str) -> Rejected:
        return error("Operation failed.")

    def configure_storage(self, port: str, storage: StoragePort) -> None:
        self._type(self.storage_lines(port, storage))

    def randomise(self, chance: random.Random) -> None:
        self._type(self.random_lines(chance))

    @contextmanager
    def impact(self) -> Iterator[None]:
        cabled = self.world.network.cables[self.name]
        links = {port: self.link_settings(port) for port in cabled}
        untagged = {port: self.port_view(port).untagged_vlan for port in cabled}
        yield
        self.disturb([port for port in cabled if links[port] != self.link_settings(port)], flap=True)
        self.disturb([port for port in cabled if untagged[port] != self.port_view(port).untagged_vlan])
