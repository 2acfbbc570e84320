"""The switch beneath the CLI: its two configurations, and what they do to frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lab.cli_switch import CliSwitch
from lab.configtree import Node
from lab.platforms.nxos.behaviour import Behaviour, Behaviours, buffer_policies
from lab.platforms.nxos.config import Config
from lab.wire import Dcbx, PortId, PortView
from lab.world import World


class Checkpoint(NamedTuple):
    tree: Node
    user: str
    created: datetime


class Switch(CliSwitch):
    platform = "nxos"
    role = "switch"

    def __init__(self, name: str, world: World, config: str) -> None:
        super().__init__(name, world)
        self.config = Config(config)
        self.startup = self.config.copy()
        self.checkpoints: dict[str, Checkpoint] = {}
        self.system_description = f"Cisco Nexus Operating System (NX-OS) Software {self.config.version}"
        self._ports = tuple(self.config.ethernets())
        self._stamp = datetime.now(UTC)
        self._behaviours = Behaviours()

    @property
    def data_ports(self) -> Sequence[str]:
        return self._ports

    @property
    def hostname(self) -> str:
        return self.config.hostname

    def lldp_name(self) -> str:
        return self.hostname

    def running(self) -> tuple[str, ...]:
        with self.world.lock:
            return self.config.comparable()

    def saved(self) -> tuple[str, ...]:
        return self.startup.comparable()

    def save(self) -> None:
        self.startup = self.config.copy()

    def boot(self) -> None:
        self.config = self.startup.copy()
        self.checkpoints.clear()

    def stamp(self) -> datetime:
        """The time for a configuration's heading, which differs on every read however fast they come."""
        self._stamp = max(datetime.now(UTC), self._stamp + timedelta(seconds=1))
        return self._stamp

    def is_up(self, interface: str) -> bool:
        return interface == "mgmt0" or any(map(self.link_up, self.config.members(interface) or [interface]))

    def view(self, port: str) -> PortView:
        """`port_view`, remembered until something changes."""
        return self.world.network.view(PortId(self.name, port))

    def behaviours(self, ports: Iterable[str]) -> dict[str, Behaviour]:
        ports = list(ports)
        return dict(zip(ports, self._behaviours.of(self.config, ports), strict=True))

    def port_view(self, port: str) -> PortView:
        own = self.behaviours([port])[port]
        return own.view if self.runs_pfc(port, own) else replace(own.view, pfc=frozenset())

    def advertised_dcbx(self, port: str) -> Dcbx | None:
        return self.behaviours([port])[port].advertised

    @contextmanager
    def impact(self) -> Iterator[None]:
        """Disturb traffic as Cisco documents for whatever the block changes."""
        cabled = self.world.network.cables[self.name]
        if not cabled:
            yield
            return
        system, before = buffer_policies(self.config), self.behaviours(cabled)
        yield
        after = self.behaviours(cabled)
        if system != buffer_policies(self.config) or any(
            before[port].buffer_policies != after[port].buffer_policies for port in cabled
        ):
            self.disturb()
        self.disturb((port for port in cabled if before[port].link != after[port].link), flap=True)

    def runs_pfc(self, port: str, own: Behaviour) -> bool:
        # Where both are configured, the switch picks link-level flow control.
        if "on" in (own.link.pause_send, own.link.pause_receive):
            return False
        if own.pfc_mode.startswith("on"):
            return True
        peer = self.peer(port)
        # Microsoft found that auto never settles against its hosts.
        settles = own.negotiates and peer is not None and peer[0].platform != "windows"
        heard = self.heard_dcbx(port) if settles else None
        return heard is not None and heard.pfc == own.view.pfc
