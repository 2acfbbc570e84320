"""Plans the output queuing policies: shares, strict queues and ECN."""

from collections import defaultdict
from collections.abc import Mapping

from drivers.drafting import Refusal, merged
from drivers.platforms.nxos import qos
from drivers.platforms.nxos.draft import NxosDraft, readable
from drivers.platforms.nxos.placement import Placement
from lossless.compare import same_value
from lossless.shares import target_shares
from lossless.state import Ecn, Settings
from lossless.steps import Impact

OWN_QUEUING_POLICY = "DROPLESS_OUT"


def plan_queuing(draft: NxosDraft, placement: Placement, *, refill: bool) -> None:
    """With `refill`, the default class gets what is left even if the wanted shares are in place."""
    users: dict[str | None, list[str]] = defaultdict(list)
    for port, wanted in draft.wanted.items():
        if wanted.ets_percent or wanted.ecn or wanted.cnp_dscp is not None:
            users[draft.config.attached("queuing output", draft.config.interfaces[port])].append(port)
    for attached, ports in users.items():
        with draft.step(f"Set shares and ECN in {attached or OWN_QUEUING_POLICY}", ()):
            _plan_queuing_policy(draft, placement, attached, ports, refill=refill)


def _plan_queuing_policy(
    draft: NxosDraft, placement: Placement, attached: str | None, ports: list[str], *, refill: bool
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
    if refill or strict != in_force.strict or not shares.items() <= in_force.shares.items():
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
        draft.attach_to_system("queuing output", name)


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
