"""Plans profiles that only storage ports use, and then each port."""

from collections import defaultdict

from drivers.drafting import Refusal
from drivers.platforms.eos import plan_qos
from drivers.platforms.eos.draft import Block, EosDraft
from drivers.platforms.eos.model import ALLOWED, LARGEST_MTU, WATCHDOG, argument
from drivers.platforms.eos.parser import allowed_vlans
from drivers.platforms.eos.plan_switch import wanted_vlans
from drivers.platforms.eos.settings import barred_vlans
from lossless.compare import compare
from lossless.steps import Impact
from lossless.wanted import Wanted
from lossless.wording import ranges

_IN_A_PROFILE = {"trust", "pfc_priorities", "pause", "ets_percent", "ecn", "watchdog"}


def _unmet(draft: EosDraft, interface: str) -> set[str]:
    found = draft.settings(draft.physical(interface)).values()
    return {each.setting for now in found for each in compare(draft.wanted[interface], now, "switch")}


def _plan_watchdog(block: Block, wanted: Wanted) -> None:
    if wanted.watchdog is not None:
        block.put("watchdog", None if wanted.watchdog else f"no {WATCHDOG}")


def plan_profiles(draft: EosDraft) -> None:
    """A profile that any other port uses is left alone, and storage ports get lines of their own."""
    config, users = draft.config, defaultdict(set)
    for port, lines in config.interfaces.items():
        if "profile" in lines:
            users[argument(lines, "profile")].add(config.lag_of(port) or port)
    for name, ports in sorted(users.items()):
        if not ports <= draft.wanted.keys():
            continue
        first, *others = (draft.wanted[port].model_dump(include=_IN_A_PROFILE) for port in ports)
        if any(each != first for each in others):
            continue
        wanted, unmet = draft.wanted[min(ports)], set().union(*(_unmet(draft, port) for port in ports))
        block = Block(draft, f"qos profile {name}", config.profiles[name], {})
        with draft.step(f"Update the QoS profile {name}", draft.whole(sorted(ports))):
            if "trust" in unmet:
                plan_qos.plan_trust(block, wanted)
            if unmet & {"pfc_priorities", "pause"}:
                plan_qos.plan_pfc(block, wanted)
            if "watchdog" in unmet:
                _plan_watchdog(block, wanted)
            plan_qos.plan_queues(block, wanted.replace(**dict.fromkeys({"ets_percent", "ecn"} - unmet)))


def plan_port(draft: EosDraft, interface: str) -> None:
    """A LAG takes the MTU, trust and VLANs. Flow control and queues go on its members."""
    wanted, unmet = draft.wanted[interface], _unmet(draft, interface)
    with draft.step(f"Configure {interface}", draft.whole([interface]), local=True):
        block = Block.of_port(draft, interface)
        if "mtu" in unmet and (wanted.mtu or 0) <= LARGEST_MTU:
            if draft.config.is_routed(block.own):
                block.put("mtu", f"mtu {wanted.mtu}", Impact.BRIEF_LOSS)
            else:
                block.put("l2 mtu", None, Impact.BRIEF_LOSS)
        if "trust" in unmet:
            plan_qos.plan_trust(block, wanted)
        if unmet & {"tagged_vlans", "untagged_vlan"}:
            _plan_vlans(block, interface, wanted)
        for port in draft.physical(interface):
            _plan_physical(Block.of_port(draft, port), wanted)


def _plan_physical(block: Block, wanted: Wanted) -> None:
    config = block.draft.config
    plan_qos.plan_pfc(block, wanted)
    # Pause lines do nothing while PFC is on, and changing them may cost the link.
    if wanted.pause and ("pfc" not in block.lines or "pfc off" in config.lines):
        for direction in ("send", "receive"):
            on = wanted.pause in (direction, "both")
            block.put(direction, f"flowcontrol {direction} on" if on else None, Impact.LINK_FLAP)
    _plan_watchdog(block, wanted)
    if wanted.sends_dcbx is not None and wanted.sends_dcbx != ("dcbx" in block.lines):
        block.put("dcbx", "dcbx mode ieee" if wanted.sends_dcbx else None, Impact.BRIEF_LOSS)
    plan_qos.plan_queues(block, wanted)
    # Marks are not counted without this.
    for queue in map(config.queue_of, wanted.ecn or ()):
        if config.counts_ecn and f"{queue} ecn" in block.lines:
            block.put("count", "random-detect ecn count", queue=queue)


def _plan_vlans(block: Block, interface: str, wanted: Wanted) -> None:
    draft, lines = block.draft, block.own
    mode = argument(lines, "mode", "access")
    if draft.config.is_routed(lines) or mode not in ("access", "trunk"):
        raise Refusal(f"{interface} is neither an access port nor a trunk. Give it its VLANs by hand.")
    key = "native" if mode == "trunk" else "access"
    tagged, spelt = set(wanted.tagged_vlans or ()), argument(lines, key, "1")
    old = 0 if spelt == "tag" else int(spelt)
    new = wanted.untagged_vlan or (1 if old in tagged else old)
    if new != old and (managing := draft.config.management_vlans & {old, new if mode == "trunk" else old}):
        raise Refusal(
            f"{interface} would carry the management VLAN {min(managing)} differently. "
            "Put storage on a tagged VLAN of its own."
        )
    if mode == "access" and not tagged:
        block.put("access", None if new == 1 else f"switchport access vlan {new}", Impact.BRIEF_LOSS)
        return
    needed = wanted_vlans(wanted)
    if mode == "access":
        needed |= {old} if new == old else set()
    if barred := needed & barred_vlans(draft.config, lines):
        raise Refusal(f"VLAN {ranges(barred)} is in a trunk group that {interface} is not. Add it by hand.")
    if mode == "access":
        block.put("allowed", f"{ALLOWED} {ranges(needed)}")
    elif absent := needed - allowed_vlans(lines):
        missing = ranges(absent)
        draft.line((f"interface {interface}",), f"{ALLOWED} add {missing}", f"{ALLOWED} remove {missing}")
    if new:
        block.put("native", None if new == 1 else f"switchport trunk native vlan {new}", Impact.BRIEF_LOSS)
    block.put("mode", "switchport mode trunk", Impact.LINK_FLAP)
