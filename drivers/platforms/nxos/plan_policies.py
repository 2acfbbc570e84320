"""Plans the three policies: which classes are no-drop, how queues are served, and what goes in them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from drivers.drafting import Refusal, merged
from drivers.platforms.nxos import qos
from drivers.platforms.nxos.draft import NxosDraft, readable
from drivers.platforms.nxos.model import DEFAULT_CLASS, JUMBO_MTU, Config, last_number
from drivers.platforms.nxos.placement import Placement, classification_on
from drivers.platforms.nxos.settings import priority_groups, priority_of
from lossless.compare import same_value
from lossless.shares import target_shares
from lossless.state import Ecn, Settings
from lossless.steps import Impact
from lossless.wording import ranges

OWN_NETWORK_POLICY = "DROPLESS_NQ"
OWN_QUEUING_POLICY = "DROPLESS_OUT"
OWN_QOS_POLICY = "DROPLESS_IN"

Rules = dict[qos.Marking, int]


def plan_network_qos(draft: NxosDraft, placement: Placement) -> None:
    config = draft.config
    mtus = _class_mtus(draft, placement)
    if placement.paused is None and not mtus:
        return
    attached = config.attached("network-qos")
    in_force = readable(qos.network_qos(config, attached), "network-qos", attached)
    if placement.paused is None and all(in_force.mtu(group) >= mtu for group, mtu in mtus.items()):
        return
    name = attached or OWN_NETWORK_POLICY
    policy = qos.network_qos(config, name) or qos.NetworkQos()
    with draft.step("Set the no-drop classes and their MTU", ()):
        # The size comes first: a no-drop class cuts short any frame above its own.
        for group, mtu in mtus.items():
            if policy.mtu(group) < mtu:
                exact = config.family == "self_named" and group
                _put_in_network(draft, name, policy, group, "mtu", f"mtu {mtu if exact else JUMBO_MTU}")
        _plan_pauses(draft, placement, name, policy)
        if not attached:
            _attach(draft, "network-qos", name)


def _class_mtus(draft: NxosDraft, placement: Placement) -> dict[int, int]:
    config = draft.config
    needs: list[tuple[int, int]] = []
    for port, wanted in draft.wanted.items():
        if wanted.lossless_mtu:
            network = qos.network_qos(config, config.attached("network-qos")) or qos.NetworkQos()
            groups = network.paused(classification_on(draft, port)) | placement.groups
            needs += (
                (groups[each], wanted.lossless_mtu) for each in placement.paused or () if each in groups
            )
        if wanted.mtu and config.family == "self_named" and not config.is_routed(config.interfaces[port]):
            # Switched ports have no MTU of their own here: each class has one.
            lossy = {0, *(wanted.ets_percent or ())} - (placement.paused or set())
            needs += ((placement.groups[each], wanted.mtu) for each in lossy if each in placement.groups)
    return {group: mtu for group, mtu in sorted(needs) if mtu > qos.DEFAULT_MTU}


def _plan_pauses(draft: NxosDraft, placement: Placement, name: str, policy: qos.NetworkQos) -> None:
    if placement.paused is None and name == draft.config.attached("network-qos"):
        return
    now = policy.paused(classification_on(draft, next(iter(draft.wanted))))
    goal = {
        each: group
        for each in placement.paused or ()
        if (group := placement.groups.get(each, now.get(each))) is not None
    }
    wording = "pause no-drop pfc-cos" if draft.config.family == "self_named" else "pause pfc-cos"
    # A CoS can pause only one class, so the classes that lose theirs go first.
    for group in sorted({*now.values(), *goal.values()}, key=lambda each: (each not in now.values(), each)):
        priorities = {each for each in goal if goal[each] == group}
        if priorities != {each for each in now if now[each] == group}:
            line = f"{wording} {ranges(priorities)}" if priorities else None
            _put_in_network(draft, name, policy, group, "pause", line)


def _put_in_network(
    draft: NxosDraft, name: str, policy: qos.NetworkQos, group: int, key: str, line: str | None
) -> None:
    impact = Impact.SWITCH_WIDE
    if group in policy.entries:
        mode, lines = draft.entry("network-qos", name, policy.entries[group].name, impact)
    else:
        mode, lines = draft.group_entry("network-qos", name, group, impact)
    if key == "pause" and line and key in lines:
        draft.put(mode, lines, key, None, impact)
    draft.put(mode, lines, key, line, impact)


def _attach(draft: NxosDraft, slot: str, name: str) -> None:
    """Built-in policies cannot be attached by name. They come back when ours is taken off."""
    line = f"service-policy type {slot} {name}"
    draft.change(("system qos",), line, f"no {line}", Impact.SWITCH_WIDE)


def plan_queuing(draft: NxosDraft, placement: Placement) -> None:
    users: dict[str | None, list[str]] = defaultdict(list)
    for port, wanted in draft.wanted.items():
        if wanted.ets_percent or wanted.ecn or wanted.cnp_dscp is not None:
            users[draft.config.attached("queuing output", draft.config.interfaces[port])].append(port)
    for attached, ports in users.items():
        with draft.step(f"Set shares and ECN in {attached or OWN_QUEUING_POLICY}", ()):
            _plan_queuing_policy(draft, placement, attached, ports)


def _plan_queuing_policy(
    draft: NxosDraft, placement: Placement, attached: str | None, ports: list[str]
) -> None:
    config, groups = draft.config, placement.groups
    in_force = readable(qos.queuing(config, attached), "queuing", attached)
    wants = {port: draft.wanted[port] for port in ports}
    shares = merged({port: each.ets_percent or {} for port, each in wants.items()}, "a queuing policy")
    ecn = merged({port: each.ecn or {} for port, each in wants.items()}, "a queuing policy")
    if sum(shares.values()) > 99:
        raise Refusal(
            f"The shares of the networks on this switch total {sum(shares.values())}%, which leaves the "
            "default class nothing. Lower them, or give the networks the same priorities."
        )
    shares = {groups[priority]: percent for priority, percent in shares.items() if priority in groups}
    marking = {groups[priority]: each for priority, each in ecn.items() if priority in groups}
    strict = in_force.strict - set(shares)
    if config.family == "self_named":
        marking = {}
    else:
        # Strict queues must be the highest ones, with no gap.
        strict = {group for group in strict if group > max(shares, default=0)}
    if placement.cnp_group and any(each.cnp_dscp is not None for each in wants.values()):
        strict.add(placement.cnp_group)
    table = None
    if strict != in_force.strict or any(in_force.shares.get(group) != shares[group] for group in shares):
        kept = {group: percent for group, percent in in_force.shares.items() if group not in strict}
        table = target_shares(shares, Settings(ets_percent=kept))
    if table is None and all(_marks(in_force, group, each) for group, each in marking.items()):
        return
    name = attached or OWN_QUEUING_POLICY
    if table or not attached:
        _plan_shares(draft, name, table or in_force.shares, strict, every_queue=not attached)
    for group, each in marking.items():
        _plan_ecn(draft, name, group, each)
    if not attached:
        _attach(draft, "queuing output", name)


def _plan_shares(
    draft: NxosDraft, name: str, table: Mapping[int, int], strict: set[int], *, every_queue: bool
) -> None:
    config, impact = draft.config, Impact.SWITCH_WIDE
    draft.policy("queuing", name)
    policy = readable(qos.queuing(config, name), "queuing", name)
    written = {
        group: entry.lines["share"] for group, entry in policy.entries.items() if "share" in entry.lines
    }
    usual = "bandwidth percent 0" if config.family == "self_named" else "bandwidth remaining percent 0"

    def put(group: int, key: str, line: str | None) -> None:
        draft.put(*draft.group_entry("queuing", name, group, impact), key, line, impact)

    for group in sorted(policy.strict - strict):
        put(group, "strict", None)
    for group in sorted(strict - policy.strict, reverse=True):
        if group in written:
            put(group, "share", None)
        put(group, "strict", "priority" if config.family == "self_named" else "priority level 1")
    now = {0: 100} | {group: int(line.split()[-1]) for group, line in written.items()}
    listed = policy.shares if every_queue else [group for group in now if now[group]]
    goal = {group: table.get(group, 0) for group in {*listed, *table, *(policy.strict - strict)} - strict}
    # The switch refuses a total above 100, so shares shrink before others grow.
    for group in sorted(goal, key=lambda each: (goal[each] >= now.get(each, 0), each)):
        wording = written.get(group, written.get(0, usual)).rpartition(" ")[0]
        put(group, "share", f"{wording} {goal[group]}")


def _marks(policy: qos.Queuing | None, group: int, wanted: Ecn) -> bool:
    actual = qos.ecn_in(policy.entries.get(group)) if policy else None
    return actual is not None and same_value("ecn", {group: wanted}, {group: actual})


def _plan_ecn(draft: NxosDraft, name: str, group: int, ecn: Ecn) -> None:
    if _marks(qos.queuing(draft.config, name), group, ecn):
        return
    mode, lines = draft.group_entry("queuing", name, group, Impact.SWITCH_WIDE)
    if ecn.min_bytes is None or ecn.max_bytes is None:
        line = "random-detect threshold burst-optimized ecn"
    else:
        line = (
            f"random-detect minimum-threshold {ecn.min_bytes // 1024} kbytes "
            f"maximum-threshold {ecn.max_bytes // 1024} kbytes "
            f"drop-probability {ecn.probability_percent or 100} weight 0 ecn"
        )
    # One form of the line replaces itself, but not another form.
    if lines.get("ecn", line).split()[:2] != line.split()[:2]:
        draft.put(mode, lines, "ecn", None, Impact.SWITCH_WIDE)
    draft.put(mode, lines, "ecn", line, Impact.SWITCH_WIDE)


def plan_classification(draft: NxosDraft, placement: Placement) -> dict[str, str]:
    """Returns the policy to attach to each port that has none."""
    config = draft.config
    users: dict[str | None, list[str]] = defaultdict(list)
    for port, wanted in draft.wanted.items():
        if wanted.pcp_map or wanted.dscp_map or wanted.cnp_dscp is not None:
            users[config.attached("qos input", config.interfaces[port])].append(port)
    bare = users.pop(None, [])
    on_ports = {port: config.attached("qos input", config.lines_of(port)) for port in draft.ports}
    for name, ports in users.items():
        if name and name != OWN_QOS_POLICY:
            _plan_qos_policy(
                draft, placement, name, ports, [each for each in on_ports if on_ports[each] == name]
            )
    # A port joins the policy of its neighbours if that already does what it needs and nothing more drastic.
    candidates = sorted(name for name in set(on_ports.values()) if name and name != OWN_QOS_POLICY)
    chosen = {
        port: next((name for name in candidates if _serves(draft, placement, name, port)), OWN_QOS_POLICY)
        for port in bare
    }
    if own := [*users.get(OWN_QOS_POLICY, ()), *(port for port in bare if chosen[port] == OWN_QOS_POLICY)]:
        carriers = [each for each in on_ports if on_ports[each] == OWN_QOS_POLICY]
        _plan_qos_policy(draft, placement, OWN_QOS_POLICY, own, carriers)
    return chosen


def _serves(draft: NxosDraft, placement: Placement, name: str, port: str) -> bool:
    policy = qos.classification(draft.config, name)
    if policy is None or policy.opaque or policy.default_group:
        return False
    only_sorts = all(entry.lines.keys() <= {"group"} for entry in draft.config.policies[f"qos {name}"])
    rules = _rules(draft, placement, port, policy)
    return only_sorts and all(policy.group(marking) == group for marking, group in rules.items())


def _rules(draft: NxosDraft, placement: Placement, port: str, policy: qos.Classification) -> Rules:
    wanted, groups = draft.wanted[port], placement.groups
    rules: Rules = {("cos", cos): groups[to] for cos, to in (wanted.pcp_map or {}).items() if to in groups}
    rules |= {("dscp", dscp): groups[to] for dscp, to in (wanted.dscp_map or {}).items() if to in groups}
    if wanted.cnp_dscp is not None and placement.cnp_group:
        rules["dscp", wanted.cnp_dscp] = placement.cnp_group
    by_dscp = {*(wanted.dscp_map or {}).values(), *(wanted.ets_percent or ())} & groups.keys()
    return rules | {("cos", each): groups[each] for each in _unnamed(draft.config, policy, by_dscp, groups)}


def _unnamed(
    config: Config, policy: qos.Classification, priorities: Iterable[int], groups: Mapping[int, int]
) -> list[int]:
    """The priorities whose groups would go by another's name unless their CoS is classified too."""
    network = qos.network_qos(config, config.attached("network-qos")) or qos.NetworkQos()
    paused = network.paused(policy)
    named = priority_groups(config, policy, paused, qos.queuing(config, config.attached("queuing output")))
    return [each for each in sorted(priorities) if priority_of(groups[each], named, paused) != each]


def _plan_qos_policy(
    draft: NxosDraft, placement: Placement, name: str, ports: list[str], carriers: list[str]
) -> None:
    config = draft.config
    start = qos.classification(config, name) or qos.Classification()
    rules = merged({port: _rules(draft, placement, port, start) for port in ports}, f"the qos policy {name}")
    impact = Impact.BRIEF_LOSS if carriers else Impact.NONE
    with draft.step(f"Classify storage traffic in {name}", [*carriers, *draft.with_members(ports)]):
        for (kind, value), group in sorted(rules.items()):
            policy = qos.classification(config, name) or qos.Classification()
            taker = policy.takers.get((kind, value))
            if taker and last_number(taker.lines, "group", 0) == group:
                continue
            if taker and qos.markings_of(config, taker.name) == ({(kind, value)}, True):
                mode, lines = draft.entry("qos", name, taker.name, impact)
            else:
                # A class that also holds other traffic is left alone, and ours goes ahead of it.
                own = draft.class_map("qos", f"DROPLESS_{kind.upper()}_{value}", f"match {kind} {value}")
                before = taker.name if taker and taker.name != DEFAULT_CLASS else None
                mode, lines = draft.entry("qos", name, own, impact, before=before)
            draft.put(mode, lines, "group", f"set qos-group {group}", impact)
