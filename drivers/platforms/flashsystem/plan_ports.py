"""Plans priority tags and MTUs, and says which wanted settings the array cannot take."""

from collections.abc import Mapping

from drivers.drafting import Refusal
from drivers.platforms.flashsystem.draft import ArrayDraft, words
from drivers.platforms.flashsystem.model import CLUSTERING_MTU, Array, Ethernet
from drivers.platforms.flashsystem.plan_addresses import plan_addresses
from lossless.compare import compare
from lossless.steps import Impact, Limit, Step
from lossless.wanted import Wanted

_MTUS = range(1500, 9001)
# The array sets an MTU in the background, and shows the old one meanwhile.
_SETTLE = "sleep 5"
_FROM_SWITCH = "The array has no such setting: it runs what its switch advertises by DCBX."
NO_DSCP = "The array marks with 802.1p alone. Use a profile that does too."
_REASONS = {
    "tagged_vlans": "On the array a VLAN belongs to an address. Give the port its address in the network.",
    "transport": "The adapter decides this: RoCE v2 and iWARP are different cards.",
    "rdma_priority": "The enclosure takes this tag from the system that it is part of.",
    "ecn": "The array has no ECN setting.",
    "pause": "The array neither shows nor sets global pause. Check it on the switch.",
    **dict.fromkeys(("pfc_priorities", "ets_percent", "willing"), _FROM_SWITCH),
    **dict.fromkeys(("trust", "dscp_map", "rdma_dscp", "cnp_dscp"), NO_DSCP),
}


def plan_ports(draft: ArrayDraft, wanted: Mapping[str, Wanted]) -> list[Limit]:
    array = draft.array
    if missing := wanted.keys() - array.ports.keys():
        raise Refusal(f"It has no Ethernet port {min(missing)}.")
    ours = {
        name: wanted[name]
        for name, port in array.ports.items()
        if name in wanted and not port.management_only
    }
    if not array.service_only:
        _plan_host_tag(draft, ours)
        _plan_system_tag(draft, ours)
        for first in dict.fromkeys(array.twins(array.ports[name])[0].name for name in ours):
            _plan_twins(draft, array.twins(array.ports[first]), ours)
    plan_addresses(draft, ours)
    return [
        Limit(port=name, setting=each.setting, reason=_why_not(array, array.ports[name], each.setting, ours))
        for name in wanted
        for each in compare(wanted[name], array.settings(array.ports[name]), "target")
    ]


def _clusters(port: Ethernet, wanted: Mapping[str, Wanted]) -> bool:
    return port.clustering or (port.name in wanted and wanted[port.name].clustering)


def _why_not(array: Array, port: Ethernet, setting: str, wanted: Mapping[str, Wanted]) -> str:
    if port.management_only:
        return "This port is for management only."
    if setting == "mtu":
        if any(_clusters(each, wanted) for each in array.twins(port)):
            return f"Ports that carry clustering must keep an MTU of {CLUSTERING_MTU}."
        if array.service_only:
            return "Set this through the system's management address."
        return f"The array takes an MTU from {_MTUS[0]} to {_MTUS[-1]}."
    if setting == "rdma_priority" and port.clustering and not array.service_only:
        return "This port carries clustering, which has its own priority tag."
    return _REASONS.get(setting, "The array has no such setting.")


def _agreed(values: Mapping[str, int | None], shared: str) -> int | None:
    """The one value that the ports ask for, if any does."""
    askers = {value: port for port, value in values.items() if value is not None}
    if len(askers) > 1:
        one, other, *_ = askers.values()
        raise Refusal(f"{one} and {other} share {shared}. Give their networks profiles that agree on it.")
    return next(iter(askers), None)


def _plan_host_tag(draft: ArrayDraft, wanted: Mapping[str, Wanted]) -> None:
    array = draft.array
    asked = {
        name: each.rdma_priority for name, each in wanted.items() if not _clusters(array.ports[name], wanted)
    }
    tag = _agreed(asked, "the array's one priority tag for hosts")
    if tag in (None, array.host_tag):
        return
    ports = (port for port in array.ports.values() if not port.clustering)
    note = "This applies to every host of the array. Live RDMA connections keep the old tag until they reconnect."
    with draft.port_step(f"Tag host traffic with priority {tag}", ports, instructions=note):
        command = "svctask chsystemethernet -hostattachcos"
        draft.edit(f"{command} {tag}", f"{command} {array.host_tag}")
        array.host_tag = tag


def _plan_system_tag(draft: ArrayDraft, wanted: Mapping[str, Wanted]) -> None:
    array = draft.array
    asked = {name: each.rdma_priority for name, each in wanted.items() if each.clustering}
    tag = _agreed(asked, "the array's one priority tag for clustering")
    if tag in (None, array.system_tag):
        return
    ports = (port for port in array.ports.values() if _clusters(port, wanted))
    with draft.port_step(f"Tag clustering traffic with priority {tag}", ports):
        command = "svctask chsystemethernet -systemcos"
        draft.edit(f"{command} {tag}", f"{command} {array.system_tag}")
        array.system_tag = tag
    for canister in array.canisters.values():
        restart = words("satask", "stopnode", "-warmstart", canister.panel)
        draft.steps.append(
            Step(
                title=f"Warm-start {canister.name}",
                kind="manual",
                instructions=(
                    f"A canister takes the new tag when it restarts. As superuser, run `{restart}`. Restart one "
                    "canister at a time, and only while all are online and every host has its paths."
                ),
                # Its partner carries on, so this is no reboot of the device.
                impact=Impact.LINK_FLAP,
                ports=tuple(name for name, port in array.ports.items() if port.node == canister.name),
                can_read_back=False,
            )
        )


def _plan_twins(draft: ArrayDraft, twins: list[Ethernet], wanted: Mapping[str, Wanted]) -> None:
    array, first = draft.array, twins[0]
    own = {port.name: wanted[port.name] for port in twins if port.name in wanted}
    group = array.canisters[first.node].group
    if not any(_clusters(port, wanted) for port in twins):
        mtu = _agreed({name: each.mtu for name, each in own.items()}, "one MTU")
    else:
        mtu = CLUSTERING_MTU if any(each.clustering for each in own.values()) else None
    command = f"svctask {'chportethernet' if array.has_portsets else 'cfgportip'} -iogrp {group}"
    with draft.port_step(f"Configure port {first.number} of I/O group {group}", twins):
        # A canister that is offline may not tell its MTU.
        old = next((port.mtu for port in twins if port.mtu), None)
        if mtu in _MTUS and old not in (None, mtu):
            do, undo = (f"{command} -mtu {size} {first.number} && {_SETTLE}" for size in (mtu, old))
            draft.edit(do, undo, Impact.LINK_FLAP)
            for port in twins:
                port.mtu = mtu
        if array.has_portsets and not first.for_hosts and not all(each.clustering for each in own.values()):
            draft.edit(f"{command} -host yes {first.number}", f"{command} -host no {first.number}")
            for port in twins:
                port.for_hosts = True
