"""Builds a State, from a live switch or from a saved configuration."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any, cast

from pydantic import JsonValue

from drivers.access import Channel
from drivers.errors import PermissionDenied, UnreadableOutput
from drivers.platforms.nxos import cli, names
from drivers.platforms.nxos.model import Config, Family, Lines, last_number, last_word
from drivers.platforms.nxos.parser import UNREADABLE, Parser, family_named_in, parse
from drivers.platforms.nxos.settings import Resolver, pfc_mode
from drivers.replies import Replies, mac_address, whole_number, words
from lossless.state import Address, Neighbour, Port, Settings, State
from lossless.values import known

PLATFORM = "nxos"
VERSION = "show version | json"
RUNNING = "show running-config"
STARTUP = "show startup-config"
INTERFACES = "show interface | json"
PFC = "show interface priority-flow-control"
LLDP = "show lldp neighbors detail | json"
POLICY_IN_FORCE = "show policy-map system type network-qos"

_DEVICE_WIDE = ("pfc_priorities", "lossless_mtu", "ets_percent", "strict_priorities", "ecn")
# The switch prints its terminal lines after the last interface.
_LAST_SECTION = re.compile(r"^line (?:console|vty)", re.MULTILINE)
_WHOLE_LISTING = re.compile(r"^!Command: show (?:running|startup)-config(?: all)?\s*?$", re.MULTILINE)
_HEADING = re.compile(r"\A(?:!.*\n|\n)+")
_PFC_ROW = re.compile(r"^(Ethernet[0-9/]+) +(?:On|Off|Auto)\S* +(On|Off)\b", re.MULTILINE)
_MAX_PROBLEMS = 20

Row = dict[str, Any]


def inspect(text: str) -> State:
    parser = parse(text)
    config, problems = parser.config, [f"The configuration {each}." for each in parser.problems]
    if _WHOLE_LISTING.search(text) and not _LAST_SECTION.search(text):
        problems.insert(0, f"`{RUNNING}` was cut short, so later ports and lines are missing.")
        for name in parser.open_interfaces:
            config.interfaces[name][UNREADABLE] = "other"
    config.family = config.family or _usual_family(config)
    return _configured_state(config).replace(saved_known=False, problems=tuple(problems[:_MAX_PROBLEMS]))


def read(channel: Channel) -> State:
    replies = Replies(channel, cli.show)
    replies.fetch_together([VERSION, INTERFACES], cli.SEPARATOR)
    version = version_reply(replies) or {}
    listed = replies.text(RUNNING)
    running = _listing(replies, RUNNING, listed)
    links = by_port(replies, INTERFACES, "interface", "interface") or {}
    if running:
        config = running.config
        if config.family is None:
            in_force = replies.text(POLICY_IN_FORCE) or ""
            config.family = family_named_in([in_force]) or _usual_family(config)
        _note_own_connection(config, getattr(channel, "address", None))
        state = _with_pfc_and_saved(replies, config, links, None if running.problems else listed)
    else:
        ports = (_bare_port(name) for name in links if _is_port(name))
        state = State(platform=PLATFORM, role="switch", ports=tuple(ports), saved_known=False)
    heard = _neighbours(replies) if not running or "lldp" in running.config.lines else {}
    ports_now = tuple(
        _with_link(port, links.get(port.name), heard.get(port.name, [])) for port in state.ports
    )
    release = words(
        version.get("nxos_ver_str") or version.get("sys_ver_str") or version.get("kickstart_ver_str")
    )
    model = words(version.get("chassis_id"))
    return state.replace(
        hostname=words(version.get("host_name")) or state.hostname,
        model=model and re.sub(r" [Cc]hassis\b.*", "", model),
        version=release.split()[0] if release else state.version,
        serial=words(version.get("proc_board_id")),
        ports=ports_now,
        problems=tuple(replies.problems[:_MAX_PROBLEMS]),
    )


def version_reply(replies: Replies) -> Row | None:
    document = replies.json(VERSION)
    if document is not None and "chassis_id" not in document:
        replies.note(VERSION, "gave an unfamiliar reply")
    return document


def by_port(replies: Replies, command: str, table: str, name_key: str) -> dict[str, Row] | None:
    """A reply with one row for each port. Every switch has ports, so none at all is a problem."""
    document = replies.json(command)
    found = {
        name: row for row in cli.module_rows(document, table) if (name := names.full_name(row.get(name_key)))
    }
    if document is not None and not found:
        replies.note(command, "listed no ports")
    return found or None


def _listing(replies: Replies, command: str, text: str | None) -> Parser | None:
    if text is None:
        return None
    try:
        parser = parse(text)
    except UnreadableOutput:
        parser = None
    if parser is None or not _LAST_SECTION.search(text):
        replies.note(command, "gave a reply that is empty, cut short or not a configuration")
        return None
    for problem in parser.problems:
        replies.note(command, problem)
    return parser


def _usual_family(config: Config) -> Family | None:
    """Nearly every switch that runs release 9 or later has eight queues. Before that it varies."""
    major = whole_number((config.version or "").partition(".")[0])
    return "8q" if major and major >= 9 else None


def _note_own_connection(config: Config, address: str | None) -> None:
    for name, lines in config.interfaces.items():
        if name.startswith("Vlan") and any(cidr.partition("/")[0] == address for cidr in _cidrs(lines)):
            config.management_vlans.add(_vlan_of(name))


def _with_pfc_and_saved(replies: Replies, config: Config, links: dict[str, Row], listed: str | None) -> State:
    linked = {name for name, row in links.items() if row.get("state") == "up"}
    bundles = config.members()
    running = _pfc_running(replies, {name for name in linked if re.fullmatch("Ethernet[0-9/]+", name)})
    if running is not None:
        config.negotiated = {
            name
            for name in config.interfaces
            if pfc_mode(config.lines_of(name)) == "auto" and not running.isdisjoint(bundles.get(name, [name]))
        }
    state, saved = _configured_state(config), _saved(replies, config, listed)
    after_reboot = Resolver(saved) if saved and saved is not config else None
    ports = []
    for port in state.ports:
        configured = port.in_force
        if configured.pfc_priorities and running is None:
            port = port.replace(in_force=configured.replace(pfc_priorities=None), configured=configured)
        elif configured.pfc_priorities and linked.intersection(port.members or [port.name]) - (
            running or set()
        ):
            port = port.replace(in_force=configured.replace(pfc_priorities=()), configured=configured)
        if saved and after_reboot and port.kind != "management":
            saved.interfaces.setdefault(port.name, {})
            kept = after_reboot.settings(port.name)
            port = port.replace(saved=None if kept == configured else kept)
        ports.append(port)
    return state.replace(ports=tuple(ports), saved_known=saved is not None)


def _pfc_running(replies: Replies, linked: set[str]) -> set[str] | None:
    """The ports on which PFC is operational. Read as text, which early releases give too."""
    text = replies.text(PFC)
    if text is None:
        return None
    states = dict(_PFC_ROW.findall(text))
    if not states or linked - states.keys():
        replies.note(PFC, "gave a reply that is empty, cut short or unfamiliar")
        return None
    return {name for name, oper in states.items() if oper == "On"}


def _saved(replies: Replies, running: Config, listed: str | None) -> Config | None:
    """`running` itself if the switch lists both alike, as it mostly does. `listed` is its text."""
    try:
        text = replies.text(STARTUP)
    except PermissionDenied:
        replies.note(STARTUP, "is not allowed to this account")
        return None
    if text and listed and _HEADING.sub("", text) == _HEADING.sub("", listed):
        return running
    if text and text.strip().lower().startswith("no startup config"):
        config = Config()
    elif parser := _listing(replies, STARTUP, text):
        config = parser.config
    else:
        return None
    config.family, config.negotiated = running.family, running.negotiated
    return config


def _configured_state(config: Config) -> State:
    resolver, members = Resolver(config), config.members()
    addresses: dict[str, list[Address]] = defaultdict(list)
    for name, lines in config.interfaces.items():
        vlan = _vlan_of(name) if name.startswith("Vlan") else last_number(lines, "dot1q", 0) or None
        owner = "Vlan" if name.startswith("Vlan") else name.partition(".")[0]
        addresses[owner] += (Address(cidr=cidr, vlan=vlan) for cidr in _cidrs(lines))
    ports = [
        _port(config, name, resolver, members.get(name, []), addresses[name])
        for name in sorted(filter(_is_port, config.interfaces), key=_port_order)
    ]
    native = config.to_native()
    native["interfaces"] = {
        name: {key: line for key, line in lines.items() if key != "description"}
        for name, lines in config.interfaces.items()
        if names.is_data_port(name)
    }
    return State(
        platform=PLATFORM,
        role="switch",
        hostname=config.hostname,
        version=config.version,
        ports=tuple(ports),
        vlans=tuple(config.vlans),
        gateways=tuple(addresses["Vlan"]),
        mlag_domain=last_word(config.lines, "vpc domain") or None,
        device_wide=(*_DEVICE_WIDE, "mtu") if config.family == "self_named" else _DEVICE_WIDE,
        native=cast(dict[str, JsonValue], native),
    )


def _port(
    config: Config, name: str, resolver: Resolver, members: list[str], addresses: list[Address]
) -> Port:
    own, lines, bare = config.interfaces[name], config.lines_of(name), _bare_port(name)
    management = bare.kind == "management"
    settings = Settings() if management else resolver.settings(name)
    routed = management or config.is_routed(lines)
    enabled: bool | None = None
    if "shutdown" in own:
        enabled = own["shutdown"] != "shutdown"
    elif bare.kind != "physical":
        enabled = True
    elif not routed:
        enabled = "default shutdown" not in config.lines
    vlans = config.management_vlans
    return bare.replace(
        description=own.get("description", "").partition(" ")[2],
        enabled=enabled,
        speed_mbps=whole_number(last_word(own, "speed")),
        fec=last_word(own, "fec") or None,
        members=tuple(members),
        mlag_id=whole_number(last_word(own, "vpc")),
        peer_link=last_word(own, "vpc") == "peer-link",
        routed=routed,
        carries_management=management
        or bool(
            vlans and not vlans.isdisjoint((settings.untagged_vlan, *(known(settings.tagged_vlans) or ())))
        ),
        addresses=tuple(addresses),
        in_force=settings,
    )


@lru_cache(maxsize=1024)
def _bare_port(name: str) -> Port:
    if name.startswith("mgmt"):
        return Port(name=name, kind="management", carries_management=True)
    return Port(
        name=name,
        kind="lag" if name.startswith("port-channel") else "physical",
        aliases=(names.short_name(name),),
        # Three numbers from 100 up are a fabric extender's port.
        breakout_of=name.rpartition("/")[0]
        if re.fullmatch(r"Ethernet[0-9]{1,2}/[0-9]+/[0-9]+", name)
        else None,
    )


def _with_link(port: Port, row: Row | None, neighbours: list[Neighbour]) -> Port:
    if row is None:
        return port.replace(neighbours=tuple(neighbours))
    # Routed ports all answer with the switch's one address, so the burnt-in one comes first.
    macs = (mac_address(row.get(key)) for key in ("eth_bia_addr", "eth_hw_addr"))
    states = {"up": True, "down": False}
    link_up, kilobits = states.get(str(row.get("state"))), whole_number(row.get("eth_bw"))
    return port.replace(
        neighbours=tuple(neighbours),
        mac=next((mac for mac in macs if mac and mac != "00:00:00:00:00:00"), None),
        enabled=states.get(str(row.get("admin_state")), port.enabled),
        link_up=link_up,
        speed_mbps=kilobits // 1000 if kilobits and link_up else port.speed_mbps,
    )


def _neighbours(replies: Replies) -> dict[str, list[Neighbour]]:
    document = replies.json(LLDP, may_be_empty=True)
    if document and not document.keys() & {"TABLE_nbor_detail", "neigh_count", "neigh_hdr"}:
        replies.note(LLDP, "gave an unfamiliar reply")
    heard: dict[str, list[Neighbour]] = defaultdict(list)
    for row in cli.rows(document, "nbor_detail"):
        told = {key: text for key, value in row.items() if (text := words(value)) and not _is_absent(text)}
        heard[names.full_name(row.get("l_port_id")) or ""].append(
            Neighbour(
                system_name=told.get("sys_name"),
                chassis_id=told.get("chassis_id"),
                port_id=told.get("port_id"),
                port_description=told.get("port_desc"),
                management_address=told.get("mgmt_addr"),
            )
        )
    return heard


def _is_absent(text: str) -> bool:
    return text.lower() in ("null", "not advertised", "address not advertised")


def _cidrs(lines: Lines) -> list[str]:
    return [value for key, value in lines.items() if key.startswith("address")]


def _vlan_of(name: str) -> int:
    return whole_number(name.removeprefix("Vlan")) or 0


def _is_port(name: str) -> bool:
    return names.is_data_port(name) or name.startswith("mgmt")


def _port_order(name: str) -> tuple[int, list[int]]:
    return "Epm".index(name[0]), [int(number) for number in re.findall(r"[0-9]+", name)]
