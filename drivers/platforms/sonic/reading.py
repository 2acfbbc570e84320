"""Reads a switch, or a saved config_db.json."""

import json
import re
from typing import Any

from drivers.access import Channel
from drivers.config_text import plain_text
from drivers.errors import UnreadableOutput
from drivers.lldpd import parse_neighbours
from drivers.platforms.sonic.switch import SonicSwitch
from drivers.platforms.sonic.tables import GROUPED, read_tables
from drivers.shell_switch import session
from lossless.state import Port, State

VERSION = "show version"
RUNNING = "sonic-cfggen -d --print-data"
SAVED = "cat /etc/sonic/config_db.json"
LINKS = "sonic-db-dump -n APPL_DB -y -k 'PORT_TABLE:*'"
NEIGHBOURS = "sudo -n lldpctl -f json0"

_FACT = re.compile(r"^ *(SONiC Software Version|Serial Number|ASIC Count|Product): *(\S.*)$", re.MULTILINE)
_RELEASE = re.compile(r"SONiC\.(20[0-9]{4})")


def read_version(text: str) -> dict[str, str]:
    facts = {name: value.strip() for name, value in _FACT.findall(text)}
    if "SONiC Software Version" not in facts:
        raise ValueError("no version")
    return facts


def is_enterprise(facts: dict[str, str]) -> bool:
    return "Enterprise" in facts["SONiC Software Version"] + facts.get("Product", "")


def read(channel: Channel) -> State:
    commands = (VERSION, RUNNING, SAVED, LINKS, NEIGHBOURS)
    sections = session.run_reads(channel, commands, title="Read the switch", patience=2)
    session.check_allowed(*sections[RUNNING], "read the configuration")
    facts = sections.parse(VERSION, read_version) or {}
    running, saved = (sections.parse_json(each, _switch) for each in (RUNNING, SAVED))
    links = sections.parse_json(LINKS, _links) or {}
    heard = sections.parse_json(NEIGHBOURS, parse_neighbours) or {}
    state = State(platform=SonicSwitch.platform, role="switch", saved_known=False)
    if running:
        refusals = _refusals(facts, running)
        state = running.state(
            f"`{RUNNING}`", saved=saved, own_address=session.own_address(sections), refusals=refusals
        )

    def live(port: Port) -> Port:
        states = [links.get(name) for name in port.members or (port.name,)]
        up = any(states) or (None if None in states else False)
        return port.replace(link_up=up, neighbours=tuple(heard.get(port.name, ())))

    serial = facts.get("Serial Number")
    return state.replace(
        version=facts.get("SONiC Software Version"),
        serial=None if serial == "N/A" else serial,
        ports=tuple(map(live, state.ports)),
        problems=(*sections.problems, *state.problems),
    )


def inspect(text: str) -> State:
    text = plain_text(text)
    start = re.search(r'\{\s*"', text)
    try:
        if not start:
            raise ValueError("it holds no JSON object")
        switch = _switch(json.JSONDecoder(strict=False).raw_decode(text, start.start())[0])
    except json.JSONDecodeError as error:
        raise UnreadableOutput(
            f"The JSON is cut short or damaged at line {error.lineno}: {error.msg}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise UnreadableOutput(
            f"This is not the config_db.json of a SONiC switch with one ASIC: {error}."
        ) from None
    return switch.state("The file", saved=None, refusals=_refusals(None, switch))


def _switch(document: Any) -> SonicSwitch:
    return SonicSwitch.of(read_tables(document))


def _links(dump: Any) -> dict[str, bool]:
    rows = {key.partition(":")[2]: entry["value"] for key, entry in dump.items()}
    if not rows:
        raise ValueError("no ports")
    return {name: row["oper_status"] == "up" for name, row in rows.items() if "oper_status" in row}


def _refusals(facts: dict[str, str] | None, switch: SonicSwitch) -> list[str]:
    """`facts` is None for a file, and empty when the switch did not give them."""
    release = _RELEASE.match((facts or {}).get("SONiC Software Version", ""))
    bracketed = any(each.startswith("[") for port in switch.ports for each in switch.bound(port).values())
    reasons = {
        f"`{VERSION}` could not be read, so the release is unknown. Discover the switch again.": facts == {},
        "Enterprise SONiC has a QoS model of its own, which Dropless does not write.": facts
        and is_enterprise(facts),
        "Dropless does not change switches with several ASICs.": facts
        and facts.get("ASIC Count", "1") != "1",
        "This is only part of a configuration. Give the whole config_db.json.": "PORT" not in switch.tree,
        # Earlier releases leave a map or scheduler in the ASIC when its field is deleted.
        "Dropless changes SONiC 202205 and later. Upgrade the switch, or set it by hand.": bracketed
        or GROUPED in switch.tree
        or (release and release[1] < "202205"),
    }
    return [reason for reason, holds in reasons.items() if holds]
