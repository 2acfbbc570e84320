"""Plans a switch: shared objects first, then each port, then the save."""

from collections.abc import Mapping

from drivers.drafting import Refusal, by_interface, has_unsaved, model_in
from drivers.platforms.nxos import cli, plan_ports
from drivers.platforms.nxos.draft import NxosDraft
from drivers.platforms.nxos.model import Config
from drivers.platforms.nxos.names import is_data_port
from drivers.platforms.nxos.parser import UNREADABLE
from drivers.platforms.nxos.placement import Placement, place, priorities_in
from drivers.platforms.nxos.plan_classification import plan_classification
from drivers.platforms.nxos.plan_headroom import plan_headroom
from drivers.platforms.nxos.plan_network_qos import plan_network_qos
from drivers.platforms.nxos.plan_queuing import plan_queuing
from drivers.platforms.nxos.settings import pfc_mode
from lossless.compare import compare
from lossless.state import State
from lossless.steps import DevicePlan, Edit, Limit, Step
from lossless.values import known
from lossless.wanted import Wanted


def plan(state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
    if not wanted:
        return DevicePlan()
    try:
        config = model_in(state, Config)
        draft = NxosDraft(config, state.port_by_name, _by_interface(config, wanted))
        unfinished = _has_unfinished_shares(state, wanted)
        placement = _draft_steps(draft, unfinished) if unfinished or _needs_work(draft, wanted) else None
    except Refusal as refusal:
        return DevicePlan(refusals=(str(refusal),))
    steps = draft.steps
    if steps or has_unsaved(state, wanted):
        steps.append(
            Step(
                title="Save the configuration",
                kind="save",
                edits=(Edit(do=(cli.SAVE,), undo=(cli.SAVE,)),),
                ports=tuple(name for name in draft.ports if name in wanted),
            )
        )
    return DevicePlan(steps=tuple(steps), limits=_limits(draft, wanted, placement) if placement else ())


def _by_interface(config: Config, wanted: Mapping[str, Wanted]) -> dict[str, Wanted]:
    for port in sorted(wanted):
        if not is_data_port(port) or port not in config.interfaces:
            raise Refusal(f"{port} is not a data port of this switch. Take it out of the network.")
        if UNREADABLE in config.lines_of(port):
            raise Refusal(f"The configuration of {port} could not be read. Check it on the switch.")
    return by_interface(wanted, config.lag_of)


def _needs_work(draft: NxosDraft, wanted: Mapping[str, Wanted]) -> bool:
    """PFC that merely happened to be negotiated is forced too."""
    return any(
        compare(wanted[port], settings, "switch")
        or (wanted[port].pfc_priorities and pfc_mode(draft.config.lines_of(port)) != "on")
        for port, settings in draft.settings(wanted).items()
    )


def _has_unfinished_shares(state: State, wanted: Mapping[str, Wanted]) -> bool:
    """An interrupted change can leave the wanted shares right and the default class yet to grow.

    A table that totals less than 100 and was saved that way is somebody's choice, and stays.
    """
    for port in state.ports:
        shares, queues = known(port.as_configured.ets_percent), known(port.as_configured.queue_map)
        if port.name in wanted and wanted[port.name].ets_percent and shares and queues:
            total = sum({queues[priority]: share for priority, share in shares.items()}.values())
            if total < 100 and shares != port.after_reboot.ets_percent:
                return True
    return False


def _draft_steps(draft: NxosDraft, unfinished_shares: bool) -> Placement:
    placement = place(draft)
    plan_ports.plan_vlans(draft)
    plan_network_qos(draft, placement)
    plan_headroom(draft, placement)
    plan_queuing(draft, placement, refill=unfinished_shares)
    to_attach = plan_classification(draft, placement)
    plan_ports.plan_watchdog(draft)
    plan_ports.plan_lldp(draft)
    for port in draft.ports:
        if port in draft.wanted:
            plan_ports.PortPlanner(draft, port).plan(to_attach.get(port))
    return placement


def _limits(draft: NxosDraft, wanted: Mapping[str, Wanted], placement: Placement) -> tuple[Limit, ...]:
    """Whatever the drafted configuration still lacks, so that nothing is trimmed in silence."""
    given = {(limit.port, limit.setting): limit.reason for limit in draft.limits}
    return tuple(
        Limit(
            port=port,
            setting=each.setting,
            reason=given.get((draft.config.lag_of(port) or port, each.setting))
            or _why_not(draft.config, each.setting, wanted[port], placement),
        )
        for port, settings in draft.settings(wanted).items()
        for each in compare(wanted[port], settings, "switch")
    )


def _why_not(config: Config, setting: str, wanted: Wanted, placement: Placement) -> str:
    if setting == "ecn" and config.family == "self_named":
        return "Dropless does not set ECN thresholds on switches with self-named classes. Set them by hand."
    if setting == "pfc_priorities" and "pfc override" in config.lines:
        return "`priority-flow-control override-interface mode off` keeps PFC off on every port. Remove it."
    if setting == "watchdog" and not plan_ports.can_watch(config):
        return f"Dropless does not turn on the PFC watchdog on NX-OS {config.version}. It needs release 7."
    if setting == "headroom_bytes":
        return (
            "The switch sizes a no-drop class's buffer by itself, and a fixed size needs thresholds that "
            "depend on the chip. Set `pause buffer-size` for each no-drop class in an input queuing policy. "
            "Dropless then raises the size as needed."
        )
    if setting in ("tagged_vlans", "untagged_vlan"):
        return "The port's native VLAN cannot be both tagged and untagged."
    if unplaced := priorities_in(wanted) - placement.groups.keys():
        return f"The switch has no queue left for priority {min(unplaced)}."
    if setting == "dscp_map" and wanted.cnp_dscp is not None and placement.cnp_group is None:
        return "Congestion notifications need a strict queue, and the highest queue holds another class."
    return "The switch's own policies stand in the way, and Dropless will not rewrite them. Set it by hand."
