"""Builds a State, from a live switch or from a saved configuration."""

import re
from collections import defaultdict
from typing import Any

from drivers.access import Channel
from drivers.config_text import config_lines, plain_text
from drivers.errors import PermissionDenied, UnreadableOutput
from drivers.platforms.eos import cli, names
from drivers.platforms.eos.model import UNREADABLE, Config, Lines, argument
from drivers.platforms.eos.parser import HEADER, MANAGEMENT_NAME, Parser, parse
from drivers.platforms.eos.settings import Resolver
from drivers.replies import Replies, mac_address, whole_number, words
from lossless.state import Address, Neighbour, Port, State
from lossless.values import known

PLATFORM = "eos"
VERSION = "show version | json"
RUNNING = "show running-config"
STARTUP = "show startup-config"
INTERFACES = "show interfaces | json"
LLDP = "show lldp neighbors detail | json"
SESSIONS = "show configuration sessions detail | json"
PORT_DEFAULTS = "show running-config all interfaces {port}"

_DEVICE_WIDE = ("pcp_map", "dscp_map", "queue_map")
_LISTING = re.compile(r"^! Command: show (?:running|startup)-config(?: all| sanitized)* *$", re.MULTILINE)
_SPEED = re.compile(r"speed (?:forced )?([0-9]{1,6})(g?)(?:full|-[0-9])?")
_MAX_PROBLEMS = 20


def inspect(text: str) -> State:
    text = plain_text(text)
    parser = parse(text)
    problems = [f"The configuration {each}." for each in parser.problems]
    cut_short = bool(_LISTING.search(text)) and not parser.ended
    if cut_short:
        problems.insert(0, f"`{RUNNING}` has no `end`, so later ports and switch-wide lines may be missing.")
        for lines in () if text.rstrip().endswith("\n!") else parser.open:
            lines[UNREADABLE] = "line"
    state = _configured(parser.config)
    if cut_short:
        # The lines that decide these are printed after the interfaces.
        unseen = dict.fromkeys(("pcp_map", "dscp_map", "watchdog"))
        state = state.replace(
            ports=tuple(each.replace(in_force=each.in_force.replace(**unseen)) for each in state.ports)
        )
    if header := HEADER.search(text):
        state = state.replace(hostname=state.hostname or header[1], model=header[2], version=header[3])
    return state.replace(saved_known=False, problems=tuple(problems[:_MAX_PROBLEMS]))


def read(channel: Channel) -> State:
    replies = Replies(channel, cli.show)
    version = version_reply(replies)
    model = words(version.get("modelName"))
    config = _listing(replies, RUNNING)
    links = interface_rows(replies)
    if config:
        _learn_queues(replies, config, virtual=(model or "").startswith(("vEOS", "cEOS")))
        _note_timer(replies, config)
        address = f"address {getattr(channel, 'address', '')}/"
        for name, lines in config.interfaces.items():
            if any(key.startswith(address) for key in lines):
                lines["managing"] = "yes"
                config.management_vlans.update([vlan] if (vlan := _vlan_of(name)) else [])
        state = _with_saved(replies, _configured(config))
    else:
        ports = tuple(map(_bare_port, names.in_order(links)))
        state = State(platform=PLATFORM, role="switch", ports=ports, saved_known=False)
    heard = cli.table(replies, LLDP, "lldpNeighbors") or {}
    return state.replace(
        model=model,
        version=words(version.get("version")),
        serial=words(version.get("serialNumber")),
        chassis_id=mac_address(version.get("systemMacAddress")),
        ports=tuple(_live(port, cli.entries(links, port.name), heard.get(port.name)) for port in state.ports),
        problems=tuple(replies.problems[:_MAX_PROBLEMS]),
    )


def version_reply(replies: Replies) -> dict[str, Any]:
    document = cli.table(replies, VERSION)
    if document is not None and "modelName" not in document:
        replies.note(VERSION, "gave an unfamiliar reply")
    return document or {}


def interface_rows(replies: Replies) -> dict[str, Any]:
    rows = cli.table(replies, INTERFACES, "interfaces")
    if rows == {}:
        replies.note(INTERFACES, "listed no ports")
    return rows or {}


def _listing(replies: Replies, command: str) -> Config | None:
    text = replies.text(command)
    if text is None:
        return None
    try:
        parser = parse(text)
        if parser.ended:
            for problem in parser.problems:
                replies.note(command, problem)
            return parser.config
    except UnreadableOutput:
        pass
    replies.note(command, "gave a reply that is empty, cut short or not a configuration")
    return None


def _learn_queues(replies: Replies, config: Config, *, virtual: bool) -> None:
    """One port's defaults show the chip's queue keyword, and whether it can count ECN marks."""
    port = next((name for name in names.in_order(config.interfaces) if name.startswith("Ethernet")), None)
    command = PORT_DEFAULTS.format(port=port)
    if port is None or virtual or (text := replies.text(command)) is None:
        return
    shown = Config()
    Parser(shown).run(list(config_lines(text)))
    if shown.queue_keyword:
        config.queue_keyword, config.counts_ecn = shown.queue_keyword, shown.counts_ecn
    else:
        replies.note(command, "showed no transmit queues")


def _note_timer(replies: Replies, config: Config) -> None:
    for name, session in (cli.table(replies, SESSIONS, "sessions") or {}).items():
        if cli.dig(session, "state") == "pendingCommitTimer":
            config.timed_session = name[:60]
            replies.note(
                SESSIONS, f"shows that session {name[:60]} will be rolled back unless it is confirmed"
            )


def _with_saved(replies: Replies, state: State) -> State:
    try:
        saved = _listing(replies, STARTUP)
    except PermissionDenied:
        saved = None
        replies.note(STARTUP, "is not allowed to this account")
    if saved is None:
        return state.replace(saved_known=False)
    resolver = Resolver(saved, saved.members())

    def with_kept(port: Port) -> Port:
        kept = port.in_force if port.kind == "management" else resolver.settings(port.name)
        return port if kept == port.in_force else port.replace(saved=kept)

    return state.replace(ports=tuple(map(with_kept, state.ports)))


def _vlan_of(name: str) -> int | None:
    return whole_number(name.removeprefix("Vlan"))


def _addresses(config: Config) -> dict[str, list[Address]]:
    """By port, with a subinterface's under its parent and those of VLAN interfaces under "Vlan"."""
    found: dict[str, list[Address]] = defaultdict(list)
    for name, lines in config.interfaces.items():
        tag = int(lines["dot1q"].split()[3]) if "dot1q" in lines else None
        owner = "Vlan" if name.startswith("Vlan") else name.partition(".")[0]
        cidrs = (cidr for key, cidr in lines.items() if key.startswith("address "))
        found[owner] += (Address(cidr=cidr, vlan=_vlan_of(name) or tag) for cidr in cidrs)
    return found


def _manages(lines: Lines) -> bool:
    return "managing" in lines or MANAGEMENT_NAME.search(lines.get("vrf", "")) is not None


def _configured(config: Config) -> State:
    managing = {name.partition(".")[0] for name, lines in config.interfaces.items() if _manages(lines)}
    config.management_vlans.update(vlan for name in managing if (vlan := _vlan_of(name)))
    members, addresses, listed = config.members(), _addresses(config), names.in_order(config.interfaces)
    resolver, cages = Resolver(config, members), names.cages(listed)
    peer_link = config.lines.get("peer link", "").replace(" ", "").lower().removeprefix("peer-link")
    ports = []
    for name in listed:
        port = _described(config, name).replace(addresses=tuple(addresses[name]))
        if port.kind != "management":
            settings = resolver.settings(name)
            vlans = (settings.untagged_vlan, *(known(settings.tagged_vlans) or ()))
            port = port.replace(
                in_force=settings,
                members=tuple(members.get(name, ())),
                breakout_of=cages.get(name),
                peer_link=peer_link in (name.lower(), port.aliases[0].lower()),
                carries_management=(config.lag_of(name) or name) in managing
                or not config.management_vlans.isdisjoint(vlans),
            )
        ports.append(port)
    native = config.model_dump(mode="json", exclude={"interfaces"})
    native["interfaces"] = {
        name: {key: line for key, line in config.interfaces[name].items() if key != "description"}
        for name in filter(names.is_data_port, listed)
    }
    return State(
        platform=PLATFORM,
        role="switch",
        hostname=argument(config.lines, "hostname") or None,
        ports=tuple(ports),
        vlans=tuple(config.vlans),
        gateways=tuple(addresses["Vlan"]),
        mlag_domain=argument(config.lines, "mlag domain") or None,
        device_wide=_DEVICE_WIDE,
        native=native,
    )


def _bare_port(name: str) -> Port:
    short = (name[:2] + re.sub("^[^0-9]+", "", name),)
    if name.startswith("Management"):
        return Port(name=name, kind="management", aliases=short, routed=True, carries_management=True)
    return Port(name=name, kind="lag" if name.startswith("Port-Channel") else "physical", aliases=short)


def _described(config: Config, name: str) -> Port:
    port, lines = _bare_port(name), config.interfaces[name]
    off_by_default = "default shutdown" in config.lines and port.kind == "physical"
    speed = _SPEED.fullmatch(lines.get("speed", ""))
    template = argument(lines, "template")
    return port.replace(
        description=lines.get("description", "").removeprefix("description").strip(),
        enabled=lines["shutdown"] != "shutdown" if "shutdown" in lines else not off_by_default,
        speed_mbps=int(speed[1]) * (1000 if speed[2] else 1) if speed else None,
        fec=argument(lines, "fec") or None,
        mlag_id=whole_number(argument(lines, "mlag")),
        routed=port.routed or config.is_routed(config.interfaces[config.lag_of(name) or name]),
        owner=f"interface profile {template}" if template else None,
    )


def _live(port: Port, row: dict[str, Any], lldp: object) -> Port:
    heard = cli.dig(lldp, "lldpNeighborInfo")
    link_up = row["lineProtocolStatus"] == "up" if "lineProtocolStatus" in row else None
    megabits = (whole_number(row.get("bandwidth")) or 0) // 1_000_000
    return port.replace(
        neighbours=tuple(map(_neighbour, heard)) if isinstance(heard, list) else (),
        # Routed ports all answer with the switch's address.
        mac=mac_address(row.get("burnedInAddress") or row.get("physicalAddress")),
        enabled=row["interfaceStatus"] != "disabled" if "interfaceStatus" in row else port.enabled,
        link_up=link_up,
        speed_mbps=megabits if link_up and megabits else port.speed_mbps,
    )


def _neighbour(row: object) -> Neighbour:
    far, managed = cli.entries(row, "neighborInterfaceInfo"), cli.dig(row, "managementAddresses")
    addresses = (words(cli.dig(each, "address")) for each in managed) if isinstance(managed, list) else ()
    return Neighbour(
        system_name=words(cli.dig(row, "systemName")),
        chassis_id=words(cli.dig(row, "chassisId")),
        # A name comes inside literal quotes.
        port_id=(words(far.get("interfaceId")) or "").strip('"') or None,
        port_description=words(far.get("interfaceDescription")),
        management_address=min(filter(None, addresses), key=lambda text: ":" in text, default=None),
    )
