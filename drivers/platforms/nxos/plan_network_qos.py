"""Plans the network-qos policy: which classes are no-drop, and how large a frame each takes."""

from drivers.platforms.nxos import qos
from drivers.platforms.nxos.draft import NxosDraft, readable
from drivers.platforms.nxos.model import JUMBO_MTU
from drivers.platforms.nxos.placement import Placement, classification_on
from lossless.steps import Impact
from lossless.wording import ranges

OWN_NETWORK_POLICY = "DROPLESS_NQ"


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
            draft.attach_to_system("network-qos", name)


def _class_mtus(draft: NxosDraft, placement: Placement) -> dict[int, int]:
    config = draft.config
    needs: list[tuple[int, int]] = []
    for port, wanted in draft.wanted.items():
        if wanted.lossless_mtu:
            network = qos.network_qos(config, config.attached("network-qos")) or qos.NetworkQos()
            groups = network.paused(classification_on(draft, port)) | placement.groups
            # A port reports its smallest no-drop class, so a new one must not be smaller than the others.
            size = max(wanted.lossless_mtu, min(map(network.mtu, network.no_drop), default=0))
            needs += ((groups[each], size) for each in placement.paused or () if each in groups)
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
