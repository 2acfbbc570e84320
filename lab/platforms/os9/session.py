"""The OS9 login and its configuration commands."""

import re
from typing import Any

from lab.cli import CliSession
from lab.configtree import Node
from lab.dell.session import add_common, selected
from lab.dell.switch import error
from lab.grammar import Commands, Problem
from lab.platforms.os9.switch import (
    DEFAULT_MTU,
    KINDS,
    Os9Switch,
    groups_in,
    listed_ports,
    members_in,
    short_name,
    write_members,
)
from lab.ranges import expand

_PROBLEMS: dict[Problem, str] = {
    "invalid": 'Invalid input at "^" marker.',
    "out of range": 'Value out of range at "^" marker.',
    "incomplete": "Incomplete command.",
    "ambiguous": 'Ambiguous command at "^" marker.',
}

# Each kind of object, to its mode and to the line that attaches it to a port.
_OBJECTS = {
    "dcb-map": ("dcbmap", "dcb-map"),
    "dcb-buffer-threshold": ("dcb-buffer-thr", "dcb-policy buffer-threshold"),
    "policy-map-input": ("policy-map-in", "service-policy input"),
}


def _ports(words: list[str]) -> tuple[list[str], int]:
    """25G ports are shown as Tf, but only a start of the long name can be typed."""
    (kind,) = (each for each in (*KINDS, "Port-channel") if each.lower().startswith(words[0].lower()))
    (numbers,) = words[1:2]
    if not re.fullmatch(r"\d{1,3}(?:[/,-]\d{1,3})*", numbers):
        raise ValueError(numbers)
    return listed_ports(kind, numbers), 2


commands = Commands({"ports": _ports})
add_common(commands, "if lag vlan")


class Os9Session(CliSession[Any]):
    commands = commands
    device: Os9Switch

    def mode_prompt(self) -> str:
        name, subject = self.mode.name, self.mode.subject
        if name in ("exec", "config"):
            return f"{self.device.hostname}{'(conf)' * (name == 'config')}#"
        if name == "if":
            name = "if-" + short_name(subject[0]).lower().replace(" ", "-")
        elif name in ("lag", "vlan"):
            name = f"if-{'po' if name == 'lag' else 'vl'}-{subject[0].split()[1]}"
        return f"{self.device.hostname}(conf-{name})#"

    def syntax_error(self, problem: Problem, line: str, column: int) -> str:
        return f"{' ' * (len(self.mode_prompt()) + column)}^\n% Error: {_PROBLEMS[problem]}"

    def permission_error(self) -> str:
        return "% Error: Command authorization failed."


@commands.write("exec", "copy running-config startup-config")
def copy(session: Os9Session) -> None:
    def answered(answer: str) -> None:
        if answer == "yes":
            session.device.save()

    session.ask("File with same name already exist.\nProceed to copy the file [confirm yes/no]: ", answered)


@commands.write("config", "interface [range] <ports>", navigates=True)
def interface(session: Os9Session, _: bool, ports: list[str]) -> None:
    bundled = ports[0].startswith("Port-channel")
    for port in ports:
        session.device.block(f"interface {port}") if bundled else session.device.interface(port)
    session.enter("lag" if bundled else "if", ports)


@commands.write("config", "interface vlan <1-4094>", navigates=True)
def vlan(session: Os9Session, number: int) -> None:
    node = session.device.block(f"interface Vlan {number}")
    if not node.children and number != 1:
        node.children = [Node("no ip address"), Node("shutdown")]
    session.enter("vlan", [f"Vlan {number}"])


@commands.write("config", "no interface vlan <2-4094>")
def delete_vlan(session: Os9Session, number: int) -> None:
    session.device.tree.discard(session.device.interface(f"Vlan {number}"))


@commands.write("vlan", "[no] {tagged|untagged} <ports>")
def membership(session: Os9Session, no: bool, how: str, ports: list[str]) -> None:
    switch, (node,) = session.device, selected(session)
    number, present = int(node.line.split()[2]), set(members_in(node, how))
    for port in () if no else set(ports) - present:
        own, untagged = switch.interface(port), switch.vlans_of(port, "untagged")
        tagged = switch.vlans_of(port, "tagged")
        if not own.child("switchport"):
            raise error(f"Port is not in Layer-2 mode {port}.")
        if untagged and (how == "untagged" or number in untagged or not own.child("portmode hybrid")):
            raise error(f"Port is untagged in another Vlan {port}.")
        if how == "untagged" and tagged and (number in tagged or not own.child("portmode hybrid")):
            raise error(f"Port is tagged in another Vlan {port}.")
        if how == "untagged" and number == 1:
            raise error("Ports cannot be added to the default Vlan.")
    write_members(node, how, present - set(ports) if no else present | set(ports))


@commands.write("lag", "channel-member <ports>")
def channel_member(session: Os9Session, ports: list[str]) -> None:
    if any(session.device.interface(port).child("switchport") for port in ports):
        raise error("Port is in Layer-2 mode.")
    (node,) = selected(session)
    write_members(node, "channel-member", {*members_in(node, "channel-member"), *ports})


def _flag(node: Node, line: str, no: bool) -> None:
    node.discard(node.child(line)) if no else node.ensure(line, Os9Switch.order)


@commands.write("if lag", "[no] switchport")
def switchport(session: Os9Session, no: bool) -> None:
    switch = session.device
    for port in session.mode.subject:
        node = switch.interface(port)
        if no and (switch.vlans_of(port, "tagged") or switch.vlans_of(port, "untagged")):
            raise error(f"Port is part of a non-default VLAN {port}.")
        if no and node.find("spanning-tree"):
            raise error(f"Port has Layer-2 configuration {port}.")
        if not no and (node.find("ip address") or switch.channel_of(port)):
            raise error(f"Port is in Layer-3 mode or part of a LAG {port}.")
        _flag(node, "switchport", no)


@commands.write("if lag", "[no] portmode hybrid")
def portmode(session: Os9Session, no: bool) -> None:
    for port, node in zip(session.mode.subject, selected(session), strict=True):
        if node.child("switchport"):
            raise error(f"Port is in Layer-2 mode {port}.")
        _flag(node, "portmode hybrid", no)


@commands.write("if lag vlan", "mtu <594-12000>")
@commands.write("if lag vlan", "no mtu")
def mtu(session: Os9Session, size: int = DEFAULT_MTU) -> None:
    switch = session.device
    if size > 9416 and switch.model == "S5048F-ON":
        raise error(_PROBLEMS["out of range"])
    for port in session.mode.subject:
        bundled = switch.data_ports if session.mode.name == "lag" else ()
        if any(switch.channel_of(each) == port and switch.link_mtu(each) < size for each in bundled):
            raise error("Port-channel MTU cannot exceed that of its members.")
        node = switch.interface(port)
        node.remove("mtu") if size == DEFAULT_MTU else node.put("mtu", size)


@commands.write("if", "flowcontrol rx {on|off} tx {on|off}")
def flowcontrol(session: Os9Session, rx: str, tx: str) -> None:
    for port in session.mode.subject:
        node = session.device.interface(port)
        if "on" not in (rx, tx):
            node.remove("flowcontrol")
        elif session.device.running_pfc(port):
            raise error("Link-level flow control cannot be enabled while PFC is.")
        else:
            node.put("flowcontrol", f"rx {rx} tx {tx}")


@commands.write("config", "[no] dcb enable")
def dcb(session: Os9Session, no: bool) -> None:
    switch = session.device
    if not no and any(" on" in switch.flowcontrol(port) for port in switch.data_ports):
        raise error("DCB cannot be enabled while link-level flow control is.")
    _flag(switch.tree, "dcb enable", no)


@commands.write("config if", "[no] service-class dynamic dot1p")
def honour_dot1p(session: Os9Session, no: bool) -> None:
    for node in selected(session) if session.mode.name == "if" else [session.device.tree]:
        _flag(node, "service-class dynamic dot1p", no)


@commands.write("if", "[no] storm-control pfc in queue-drop")
def watchdog(session: Os9Session, no: bool) -> None:
    for node in selected(session):
        _flag(node, "storm-control pfc in queue-drop", no)


@commands.write("config", "{dcb-map|dcb-buffer-threshold|policy-map-input} <word>", navigates=True)
def define(session: Os9Session, kind: str, name: str) -> None:
    if len(name) > 32:
        raise error("Name is longer than 32 characters.")
    session.enter(_OBJECTS[kind][0], session.device.block(f"{kind} {name}"))


@commands.write("config", "no {dcb-map|dcb-buffer-threshold|policy-map-input} <word>")
def delete(session: Os9Session, kind: str, name: str) -> None:
    switch, use = session.device, _OBJECTS[kind][1]
    if any(node.value(use) == name for node in switch.interfaces().values()):
        raise error(f"{name} is applied to an interface.")
    switch.tree.remove(f"{kind} {name}")


@commands.write("dcbmap", "priority-group <0-7> bandwidth <1-100> pfc {on|off}")
def shared_group(session: Os9Session, number: int, percent: int, pfc: str) -> None:
    session.mode.subject.put(f"priority-group {number}", f"bandwidth {percent} pfc {pfc}")


@commands.write("dcbmap", "priority-group <0-7> strict-priority pfc {on|off}")
def strict_group(session: Os9Session, number: int, pfc: str) -> None:
    session.mode.subject.put(f"priority-group {number}", f"strict-priority pfc {pfc}")


@commands.write("dcbmap", "priority-pgid" + " <0-7>" * 8)
def priority_groups(session: Os9Session, *numbers: int) -> None:
    node, queues = session.mode.subject, session.device.queues
    if not all(node.find(f"priority-group {number}") for number in numbers):
        raise error("Priority group is not configured.")
    if len(set(zip(queues, numbers, strict=True))) > len(set(queues)):
        raise error("Priorities that share a queue must be in the same priority group.")
    node.put("priority-pgid", " ".join(map(str, numbers)))


@commands.write(
    "dcb-buffer-thr", "priority <0-7> buffer-size <0-7787> pause-threshold <0-7787> resume-offset <1-7787>"
)
def buffer_sizes(session: Os9Session, priority: int, size: int, stop: int, offset: int) -> None:
    sizes = f"buffer-size {size} pause-threshold {stop} resume-offset {offset}"
    session.mode.subject.put(f"priority {priority}", sizes)


@commands.write("if", "dcb-policy buffer-threshold <word>")
def attach_buffers(session: Os9Session, name: str) -> None:
    if not session.device.tree.child(f"dcb-buffer-threshold {name}"):
        raise error(f"Buffer profile {name} does not exist.")
    for node in selected(session):
        if node.value("dcb-policy buffer-threshold") not in (None, name):
            raise error("The interface already has a buffer profile.")
        node.put("dcb-policy buffer-threshold", name)


@commands.write("policy-map-in", "trust {diffserv|dot1p}")
def trust(session: Os9Session, marking: str) -> None:
    session.mode.subject.put("trust", marking)


def _refuse_beside_pause(switch: Os9Switch, port: str) -> None:
    if " on" in switch.flowcontrol(port):
        raise error("PFC cannot be enabled while link-level flow control is.")


@commands.write("if", "dcb-map <word>")
def attach_map(session: Os9Session, name: str) -> None:
    switch = session.device
    node = switch.tree.child(f"dcb-map {name}")
    groups = groups_in(node)
    if not node or not groups:
        raise error(f"DCB map {name} does not exist.")
    shares = (re.search(r"bandwidth (\d+)", line.line) for line in node.children)
    if sum(int(share[1]) for share in shares if share) != 100:
        raise error("Bandwidth of the priority groups must total 100.")
    lossless = {switch.queues[priority] for priority, group in groups.items() if group.pfc}
    if len(lossless) > 2:
        raise error("At most two lossless queues are supported.")
    for port in session.mode.subject:
        own = switch.interface(port)
        if own.value("dcb-map") not in (None, name) or own.find("pfc priority"):
            raise error("The interface already has a DCB configuration.")
        if lossless:
            _refuse_beside_pause(switch, port)
        own.put("dcb-map", name)


@commands.write("if", "pfc priority <word>")
def pfc_priority(session: Os9Session, listed: str) -> None:
    try:
        priorities = ",".join(map(str, sorted(expand(listed, 0, 7))))
    except ValueError:
        raise error(_PROBLEMS["out of range"]) from None
    for port in session.mode.subject:
        _refuse_beside_pause(session.device, port)
        if session.device.groups(port):
            raise error("The interface already has a DCB configuration.")
        session.device.interface(port).put("pfc priority", priorities)


@commands.write("if", "service-policy input <word>")
def attach_policy(session: Os9Session, name: str) -> None:
    for node in selected(session):
        if node.value("service-policy input") not in (None, name):
            raise error("The interface already has an input policy.")
        node.put("service-policy input", name)


def _detachable(prefix: str) -> None:
    @commands.write("if", f"no {prefix} <word>")
    def detach(session: Os9Session, name: str) -> None:
        for node in selected(session):
            node.remove(f"{prefix} {name}")


for _prefix in ("dcb-map", "pfc priority", "service-policy input", "dcb-policy buffer-threshold"):
    _detachable(_prefix)
