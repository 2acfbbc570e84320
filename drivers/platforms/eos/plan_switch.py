"""Plans what the whole switch shares: VLANs, maps and the watchdog."""

from math import ceil

from drivers.drafting import Refusal, merged
from drivers.platforms.eos import syntax
from drivers.platforms.eos.draft import EosDraft
from drivers.platforms.eos.model import (
    CONTROL_QUEUE,
    WATCHDOG,
    MapKind,
    argument,
    default_target,
    map_line,
    usual_class,
)
from drivers.platforms.eos.settings import last_round_robin
from lossless.steps import Evidence, Impact
from lossless.wanted import Wanted
from lossless.wording import ranges

_WATCHDOG_SECONDS = 0.2


def wanted_vlans(wanted: Wanted) -> set[int]:
    return set(filter(None, (wanted.untagged_vlan, *(wanted.tagged_vlans or ()))))


def plan_vlans(draft: EosDraft) -> None:
    needed = set().union(*map(wanted_vlans, draft.wanted.values()))
    if suspended := needed & draft.config.suspended_vlans:
        raise Refusal(f"VLAN {ranges(suspended)} is suspended. Make it active on the switch first.")
    if missing := needed - draft.config.vlans:
        line = f"vlan {ranges(missing)}"
        users = (port for port, each in draft.wanted.items() if not missing.isdisjoint(wanted_vlans(each)))
        with draft.step(f"Create VLAN {ranges(missing)}", draft.whole(users)):
            draft.line((), line, f"no {line}")


def plan_maps(draft: EosDraft) -> None:
    config, wanted = draft.config, draft.wanted
    dscps = merged({port: each.dscp_map or {} for port, each in wanted.items()}, "the switch's DSCP map")
    priorities = {0, *dscps.values(), *(p for each in wanted.values() for p in each.ets_percent or ())}
    users = (port for port, each in wanted.items() if each.dscp_map or each.ets_percent)
    with draft.step("Map markings to queues", draft.whole(users)):
        tangled = len({config.queue_of(each) for each in priorities}) < len(priorities) or any(
            config.priority_of(config.target("cos", each)) != each for each in dscps.values()
        )
        # The defaults give each priority a queue of its own.
        for priority in sorted(priorities) if tangled else ():
            _map(draft, "cos", priority, usual_class(priority), Impact.SWITCH_WIDE)
            _map(draft, "traffic-class", usual_class(priority), usual_class(priority), Impact.SWITCH_WIDE)
        for dscp, priority in sorted(dscps.items()):
            _map(draft, "dscp", dscp, config.target("cos", priority), Impact.BRIEF_LOSS)
        _plan_notifications(draft, set(dscps))


def _plan_notifications(draft: EosDraft, taken: set[int]) -> None:
    """Congestion notifications need a queue that is still strict once the ports have their shares."""
    config = draft.config
    marked = {port: each for port, each in draft.wanted.items() if each.cnp_dscp and each.dscp_map}
    for dscp in sorted({each.cnp_dscp or 0 for each in marked.values()} - taken):
        users = {port: each for port, each in marked.items() if each.cnp_dscp == dscp}
        shared = {config.queue_of(p) for each in users.values() for p in (0, *(each.ets_percent or ()))}
        present = (last_round_robin(config.resolved(p)) for port in users for p in draft.physical(port))
        last = max(*(shared - {CONTROL_QUEUE}), *present, -1)
        now = config.priority_of(config.target("dscp", dscp))
        for priority in (now, *(each.cnp_priority for each in users.values()), 6, 7):
            if priority is not None and config.queue_of(priority) > last:
                _map(draft, "dscp", dscp, config.target("cos", priority), Impact.BRIEF_LOSS)
                break


def _map(draft: EosDraft, kind: MapKind, value: int, target: int, impact: Impact) -> None:
    if draft.config.target(kind, value) != target:
        default = map_line(kind, value, default_target(kind, value))
        draft.line(
            (), map_line(kind, value, target), draft.config.lines.get(f"{kind} {value}", default), impact
        )


def plan_watchdog(draft: EosDraft) -> None:
    """A timeout turns it on. With no action set, it would disable the whole port."""
    lines = draft.config.lines
    users = [port for port, each in draft.wanted.items() if each.watchdog]
    lacking = any(
        "watchdog timer" not in draft.config.resolved(p) for port in users for p in draft.physical(port)
    )
    if not lacking or "timeout" in lines:
        return
    # Polling may take at most half of either other timer.
    seconds = max(_WATCHDOG_SECONDS, ceil(200 * float(argument(lines, "polling-interval", "0"))) / 100)
    polling = min(seconds, float(argument(lines, "recovery-time", str(seconds)))) / 2
    additions = {
        "action": f"{WATCHDOG} action drop",
        "timeout": f"{WATCHDOG} default timeout {seconds:.2f}",
        "recovery-time": f"{WATCHDOG} default recovery-time {seconds:.2f}",
        "polling-interval": f"{WATCHDOG} default polling-interval {polling:.3f}",
    }
    with draft.step("Turn on the PFC watchdog", draft.whole(users)):
        for key, line in additions.items():
            if key not in lines:
                # The lines are documented, but not the `no` forms that undo them.
                draft.line((), line, syntax.reset_line(syntax.GLOBAL, key), evidence=Evidence.UNCONFIRMED)
