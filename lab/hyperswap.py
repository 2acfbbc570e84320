"""A fabric that is ready for HyperSwap: a FlashSystem serving ESXi hosts, and a second enclosure beside it."""

from dataclasses import replace
from typing import NamedTuple

from lab import scenarios
from lab.lab import Lab
from lab.platforms.esxi.config import IserAdapter
from lab.platforms.esxi.host import EsxiHost
from lab.platforms.flashsystem.device import FlashSystem
from lab.platforms.flashsystem.system import Host
from lab.wire import Lossless, PortId, StoragePort

# On the array, by side: the RoCE port id that serves hosts, and the iWARP one that is left for clustering.
_PORT_IDS = ((3, 5), (4, 6))


class Sites(NamedTuple):
    # The hosts' networks, which the system's ports are in too.
    fabric: scenarios.Fabric
    system: FlashSystem
    candidate: FlashSystem


def build(lab: Lab, *, hosts: int = 2, switch_platform: str = "os9", release: str = "8.6.0.4") -> Sites:
    """Each host has a volume and four iSER paths to it. The clustering ports are cabled and nothing more."""
    switches = [lab.add(switch_platform, name) for name in ("dell-a", "dell-b")]
    servers = [lab.add(EsxiHost, f"esx-{number:02}") for number in range(1, hosts + 1)]
    volumes = [f"{server.name}-data" for server in servers]
    system = lab.add(FlashSystem, "flash-1", release=release, volumes=[*volumes, "spare"])
    candidate = lab.add(FlashSystem, "flash-2", release=release, candidate=True)
    fabric = scenarios.connect(lab, switches, servers, lossless=Lossless())
    sides = []
    for side, (for_hosts, for_nodes) in zip(fabric.sides, _PORT_IDS, strict=True):
        free = iter(side.switch.data_ports[hosts:])
        storage = StoragePort(vlan=side.vlan, lossless=fabric.lossless)
        for canister in system.canisters:
            near, port = next(free), canister.ports[for_hosts].name
            address = side.subnet.replace(".0/", f".{100 + canister.slot}/")
            lab.cable(side.switch, near, system, port)
            side.switch.set_up_storage(near, storage)
            system.set_up_storage(port, replace(storage, address=address))
            side = replace(
                side,
                switch_ports=(*side.switch_ports, PortId(side.switch.name, near)),
                host_ports=(*side.host_ports, PortId(system.name, port)),
                addresses=(*side.addresses, address),
            )
        for canister in (*system.canisters, *candidate.canisters):
            lab.cable(side.switch, next(free), canister.enclosure, canister.ports[for_nodes].name)
        sides.append(side)
    for server, volume in zip(servers, volumes, strict=True):
        _attach(server, system, volume)
    return Sites(replace(fabric, sides=tuple(sides)), system, candidate)


def _attach(server: EsxiHost, array: FlashSystem, volume: str) -> None:
    iqn, system = f"iqn.1998-01.com.vmware:{server.name}", array.system
    assert system is not None
    with array.arranging():
        system.hosts[server.name] = Host(
            id=len(system.hosts), protocol="iscsi", initiator=iqn, volumes=[volume]
        )
    with server.arranging():
        for number, (nic, (port_id, _)) in enumerate(zip(server.data_ports, _PORT_IDS, strict=True), 1):
            targets = {(each.ports[port_id].ips[0].address, system.iqn(each)) for each in array.canisters}
            adapter = IserAdapter(server.system.free_adapter_name(), iqn, {f"vmk{number}"}, targets)
            server.system.config.iser[nic] = adapter
        server.boot()
