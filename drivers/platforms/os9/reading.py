"""OS9's show commands, which give text only."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from drivers.dell.model import Config
from drivers.dell.reading import VERSION, Link, Reader
from drivers.platforms.os9.parser import SHORT_NAMES, Os9Parser
from drivers.platforms.os9.settings import Os9Resolver
from drivers.replies import Replies, mac_address, whole_number
from lossless.state import Neighbour, Port

INVENTORY = "show inventory"
INTERFACES = "show interfaces"
QUEUE_MAPPING = "show qos dot1p-queue-mapping"
LLDP = "show lldp neighbors detail"

_HEADING = re.compile(
    r"^([A-Za-z-]{2,30}) ([0-9]{1,4}(?:/[0-9]{1,3}){0,2}) is (\w+).{0,80}?line protocol is (\w+)", re.M
)
_END = re.compile(r"^end\s*?$", re.MULTILINE)
_LOCAL = re.compile(
    r"^ *Local Interface ([A-Za-z]{2,30}) ([0-9/]{1,12}) has ([0-9]{1,4}) neighbor", re.MULTILINE
)
_REMOTE = {
    "system_name": "System Name",
    "chassis_id": "Chassis ID",
    "port_id": "Port ID",
    "port_description": "Port Description",
    "management_address": r"Management Address \(IPv4\)",
}


def found(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1].strip() or None if match else None


def _blocks(heading: re.Pattern[str], text: str) -> Iterator[tuple[str, re.Match[str], str]]:
    """Each port's full name, its heading and the text beneath."""
    matches = list(heading.finditer(text))
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        if kind := Os9Parser.spell(match[1].lower()):
            yield kind + match[2], match, text[match.end() : following.start() if following else None]


def interface_blocks(replies: Replies) -> dict[str, tuple[re.Match[str], str]]:
    """A physical port's block that lacks its last counters is left out."""
    text = replies.text(INTERFACES)
    blocks = {name: (heading, rest) for name, heading, rest in _blocks(_HEADING, text or "")}
    whole = {
        name: block
        for name, block in blocks.items()
        if Os9Parser.kind_of(name) != "physical" or " collisions" in block[1]
    }
    if text is not None and (not whole or len(whole) < len(blocks)):
        replies.note(INTERFACES, "gave a reply that is empty, cut short or unfamiliar")
    return whole


class Os9Reader(Reader):
    platform = "os9"
    parser = Os9Parser
    resolver = Os9Resolver
    running = "show running-config"
    startup = "show startup-config"
    mlag_key = "vlt-peer-lag port-channel"

    def identity(self, replies: Replies) -> dict[str, str]:
        facts: dict[str, str] = {}
        for command, patterns in (
            (
                VERSION,
                {"version": r"Application Software Version: +(\S+)\n", "model": r"^System Type: +(.+)\n"},
            ),
            # The service tag is the column before the express service code. Serial numbers can be NA.
            (INVENTORY, {"serial": r"^\* +[0-9]+(?: +\S+){6} +(\S+) +\S"}),
        ):
            text = replies.text(command)
            told = {name: each for name, pattern in patterns.items() if (each := found(pattern, text or ""))}
            if text is not None and len(told) < len(patterns):
                replies.note(command, "gave an unfamiliar reply")
            facts |= {name: each for name, each in told.items() if each != "NA"}
        return facts

    def links(self, replies: Replies) -> dict[str, Link]:
        links = {}
        for name, (heading, text) in interface_blocks(replies).items():
            told = {
                "mtu": found(r"^MTU ([0-9]{3,5}) bytes", text),
                "flowcontrol": found(r"^Flowcontrol (rx o(?:n|ff) tx o(?:n|ff))", text),
            }
            links[name] = Link(
                enabled=heading[3] == "up",
                up=heading[4] == "up",
                mac=mac_address(found(r"^Hardware .{0,40}address is (\S+)", text)),
                speed_mbps=whole_number(found(r"^LineSpeed ([0-9]+) Mbit", text)),
                lines={key: f"{key} {each}" for key, each in told.items() if each},
            )
        return links

    def queues(self, replies: Replies) -> list[int] | None:
        text = replies.text(QUEUE_MAPPING)
        queues = found(r"Queue *:((?: +[0-7]){8})", text or "")
        if text is not None and not queues:
            replies.note(QUEUE_MAPPING, "gave an unfamiliar reply")
        return [int(queue) for queue in queues.split()] if queues else None

    def neighbours(self, replies: Replies) -> dict[str, list[Neighbour]]:
        text = replies.text(LLDP) or ""
        heard: dict[str, list[Neighbour]] = defaultdict(list)
        familiar = not text.strip() or _LOCAL.search(text) is not None
        for name, heading, block in _blocks(_LOCAL, text):
            # A rule closes each entry.
            entries = [each for each in block.split("Remote Chassis ID Subtype")[1:] if "-----" in each]
            familiar &= len(entries) == int(heading[3])
            for entry in entries:
                told = {field: found(rf"Remote {label}:(.*)", entry) for field, label in _REMOTE.items()}
                heard[name].append(Neighbour(**told))
        if not familiar:
            replies.note(LLDP, "gave a reply that is cut short or unfamiliar")
        return heard

    def is_whole(self, text: str, config: Config, ports: Collection[str]) -> bool | None:
        """A printed listing starts with its version and closes with `end`. A typed one need do neither."""
        if _END.search(text):
            return True
        return False if config.version or ports else None

    def named(self, port: Port) -> Port:
        kind, number = port.name.split()
        lane = port.kind == "physical" and number.count("/") == 2
        return port.replace(
            aliases=(f"{SHORT_NAMES[kind]} {number}",),
            breakout_of=number.rpartition("/")[0] if lane else None,
        )
