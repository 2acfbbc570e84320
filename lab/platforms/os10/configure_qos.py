"""OS10's maps, profiles and policies. One that is attached can be neither edited nor deleted."""

from lab.configtree import Node
from lab.dell.session import selected
from lab.dell.switch import error
from lab.platforms.os10.session import Os10Session, commands
from lab.platforms.os10.switch import ATTACHMENTS, NETWORK_QOS, QUEUING, Os10Switch, numbers_in
from lab.ranges import compress

_MODES = {
    "wred": "wred",
    "class-map type network-qos": "cmap-nqos",
    "class-map type queuing": "cmap-queuing",
    "trust dot1p-map": "tmap-dot1p-map",
    "trust dscp-map": "tmap-dscp-map",
    "qos-map traffic-class": "qos-map",
    "policy-map type network-qos": "pmap-network-qos",
    "policy-map type queuing": "pmap-queuing",
}


def _in_use(switch: Os10Switch, header: str) -> bool:
    kind, _, name = header.rpartition(" ")
    if kind == "wred":
        return any(path.endswith(f" > random-detect {name}") for path in _paths(switch, "queuing"))
    if kind.startswith("class-map"):
        return any(path == f"class {name}" for path in _paths(switch, kind.split()[2]))
    slot = next(slot for slot, defined_by in ATTACHMENTS.items() if defined_by == kind)
    return any(node.value(slot) == name for node in switch.tree.children)


def _paths(switch: Os10Switch, kind: str) -> list[str]:
    return [path for policy in switch.tree.find(f"policy-map type {kind}") for path in policy.paths()]


def _editable(session: Os10Session) -> Node:
    top, node = session.modes[2].subject, session.mode.subject
    if not top.starts("wred") and _in_use(session.device, top.line):
        raise error("Cannot be modified while it is in use.")
    assert isinstance(node, Node)
    return node


def _definable(kind: str, mode: str) -> None:
    @commands.write("config", f"{kind} <word>", navigates=True)
    def define(session: Os10Session, name: str) -> None:
        if len(name) > 32:
            raise error("Illegal parameter.")
        session.enter(mode, session.device.block(f"{kind} {name}"))

    @commands.write("config", f"no {kind} <word>")
    def delete(session: Os10Session, name: str) -> None:
        if _in_use(session.device, f"{kind} {name}"):
            raise error("Cannot be deleted while it is in use.")
        session.device.tree.remove(f"{kind} {name}")


def _attachable(slot: str, kind: str) -> None:
    def holders(session: Os10Session) -> list[Node]:
        return selected(session) if session.mode.name == "if" else [session.mode.subject]

    @commands.write("if sys-qos", f"{slot} <word>")
    def attach(session: Os10Session, name: str) -> None:
        defined = session.device.tree.child(f"{kind} {name}")
        if not defined:
            raise error(f"{name} does not exist.")
        if sum(int(entry.value("bandwidth percent") or 0) for entry in defined.children) > 100:
            raise error("Total bandwidth exceeds 100 percent.")
        for node in holders(session):
            if node.value(slot) not in (None, name):
                raise error("Another one is already attached.")
            node.put(slot, name)

    @commands.write("if sys-qos", f"no {slot} <word>" if slot in (NETWORK_QOS, QUEUING) else f"no {slot}")
    def detach(session: Os10Session, name: str = "") -> None:
        for node in holders(session):
            node.remove(f"{slot} {name}".strip())


for _kind, _mode in _MODES.items():
    _definable(_kind, _mode)
for _slot, _kind in ATTACHMENTS.items():
    _attachable(_slot, _kind)


@commands.write("config", "system qos", navigates=True)
def system_qos(session: Os10Session) -> None:
    session.enter("sys-qos", session.device.block("system qos"))


@commands.write(
    "wred",
    "random-detect color {green|yellow|red} minimum-threshold <1-12479> maximum-threshold <1-12480> "
    "drop-probability <0-100>",
)
def thresholds(session: Os10Session, colour: str, low: int, high: int, percent: int) -> None:
    if low > high:
        raise error("Minimum threshold exceeds the maximum.")
    curve = f"minimum-threshold {low} maximum-threshold {high} drop-probability {percent}"
    _editable(session).put(f"random-detect color {colour}", curve)


@commands.write("wred", "[no] random-detect ecn")
def marking(session: Os10Session, no: bool) -> None:
    node = _editable(session)
    node.remove("random-detect ecn") if no else node.ensure("random-detect ecn")


@commands.write("cmap-nqos", "match {qos-group} <list:0-7>")
@commands.write("cmap-queuing", "match {queue} <list:0-7>")
def match(session: Os10Session, what: str, values: frozenset[int]) -> None:
    _editable(session).put(f"match {what}", compress(values))


@commands.write("tmap-dot1p-map", "{qos-group} <0-7> {dot1p} <list:0-7>")
@commands.write("tmap-dscp-map", "{qos-group} <0-7> {dscp} <list:0-63>")
@commands.write("qos-map", "{queue} <0-7> {qos-group} <list:0-7>")
def map_entry(session: Os10Session, target: str, number: int, source: str, values: frozenset[int]) -> None:
    node, prefix = _editable(session), f"{target} {number} {source}"
    if any(values & numbers_in(line.line.split()[3]) for line in node.children if not line.starts(prefix)):
        raise error("Value is already mapped.")
    node.put(prefix, compress(values | numbers_in(node.value(prefix))))


@commands.write("pmap-network-qos pmap-queuing", "class <word>", navigates=True)
def policy_class(session: Os10Session, name: str) -> None:
    kind, policy = session.mode.name.removeprefix("pmap-"), session.mode.subject
    if not session.device.tree.child(f"class-map type {kind} {name}"):
        raise error(f"Class-map {name} does not exist.")
    entry = policy.child(f"class {name}") or _editable(session).ensure(f"class {name}")
    entry.above = [" !"]
    session.enter("pmap-c-que" if kind == "queuing" else "pmap-c", entry)


@commands.write("pmap-c", "pause [buffer-size <0-7787> pause-threshold <0-7787> resume-threshold <0-7787>]")
def pause(session: Os10Session, size: int | None, stop: int | None, resume: int | None) -> None:
    sizes = "" if size is None else f"buffer-size {size} pause-threshold {stop} resume-threshold {resume}"
    _editable(session).put("pause", sizes)


@commands.write("pmap-c", "pfc-cos <list:0-7>")
def pfc_cos(session: Os10Session, priorities: frozenset[int]) -> None:
    _editable(session).put("pfc-cos", compress(priorities))


@commands.write("pmap-c-que", "bandwidth percent <1-100>")
@commands.write("pmap-c-que", "priority")
def schedule(session: Os10Session, percent: int | None = None) -> None:
    node = _editable(session)
    if node.find("priority" if percent else "bandwidth"):
        raise error("A class cannot have both bandwidth and priority.")
    node.put("bandwidth percent", percent) if percent else node.ensure("priority")


@commands.write("pmap-c-que", "random-detect <word>")
def use_profile(session: Os10Session, name: str) -> None:
    if not session.device.tree.child(f"wred {name}"):
        raise error(f"WRED profile {name} does not exist.")
    _editable(session).put("random-detect", name)
