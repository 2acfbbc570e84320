"""The switch beneath the CLI: its two configurations, and what they do to frames."""

from collections.abc import Sequence
from copy import deepcopy
from typing import ClassVar

from lab.device import LabDevice
from lab.mellanox import listing
from lab.mellanox.config import Config
from lab.wire import Dcbx, PortId, PortView
from lab.world import World


class Switch(LabDevice):
    role = "switch"
    spectrum: ClassVar[bool]
    part_number: ClassVar[str]
    speed_gbps: ClassVar[int]

    def __init__(self, name: str, world: World, ports: Sequence[str], release: str) -> None:
        super().__init__(name, world)
        self.release = release
        self.config = Config(self.spectrum, name, {port: {} for port in ports})
        self.save()
        self._ports = tuple(ports)
        self.system_description = f"Mellanox {self.part_number[:7]},{self.product},SWv{release}"

    @property
    def product(self) -> str:
        return "MLNX-OS" if self.release.startswith("3.6.") else "Onyx"

    @property
    def data_ports(self) -> Sequence[str]:
        return self._ports

    def lldp_name(self) -> str:
        return self.config.hostname

    def running(self) -> str:
        with self.world.lock:
            return listing.body(self.config)

    def saved(self) -> str:
        return listing.body(self.startup)

    def save(self) -> None:
        self.startup = deepcopy(self.config)

    def boot(self) -> None:
        self.config = deepcopy(self.startup)

    def view(self, port: str) -> PortView:
        return self.world.network.view(PortId(self.name, port))

    def port_view(self, port: str) -> PortView:
        config = self.config
        untagged, tagged = config.carried_vlans(port)
        trust = config.get(port, "trust")
        marking = (config.get(port, f"ecn {config.get(port, f'class {each}')}") or "" for each in range(8))
        return PortView(
            enabled=config.is_enabled(port),
            speed_mbps=1000 * int((config.own(port, "speed") or f"{self.speed_gbps}G")[:-1]),
            mtu=config.get(port, "mtu"),
            tagged_vlans=tagged,
            untagged_vlan=untagged,
            dscp_map={n: config.get(port, f"dscp {n}") for n in range(64) if trust in ("L3", "both")},
            pcp_map={n: config.get(port, f"pcp {n} dei 0") for n in range(8) if trust in ("L2", "both")},
            pfc=config.paused_priorities() if self.runs_pfc(port) else frozenset(),
            global_pause=config.get(port, "receive") == config.get(port, "send") == "on",
            ecn=frozenset(each for each, line in enumerate(marking) if line.startswith(("ecn", "both"))),
            watchdog=config.get(port, "watchdog"),
        )

    def runs_pfc(self, port: str) -> bool:
        config = self.config
        mode = config.get(port, "pfc")
        if mode == "off" or config.has_pause(port):
            return False
        if config.roce == "lossless" or (mode == "on" and config.pfc_enabled):
            return True
        heard = self.heard_dcbx(port) if config.lldp else None
        return bool(heard and heard.pfc and heard.pfc == config.paused_priorities())

    def advertised_dcbx(self, port: str) -> Dcbx | None:
        config = self.config
        if not config.lldp:
            return None
        off = config.get(port, "pfc") == "off" or config.has_pause(port)
        weights = self._weights(port)
        lowest = {config.get(port, f"class {priority}"): priority for priority in range(7, -1, -1)}
        return Dcbx(
            pfc=frozenset() if off else config.paused_priorities(),
            ets_percent={
                lowest[queue]: 100 * weight // sum(weights.values())
                for queue, weight in weights.items()
                if queue in lowest
            },
        )

    def _weights(self, port: str) -> dict[int, int]:
        if not self.spectrum:
            return dict(enumerate(self.config.bandwidth)) if self.config.ets_enabled else {}
        modes = (self.config.get(port, f"ets {queue}") for queue in range(8))
        return {queue: int(mode.split()[1]) for queue, mode in enumerate(modes) if mode != "strict"}
