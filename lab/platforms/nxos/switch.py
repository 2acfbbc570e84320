"""The switch beneath the CLI: its two configurations, and what they do to frames."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lab.cli_switch import CliSwitch
from lab.configtree import Node
from lab.platforms.nxos.config import NEXUS_3100, Config
from lab.wire import Dcbx, PortId, PortView
from lab.world import World

_BUFFER_POLICIES = ("network-qos", "queuing input", "queuing output")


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

    def priorities(self, port: str) -> dict[int, int]:
        """Each qos-group to the priority that the rest of the lab knows it by."""
        no_drop = self.config.no_drop(port)
        lossy = {group: group for group in range(self.config.chip.queues) if group not in no_drop.values()}
        return lossy | no_drop

    def port_view(self, port: str) -> PortView:
        config, priorities = self.config, self.priorities(port)
        untagged, tagged = config.carried_vlans(port)
        no_drop = config.no_drop(port)
        queuing = config.by_group("queuing output", port)
        bridged_3100 = config.chip is NEXUS_3100 and not config.is_routed(port)

        def landing(marking: str) -> dict[int, int]:
            groups = config.classification(port, marking)
            return {value: priorities.get(group, 0) for value, group in groups.items()}

        return PortView(
            enabled=config.is_enabled(port),
            speed_mbps=config.speed_mbps(port),
            mtu=config.class_mtu(0) if bridged_3100 else config.mtu(port),
            lossless_mtu=min(map(config.class_mtu, no_drop), default=None),
            tagged_vlans=tagged,
            untagged_vlan=untagged,
            dscp_map=landing("dscp"),
            pcp_map=landing("cos"),
            pfc=self._running_pfc(port, frozenset(no_drop.values())),
            global_pause=config.pauses(port, "send") == config.pauses(port, "receive") == "on",
            ecn=frozenset(
                priorities.get(group, 0)
                for group, entry in (*queuing.items(), *config.by_group("network-qos").items())
                if any(line.line.endswith(" ecn") for line in entry.children)
            ),
            watchdog=config.has_watchdog(port),
            headroom_bytes=min(self._headrooms(port), default=None),
            cut_through=True,
        )

    def _headrooms(self, port: str) -> Iterator[int]:
        for entry in self.config.by_group("queuing input", port).values():
            if line := entry.value("pause buffer-size"):
                size, _, pause_at, *_ = line.split()
                yield int(size) - int(pause_at)

    def shares(self, port: str) -> dict[int, int]:
        """Each qos-group that the port's policy gives a share, to that share."""
        entries = self.config.by_group("queuing output", port).items()
        lines = ((group, entry.value("bandwidth")) for group, entry in entries)
        return {group: int(line.split()[-1]) for group, line in lines if line}

    def advertised_dcbx(self, port: str) -> Dcbx | None:
        if self.config.pfc_mode(port) not in ("auto", "on send-tlv") or not self.config.has_feature("lldp"):
            return None
        priorities = self.priorities(port)
        return Dcbx(
            pfc=frozenset(self.config.no_drop(port).values()),
            ets_percent={
                priorities[group]: n for group, n in self.shares(port).items() if group in priorities
            },
        )

    @contextmanager
    def impact(self) -> Iterator[None]:
        """Disturb traffic as Cisco documents for whatever the block changes."""
        cabled = list(self.world.network.cables[self.name])
        buffers, links = self._buffer_policies(cabled), {port: self._link_settings(port) for port in cabled}
        yield
        if buffers != self._buffer_policies(cabled):
            self.disturb()
        self.disturb((port for port in cabled if links[port] != self._link_settings(port)), flap=True)

    def _buffer_policies(self, ports: list[str]) -> list[list[str]]:
        attached = (self.config.attached(kind, port) for port in (None, *ports) for kind in _BUFFER_POLICIES)
        return [[policy.line, *sorted(policy.paths())] if policy else [] for policy in attached]

    def _link_settings(self, port: str) -> tuple[object, ...]:
        config = self.config
        pause = config.pauses(port, "send"), config.pauses(port, "receive")
        return config.mtu(port), config.mode(port), config.channel_of(port), config.is_enabled(port), pause

    def _running_pfc(self, port: str, wanted: frozenset[int]) -> frozenset[int]:
        mode = self.config.pfc_mode(port)
        # Where both are configured, the switch picks link-level flow control.
        if "on" in (self.config.pauses(port, "send"), self.config.pauses(port, "receive")):
            return frozenset()
        if mode.startswith("on"):
            return wanted
        heard, peer = self.heard_dcbx(port), self.peer(port)
        # Microsoft found that auto never settles against its hosts.
        settles = (
            mode == "auto" and self.config.has_feature("lldp") and peer and peer[0].platform != "windows"
        )
        return wanted if settles and heard and heard.pfc == wanted else frozenset()
