"""OS10's show commands, most of them as XML."""

import re
from base64 import b64decode
from collections.abc import Collection
from xml.etree.ElementTree import Element, ParseError, fromstring

from drivers.dell.model import Config
from drivers.dell.reading import VERSION, Link, Reader
from drivers.platforms.os10.parser import Os10Parser
from drivers.platforms.os10.settings import Os10Resolver
from drivers.replies import Replies, mac_address, whole_number, words
from lossless.state import Neighbour, Port

SYSTEM = "show system | display-xml"
INTERFACES = "show interface | display-xml"
LLDP = "show lldp neighbors | display-xml"

_NAME = re.compile(r"(?:ethernet|mgmt)[0-9]{1,3}(?:[/:][0-9]{1,3}){2,3}|port-channel[0-9]{1,4}")
_IDENTITY = re.compile(r"^(OS Version|System Type): (\S+)\n", re.MULTILINE)
_FLAGS: dict[str | None, bool] = {"true": True, "up": True, "false": False, "down": False}
_DIRECTIONS = {"flow-control-rx": "flowcontrol receive", "flow-control-tx": "flowcontrol transmit"}


def elements(replies: Replies, command: str, path: str) -> list[Element]:
    """From a reply that may be many documents back to back. One that is not whole is left out."""
    text = replies.text(command)
    if text is None:
        return []
    found, damaged = [], False
    # Starting at the root leaves no room for a document type, and so none for entities.
    for document in text.split("<rpc-reply")[1:]:
        body, closing, _ = document.partition("</rpc-reply>")
        try:
            found += fromstring(f"<rpc-reply{body}{closing}").findall(path)
        except ParseError:
            damaged = True
    if damaged or not found:
        replies.note(command, "gave a reply that is empty, cut short or unfamiliar")
    return found


def by_port(replies: Replies, command: str) -> dict[str, Element]:
    rows = elements(replies, command, "bulk/data/interface")
    return {name: row for row in rows if _NAME.fullmatch(name := row.findtext("name", ""))}


class Os10Reader(Reader):
    platform = "os10"
    parser = Os10Parser
    resolver = Os10Resolver
    running = "show running-configuration"
    startup = "show startup-configuration"
    mlag_key = "vlt-port-channel"

    def identity(self, replies: Replies) -> dict[str, str]:
        text = replies.text(VERSION)
        told = dict(_IDENTITY.findall(text or ""))
        if text is not None and len(told) < 2:
            replies.note(VERSION, "gave an unfamiliar reply")
        facts = {"version": told.get("OS Version"), "model": told.get("System Type")}
        # Fans and power supplies have the same tags further down.
        for node in elements(replies, SYSTEM, "data/system/node")[:1]:
            tag = words(node.findtext("mfg-info/service-tag")) or words(
                node.findtext("unit/mfg-info/service-tag")
            )
            facts |= {"serial": tag, "chassis_id": mac_address(node.findtext("node-mac"))}
        return {name: fact for name, fact in facts.items() if fact}

    def links(self, replies: Replies) -> dict[str, Link]:
        return {name: _link(row) for name, row in by_port(replies, INTERFACES).items()}

    def neighbours(self, replies: Replies) -> dict[str, list[Neighbour]]:
        return {
            name: [_neighbour(info) for info in row.findall("lldp-rem-neighbor-info/info")]
            for name, row in by_port(replies, LLDP).items()
        }

    def is_whole(self, text: str, config: Config, ports: Collection[str]) -> bool | None:
        """A listing has no closing line, but it must reach the last port."""
        return list(ports)[-1] in config.interfaces if ports else None

    def named(self, port: Port) -> Port:
        cage, lane, _ = port.name.partition(":")
        spaced = re.sub(r"(?=[0-9])", " ", port.name, count=1)
        short = (spaced.replace("ethernet", "Eth"),) if port.kind == "physical" else ()
        return port.replace(aliases=(spaced, *short), breakout_of=cage if lane else None)


def _link(row: Element) -> Link:
    lines = {
        key: f"{key} {'on' if on else 'off'}"
        for tag, key in _DIRECTIONS.items()
        if (on := _FLAGS.get(row.findtext(f"qos-if-params/{tag}"))) is not None
    }
    if size := whole_number(row.findtext("mtu")):
        lines["mtu"] = f"mtu {size}"
    fec = words(row.findtext("fec"))
    return Link(
        enabled=_FLAGS.get(row.findtext("admin-status")),
        up=_FLAGS.get(row.findtext("oper-status")),
        mac=mac_address(row.findtext("phys-address")),
        speed_mbps=(whole_number(row.findtext("speed")) or 0) // 1_000_000 or None,
        fec=None if fec == "not-supported" else fec,
        pfc_running=_FLAGS.get(row.findtext("qos-if-params/pfc-mode")),
        lines=lines,
    )


def _neighbour(info: Element) -> Neighbour:
    return Neighbour(
        system_name=words(info.findtext("rem-system-name")),
        chassis_id=_identifier(info, "rem-lldp-chassis-id", "rem-lldp-chassis-id-subtype"),
        port_id=_identifier(info, "rem-lldp-port-id", "rem-lldp-port-subtype"),
        port_description=words(info.findtext("rem-port-desc")),
    )


def _identifier(info: Element, tag: str, subtype_tag: str) -> str | None:
    try:
        raw = b64decode(info.findtext(tag, ""))
    except ValueError:
        return None
    return words(
        raw.hex(":") if info.findtext(subtype_tag) == "mac-address" else raw.decode(errors="replace")
    )
