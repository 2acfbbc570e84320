"""Plans a switch: what its ports share first, then each port, then the save."""

from collections.abc import Iterator, Mapping

from drivers.drafting import Refusal, by_interface, has_unsaved, model_in
from drivers.mellanox import cli, plan_buffers, plan_classes, plan_ports
from drivers.mellanox.draft import MellanoxDraft
from drivers.mellanox.model import UNREADABLE, Config
from lossless.compare import Difference, compare
from lossless.state import State
from lossless.steps import DevicePlan, Edit, Limit, Step
from lossless.wanted import Wanted

_BY_TAG = "SwitchX classifies by the VLAN tag alone. Use a profile marked by 802.1p, on a tagged VLAN."
_SWITCHX_REASONS = {
    "trust": _BY_TAG,
    "dscp_map": _BY_TAG,
    "ecn": "SwitchX cannot mark with ECN, so only PFC or link-level pause holds senders back.",
    "watchdog": "SwitchX has no PFC watchdog.",
    "ets_percent": "SwitchX has four traffic classes, and one table of shares for all ports.",
}
_REASONS = {
    "mtu": f"The largest MTU is {plan_ports.JUMBO_MTU}.",
    "pfc_priorities": "The paused priorities are one list for the switch, and other ports rely on the rest.",
    "tagged_vlans": "The port's access VLAN cannot also be tagged.",
    "dscp_map": "Congestion notifications need a strict class, and their priority has a share instead.",
    "sends_dcbx": "Dropless could not undo a choice of TLVs. Use `lldp tlv-select` on the switch.",
}


def plan(state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
    if not wanted:
        return DevicePlan()
    try:
        config = model_in(state, Config)
        _check_ports(state, config, wanted)
        draft = MellanoxDraft(config, by_interface(wanted, lambda port: config.interfaces[port].get("lag")))
        plan_ports.plan_vlans(draft)
        plan_ports.plan_lldp(draft)
        plan_ports.plan_pfc(draft)
        if config.chip == "switchx":
            plan_classes.plan_switchx_shares(draft)
        for port in draft.wanted:
            plan_ports.PortPlanner(draft, port).plan()
    except Refusal as refusal:
        return DevicePlan(refusals=(str(refusal),))
    save = Step(
        title="Save the configuration",
        kind="save",
        opening=draft.opening,
        edits=(Edit(do=(cli.SAVE,), undo=(cli.SAVE,)),),
        closing=draft.closing,
        abort=draft.abort,
        ports=tuple(name for name in draft.ports if name in wanted),
    )
    steps = (*draft.steps, save) if draft.steps or has_unsaved(state, wanted) else ()
    return DevicePlan(steps=steps, limits=tuple(_limits(draft, wanted)))


def _check_ports(state: State, config: Config, wanted: Mapping[str, Wanted]) -> None:
    ports, members = state.port_by_name, config.members()
    for name in sorted(wanted):
        if name in ports and ports[name].kind == "infiniband":
            raise Refusal(
                f"{name} is an InfiniBand port. Dropless never changes a port's type or the profile."
            )
        if name not in config.interfaces:
            raise Refusal(f"{name} is not a data port of this switch. Take it out of the network.")
        if UNREADABLE in config.lines_of(name, members):
            raise Refusal(f"The configuration of {name} could not be read. Check it on the switch.")


def _limits(draft: MellanoxDraft, wanted: Mapping[str, Wanted]) -> Iterator[Limit]:
    """Whatever the drafted configuration still lacks, so that nothing is trimmed in silence."""
    config = draft.config
    given = {(limit.port, limit.setting): limit.reason for limit in draft.limits}
    for port, settings in draft.settings(wanted).items():
        target = config.interfaces[port].get("lag", port)
        for each in compare(wanted[port], settings, "switch"):
            if each.setting != "headroom_bytes":
                reason = given.get((target, each.setting)) or _why_not(config, each)
                yield Limit(port=port, setting=each.setting, reason=reason)
        for reason in plan_buffers.shortfalls(draft, port, wanted[port]):
            yield Limit(port=port, setting="headroom_bytes", reason=reason)


def _why_not(config: Config, difference: Difference) -> str:
    if difference.kind == "unknown":
        return "Its present value is not known, so a change could not be undone. Read the switch itself."
    reasons = _REASONS | _SWITCHX_REASONS if config.chip == "switchx" else _REASONS
    return reasons.get(difference.setting, "Dropless knows no command for it on this switch. Set it by hand.")
