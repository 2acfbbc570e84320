"""MTU, VLAN and addresses: an uplink's standard switch, port groups and VMkernel adapters."""

from ipaddress import IPv4Interface, ip_interface
from itertools import count

from drivers.drafting import Refusal
from drivers.platforms.esxi.draft import Draft, esxcli
from drivers.platforms.esxi.model import PortGroup, Switch, Vmk
from lossless.compare import differing
from lossless.state import Address
from lossless.steps import Evidence, Impact
from lossless.wanted import Wanted

LARGEST_MTU = 9000
_STANDARD = "network vswitch standard"
_NO_ADAPTER = (
    "No VMkernel adapter on it is in this network. Give the port an address, and Dropless makes one."
)


def plan_link(draft: Draft, port: str, wanted: Wanted) -> None:
    host = draft.host
    switch = host.switch_of(host.wires_of(port)[0])
    if switch and host.switches[switch].distributed:
        _explain(draft, port, wanted, f"{switch} is a distributed switch, so set this in vCenter.")
        return
    if wanted.mtu and wanted.mtu > LARGEST_MTU:
        draft.limit(port, "mtu", f"ESXi's largest MTU is {LARGEST_MTU}.")
        wanted = wanted.replace(mtu=None)
    with draft.step(
        f"Set up the VMkernel network on {port}", [port, *host.wires_of(port)], Evidence.UNCONFIRMED
    ):
        for address in wanted.addresses:
            if ip_interface(address.cidr).version == 4:
                _plan_address(draft, port, address, wanted.mtu)
        reason = _plan_mtu(draft, port, wanted)
    _explain(draft, port, wanted, reason)


def _explain(draft: Draft, port: str, wanted: Wanted, reason: str) -> None:
    for setting in sorted(differing(wanted, draft.configured()[port], "host") & {"mtu", "tagged_vlans"}):
        draft.limit(port, setting, reason)
    held = {each.cidr for each in draft.host.addresses_of(port)}
    for address in wanted.addresses:
        if address.cidr not in held:
            is_v6 = ip_interface(address.cidr).version == 6
            draft.limit(port, "Addresses", "On ESXi, Dropless sets only IPv4 addresses." if is_v6 else reason)


def _plan_mtu(draft: Draft, port: str, wanted: Wanted) -> str:
    """Returns why the port may still differ."""
    host, vmks = draft.host, draft.host.vmks_of(port)
    own = [name for name in vmks if host.vlan_of(name) in (wanted.tagged_vlans or (0,))]
    if not own or wanted.mtu is None:
        return _NO_ADAPTER
    if smaller := [name for name in vmks if name not in own and host.vmks[name].mtu < wanted.mtu]:
        return f"It also carries {smaller[0]}, which has a smaller MTU and is not in this network."
    _make_room(draft, host.switch_of(host.wires_of(port)[0]) or "", wanted.mtu)
    for name in own:
        if (vmk := host.vmks[name]).mtu != wanted.mtu:
            do, undo = (esxcli("network ip interface set", i=name, m=mtu) for mtu in (wanted.mtu, vmk.mtu))
            draft.edit(do, undo, Impact.BRIEF_LOSS)
            vmk.mtu = wanted.mtu
    return _NO_ADAPTER


def _make_room(draft: Draft, name: str, mtu: int | None) -> None:
    """A switch's MTU is never lowered: its other port groups may need it."""
    switch = draft.host.switches[name]
    if mtu and switch.mtu < mtu:
        do, undo = (esxcli(f"{_STANDARD} set", v=name, m=size) for size in (mtu, switch.mtu))
        draft.edit(do, undo, Impact.LINK_FLAP, switch.uplinks)
        switch.mtu = mtu


def _plan_address(draft: Draft, port: str, address: Address, mtu: int | None) -> None:
    host, wanted, vlan = draft.host, IPv4Interface(address.cidr), address.vlan or 0
    own = host.vmks_of(port)
    held = {name: IPv4Interface(vmk.cidr) for name, vmk in host.vmks.items() if vmk.cidr}
    for name in held.keys() - own:
        if held[name].ip == wanted.ip:
            raise Refusal(f"{name} has {wanted.ip} already. Remove it there, or give {port} another address.")
    candidates = [
        *(name for name in own if name in held and held[name].ip == wanted.ip),
        *(name for name in own if name in held and held[name].network.overlaps(wanted.network)),
        *(name for name in own if name == port or (name not in held and host.vlan_of(name) == vlan)),
    ]
    name = candidates[0] if candidates else _new_vmk(draft, port, vlan, mtu)
    vmk, impact = host.vmks[name], Impact.BRIEF_LOSS if name in held else Impact.NONE
    if group := host.home_of(name)[1]:
        _tag(draft, vmk.group, group, vlan, impact)
    if vmk.cidr != address.cidr:
        new = vmk.model_copy(update={"cidr": address.cidr, "dhcp": False})
        draft.edit(_addressing(name, new), _addressing(name, vmk), impact)
        host.vmks[name] = new


def _addressing(name: str, vmk: Vmk) -> str:
    command = "network ip interface ipv4 set"
    if vmk.dhcp or not vmk.cidr:
        return esxcli(command, i=name, t="dhcp" if vmk.dhcp else "none")
    address = IPv4Interface(vmk.cidr)
    return esxcli(command, i=name, t="static", I=address.ip, N=address.netmask)


def _tag(draft: Draft, label: str, group: PortGroup, vlan: int, impact: Impact) -> None:
    if group.vlan != vlan:
        do, undo = (esxcli(f"{_STANDARD} portgroup set", p=label, v=each) for each in (vlan, group.vlan))
        draft.edit(do, undo, impact)
        group.vlan = vlan


def _new_vmk(draft: Draft, nic: str, vlan: int, mtu: int | None) -> str:
    host = draft.host
    name, label = host.switch_of(nic) or _new_switch(draft, nic), f"dropless-{nic}-{vlan}"
    switch = host.switches[name]
    _make_room(draft, name, mtu)
    if label not in switch.groups:
        add, remove = (esxcli(f"{_STANDARD} portgroup {verb}", v=name, p=label) for verb in ("add", "remove"))
        draft.edit(add, remove)
        switch.groups[label] = PortGroup(uplinks=list(switch.uplinks))
    group = switch.groups[label]
    if group.uplinks != [nic]:
        policy = f"{_STANDARD} portgroup policy failover set"
        draft.edit(esxcli(policy, p=label, a=nic), f"{esxcli(policy, p=label)} -u")
        group.uplinks = [nic]
    _tag(draft, label, group, vlan, Impact.NONE)
    vmk = next(f"vmk{number}" for number in count(1) if f"vmk{number}" not in host.vmks)
    host.vmks[vmk] = Vmk(group=label, mtu=mtu or 1500)
    draft.edit(
        esxcli("network ip interface add", i=vmk, p=label, m=host.vmks[vmk].mtu),
        esxcli("network ip interface remove", i=vmk),
    )
    return vmk


def _new_switch(draft: Draft, nic: str) -> str:
    """One for each uplink, as iSER requires."""
    name = f"dropless-{nic}"
    if name not in draft.host.switches:
        draft.edit(esxcli(f"{_STANDARD} add", v=name), esxcli(f"{_STANDARD} remove", v=name))
        draft.host.switches[name] = Switch()
    add, remove = (esxcli(f"{_STANDARD} uplink {verb}", v=name, u=nic) for verb in ("add", "remove"))
    draft.edit(
        f"{add} && {esxcli(f'{_STANDARD} policy failover set', v=name, a=nic)}", remove, Impact.LINK_FLAP
    )
    draft.host.switches[name].uplinks.append(nic)
    return name
