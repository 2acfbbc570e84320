"""The switch beneath the CLI: its configurations, its sessions, and what they do to frames."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from lab.device import LabDevice
from lab.platforms.eos.config import DEFAULT_CLASSES, ECN, WATCHDOG, Config
from lab.record import Command
from lab.wire import SAME_PRIORITY, Dcbx, PortView
from lab.world import World

_HEADER = re.compile(r"^! device: \S+ \((\S+), EOS-(\S+)\)", re.MULTILINE)


@dataclass
class Candidate:
    """A configuration session. Its lines stay `pending` in the lab's record until it is committed."""

    config: Config
    state: Literal["pending", "pendingCommitTimer", "completed", "aborted"] = "pending"
    lines: list[Command] = field(default_factory=list)
    # While a commit timer runs: when it ends, and what comes back then.
    deadline: float = 0
    replaced: Config | None = None


class Switch(LabDevice):
    platform = "eos"
    role = "switch"
    # With one, `enable` asks for it.
    enable_secret = ""

    def __init__(self, name: str, world: World, config: str, queue_keyword: str) -> None:
        super().__init__(name, world)
        header = _HEADER.search(config)
        self.model, self.version = header.groups() if header else ("DCS-7050SX3-48YC8", "4.28.9M")
        self.system_description = (
            f"Arista Networks EOS version {self.version} running on an Arista Networks {self.model}"
        )
        self.queue_keyword = queue_keyword
        self.config = Config.parse(config)
        self.startup = self.config.copy()
        self.sessions: dict[str, Candidate] = {}
        self._ports = tuple(self.config.ethernets())

    @property
    def data_ports(self) -> Sequence[str]:
        return self._ports

    def lldp_name(self) -> str:
        return self.config.tree.value("hostname") or "localhost"

    def running(self) -> tuple[str, ...]:
        with self.world.lock:
            self.expire_timer()
            return self.config.comparable()

    def saved(self) -> tuple[str, ...]:
        return self.startup.comparable()

    def boot(self) -> None:
        self.sessions.clear()
        self.config = self.startup.copy()

    def is_up(self, name: str) -> bool:
        if not name.startswith(("Ethernet", "Port-Channel")):
            return True
        return any(self.link_up(port) for port in self.config.members(name) or [name])

    def timed_session(self) -> str | None:
        return next((name for name, each in self.sessions.items() if each.replaced), None)

    def abort(self, name: str) -> None:
        candidate = self.sessions[name]
        self.config = candidate.replaced or self.config
        candidate.state, candidate.replaced = "aborted", None

    def expire_timer(self) -> None:
        """An unconfirmed commit is taken back when the switch is next looked at after its time."""
        with self.world.lock:
            name = self.timed_session()
            if name and self.world.clock() >= self.sessions[name].deadline:
                with self.world.changing(self.name, "commit timer"), self.impact():
                    self.abort(name)

    def port_view(self, port: str) -> PortView:
        config = self.config
        untagged, tagged = config.carried_vlans(port)
        # The lab knows a traffic class by a CoS that lands in it, its usual one if it still does.
        classes = config.mapping("cos")
        known_as = {each: cos for cos, each in reversed(classes.items())}
        known_as |= {each: cos for cos, each in classes.items() if each == DEFAULT_CLASSES[cos]}
        by_dscp = {dscp: known_as.get(each, 0) for dscp, each in config.mapping("dscp").items()}
        own = config.interface(port)
        return PortView(
            enabled=config.is_enabled(port),
            mtu=config.mtu(port),
            tagged_vlans=tagged,
            untagged_vlan=untagged,
            dscp_map=by_dscp if config.trust(port) == "dscp" else {},
            pcp_map=SAME_PRIORITY if config.trust(port) == "cos" else {},
            pfc=config.no_drop(port),
            global_pause=not config.runs_pfc(port)
            and own.value("flowcontrol send") == own.value("flowcontrol receive") == "on",
            ecn=frozenset(cos for cos, queue in config.queue_of().items() if config.qos(port, ECN, queue)),
            watchdog=bool(config.tree.value(f"{WATCHDOG} default timeout"))
            and config.qos(port, f"no {WATCHDOG}") is None,
        )

    def advertised_dcbx(self, port: str) -> Dcbx | None:
        if not self.config.interface(port).value("dcbx mode"):
            return None
        # The advertised shares are set apart from the scheduler's.
        told = (node.line.split() for node in self.config.tree.find("dcbx ets traffic-class"))
        return Dcbx(pfc=self.config.no_drop(port), ets_percent={int(w[3]): int(w[5]) for w in told})

    @contextmanager
    def impact(self) -> Iterator[None]:
        """Arista documents no impact, so this is the harder case: queues lose frames and pause flaps."""
        before = {port: self._sensitive(port) for port in self.world.network.cables[self.name]}
        yield
        for port, (link, buffers) in before.items():
            link_now, buffers_now = self._sensitive(port)
            if (link, buffers) != (link_now, buffers_now):
                self.disturb([port], flap=link != link_now)

    def _sensitive(self, port: str) -> tuple[object, object]:
        config, own = self.config, self.config.interface(port)
        mode = config.logical(port).value("switchport mode")
        link = own.value("flowcontrol send"), own.value("flowcontrol receive"), mode, config.channel_of(port)
        scheduler = [
            config.qos(port, prefix, queue)
            for queue in range(8)
            for prefix in ("no priority", "bandwidth percent")
        ]
        return link, (config.no_drop(port), config.mtu(port), config.queue_of(), scheduler)
