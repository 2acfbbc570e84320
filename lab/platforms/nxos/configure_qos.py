"""Class maps, policy maps and attaching them."""

from lab import ranges
from lab.configtree import Node
from lab.faults import Rejected
from lab.platforms.nxos.config import NEXUS_3100, TOP_ORDER, Config, last_word, matched
from lab.platforms.nxos.configure_ports import assign, editing
from lab.platforms.nxos.session import NexusSession, commands, error

MAX_NAME = 40
MAX_THRESHOLD_BYTES = 52_428_800
_KINDS = "{qos|queuing|network-qos}"
_UNITS = "{packets|bytes|kbytes|mbytes}"
_UNIT_BYTES = {"packets": 1, "bytes": 1, "kbytes": 1024, "mbytes": 1024**2}
_MODE_SUFFIX = {"qos": "qos", "queuing": "que", "network-qos": "nqos"}
_CLASS_MODE = {"qos": "pmap-c-qos", "queuing": "pmap-c-que", "network-qos": "pmap-nqos-c"}
_POLICY_MODES = "pmap-qos pmap-que pmap-nqos"
_ACTION_ORDER = ("mtu", "pause", "priority", "bandwidth", "random-detect", "congestion-control")


def _own_name(config: Config, kind: str, name: str) -> None:
    fixed = (
        *config.chip.classes(kind),
        config.chip.default_network_policy,
        config.chip.default_queuing_policy,
    )
    if name in (*fixed, "class-default"):
        raise error(f"{name} is system-defined and cannot be changed")
    if len(name) > MAX_NAME:
        raise Rejected("% String exceeded max length of (40) at '^' marker.")


def _defined(config: Config, what: str, kind: str, name: str) -> Node:
    node = config.named(what, kind, name)
    if node is None:
        raise error(f"{what} {name} of type {kind} not found")
    return node


@commands.write("config", f"class-map [type {_KINDS}] [{{match-any|match-all}}] <word>", navigates=True)
def class_map(session: NexusSession, kind: str | None, logic: str | None, name: str) -> None:
    config, kind = session.device.config, kind or "qos"
    _own_name(config, kind, name)
    if kind == "queuing" and config.chip is not NEXUS_3100:
        raise error("Only the system-defined queuing classes can be used")
    node = config.named("class-map", kind, name)
    line = " ".join(
        filter(None, ("class-map type", kind, logic or ("match-all" if kind == "qos" else ""), name))
    )
    if node is None:
        node = config.tree.ensure(line, TOP_ORDER)
    elif logic and node.line != line:
        node.line, node.raw = line, None
    session.enter(f"cmap-{_MODE_SUFFIX[kind]}", node)


@commands.write("config", f"no class-map [type {_KINDS}] [{{match-any|match-all}}] <word>")
def delete_class_map(session: NexusSession, kind: str | None, _: str | None, name: str) -> None:
    config, kind = session.device.config, kind or "qos"
    node = _defined(config, "class-map", kind, name)
    if any(_entry(policy, name) for policy in config.tree.find(f"policy-map type {kind}")):
        raise error(f"class-map {name} is in use by a policy-map")
    config.tree.discard(node)


@commands.write("cmap-qos", "[no] match {cos} <list:0-7>")
@commands.write("cmap-qos", "[no] match {dscp} <list:0-63>")
def match_marking(session: NexusSession, no: bool, marking: str, values: frozenset[int]) -> None:
    before = matched(session.mode.subject, marking)
    after = before - values if no else before | values
    assign(session.mode.subject, f"match {marking}", ranges.compress(after) or None)


@commands.write("cmap-que cmap-nqos", "[no] match qos-group <0-7>")
def match_group(session: NexusSession, no: bool, group: int) -> None:
    assign(session.mode.subject, "match qos-group", None if no else group)


@commands.write("config", f"policy-map [type {_KINDS}] <word>", navigates=True)
def policy_map(session: NexusSession, kind: str | None, name: str) -> None:
    config, kind = session.device.config, kind or "qos"
    _own_name(config, kind, name)
    node = config.named("policy-map", kind, name) or config.tree.ensure(
        f"policy-map type {kind} {name}", TOP_ORDER
    )
    session.enter(f"pmap-{_MODE_SUFFIX[kind]}", node)


@commands.write("config", f"no policy-map [type {_KINDS}] <word>")
def delete_policy_map(session: NexusSession, kind: str | None, name: str) -> None:
    config, kind = session.device.config, kind or "qos"
    node = _defined(config, "policy-map", kind, name)
    attachments = (
        line for block in config.tree.children for line in block.find(f"service-policy type {kind}")
    )
    if any(name in line.line.split()[3:] for line in attachments):
        raise error(f"policy-map {name} is in use and cannot be deleted")
    config.tree.discard(node)


def _entry(policy: Node, name: str) -> Node | None:
    return next((entry for entry in policy.find("class") if last_word(entry) == name), None)


def _policy_kind(session: NexusSession, typed: str | None) -> str:
    kind: str = session.mode.subject.line.split()[2]
    if (typed or "qos") != kind:
        raise Rejected(session.syntax_error("invalid", "", 0))
    return kind


@commands.write(_POLICY_MODES, f"class [type {_KINDS}] <word> [insert-before <word>]", navigates=True)
def policy_class(session: NexusSession, typed: str | None, name: str, before: str | None) -> None:
    config, policy, kind = session.device.config, session.mode.subject, _policy_kind(session, typed)
    if name not in (("class-default",) if kind == "qos" else config.chip.classes(kind)):
        _defined(config, "class-map", kind, name)
    following = _entry(policy, before or "class-default")
    if before and not following:
        raise error(f"class {before} not found")
    entry = _entry(policy, name)
    if entry is None:
        entry = Node(f"class {name}" if kind == "qos" else f"class type {kind} {name}")
        policy.children.insert(policy.children.index(following) if following else len(policy.children), entry)
    session.enter(_CLASS_MODE[kind], entry)


@commands.write(_POLICY_MODES, f"no class [type {_KINDS}] <word>")
def delete_policy_class(session: NexusSession, typed: str | None, name: str) -> None:
    _policy_kind(session, typed)
    entry = _entry(session.mode.subject, name)
    if entry is None:
        raise error(f"class {name} not found")
    session.mode.subject.discard(entry)


def _act(session: NexusSession, prefix: str, value: object) -> None:
    if session.negated:
        session.mode.subject.remove(prefix)
    else:
        session.mode.subject.put(prefix, value, _ACTION_ORDER)


@commands.write("pmap-c-qos", "set {qos-group|cos} <0-7>")
@commands.write("pmap-c-qos", "no set {qos-group|cos} [<0-7>]")
def set_group(session: NexusSession, what: str, number: int | None) -> None:
    if what == "qos-group" and (number or 0) >= session.device.config.chip.queues:
        raise Rejected(session.syntax_error("out of range", "", 0))
    _act(session, f"set {what}", number)


@commands.write("pmap-nqos-c", "mtu <1500-9216>")
@commands.write("pmap-nqos-c", "no mtu [<1500-9216>]")
def class_mtu(session: NexusSession, size: int | None) -> None:
    _act(session, "mtu", size)
    session.mode.subject.remove("mtu 1500")


@commands.write("pmap-nqos-c", "[no] pause [no-drop] [pfc-cos <list:0-7>]")
def pause(session: NexusSession, no: bool, no_drop: bool, priorities: frozenset[int] | None) -> None:
    older = session.device.config.chip is NEXUS_3100
    if no_drop != older and not (no and not no_drop):
        raise Rejected(session.syntax_error("invalid", "", 0))
    if not (no or older or priorities):
        raise Rejected(session.syntax_error("incomplete", "", 0))
    words = ("no-drop" if older else "", f"pfc-cos {ranges.compress(priorities)}" if priorities else "")
    _act(session, "pause", " ".join(filter(None, words)))


@commands.write("pmap-nqos-c", "[no] congestion-control random-detect [ecn]")
def older_ecn(session: NexusSession, _: bool, ecn: bool) -> None:
    if session.device.config.chip is not NEXUS_3100:
        raise Rejected(session.syntax_error("invalid", "", 0))
    _act(session, "congestion-control", "random-detect ecn" if ecn else "random-detect")


@commands.write("pmap-c-que", "bandwidth [remaining] percent <0-100>")
def bandwidth(session: NexusSession, remaining: bool, percent: int) -> None:
    entry, policy = session.mode.subject, session.modes[-2].subject
    form = "remaining percent" if remaining else "percent"
    if entry.find("priority"):
        raise error("bandwidth cannot be configured in a priority class")
    others = sum(
        int(other.value(f"bandwidth {form}") or 0) for other in policy.children if other is not entry
    )
    if others + percent > 100:
        raise error("Aggregate bandwidth cannot exceed 100 percent")
    _act(session, "bandwidth", f"{form} {percent}")


@commands.write("pmap-c-que", "no bandwidth [remaining] [percent] [<0-100>]")
def no_bandwidth(session: NexusSession, remaining: bool, *_: object) -> None:
    session.mode.subject.remove("bandwidth remaining" if remaining else "bandwidth percent")


@commands.write("pmap-c-que", "[no] priority [level <1-8>]")
def priority(session: NexusSession, no: bool, level: int | None) -> None:
    config, entry, policy = session.device.config, session.mode.subject, session.modes[-2].subject
    if config.chip is NEXUS_3100:
        value = f"level {level}" if level else ""
    else:
        value = f"level {level or 1}"
        strict = {config.group_of("queuing", last_word(e)) for e in policy.children if e.find("priority")}
        higher = range((config.group_of("queuing", last_word(entry)) or 0) + 1, config.chip.queues)
        if not no and not strict.issuperset(higher):
            raise error("Priority queues must be the highest queues and adjacent")
    if not no and int(last_word((entry.find("bandwidth") or [Node("0")])[0])):
        raise error("priority cannot be configured in a class with bandwidth")
    if not no:
        entry.remove("bandwidth")
    _act(session, "priority", value)


@commands.write(
    "pmap-c-que",
    f"random-detect minimum-threshold <1-52428800> {_UNITS} maximum-threshold <1-52428800> {_UNITS} "
    "drop-probability <1-100> weight <0-15> [ecn]",
)
def random_detect(
    session: NexusSession,
    low: int,
    unit: str,
    high: int,
    high_unit: str,
    percent: int,
    weight: int,
    ecn: bool,
) -> None:
    if unit != high_unit or not low <= high <= MAX_THRESHOLD_BYTES // _UNIT_BYTES[unit]:
        raise error("Invalid minimum or maximum threshold")
    thresholds = f"minimum-threshold {low} {unit} maximum-threshold {high} {unit}"
    _act(session, "random-detect", f"{thresholds} drop-probability {percent} weight {weight}{' ecn' * ecn}")


@commands.write("pmap-c-que", "random-detect threshold {burst-optimized|mesh-optimized} [ecn]")
def random_detect_preset(session: NexusSession, preset: str, ecn: bool) -> None:
    _act(session, "random-detect", f"threshold {preset}{' ecn' * ecn}")


@commands.write("pmap-c-que", "no {random-detect|pause} [<text>]")
def no_queue_action(session: NexusSession, action: str, _: str | None) -> None:
    _act(session, action, None)


@commands.write(
    "pmap-c-que", "pause buffer-size <1-52428800> pause-threshold <0-52428800> resume-threshold <0-52428800>"
)
def headroom(session: NexusSession, size: int, pause_at: int, resume_at: int) -> None:
    if last_word(session.mode.subject).startswith("c-out") or not resume_at <= pause_at < size:
        raise error("Invalid pause buffer configuration")
    _act(session, "pause", f"buffer-size {size} pause-threshold {pause_at} resume-threshold {resume_at}")


@commands.write("config", "system qos", navigates=True)
def system_qos(session: NexusSession) -> None:
    session.enter("sys-qos")


def _attach(session: NexusSession, blocks: list[Node], kind: str, name: str, suffix: str = "") -> None:
    config, prefix = session.device.config, f"service-policy type {kind}"
    default = {
        "network-qos": config.chip.default_network_policy,
        "queuing output": config.chip.default_queuing_policy,
    }.get(kind)
    if session.negated:
        if any((block.value(prefix) or default or "").split()[:1] != [name] for block in blocks):
            raise error(f"policy-map {name} is not attached")
    elif name != default:
        _defined(config, "policy-map", kind.split()[0], name)
    for block in blocks:
        assign(block, prefix, None if session.negated else name + suffix, default=default)


@commands.write("sys-qos", "[no] service-policy type {network-qos} <word>")
@commands.write("sys-qos", "[no] service-policy type {queuing} {input|output} <word>")
@commands.write("sys-qos", "[no] service-policy type {qos} {input} <word>")
def system_policy(session: NexusSession, _: bool, *words: str) -> None:
    config = session.device.config
    block = config.tree.ensure("system qos", TOP_ORDER)
    try:
        _attach(session, [block], " ".join(words[:-1]), words[-1])
    finally:
        if not block.children:
            config.tree.discard(block)


@commands.write("if", "[no] service-policy [type {qos|queuing}] {input|output} <word> [no-stats]")
def port_policy(
    session: NexusSession, _: bool, kind: str | None, way: str, name: str, no_stats: bool
) -> None:
    with editing(session) as ports:
        _attach(session, ports, f"{kind or 'qos'} {way}", name, " no-stats" * no_stats)
