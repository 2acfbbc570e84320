"""Plans conf_iface. The array shows only addresses and transports, so the rest goes by what was last sent."""

from collections.abc import Mapping
from ipaddress import IPv4Interface, ip_interface

from drivers.controllers import addressed
from drivers.platforms.fseries.reading import SERVED
from lossless.goals import Goal
from lossless.state import State
from lossless.steps import DevicePlan, Edit, Evidence, Impact, Limit, SentEffect, Step, StorageEffect
from lossless.storage import PROTOCOL_LABELS, Portal, Storage, is_nvme
from lossless.wanted import Wanted

_MODES = {"rdma_pfc": "RoCE with PFC", "rdma_global": "RoCE with global pause", "tcp_stor": "TCP"}
_NO_COMMAND = "QBSP has no known command that sets or shows it."


def why_not(wanted: Wanted) -> str:
    """Why conf_iface has no mode for a design, if so."""
    if wanted.transport not in (None, "roce_v2"):
        return "An F-Series speaks RoCE v2 and TCP only."
    if wanted.transport is None:
        return "An F-Series has no flow control for TCP." if wanted.pause else ""
    if wanted.pfc_priorities:
        return "An F-Series marks storage in the VLAN tag. Use 802.1p." if wanted.trust != "pcp" else ""
    return "" if wanted.pause == "both" else "An F-Series needs PFC or global pause for RoCE."


def _command(port: str, wanted: Wanted) -> str:
    """Raises ValueError, saying why there is none."""
    if reason := why_not(wanted):
        raise ValueError(reason)
    address, vlan = ip_interface(wanted.addresses[0].cidr), wanted.addresses[0].vlan
    if len(wanted.addresses) > 1 or not isinstance(address, IPv4Interface):
        raise ValueError("An F-Series port takes one IPv4 address.")
    if wanted.transport is None:
        mode, rest = "tcp_stor", f" --vlan {vlan}" if vlan else ""
    elif wanted.pfc_priorities:
        mode, rest = "rdma_pfc", f" {vlan} 0 {wanted.pfc_priorities[0]}"
    elif vlan:
        raise ValueError("With global pause an F-Series sends no VLAN tag. Make the subnet untagged.")
    else:
        mode, rest = "rdma_global", ""
    return f"conf_iface {mode} {port.partition(':')[2]} {address.ip} {address.netmask}{rest}"


def _portal(command: str) -> Portal:
    _, mode, _, address, *_ = command.split()
    return Portal(address=address, port="", protocols=SERVED[mode.partition("_")[0]], active=True)


def _shown(storage: Storage | None, command: str) -> bool | None:
    """Whether the array lists the command's address and transport. None if its table was unreadable."""
    if storage is None or storage.portals is None:
        return None
    return _portal(command) in (portal.replace(active=True) for portal in storage.portals)


def still_credible(state: State, sent: Mapping[str, str]) -> dict[str, str]:
    """The web interface edits the same settings, so what the array contradicts is forgotten."""
    return {port: line for port, line in sent.items() if not line or _shown(state.storage, line) is not False}


def plan(state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
    steps, limits, refusals = [], [], []
    storage = state.storage
    for port, own in sorted(wanted.items()):
        limits.append(Limit(port=port, setting="mtu", reason=_NO_COMMAND))
        if not own.addresses:
            reason = (
                "conf_iface needs an address, and the network gives this port none. Use the attach wizard."
            )
            limits.append(Limit(port=port, setting="Mode", reason=reason))
            continue
        try:
            command = _command(port, own)
        except ValueError as error:
            refusals.append(f"{port}: {error}")
            continue
        last = state.sent.get(port)
        if last is None and _shown(storage, command):
            reason = (
                "It serves this address already, and its mask, VLAN and priority cannot be read, so it is "
                f"left running. If they differ, enter this on its controller: {command}"
            )
            limits.append(Limit(port=port, setting="Mode", reason=reason))
            continue
        if last != command:
            steps.append(step := _step(port, command, last, storage))
            storage = step.storage_effect.after if step.storage_effect else storage
        for setting in ("tagged_vlans", "pfc_priorities", "pause", "trust", "transport", "rdma_priority"):
            if getattr(own, setting) is not None:
                limits.append(
                    Limit(port=port, setting=setting, reason="conf_iface sets it, but nothing shows it.")
                )
    return DevicePlan(steps=tuple(steps), limits=tuple(limits), refusals=tuple(refusals))


def _step(port: str, command: str, last: str | None, storage: Storage | None) -> Step:
    controller, mode, portal = int(port[1]), command.split()[1], _portal(command)
    effect = None
    if storage and storage.portals is not None:
        replaced = {portal.address, _portal(last or command).address}
        kept = (each for each in storage.portals if each.address not in replaced)
        portals = tuple(sorted((*kept, portal), key=lambda each: each.address))
        effect = StorageEffect(before=storage, after=storage.replace(portals=portals))
    undo = (addressed(controller, last),) if last else ()
    return Step(
        title=f"Set up {port} for {_MODES[mode]} on {portal.address}",
        edits=(Edit(do=(addressed(controller, command),), undo=undo),),
        # Quantum does not say, so the port's SCSI and NVMe connections are taken to drop.
        impact=Impact.LINK_FLAP,
        ports=(port,),
        storage_effect=effect,
        sent_effect=SentEffect(port=port, before=last or "", after=command),
        alone=True,
        evidence=Evidence.UNCONFIRMED if mode == "rdma_pfc" else Evidence.DOCUMENTATION,
        can_read_back=False,
        can_undo=bool(last),
    )


def plan_attachments(state: State, goal: Goal) -> DevicePlan:
    """The array exports every volume by itself, and has no documented command that admits a host."""
    limits, refusals = [], []
    for each in goal.attachments:
        attachment = each.attachment
        if reason := state.storage and state.storage.unavailable.get(attachment.protocol):
            refusals.append(f"{PROTOCOL_LABELS[attachment.protocol]} is not possible. {reason}")
        if attachment.volumes:
            refusals.append("An F-Series exports every volume by itself, so an attachment names none.")
        kind = "NQN" if is_nvme(attachment.protocol) else "IQN"
        reason = (
            f"QBSP has no known command that admits a host. If the array restricts access, admit "
            f"{attachment.host} there by its {kind}, {each.initiator or 'which could not be read'}, first."
        )
        limits += [Limit(port=login.address, setting="Host access", reason=reason) for login in each.logins]
    return DevicePlan(limits=tuple(limits), refusals=tuple(refusals))
