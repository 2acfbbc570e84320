"""Plans a switch: what its ports share, then each port, then the save."""

from collections.abc import Mapping

from drivers.drafting import Refusal, by_interface, has_unsaved, model_in
from drivers.platforms.eos import cli, plan_ports, plan_switch
from drivers.platforms.eos.draft import EosDraft
from drivers.platforms.eos.model import CONTROL_QUEUE, LARGEST_MTU, UNREADABLE, Config, argument
from drivers.platforms.eos.settings import reclassifies
from lossless.compare import Difference, compare
from lossless.state import State
from lossless.steps import DevicePlan, Edit, Limit, Step
from lossless.wanted import Wanted

_INHERITED = "A QoS profile that other ports use sets this, and a port cannot override it. Detach it."
_REASONS = {
    "mtu": f"The largest MTU is {LARGEST_MTU}.",
    "pfc_priorities": _INHERITED,
    "pause": _INHERITED,
    "watchdog": _INHERITED,
    "ets_percent": _INHERITED,
    "dscp_map": "Congestion notifications need a strict queue, and none is left above those with shares.",
    "ecn": "The queue drops early (`random-detect drop`), and Dropless does not replace that with ECN.",
    "headroom_bytes": "EOS sizes headroom by itself, and Dropless knows no confirmed command to change it.",
    "tagged_vlans": "The port's native VLAN cannot also be tagged.",
}


def plan(state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
    if not wanted:
        return DevicePlan()
    try:
        config = model_in(state, Config)
        draft = EosDraft(config, by_interface(wanted, config.lag_of))
        _require_writable(draft)
        plan_switch.plan_vlans(draft)
        plan_switch.plan_maps(draft)
        plan_switch.plan_watchdog(draft)
        plan_ports.plan_profiles(draft)
        for interface in filter(draft.wanted.__contains__, draft.ports):
            plan_ports.plan_port(draft, interface)
    except Refusal as refusal:
        return DevicePlan(refusals=(str(refusal),))
    steps = draft.sessions()
    if steps or has_unsaved(state, wanted):
        edits, ports = (Edit(do=(cli.SAVE,), undo=(cli.SAVE,)),), tuple(draft.whole(sorted(draft.wanted)))
        steps.append(Step(title="Save the configuration", kind="save", edits=edits, ports=ports))
    limits = (
        Limit(port=port, setting=each.setting, reason=_reason(config, port, each))
        for port, settings in draft.settings(wanted).items()
        for each in compare(wanted[port], settings, "switch")
    )
    return DevicePlan(steps=tuple(steps), limits=tuple(limits))


def _require_writable(draft: EosDraft) -> None:
    config = draft.config
    if config.timed_session:
        raise Refusal(
            f"The commit timer of session {config.timed_session} is running, and would take this change "
            "back too. Confirm or abort that session, or wait for it to end."
        )
    for port in draft.whole(draft.wanted):
        if port not in config.interfaces:
            raise Refusal(f"This switch has no data port {port}. Take it out of the network.")
        lines = config.resolved(port)
        if UNREADABLE in lines or UNREADABLE in config.lines:
            raise Refusal(f"Not every line that affects {port} could be read. Check them on the switch.")
        if "template" in lines:
            raise Refusal(f"The interface profile {argument(lines, 'template')} owns {port}. Change that.")


def _reason(config: Config, port: str, difference: Difference) -> str:
    """Why the drafted configuration still lacks a setting."""
    setting, lines = difference.setting, config.resolved(port)
    if setting in ("pcp_map", "dscp_map") and reclassifies(config, lines):
        return (
            f"The policy-map {argument(lines, 'policy')} classifies this port's traffic, and Dropless does "
            "not follow its access lists. Check by hand that it leaves storage traffic in its class."
        )
    if setting == "pfc_priorities" and "pfc off" in config.lines:
        return "`priority-flow-control all off` keeps PFC off on every port. Remove it."
    if setting in ("ets_percent", "ecn") and config.queue_keyword is None:
        return (
            "Nothing shows this chip's queue commands. If this is a file, upload `show running-config all`."
        )
    if setting == "ets_percent" and CONTROL_QUEUE in map(config.queue_of, difference.wanted):
        return (
            "EOS keeps queue 7 for control traffic, so its priority stays strict and gets no share. "
            "The other shares are set. Use a priority below 7 to have them all."
        )
    if difference.kind == "unknown":
        return "The members of this LAG differ in lines that the network does not own. Make them alike."
    return _REASONS.get(setting, "Dropless knows no EOS command for this. Set it by hand.")
