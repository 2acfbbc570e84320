"""Builds a State, from a live switch or from a saved configuration."""

import re
from collections import defaultdict
from contextlib import suppress
from statistics import mode
from typing import NamedTuple

from drivers.access import Channel
from drivers.errors import PermissionDenied, Rejected, UnreadableOutput
from drivers.mellanox import cli, screens
from drivers.mellanox.model import (
    PORT_NAME,
    UNREADABLE,
    Chip,
    Config,
    Lines,
    interface,
    is_data_port,
    port_order,
)
from drivers.mellanox.parser import MAX_PROBLEMS, Parser, parse
from drivers.mellanox.screens import UNFAMILIAR, Block, asked, field
from drivers.mellanox.settings import Resolver
from drivers.replies import Replies, mac_address, words
from lossless.state import Address, Neighbour, Port, Settings, State
from lossless.values import known

PLATFORMS: dict[Chip, str] = {"spectrum": "onyx", "switchx": "mlnxos"}
RUNNING = "show running-config"
SAVED = "show configuration files"
INVENTORY = "show inventory"
PORT_TYPES = "show ports type"
PFC = "show dcb priority-flow-control"
LLDP_LOCAL = "show lldp local"
LLDP_REMOTE = "show lldp remote"

_DEVICE_WIDE: dict[Chip, tuple[str, ...]] = {
    "spectrum": ("pfc_priorities",),
    "switchx": ("pfc_priorities", "ets_percent", "strict_priorities"),
}
_PFC_ROW = re.compile(rf"^({PORT_NAME})(?: ?\(\w+\))? +\S+ +(Enabled|Disabled) *$", re.MULTILINE | re.I)
_INFINIBAND_ONLY = ("MSB", "MQM", "MCS", "MTX")


class Chassis(NamedTuple):
    part_number: str | None = None
    serial: str | None = None


def chip_of(channel: Channel) -> Chip | None:
    """Both chips may say MLNX-OS, as InfiniBand switches do, so the hardware decides."""
    version = screens.block_in(channel.run(screens.VERSION).text)
    if not re.match("Onyx|MLNX-OS|SX_", field(version, "Product name") or ""):
        return None
    if field(version, "Target arch") == "ppc":
        return "switchx"
    part = _chassis(channel.run(INVENTORY).text).part_number or ""
    return None if part.startswith(_INFINIBAND_ONLY) else "switchx" if part.startswith("MSX") else "spectrum"


def inspect(text: str, chip: Chip) -> State:
    parser = parse(text, chip)
    problems = [f"The configuration {each}." for each in parser.problems]
    if parser.cut_short:
        problems.insert(0, f"`{RUNNING}` was cut short, and any port may have lost lines.")
        for lines in parser.config.interfaces.values():
            lines[UNREADABLE] = "yes"
    return _configured_state(parser.config).replace(saved_known=False, problems=tuple(problems))


def read(channel: Channel, chip: Chip) -> State:
    replies = Replies(channel, cli.show)
    version = screens.version(replies)
    release = (field(version, "Product release") or "").removeprefix("SX_") or None
    chassis = _read_chassis(replies)
    running = _listing(replies, RUNNING, chip)
    config = running.config if running else Config(chip=chip)
    config.release = release or config.release
    infiniband = _infiniband_ports(channel) if (chassis.part_number or "").startswith("MSX6") else []
    listed = {name for name in config.interfaces if name.startswith("Eth")}
    links = screens.interfaces(replies, chip, listed) if listed or not infiniband else {}
    chassis_id = _read_lldp_state(replies, config)
    heard = _neighbours(replies, chip) if config.lldp else {}
    if running:
        _complete(config, links, getattr(channel, "address", None))
        state = _with_pfc_and_saved(replies, running, links)
    else:
        ports = tuple(map(_bare_port, sorted(links, key=port_order)))
        state = State(platform=PLATFORMS[chip], role="switch", ports=ports, saved_known=False)
    return state.replace(
        model=chassis.part_number,
        serial=chassis.serial or words(field(version, "System serial num")),
        version=config.release,
        chassis_id=chassis_id,
        ports=(*(_with_link(port, links, heard) for port in state.ports), *infiniband),
        problems=tuple(replies.problems[:MAX_PROBLEMS]),
    )


def _chassis(text: str) -> Chassis:
    for line in text.splitlines():
        cells = line.split()
        if cells[:1] == ["CHASSIS"]:
            # Early releases have a Type column before the part number.
            return Chassis(*cells[2 if re.search(r"Module +Type", text) else 1 :][:2])
    return Chassis()


def _read_chassis(replies: Replies) -> Chassis:
    text = replies.text(INVENTORY)
    chassis = _chassis(text or "")
    if text is not None and chassis.serial is None:
        replies.note(INVENTORY, "listed no chassis")
    return chassis


def _infiniband_ports(channel: Channel) -> list[Port]:
    """A VPI switch has the command only in a profile that mixes the two kinds."""
    text = ""
    with suppress(Rejected):
        text = cli.show(channel, PORT_TYPES)
    places = re.findall(r"[0-9]+/[0-9]+", text.partition("InfiniBand:")[2].partition(":")[0])
    return [Port(name=f"IB{place}", kind="infiniband") for place in places]


def _listing(replies: Replies, command: str, chip: Chip) -> Parser | None:
    text = replies.text(command)
    if text is None:
        return None
    try:
        parser = parse(text, chip)
    except UnreadableOutput as error:
        replies.note(command, f"could not be read. {error}")
        return None
    if parser.database is None or parser.cut_short:
        replies.note(command, UNFAMILIAR)
        return None
    for problem in parser.problems:
        replies.note(command, problem)
    return parser


def _complete(config: Config, links: dict[str, Block], address: str | None) -> None:
    """Adds what a listing leaves out: ports at their defaults, and what the default MTU is."""
    for name in links:
        config.interfaces.setdefault(name, {})
    members = config.members()
    for name, link in links.items():
        if (mtu := _mtu(link)) and "mtu" not in config.lines_of(name, members):
            config.unlisted_mtu[name] = mtu
    for name, lines in config.interfaces.items():
        if name.startswith("vlan") and any(cidr.partition("/")[0] == address for cidr in _cidrs(lines)):
            config.management_vlans.append(int(name.removeprefix("vlan")))


def _with_pfc_and_saved(replies: Replies, running: Parser, links: dict[str, Block]) -> State:
    config, members = running.config, running.config.members()
    linked = {name for name, link in links.items() if _is_up(link)}
    table = _pfc_table(replies, config, linked)
    if table:
        config.pooled = sorted(table.priorities) if config.pfc_owner and not config.roce else None
        config.negotiated = [
            name
            for name in config.interfaces
            if table.operating & {name, *members.get(name, ())}
            and config.lines_of(name, members).get("pfc", "auto") == "auto"
        ]
    state, saved = _configured_state(config), _saved(replies, running)
    after_reboot = saved and Resolver(saved)
    ports = []
    for port in state.ports:
        configured = in_force = port.in_force
        if table is None and configured.pfc_priorities:
            in_force = in_force.replace(pfc_priorities=None)
        elif table and configured.pfc_priorities:
            stopped = linked.intersection(port.members or [port.name]) - table.operating
            in_force = in_force.replace(pfc_priorities=() if stopped else table.priorities)
        if configured.mtu and (mtu := _mtu(links.get(port.name, {}))):
            in_force = in_force.replace(mtu=mtu)
        kept = after_reboot.settings(port.name) if after_reboot and is_data_port(port.name) else configured
        ports.append(
            port.replace(
                in_force=in_force,
                configured=None if configured == in_force else configured,
                saved=None if kept == configured else kept,
            )
        )
    return state.replace(ports=tuple(ports), saved_known=saved is not None)


class _PfcTable(NamedTuple):
    priorities: tuple[int, ...]
    operating: set[str]


def _pfc_table(replies: Replies, config: Config, linked: set[str]) -> _PfcTable | None:
    """A port's admin mode can read `Auto` while it runs PFC, so only its operational state is taken."""
    command = asked(PFC, config.chip)
    text = replies.text(command)
    if text is None:
        return None
    block = screens.block_in(text)
    states = {name: str(row.get("PFC oper")) for name, row in screens.by_port(block).items()}
    states |= dict(_PFC_ROW.findall(text))
    # A member may be listed only through its LAG.
    for name, lines in config.interfaces.items():
        if lines.get("lag") in states:
            states.setdefault(name, states[lines["lag"]])
    enabled, listed = (field(block, "PFC") or "").lower(), field(block, "Priority Enabled List")
    if enabled == "disabled":
        return _PfcTable((), set())
    if enabled != "enabled" or listed is None or not states or linked - states.keys():
        replies.note(command, UNFAMILIAR)
        return None
    priorities = tuple(sorted({int(each) for each in re.findall("[0-7]", listed)}))
    return _PfcTable(priorities, {name for name, state in states.items() if state.lower() == "enabled"})


def _saved(replies: Replies, running: Parser) -> Config | None:
    command, config = f"{SAVED} {running.database}", running.config
    if not re.fullmatch(r"\w[\w.+-]*", running.database or "", re.ASCII):
        replies.note(SAVED, "was not sent, because the active file's name is unsafe to send")
        return None
    try:
        parser = _listing(replies, command, config.chip)
    except PermissionDenied:
        replies.note(command, "is not allowed to this account")
        return None
    if parser is None:
        return None
    saved = parser.config
    saved.interfaces = {
        name: saved.interfaces.get(name, {}) for name in (*config.interfaces, *saved.interfaces)
    }
    saved.release, saved.negotiated = config.release, config.negotiated
    saved.pooled = config.pooled if saved.pfc_owner == config.pfc_owner else None
    # A listing has only what differs from the defaults, which the running switch gives away.
    if saved.lldp is None:
        saved.lldp = not config.lldp if running.lists_lldp else config.lldp
    if config.unlisted_mtu:
        saved.unlisted_mtu = (
            dict.fromkeys(saved.interfaces, mode(config.unlisted_mtu.values())) | config.unlisted_mtu
        )
    return saved


def _configured_state(config: Config) -> State:
    resolver = Resolver(config)
    names = (name for name in config.interfaces if not name.startswith("vlan"))
    ports = tuple(_port(config, name, resolver) for name in sorted(names, key=port_order))
    native = config.model_dump(mode="json")
    native["interfaces"] = {
        name: {key: value for key, value in lines.items() if key != "description"}
        for name, lines in config.interfaces.items()
        if is_data_port(name)
    }
    return State(
        platform=PLATFORMS[config.chip],
        role="switch",
        hostname=config.hostname,
        version=config.release,
        ports=ports,
        vlans=tuple(config.vlans),
        gateways=tuple(
            Address(cidr=cidr, vlan=int(name.removeprefix("vlan")))
            for name, lines in config.interfaces.items()
            if name.startswith("vlan")
            for cidr in _cidrs(lines)
        ),
        mlag_domain=config.mlag_domain,
        device_wide=_DEVICE_WIDE[config.chip],
        native=native,
    )


def _port(config: Config, name: str, resolver: Resolver) -> Port:
    own, bare = config.interfaces[name], _bare_port(name)
    management = bare.kind == "management"
    settings = Settings() if management else resolver.settings(name)
    carried = (
        {settings.untagged_vlan, *(known(settings.tagged_vlans) or ())} if config.management_vlans else ()
    )
    return bare.replace(
        description=own.get("description", "").strip('"'),
        # An MLAG port-channel starts shut down.
        enabled=own["shutdown"] != "shutdown" if "shutdown" in own else not name.startswith("Mpo"),
        speed_mbps=_megabits(own.get("speed", "")),
        members=tuple(resolver.members.get(name, ())),
        mlag_id=int(name.removeprefix("Mpo")) if name.startswith("Mpo") else None,
        peer_link="ipl" in own,
        routed=management or "routed" in resolver.lines(name),
        carries_management=management or any(vlan in carried for vlan in config.management_vlans),
        addresses=tuple(Address(cidr=cidr) for cidr in _cidrs(own)),
        in_force=settings,
    )


def _bare_port(name: str) -> Port:
    if name.startswith("mgmt"):
        return Port(name=name, kind="management")
    return Port(
        name=name,
        kind="physical" if name.startswith("Eth") else "lag",
        aliases=(interface(name).removeprefix("interface "),),
        breakout_of=name.rpartition("/")[0] if name.count("/") == 2 else None,
    )


def _with_link(port: Port, links: dict[str, Block], heard: dict[str, list[Neighbour]]) -> Port:
    port = port.replace(neighbours=tuple(heard.get(port.name, ())))
    if port.members and links.keys() >= set(port.members):
        speeds = [_speed(links[name]) or 0 for name in port.members if _is_up(links[name])]
        return port.replace(link_up=bool(speeds), speed_mbps=sum(speeds) or None)
    if (link := links.get(port.name)) is None:
        return port
    fec = field(link, "Operational Fec")
    return port.replace(
        mac=mac_address(link.get("Mac address")),
        enabled={"Enabled": True, "Disabled": False}.get(field(link, "Admin state") or "", port.enabled),
        link_up=_is_up(link),
        speed_mbps=_speed(link) if _is_up(link) else port.speed_mbps,
        fec=field(link, "Fec") if fec in (None, "N/A") else fec,
    )


def _is_up(link: Block) -> bool | None:
    return {"Up": True, "Down": False}.get((field(link, "Operational state") or "").partition(" ")[0])


def _speed(link: Block) -> int | None:
    return _megabits(field(link, "Actual speed") or "")


def _megabits(text: str) -> int | None:
    found = re.match(r"([0-9]{1,6}) ?(G?)", text)
    return int(found[1]) * (1000 if found[2] else 1) if found else None


def _mtu(link: Block) -> int | None:
    found = re.match(r"([0-9]{3,5}) bytes", field(link, "MTU") or "")
    return int(found[1]) if found else None


def _cidrs(lines: Lines) -> list[str]:
    return [value for key, value in lines.items() if key.startswith("address")]


def _read_lldp_state(replies: Replies, config: Config) -> str | None:
    """Returns the chassis ID. On SwitchX, LLDP is off until it is configured."""
    if config.chip == "switchx":
        config.lldp = bool(config.lldp)
        return None
    command = asked(LLDP_LOCAL, config.chip)
    text = replies.text(command)
    block = screens.block_in(text or "")
    if state := field(block, "LLDP"):
        config.lldp = state.lower() == "enabled"
    elif text is not None:
        replies.note(command, UNFAMILIAR)
    return mac_address(field(block, "Chassis id"))


def _neighbours(replies: Replies, chip: Chip) -> dict[str, list[Neighbour]]:
    command = asked(LLDP_REMOTE, chip)
    text = (replies.text(command) or "").strip()
    document = screens.json_in(text)
    rows: list[list[str | None]] = [list(re.split(r" {2,}", line.strip())) for line in text.splitlines()]
    if document is None and text and not text.startswith("No ") and "Local Interface" not in text:
        replies.note(command, UNFAMILIAR)
    # A port can hear several, which a block would merge.
    for table in document if isinstance(document, list) else [document]:
        for heading, listed in table.items() if isinstance(table, dict) else ():
            rows += (
                [heading, *(words(row.get(key)) for key in ("Device ID", "Port ID", "System Name"))]
                for row in (listed if isinstance(listed, list) else [listed])
                if isinstance(row, dict)
            )
    heard = defaultdict(list)
    for heading, *cells in rows:
        if len(cells) == 3 and (port := screens.port_in(heading or "")):
            chassis, far_port, name = (None if cell == "Not Advertised" else cell for cell in cells)
            heard[port].append(Neighbour(system_name=name, chassis_id=chassis, port_id=far_port))
    return heard
