"""The `svctask` commands."""

import math
import re
from dataclasses import replace

from lab.platforms.flashsystem import service
from lab.platforms.flashsystem.commands import Call, Enclosure, command
from lab.platforms.flashsystem.errors import refusal
from lab.platforms.flashsystem.system import PORTSETS_FROM, Host, Ip, lowest_free

MTU_SECONDS = 5
_NAME = re.compile(r"[A-Za-z_](?:[\w .-]{0,61}[\w.-])?", re.ASCII)
# Each value of -protocol, and the release that brought it.
_PROTOCOLS = {"scsi": (), "iscsi": (8, 5), "rdmanvme": (8, 5), "tcpnvme": (8, 6)}


def let_time_pass(device: Enclosure, seconds: int) -> None:
    for canister in device.system.canisters if device.system else ():
        for port in canister.ports.values():
            port.stale_mtu = port.stale_mtu[0], port.stale_mtu[1] - seconds


def _new_name(call: Call, taken: object) -> str:
    if not _NAME.fullmatch(call["name"]):
        raise refusal(6527)
    if taken:
        raise refusal(6035)
    return call["name"]


def _set_mtu(call: Call) -> None:
    size = 1500 if "defaultmtu" in call.options else call.number("mtu", 1500, 9000)
    for canister in call.system.in_group(call["iogrp"]):
        port = canister.port(call.target)
        port.stale_mtu = port.mtu, call.device.world.clock() + MTU_SECONDS
        port.mtu = size
        canister.enclosure.disturb([port.name], flap=True)


def _require_unused(call: Call, address: str) -> None:
    if any(ip.address == address for *_, ip in call.system.addresses()):
        raise refusal(6035)


@command("svctask", "hostattachcos systemcos")
def chsystemethernet(call: Call) -> None:
    system = call.system
    system.host_attach_cos = call.number("hostattachcos", 0, 7, system.host_attach_cos)
    system.system_cos = call.number("systemcos", 0, 7, system.system_cos)


@command("svctask", "iogrp host mtu defaultmtu", since=PORTSETS_FROM)
def chportethernet(call: Call) -> None:
    if "host" not in call.options:
        _set_mtu(call)
        return
    for canister in call.system.in_group(call["iogrp"]):
        canister.port(call.target).host = call["host"] == "yes"


@command("svctask", "node ip mask gw vlan novlan host iogrp mtu defaultmtu")
def cfgportip(call: Call) -> None:
    if call.system.has_portsets:
        raise refusal(7205)
    if "node" not in call.options:
        _set_mtu(call)
        return
    canister = call.system.canister(call["node"])
    port = canister.port(call.target)
    kept = port.ips[0].vlan if port.ips and "novlan" not in call.options else 0
    ip = Ip(
        call.address("ip"), call.prefix_from_mask(), call.number("vlan", 1, 4094, kept), call.address("gw")
    )
    if port.ips:
        canister.enclosure.disturb([port.name])
    else:
        _require_unused(call, ip.address)
    port.ips, port.host = [replace(ip, portset="portset0")], call.options.get("host") != "no"


@command("svctask", "node")
def rmportip(call: Call) -> None:
    if call.system.has_portsets:
        raise refusal(7205)
    port = call.system.canister(call["node"]).port(call.target)
    port.ips, port.host = [], True


@command("svctask", "name type porttype", since=PORTSETS_FROM)
def mkportset(call: Call) -> str:
    portsets = call.system.portsets
    number = lowest_free({number for number, _ in portsets.values()})
    portsets[_new_name(call, call["name"] in portsets)] = number, call.options.get("type", "host")
    return f"Portset, id [{number}], successfully created\n"


@command("svctask", since=PORTSETS_FROM)
def rmportset(call: Call) -> None:
    system = call.system
    used = {ip.portset for *_, ip in system.addresses()} | {host.portset for host in system.hosts.values()}
    if call.target not in system.portsets.keys() - used - {"portset0", "portset3"}:
        raise refusal(5753)
    del system.portsets[call.target]


@command("svctask", "node port portset ip prefix vlan gw", since=PORTSETS_FROM)
def mkip(call: Call) -> str:
    system = call.system
    port = system.canister(call["node"]).port(call["port"])
    if call["portset"] not in system.portsets:
        raise refusal(5753)
    if any(ip.portset == call["portset"] for ip in port.ips):
        raise refusal(6035)
    address = call.address("ip")
    _require_unused(call, address)
    prefix, vlan = call.number("prefix", 1, 127 if ":" in address else 31), call.number("vlan", 1, 4094, 0)
    gateway = call.address("gw") if "gw" in call.options else ""
    port.ips.append(Ip(address, prefix, vlan, gateway, call["portset"], system.free_address_id()))
    return f"IP Address, id [{port.ips[-1].id}], successfully created\n"


@command("svctask", since=PORTSETS_FROM)
def rmip(call: Call) -> None:
    addresses = call.system.addresses()
    for _, port, ip in addresses:
        last = sum(other.portset == ip.portset for *_, other in addresses) == 1
        needed = last and any(host.portset == ip.portset for host in call.system.hosts.values())
        if str(ip.id) == call.target and not needed:
            port.ips.remove(ip)
            return
    raise refusal(5753 if call.subject else 5701)


@command("svctask", "name protocol iscsiname nqn portset site force")
def mkhost(call: Call) -> str:
    system, protocol = call.system, call["protocol"]
    name = _new_name(call, call["name"] in system.hosts)
    if protocol not in _PROTOCOLS or system.release < _PROTOCOLS[protocol]:
        raise refusal(5711, protocol)
    if "portset" in call.options and not system.has_portsets:
        raise refusal(5709, "-portset")
    initiator = call["nqn" if "nvme" in protocol else "iscsiname"]
    if any(host.initiator == initiator for host in system.hosts.values()):
        raise refusal(6035 if "nvme" in protocol else 6578)
    portset = call.options.get("portset", "portset0")
    if portset not in system.portsets:
        raise refusal(5753)
    site = call.number("site", 1, 2, None if system.topology == "hyperswap" else 0)
    number = lowest_free({host.id for host in system.hosts.values()})
    system.hosts[name] = Host(id=number, protocol=protocol, initiator=initiator, portset=portset, site=site)
    return f"Host, id [{number}], successfully created\n"


@command("svctask", "force")
def rmhost(call: Call) -> None:
    name = call.system.host_name(call.target)
    if call.system.hosts[name].volumes and "force" not in call.options:
        raise refusal(5871)
    del call.system.hosts[name]


@command("svctask", "host force")
def mkvdiskhostmap(call: Call) -> str:
    system = call.system
    host = system.hosts[system.host_name(call["host"])]
    if call.target not in system.volumes:
        raise refusal(5754)
    shared = any(call.target in each.volumes for each in system.hosts.values())
    if call.target in host.volumes or (shared and "force" not in call.options):
        raise refusal(6071)
    host.volumes.append(call.target)
    return f"Virtual Disk to Host map, id [{len(host.volumes) - 1}], successfully created\n"


@command("svctask", "host")
def rmvdiskhostmap(call: Call) -> None:
    host = call.system.hosts[call.system.host_name(call["host"])]
    if call.target not in host.volumes:
        raise refusal(5753)
    host.volumes.remove(call.target)


@command("svctask", "iogrp sernum")
def addcontrolenclosure(call: Call) -> str:
    system, group = call.system, call.number("iogrp", 0, 3)
    if system.release >= (9, 1) or (system.release >= (8, 7) and not system.multiple_io_groups):
        raise refusal(7205)
    enclosure = service.candidates(call.device).get(call["sernum"])
    if enclosure is None or any(each.group == group for each in system.canisters):
        raise refusal(5753)
    enclosure.system, enclosure.release = system, system.release
    system.take_in(enclosure.canisters, group)
    system.quorum_starts_at = math.inf
    return f"Enclosure containing Node, id [{enclosure.canisters[0].id}], successfully added\n"


def _site(call: Call) -> int:
    return 0 if "nosite" in call.options else call.number("site", 1, 2)


@command("svctask", "site nosite")
def chnodecanister(call: Call) -> None:
    if call.system.topology == "hyperswap":
        raise refusal(7205)
    call.system.canister(call.target).site = _site(call)


@command("svctask", "site nosite")
def chhost(call: Call) -> None:
    call.system.hosts[call.system.host_name(call.target)].site = _site(call)


@command("svctask", "topology")
def chsystem(call: Call) -> None:
    system = call.system
    if call["topology"] not in ("standard", "hyperswap"):
        raise refusal(5711, call["topology"])
    placed = {(each.group, each.site) for each in system.canisters}
    ready = sorted(site for _, site in placed) == [1, 2] and all(host.site for host in system.hosts.values())
    if call["topology"] == "hyperswap" and not ready:
        raise refusal(5753)
    system.topology = call["topology"]


@command("svctask")
def mkquorumapp(call: Call) -> None:
    call.system.quorum_built = True
    call.system.quorum_starts_at = call.device.world.clock() + call.system.quorum_delay_seconds
