"""A switch's state, from its tables and its two configurations."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from drivers.errors import UnreadableOutput
from drivers.platforms.cisco_smb.cli import full_name, port_name, table_rows
from drivers.platforms.cisco_smb.config import JUMBO_MTU, NO_DCB, STANDARD_MTU, Config, Interface
from drivers.replies import Replies, whole_number
from lossless.state import Neighbour, Pause, Port, State

PLATFORM = "cisco_smb"
VERSION, INVENTORY = "show version", "show inventory"
# The inventory also lists transceivers, in any order.
CHASSIS = re.compile(
    r"^PID: ((?:S[FGX]|SRW|SLM|ESW2-|CBS|C1[23])[0-9]\S*) +VID: .{0,40}?SN: *(\S*)", re.MULTILINE
)

_STATUS, _JUMBO, _LLDP = "show interfaces status", "show ports jumbo-frame", "show lldp neighbors"
# A single switch, a stack, and release 2 onwards.
_VERSIONS = re.compile(
    r"^SW version +([0-9.]+)|SW version +Boot version.{0,80}\n[- ]+\n +[0-9] +([0-9.]+)"
    r"|^Active-image: .*\n +Version: (\S+)",
    re.MULTILINE,
)
_LINK = re.compile(r" *(\S+) +\S+ +\S+ +([0-9]+|--) +\S+ +(On|Off|--) +(Up|Down|Not Present)\b")
_PAUSE: dict[str, Pause] = {"On": "both", "Off": "off"}


class _Link(NamedTuple):
    up: bool | None = None
    speed_mbps: int | None = None
    pause: Pause | None = None


def version_in(reply: str) -> str | None:
    match = _VERSIONS.search(reply)
    return match[match.lastindex or 0] if match else None


def inspect(text: str) -> State:
    config = Config(text)
    return _state(config, config.interfaces).replace(saved_known=False)


def read(replies: Replies) -> State:
    version = _find(replies, VERSION, _VERSIONS)
    chassis = _find(replies, INVENTORY, CHASSIS)
    jumbo = _find(replies, _JUMBO, re.compile(r"Jumbo frames are (en|dis)abled"))
    links, heard = _links(replies), _neighbours(replies)
    running, startup = _config(replies, "show running-config"), _config(replies, "show startup-config")
    state = _state(running, links or (running.interfaces if running else ()))
    mtu = (JUMBO_MTU if jumbo[1] == "en" else STANDARD_MTU) if jumbo else None
    ports = []
    for port in state.ports:
        link = links.get(port.name, _Link())
        in_force = port.in_force.replace(mtu=mtu, pause=link.pause or port.in_force.pause)
        configured = port.in_force if running else in_force
        saved = startup.settings(port.name) if running and startup else configured
        ports.append(
            port.replace(
                link_up=link.up,
                speed_mbps=link.speed_mbps,
                neighbours=tuple(heard[port.name]),
                in_force=in_force,
                configured=None if configured == in_force else configured,
                saved=None if saved == configured else saved,
            )
        )
    return state.replace(
        version=version_in(version[0]) if version else None,
        model=chassis[1] if chassis else None,
        serial=chassis[2] or None if chassis else None,
        ports=tuple(ports),
        saved_known=bool(running and startup),
        problems=tuple(replies.problems),
    )


def _state(config: Config | None, names: Iterable[str]) -> State:
    ports = [
        Port(
            name=name,
            kind="lag" if name.startswith("Po") else "physical",
            aliases=(full_name(name),),
            in_force=NO_DCB,
        )
        for name in names
    ]
    state = State(platform=PLATFORM, role="switch", device_wide=("mtu",), ports=tuple(ports))
    if config is None:
        return state
    members = defaultdict(list)
    for name, interface in config.interfaces.items():
        members[interface.lag].append(name)
    return state.replace(
        hostname=config.hostname,
        version=config.version,
        vlans=tuple(sorted(config.vlans)),
        gateways=tuple(config.gateways),
        ports=tuple(
            port.replace(
                description=interface.description,
                enabled=interface.enabled,
                members=tuple(members[port.name]),
                in_force=config.settings(port.name),
            )
            for port in ports
            for interface in [config.interfaces.get(port.name, Interface())]
        ),
    )


def _find(replies: Replies, command: str, pattern: re.Pattern[str]) -> re.Match[str] | None:
    reply = replies.text(command)
    match = pattern.search(reply or "")
    if reply is not None and match is None:
        replies.note(command, "gave a reply that is empty or unfamiliar")
    return match


def _config(replies: Replies, command: str) -> Config | None:
    reply = replies.text(command)
    try:
        return None if reply is None else Config(reply)
    except UnreadableOutput as error:
        replies.note(command, f"could not be read. {error}")
        return None


def _links(replies: Replies) -> dict[str, _Link]:
    # The table of LAGs comes last and lists even those that do not exist, so it shows that the reply is whole.
    whole = _find(replies, _STATUS, re.compile(r"^Po1 ", re.MULTILINE))
    links = {}
    for line in whole.string.split("\n") if whole else ():
        name, row = port_name(line.strip().partition(" ")[0]), _LINK.match(line)
        if name and not row:
            links[name] = _Link()
            replies.note(_STATUS, f"has an unfamiliar row for {name}")
        elif name and row and row[4] != "Not Present":
            links[name] = _Link(row[4] == "Up", whole_number(row[2]), _PAUSE.get(row[3]))
    return links


def _neighbours(replies: Replies) -> defaultdict[str, list[Neighbour]]:
    table = _find(replies, _LLDP, re.compile(r"Port +Device ID +Port ID +System Name"))
    heard = defaultdict(list)
    for row in table_rows(table.string) if table else ():
        # The time to live ends a whole row.
        if (name := port_name(row[0])) and len(row) == 6 and row[5].isdigit():
            heard[name].append(
                Neighbour(chassis_id=row[1] or None, port_id=row[2] or None, system_name=row[3] or None)
            )
        else:
            replies.note(_LLDP, "has a row that is cut short or unfamiliar")
            break
    return heard
