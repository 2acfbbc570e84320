"""Reads a switch, or a saved `nv config show`."""

import re
from typing import Any

from drivers.access import Channel
from drivers.errors import UnreadableOutput
from drivers.platforms.cumulus import documents
from drivers.platforms.cumulus.switch import SWITCH_PORT, CumulusSwitch, speed_mbps
from drivers.replies import mac_address, whole_number, words
from drivers.shell_switch import session
from drivers.shell_switch.switch import Fields, at, in_port_order
from lossless.state import Neighbour, Port, State

RUNNING = "nv config show -o json"
SAVED = "nv config show -r startup -o json"
STAGED = "nv config diff -o commands"
INTERFACES = "nv show interface -o json"
PLATFORM = "nv show platform -o json"
HOSTNAME = "cat /proc/sys/kernel/hostname"

# All that an interrupted change can have left staged.
_OWN_KIND = re.compile(
    r"nv (?:un)?set (?:qos|bridge domain \S+ vlan|interface \S+ (?:qos|bridge|link(?: mtu|$)|lldp))"
)


def read(channel: Channel) -> State:
    commands = (RUNNING, SAVED, STAGED, INTERFACES, PLATFORM, HOSTNAME)
    sections = session.run_reads(channel, commands, title="Read the switch", patience=4)
    session.check_allowed(*sections[RUNNING], "read the configuration")
    running, saved = (sections.parse_json(each, _switch) for each in (RUNNING, SAVED))
    clear = sections.parse(STAGED, _nothing_foreign_staged)
    live = sections.parse_json(INTERFACES, _live_ports) or {}
    chassis = sections.parse_json(PLATFORM, _chassis) or {}
    hostname = sections.parse(HOSTNAME, lambda text: text.split()[0])
    state = State(platform=CumulusSwitch.platform, role="switch", saved_known=False)
    if running:
        refusals = _refusals(running)
        if not clear:
            refusals.append(
                "This account has staged NVUE edits, or they could not be listed. Check `nv config diff`, "
                "and apply or detach them."
            )
        state = running.state(
            f"`{RUNNING}`", saved=saved, own_address=session.own_address(sections), refusals=refusals
        )
    # A port that NVUE does not configure may be set in files that it does not read.
    bare = (Port(name=name) for name in in_port_order(live.keys() - state.port_by_name.keys()))
    return state.replace(
        hostname=hostname or state.hostname,
        ports=tuple(_overlaid(port, live) for port in (*state.ports, *bare)),
        problems=(*sections.problems, *state.problems),
        **chassis,
    )


def inspect(text: str) -> State:
    try:
        switch = CumulusSwitch.of(documents.from_text(text))
        if not switch.ports:
            raise ValueError("it configures no swp port")
    except (ValueError, RecursionError) as error:
        reason = str(error).rstrip(".")
        raise UnreadableOutput(
            f"This is not a whole `nv config show` from Cumulus Linux: {reason}."
        ) from None
    return switch.state("The file", saved=None, refusals=_refusals(switch))


def _switch(document: Any) -> CumulusSwitch:
    return CumulusSwitch.of(documents.from_json(document))


def _refusals(switch: CumulusSwitch) -> list[str]:
    if not switch.ports:
        return [
            "NVUE configures no port here, and an apply would overwrite the switch's files. Move it to NVUE."
        ]
    if switch.release and switch.release < (5, 4):
        return ["Dropless needs the QoS profiles of Cumulus Linux 5.4 or later. Upgrade the switch."]
    return []


def _nothing_foreign_staged(text: str) -> bool:
    return all(_OWN_KIND.match(line) for line in text.splitlines() if line.strip())


def _chassis(document: Any) -> Fields:
    return {
        "serial": words(document.get("serial-number")),
        "chassis_id": mac_address(document.get("system-mac")),
    }


def _live_ports(document: Any) -> dict[str, Fields]:
    found = {name: _live_port(entry) for name, entry in document.items() if SWITCH_PORT.fullmatch(name)}
    if not found:
        raise ValueError("no ports")
    return found


def _live_port(entry: Any) -> Fields:
    """Early releases give `state` and `mac` where later ones give `oper-status` and `mac-address`."""
    link = entry["link"]
    status = link.get("oper-status") or link.get("state")
    return {
        "link_up": "up" in status if status else None,
        "mac": mac_address(link.get("mac-address", link.get("mac"))),
        "speed_mbps": speed_mbps(link.get("speed")),
        "mtu": whole_number(link.get("mtu")),
        "neighbours": tuple(
            Neighbour(
                system_name=words(at(heard, "chassis", "system-name")) or words(name),
                chassis_id=words(at(heard, "chassis", "chassis-id")),
                port_id=words(at(heard, "port", "name")),
                port_description=words(at(heard, "port", "description")),
            )
            for name, heard in at(entry, "lldp", "neighbor").items()
        ),
    }


def _overlaid(port: Port, live: dict[str, Fields]) -> Port:
    if port.members:
        states = [live.get(name, {}).get("link_up") for name in port.members]
        return port.replace(link_up=any(states) or (None if None in states else False))
    fields = {name: value for name, value in live.get(port.name, {}).items() if value is not None}
    mtu, configured = fields.pop("mtu", None), port.in_force
    if mtu and configured.mtu not in (None, mtu):
        fields |= {"in_force": configured.replace(mtu=mtu), "configured": configured}
    return port.replace(**fields)
