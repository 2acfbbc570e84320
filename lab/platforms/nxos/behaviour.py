"""What a configuration makes one port do, whatever is cabled to it."""

from collections.abc import Iterator
from typing import NamedTuple

from lab.platforms.nxos.config import NEXUS_3100, Config
from lab.wire import Dcbx, PortView

_BUFFER_POLICIES = ("network-qos", "queuing input", "queuing output")


class Link(NamedTuple):
    """Altering any of these flaps the port."""

    mtu: int
    mode: str
    channel: str | None
    enabled: bool
    pause_send: str
    pause_receive: str


class Behaviour(NamedTuple):
    # As if PFC were running.
    view: PortView
    link: Link
    pfc_mode: str
    negotiates: bool
    # Each no-drop qos-group to the CoS that it pauses, and each qos-group to the lab's priority for it.
    no_drop: dict[int, int]
    priorities: dict[int, int]
    advertised: Dcbx | None
    buffer_policies: list[list[str]]


class Behaviours:
    """Remembers each by the lines that decide it, so no edit can leave one stale."""

    def __init__(self) -> None:
        self._shared: object = None
        self._by_lines: dict[object, Behaviour] = {}

    def of(self, config: Config, ports: list[str]) -> list[Behaviour]:
        blocks, others = {}, []
        for node in config.tree.children:
            if node.line.startswith("interface "):
                blocks[node.line] = node
            else:
                others.append(node.outline())
        if (shared := (config.chip, config.routed_by_default, others)) != self._shared:
            self._shared, self._by_lines = shared, {}
        found = []
        for port in ports:
            block = blocks.get(f"interface {port}") or config.interface(port)
            bundled = config.governing(port).paths() if block.find("channel-group") else ()
            own = (each.line for each in block.children if not each.line.startswith("description "))
            key = port[:4], port.count("/"), tuple(own), tuple(bundled)
            if key not in self._by_lines:
                self._by_lines[key] = _behaviour(config, port)
            found.append(self._by_lines[key])
        return found


def buffer_policies(config: Config, port: str | None = None) -> list[list[str]]:
    attached = (config.attached(kind, port) for kind in _BUFFER_POLICIES)
    return [[policy.line, *sorted(policy.paths())] if policy else [] for policy in attached]


def _behaviour(config: Config, port: str) -> Behaviour:
    no_drop, mode, lldp = config.no_drop(port), config.pfc_mode(port), config.has_feature("lldp")
    priorities = {group: group for group in range(config.chip.queues) if group not in no_drop.values()}
    priorities |= no_drop
    shares = {priorities[group]: n for group, n in config.shares(port).items() if group in priorities}
    pauses = config.pauses(port, "send"), config.pauses(port, "receive")
    advertises = lldp and mode in ("auto", "on send-tlv")
    return Behaviour(
        view=_view(config, port, no_drop, priorities),
        link=Link(
            config.mtu(port), config.mode(port), config.channel_of(port), config.is_enabled(port), *pauses
        ),
        pfc_mode=mode,
        negotiates=lldp and mode == "auto",
        no_drop=no_drop,
        priorities=priorities,
        advertised=Dcbx(pfc=frozenset(no_drop.values()), ets_percent=shares) if advertises else None,
        buffer_policies=buffer_policies(config, port),
    )


def _view(config: Config, port: str, no_drop: dict[int, int], priorities: dict[int, int]) -> PortView:
    untagged, tagged = config.carried_vlans(port)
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
        pfc=frozenset(no_drop.values()),
        global_pause=config.pauses(port, "send") == config.pauses(port, "receive") == "on",
        ecn=frozenset(
            priorities.get(group, 0)
            for group, entry in (*queuing.items(), *config.by_group("network-qos").items())
            if any(line.line.endswith(" ecn") for line in entry.children)
        ),
        watchdog=config.has_watchdog(port),
        headroom_bytes=min(_headrooms(config, port), default=None),
        cut_through=True,
    )


def _headrooms(config: Config, port: str) -> Iterator[int]:
    for entry in config.by_group("queuing input", port).values():
        if line := entry.value("pause buffer-size"):
            size, _, pause_at, *_ = line.split()
            yield int(size) - int(pause_at)
