"""Builds a State, from a live switch or from a saved configuration."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import ClassVar

from drivers.access import Channel
from drivers.dell import cli
from drivers.dell.model import Config, Lines, addresses, number, value
from drivers.dell.names import order_of
from drivers.dell.parser import Parser, vlan_of
from drivers.dell.settings import Resolver
from drivers.errors import PermissionDenied, UnreadableOutput
from drivers.replies import Replies
from lossless.collector import collector_paused
from lossless.state import Address, Neighbour, Port, Settings, State
from lossless.values import known

VERSION = "show version"
_MAX_PROBLEMS = 20
_KINDS = ("physical", "lag", "management")


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    """What the switch says of a port now."""

    enabled: bool | None
    up: bool | None
    mac: str | None
    speed_mbps: int | None
    fec: str | None = None
    pfc_running: bool | None = None
    # Its MTU and flow control, as the lines that would set them.
    lines: Lines = field(default_factory=dict)


class Reader(ABC):
    platform: ClassVar[str]
    parser: ClassVar[type[Parser]]
    resolver: ClassVar[type[Resolver]]
    running: ClassVar[str]
    startup: ClassVar[str]
    # The line that makes a LAG one half of a VLT pair.
    mlag_key: ClassVar[str]

    @abstractmethod
    def identity(self, replies: Replies) -> dict[str, str]:
        """State's fields, by name."""

    @abstractmethod
    def links(self, replies: Replies) -> dict[str, Link]: ...

    @abstractmethod
    def neighbours(self, replies: Replies) -> dict[str, list[Neighbour]]: ...

    @abstractmethod
    def is_whole(self, text: str, config: Config, ports: Collection[str]) -> bool | None:
        """Whether a listing reaches its end, or None if that cannot be told. `ports` are known to exist."""

    @abstractmethod
    def named(self, port: Port) -> Port:
        """With what its name tells: other spellings, and the cage that it is a lane of."""

    def queues(self, replies: Replies) -> list[int] | None:
        return None

    @collector_paused()
    def inspect(self, text: str) -> State:
        parser = self.parser(Config())
        parser.parse(text)
        problems = [f"The configuration {each}." for each in parser.problems]
        if self.is_whole(text, parser.config, ()) is False:
            problems.insert(0, f"`{self.running}` was cut short, so later ports and lines are missing.")
            # VLANs, maps and switch-wide lines follow the ports, so no port's settings are known.
            state = self._state(parser.config)
            ports = tuple(port.replace(in_force=Settings()) for port in state.ports)
            state = state.replace(ports=ports, vlans=None, native={})
        else:
            state = self._state(parser.config)
        return state.replace(saved_known=False, problems=tuple(problems[:_MAX_PROBLEMS]))

    def read(self, channel: Channel) -> State:
        replies = Replies(channel, cli.show)
        identity, links = self.identity(replies), self.links(replies)
        physical = [name for name in links if self.parser.kind_of(name) == "physical"]
        if config := self._listing(replies, self.running, physical):
            config.queues = self.queues(replies) or config.queues
            self._learn_defaults(config, {name: links[name] for name in physical})
            self._note_own_connection(config, getattr(channel, "address", None))
            state = self._with_saved(self._state(config), config, replies)
        else:
            bare = (self._bare_port(name) for name in links if self.parser.kind_of(name) in _KINDS)
            state = State(platform=self.platform, role="switch", ports=tuple(bare), saved_known=False)
        heard = self.neighbours(replies)
        ports = tuple(
            _with_link(port.replace(neighbours=tuple(heard.get(port.name, ()))), links.get(port.name))
            for port in state.ports
        )
        return state.replace(**identity, ports=ports, problems=tuple(replies.problems[:_MAX_PROBLEMS]))

    def _listing(self, replies: Replies, command: str, ports: Collection[str]) -> Config | None:
        text, parser = replies.text(command), self.parser(Config())
        if text is None:
            return None
        try:
            parser.parse(text)
            whole = self.is_whole(text, parser.config, ports)
        except UnreadableOutput:
            whole = False
        if whole is False:
            replies.note(command, "gave a reply that is empty, cut short or not a configuration")
            return None
        if whole is None:
            parser.distrust_open_section()
        for problem in parser.problems:
            replies.note(command, problem)
        return parser.config

    @staticmethod
    def _learn_defaults(config: Config, links: dict[str, Link]) -> None:
        """A port with no line of its own for a setting shows this model's default."""
        for name, link in reversed(links.items()):
            if name in config.interfaces and name not in config.lag_of and name not in config.peer_links:
                own = config.interfaces[name]
                config.defaults |= {key: line for key, line in link.lines.items() if key not in own}

    def _note_own_connection(self, config: Config, address: str | None) -> None:
        for name, lines in config.interfaces.items():
            if any(cidr.partition("/")[0] == address for cidr in addresses(lines)):
                if self.parser.kind_of(name) == "vlan":
                    config.management_vlans.add(vlan_of(name))
                elif self.parser.kind_of(name) != "management":
                    config.lines["connected through"] = name

    def _with_saved(self, state: State, running: Config, replies: Replies) -> State:
        physical = [port.name for port in state.ports if port.kind == "physical"]
        try:
            saved = self._listing(replies, self.startup, physical)
        except PermissionDenied:
            replies.note(self.startup, "is not allowed to this account")
            saved = None
        if saved is None:
            return state.replace(saved_known=False)
        saved.defaults, saved.queues = running.defaults, running.queues
        for port in state.ports:
            saved.interfaces.setdefault(port.name, {})
        resolver, ports = self.resolver(saved), []
        for port in state.ports:
            kept = port.in_force if port.kind == "management" else resolver.settings(port.name)
            ports.append(port.replace(saved=None if kept == port.in_force else kept))
        return state.replace(ports=tuple(ports))

    def _state(self, config: Config) -> State:
        resolver, kind_of = self.resolver(config), self.parser.kind_of
        names = sorted(
            (name for name in config.interfaces if kind_of(name) in _KINDS),
            key=lambda name: (_KINDS.index(kind_of(name)), order_of(name)),
        )
        return State(
            platform=self.platform,
            role="switch",
            hostname=config.hostname,
            version=config.version,
            ports=tuple(self._port(name, resolver) for name in names),
            vlans=tuple(config.vlans),
            gateways=tuple(
                Address(cidr=cidr, vlan=vlan_of(name))
                for name, lines in config.interfaces.items()
                if kind_of(name) == "vlan"
                for cidr in addresses(lines)
            ),
            mlag_domain=config.lines["vlt"].split()[-1] if "vlt" in config.lines else None,
            native=config.to_native(),
        )

    def _bare_port(self, name: str) -> Port:
        kind = self.parser.kind_of(name)
        return self.named(
            Port.model_validate({"name": name, "kind": kind, "carries_management": kind == "management"})
        )

    def _port(self, name: str, resolver: Resolver) -> Port:
        config, port = resolver.config, self._bare_port(name)
        lines = config.interfaces[name]
        port = port.replace(
            description=(value(lines, "description") or "").strip('"'),
            enabled=lines["shutdown"] != "shutdown" if "shutdown" in lines else None,
            addresses=tuple(Address(cidr=cidr) for cidr in addresses(lines)),
        )
        if port.kind == "management":
            return port.replace(routed=True)
        settings = resolver.settings(name)
        carried = (settings.untagged_vlan, *(known(settings.tagged_vlans) or ()))
        paired = number(lines, self.mlag_key) if port.kind == "lag" else None
        return port.replace(
            members=tuple(sorted(resolver.members.get(name, ()), key=order_of)),
            breakout_of=port.breakout_of or config.cage_of.get(name),
            mlag_id=paired,
            peer_link=resolver.is_peer_link(name),
            routed=resolver.is_routed(name),
            carries_management=config.lines.get("connected through") == resolver.bridged(name)
            or not config.management_vlans.isdisjoint(carried),
            in_force=settings,
        )


def _with_link(port: Port, link: Link | None) -> Port:
    if link is None:
        return port
    if link.up and link.pfc_running is False and known(port.in_force.pfc_priorities):
        port = port.replace(in_force=port.in_force.replace(pfc_priorities=()), configured=port.in_force)
    return port.replace(
        enabled=link.enabled, link_up=link.up, mac=link.mac, speed_mbps=link.speed_mbps, fec=link.fec
    )
