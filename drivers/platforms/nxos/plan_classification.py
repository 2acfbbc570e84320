"""Plans the qos policies, which put each marking in its qos-group."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from drivers.drafting import merged
from drivers.platforms.nxos import qos
from drivers.platforms.nxos.draft import NxosDraft
from drivers.platforms.nxos.model import DEFAULT_CLASS, Config, last_number
from drivers.platforms.nxos.placement import Placement
from drivers.platforms.nxos.settings import priority_groups, priority_of
from lossless.steps import Impact

OWN_QOS_POLICY = "DROPLESS_IN"

Rules = dict[qos.Marking, int]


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
