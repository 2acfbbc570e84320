"""The OS10 login and its interface commands."""

import re
from typing import Any

from lab.cli import CliSession
from lab.configtree import Node
from lab.dell.session import add_common, keep_as_typed, selected
from lab.dell.switch import error
from lab.grammar import Commands, Problem
from lab.platforms.os10.switch import ALLOWED, Os10Switch, numbers_in
from lab.ranges import compress

_PROBLEMS: dict[Problem, str] = {
    "invalid": "Unrecognized command.",
    "out of range": "Illegal parameter.",
    "incomplete": "Incomplete command.",
    "ambiguous": "Ambiguous command.",
}
_ACCESS = "switchport access vlan"


def _interfaces(words: list[str]) -> tuple[list[str], int]:
    """The kind may be joined to its number or stand apart."""
    used = 1 if words[0][-1].isdigit() else 2
    typed = "".join(words[:used]).lower()
    if run := re.fullmatch(r"ethernet(\d+/\d+/)(\d+)-\1(\d{1,3})", typed):
        return [f"ethernet{run[1]}{number}" for number in range(int(run[2]), int(run[3]) + 1)], used
    single = re.fullmatch(r"ethernet\d+/\d+/\d+(?::\d)?|port-channel\d{1,3}|vlan(\d{1,4})", typed)
    if not single or not 1 <= int(single[1] or 1) <= 4093:
        raise ValueError(typed)
    return [typed], used


commands = Commands({"interfaces": _interfaces})
add_common(commands, "if lag vlan")
keep_as_typed(commands, "if lag vlan", "mtu", "<1312-9216>")


class Os10Session(CliSession[Any]):
    commands = commands
    device: Os10Switch

    def mode_prompt(self) -> str:
        name, subject = self.mode.name, self.mode.subject
        suffix = {"exec": "", "config": "(config)"}.get(name, f"(config-{name})")
        if name in ("if", "lag", "vlan"):
            short = (
                subject[0].replace("ethernet", "eth").replace("port-channel", "po-").replace("vlan", "vl-")
            )
            suffix = f"(conf-{'range' if subject[1:] else 'if'}-{short})"
        return f"{self.device.hostname}{suffix}# "

    def syntax_error(self, problem: Problem, line: str, column: int) -> str:
        return f"% Error: {_PROBLEMS[problem]}"

    def permission_error(self) -> str:
        return "% Error: Permission denied."

    def filter(self, reply: str, pipe: str) -> str:
        return reply if pipe == "display-xml" else super().filter(reply, pipe)


@commands.write("exec", "copy running-configuration startup-configuration")
def copy(session: Os10Session) -> None:
    session.device.save()


@commands.write("config", "interface [range] <interfaces>", navigates=True)
def interface(session: Os10Session, _: bool, names: list[str]) -> None:
    switch, mode = session.device, {"e": "if", "p": "lag", "v": "vlan"}[names[0][0]]
    for name in names:
        if mode != "if" and name not in switch.interfaces():
            lines = ["no shutdown", f"{_ACCESS} 1"] if mode == "lag" else ["no shutdown"]
            node = Node(f"interface {name}", [Node(line) for line in lines], above=["!"])
            switch.tree.children.insert(switch.tree.children.index(switch.interface("vlan1")) + 1, node)
        switch.interface(name)
    session.enter(mode, names)


@commands.write("config", "no interface vlan <2-4093>")
def delete_vlan(session: Os10Session, number: int) -> None:
    switch = session.device
    switch.tree.discard(switch.interface(f"vlan{number}"))
    for node in switch.interfaces().values():
        _allow(node, numbers_in(node.value(ALLOWED)) - {number})
        if node.value(_ACCESS) == str(number):
            node.put(_ACCESS, 1)


def _allow(node: Node, vlans: frozenset[int]) -> None:
    node.put(ALLOWED, compress(vlans)) if vlans else node.remove(ALLOWED)


def _switched(session: Os10Session, vlans: frozenset[int] = frozenset()) -> list[Node]:
    nodes = selected(session)
    if any(node.child("no switchport") for node in nodes):
        raise error("Interface is not in L2 mode.")
    if vlans - session.device.vlans():
        raise error("Vlan does not exist.")
    return nodes


@commands.write("if lag", "switchport mode {access|trunk}")
def switchport_mode(session: Os10Session, mode: str) -> None:
    for node in selected(session):
        if node.find("channel-group") or node.find("ip address"):
            raise error("Interface is a port-channel member or has an IP address.")
        if node.child("no switchport"):
            node.remove("no switchport")
            node.put(_ACCESS, 1)
        if mode == "trunk":
            node.put("switchport mode", mode)
        else:
            node.discard(*node.find("switchport mode"), *node.find(ALLOWED))


@commands.write("if lag", "no switchport")
def no_switchport(session: Os10Session) -> None:
    for node in selected(session):
        node.remove("switchport")
        node.ensure("no switchport")


@commands.write("if lag", f"{_ACCESS} <1-4093>")
def access_vlan(session: Os10Session, vlan: int) -> None:
    for node in _switched(session, frozenset({vlan})):
        if vlan in numbers_in(node.value(ALLOWED)):
            raise error("Vlan is already tagged on the interface.")
        node.put(_ACCESS, vlan)


@commands.write("if lag", f"no {_ACCESS}")
def no_access_vlan(session: Os10Session) -> None:
    for node in _switched(session):
        node.remove(_ACCESS) if node.find("switchport mode") else node.put(_ACCESS, 1)


@commands.write("if lag", f"[no] {ALLOWED} <list:1-4093>")
def allowed_vlans(session: Os10Session, no: bool, vlans: frozenset[int]) -> None:
    for node in _switched(session, vlans):
        if not node.child("switchport mode trunk"):
            raise error("Interface is not in trunk mode.")
        if not no and vlans & numbers_in(node.value(_ACCESS)):
            raise error("Vlan is already untagged on the interface.")
        present = numbers_in(node.value(ALLOWED))
        _allow(node, present - vlans if no else present | vlans)


@commands.write("if", "channel-group <1-128> mode {active|passive|on}")
def channel_group(session: Os10Session, number: int, mode: str) -> None:
    session.device.interface(f"port-channel{number}")
    no_switchport(session)
    for node in selected(session):
        node.put("channel-group", f"{number} mode {mode}")


@commands.write("if", "flowcontrol {receive|transmit} {on|off}")
def flowcontrol(session: Os10Session, direction: str, state: str) -> None:
    for node in selected(session):
        if state == "on" and node.child("priority-flow-control mode on"):
            raise error("Link-level flow control cannot be enabled while PFC is.")
        node.put(f"flowcontrol {direction}", state)
        node.remove("flowcontrol transmit off")


@commands.write("if", "{priority-flow-control|ets} mode on")
def feature_on(session: Os10Session, feature: str) -> None:
    for node in selected(session):
        if feature != "ets" and any(line.line.endswith(" on") for line in node.find("flowcontrol")):
            raise error("PFC cannot be enabled while link-level flow control is.")
        node.put(feature, "mode on")


@commands.write("if", "no {priority-flow-control|ets}")
def feature_off(session: Os10Session, feature: str) -> None:
    for node in selected(session):
        node.remove(feature)


@commands.write("config", "[no] dcbx enable")
def dcbx(session: Os10Session, no: bool) -> None:
    tree = session.device.tree
    tree.remove("dcbx enable") if no else tree.ensure("dcbx enable", Os10Switch.order)
