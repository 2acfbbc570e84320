"""The `sainfo` and `satask` commands, which any canister answers, and the links between canisters."""

from collections.abc import Iterator
from ipaddress import ip_interface

from lab.platforms.flashsystem.commands import Call, Enclosure, Row, command, mask_of, yes
from lab.platforms.flashsystem.errors import refusal
from lab.platforms.flashsystem.system import Canister, EthernetPort, Ip
from lab.wire import Address, PortId

MACHINE_TYPE = "2076-824"


def speed(port: EthernetPort) -> str:
    return "10Gb/s" if port.speaks == "TCP" else "25Gb/s"


def wwnn(canister: Canister) -> str:
    return f"5005076810{canister.enclosure.mac(str(canister.slot)).replace(':', '')[-6:]}".upper()


def _links(canister: Canister) -> Iterator[tuple[EthernetPort, Enclosure, Canister, str]]:
    """Each port of the same id and subnet on another canister, with why it is not connected, if it is not."""
    network = canister.enclosure.world.network
    enclosures = [each for each in network.nodes.values() if isinstance(each, Enclosure)]
    for port in canister.ports.values():
        if (own := port.node_ip) is None:
            continue
        start = PortId(canister.enclosure.name, port.name)
        paths = network.routes(start, Address(own.cidr, own.vlan or None), steady=True)
        reached = {path[-1].receiver for path in paths}
        for enclosure, other in ((each, other) for each in enclosures for other in each.canisters):
            far = other.ports[port.number]
            if other is canister or far.node_ip is None:
                continue
            if ip_interface(far.node_ip.cidr).network != ip_interface(own.cidr).network:
                continue
            # The lab traces no path from a device back to itself.
            partners = enclosure is canister.enclosure and all(map(enclosure.link_up, (port.name, far.name)))
            faults = {
                "Duplicate IP": far.node_ip.address == own.address,
                "VLAN ID Mismatch": far.node_ip.vlan != own.vlan,
                "Unreachable": not partners and PortId(enclosure.name, far.name) not in reached,
            }
            yield port, enclosure, other, next((fault for fault, found in faults.items() if found), "")


def candidates(device: Enclosure) -> dict[str, Enclosure]:
    """By serial number."""
    links = (link for canister in device.canisters for link in _links(canister))
    return {other.serial: found for _, found, other, fault in links if not fault and found.system is None}


def _visible(device: Enclosure) -> list[Canister]:
    members = device.system.canisters if device.system else []
    waiting = (each for found in candidates(device).values() for each in found.canisters)
    return list(dict.fromkeys((*device.canisters, *members, *waiting)))


def _addressed(call: Call) -> Canister:
    for canister in _visible(call.device):
        if call.subject in (None, canister.panel):
            return canister
    raise refusal(5753)


def _identity(device: Enclosure, canister: Canister) -> Row:
    system = device.system if canister.id else None
    return {
        "panel_name": canister.panel,
        "cluster_id": system.id if system else "",
        "cluster_name": system.name if system else "",
        "node_id": canister.id or "",
        "node_name": canister.name,
    }


@command("sainfo")
def lsservicenodes(call: Call) -> str:
    return call.table(
        [
            {
                **_identity(call.device, each),
                "relation": ("local", "partner")[index]
                if index < 2
                else "cluster"
                if each.id
                else "candidate",
                "node_status": "Active" if each.id else "Candidate",
                "error_data": "",
            }
            for index, each in enumerate(_visible(call.device))
        ]
    )


@command("sainfo")
def lsservicestatus(call: Call) -> str:
    canister, system = _addressed(call), call.device.system
    pairs = [
        *_identity(call.device, canister).items(),
        ("node_status", "Active" if canister.id else "Candidate"),
        ("config_node", yes(canister.id == 1).capitalize()),
        ("node_code_version", ".".join(map(str, call.device.release))),
        ("ethernet_ports", len(canister.ports)),
    ]
    for port in canister.ports.values():
        status = "online" if canister.enclosure.link_up(port.name) else "offline"
        pairs += [("ethernet_port_id", port.number), ("port_status", status)]
        pairs += [("MAC", canister.enclosure.mac(port.name))]
    pairs += [("product_mtm", MACHINE_TYPE), ("product_serial", canister.serial)]
    return call.detail([*pairs, ("system_cos", system.system_cos if system else 0)])


@command("sainfo", "delim nohdr")
def lsnodeip(call: Call) -> str:
    canister = _addressed(call)

    def row(port: EthernetPort) -> Row:
        up, ip = canister.enclosure.link_up(port.name), port.node_ip
        return {
            "port_id": port.number,
            "rdma_type": "" if port.speaks == "TCP" else port.speaks,
            "port_speed": speed(port) if up else "",
            "vlan": (ip and ip.vlan) or "",
            "link_state": "active" if up else "inactive",
            "state": "configured" if ip else "unconfigured",
            "node_IP_address": ip.address if ip else "",
            "gateway": ip.gateway if ip else "",
            "subnet_mask": mask_of(ip.prefix) if ip else "",
        }

    return call.table([row(port) for port in canister.ports.values()])


@command("sainfo")
def lsnodeipconnectivity(call: Call) -> str:
    def end(side: str, port: EthernetPort) -> Row:
        ip = port.node_ip or Ip("", 0)
        fields = {
            "port_id": port.number,
            "vlan": ip.vlan or "",
            "rdma_type": port.speaks,
            "ip_addr": ip.address,
        }
        return {f"{side}_{name}": value for name, value in fields.items()}

    return call.table(
        [
            {
                "status": "Discovered" if fault else f"Connected:{port.speaks}",
                **end("local", port),
                **end("remote", other.ports[port.number]),
                "remote_wwnn": wwnn(other),
                "remote_panel_name": other.panel,
                "cluster_id": enclosure.system.id if enclosure.system else "",
                "error_data": fault,
            }
            for port, enclosure, other, fault in _links(_addressed(call))
        ]
    )


@command("satask", "ip noip mask gw vlan novlan port_id force")
def chnodeip(call: Call) -> None:
    canister = _addressed(call)
    port = canister.port(call["port_id"])
    if port.speaks == "TCP":
        raise refusal(7205)
    if port.node_ip:
        canister.enclosure.disturb([port.name])
    if "noip" in call.options:
        port.node_ip = None
        return
    kept = port.node_ip.vlan if port.node_ip and "novlan" not in call.options else 0
    gateway = call.address("gw") if "gw" in call.options else ""
    port.node_ip = Ip(
        call.address("ip"), call.prefix_from_mask(), call.number("vlan", 1, 4094, kept), gateway
    )


@command("satask", "warmstart")
def stopnode(call: Call) -> None:
    canister = _addressed(call)
    canister.enclosure.disturb(port.name for port in canister.ports.values())
