"""The cmdlets of Hyper-V, failover clustering, storage and SMB."""

from collections.abc import Iterator

from lab.faults import Rejected
from lab.platforms.windows.machine import VirtualPort
from lab.platforms.windows.net_adapter import device_id
from lab.platforms.windows.powershell import Arguments, Row, cmdlet, flag, number, one_of, select, text
from lab.platforms.windows.server import Server

HYPER_V, CLUSTERING = "Hyper-V", "Failover-Clustering"


def _vnics(host: Server, pattern: str) -> list[VirtualPort]:
    ports = {nic.virtual.name: nic.virtual for nic in host.machine.nics.values() if nic.virtual}
    return [ports[name] for name in select(ports, [pattern], "virtual network adapter")]


@cmdlet("Get-VMSwitch", feature=HYPER_V)
def get_switches(host: Server, _: Arguments) -> list[Row]:
    members: dict[str, list[str]] = {}
    for nic in host.machine.nics.values():
        if nic.switch and not nic.virtual:
            members.setdefault(nic.switch, []).append(nic.description)
    return [
        {"Name": name, "NetAdapterInterfaceDescriptions": team} | host.machine.tuning.switch_features()
        for name, team in members.items()
    ]


@cmdlet("Get-VMNetworkAdapter", "ManagementOS", feature=HYPER_V, ManagementOS=flag)
def get_vnics(host: Server, _: Arguments) -> Iterator[Row]:
    for nic in host.machine.nics.values():
        if port := nic.virtual:
            yield {
                "Name": port.name,
                "SwitchName": nic.switch,
                "DeviceId": device_id(nic),
                "IeeePriorityTag": "On" if port.keeps_priority_tag else "Off",
                "VlanSetting": {
                    "OperationMode": "Access" if port.vlan else "Untagged",
                    "AccessVlanId": port.vlan,
                },
                "IsolationSetting": {"DefaultIsolationID": port.isolation_id},
            }


@cmdlet("Get-VMNetworkAdapterTeamMapping", "ManagementOS", feature=HYPER_V, ManagementOS=flag)
def get_mappings(host: Server, _: Arguments) -> Iterator[Row]:
    for nic in host.machine.nics.values():
        if nic.virtual and nic.virtual.pinned_to:
            yield {"NetAdapterName": nic.virtual.pinned_to, "ParentAdapter": {"Name": nic.virtual.name}}


@cmdlet(
    "Set-VMNetworkAdapterTeamMapping",
    *("ManagementOS", "VMNetworkAdapterName", "PhysicalNetAdapterName"),
    feature=HYPER_V,
    ManagementOS=flag,
    VMNetworkAdapterName=text,
    PhysicalNetAdapterName=text,
)
def set_mapping(host: Server, arguments: Arguments) -> None:
    nic = host.machine.nics.get(arguments["PhysicalNetAdapterName"])
    if nic is None or not nic.switch or nic.virtual:
        raise Rejected("The physical adapter is not a member of the switch's team.")
    _pin(host, arguments["VMNetworkAdapterName"], nic.name)


@cmdlet(
    "Remove-VMNetworkAdapterTeamMapping",
    "ManagementOS",
    "Name",
    feature=HYPER_V,
    ManagementOS=flag,
    Name=text,
)
def remove_mapping(host: Server, arguments: Arguments) -> None:
    _pin(host, arguments["Name"], None)


def _pin(host: Server, pattern: str, port: str | None) -> None:
    chosen = _vnics(host, pattern)
    for nic in host.machine.nics.values():
        if nic.virtual and nic.virtual in chosen:
            before, nic.virtual.pinned_to = host.machine.carrier(nic), port
            if host.machine.carrier(nic) is not before:
                host.interrupt(nic)


@cmdlet(
    "Set-VMNetworkAdapter",
    *("ManagementOS", "IeeePriorityTag"),
    feature=HYPER_V,
    ManagementOS=flag,
    Name=text,
    IeeePriorityTag=one_of("On", "Off"),
)
def set_vnic(host: Server, arguments: Arguments) -> None:
    for port in _vnics(host, arguments.get("Name", "*")):
        port.keeps_priority_tag = arguments["IeeePriorityTag"] == "On"


@cmdlet(
    "Set-VMNetworkAdapterVlan",
    "ManagementOS",
    feature=HYPER_V,
    ManagementOS=flag,
    VMNetworkAdapterName=text,
    Access=flag,
    Untagged=flag,
    VlanId=number(1, 4094),
)
def set_vlan(host: Server, arguments: Arguments) -> None:
    if arguments.keys() & {"Access", "Untagged", "VlanId"} not in ({"Access", "VlanId"}, {"Untagged"}):
        raise Rejected("Specify either Untagged, or Access with a VlanId.")
    for port in _vnics(host, arguments.get("VMNetworkAdapterName", "*")):
        if port.isolation_id:
            raise Rejected("VLAN settings cannot be applied while isolation settings are.")
        port.vlan = arguments.get("VlanId", 0)


@cmdlet(
    "Set-VMNetworkAdapterIsolation",
    *("ManagementOS", "DefaultIsolationID"),
    feature=HYPER_V,
    ManagementOS=flag,
    VMNetworkAdapterName=text,
    DefaultIsolationID=number(0, 4094),
)
def set_isolation(host: Server, arguments: Arguments) -> None:
    for port in _vnics(host, arguments.get("VMNetworkAdapterName", "*")):
        port.isolation_id = arguments["DefaultIsolationID"]


@cmdlet("Get-Service")
def get_services(host: Server, _: Arguments) -> list[Row]:
    names = {"WinRM", *host.services, *(["ClusSvc"] if host.cluster else [])}
    return [{"Name": name, "Status": "Running", "StartType": "Automatic"} for name in sorted(names)]


@cmdlet("Get-Cluster", feature=CLUSTERING)
def get_cluster(host: Server, _: Arguments) -> list[Row]:
    return [{"Name": host.cluster.name}] if host.cluster else []


def _register_multichannel(side: str) -> None:
    @cmdlet(f"Get-Smb{side}Configuration")
    def get_configuration(host: Server, _: Arguments) -> list[Row]:
        return [
            {
                "EnableMultiChannel": host.machine.multichannel[side],
                "RequireSecuritySignature": host.machine.tuning.requires_signing,
            }
        ]

    @cmdlet(f"Set-Smb{side}Configuration", "EnableMultiChannel", "Force", EnableMultiChannel=flag, Force=flag)
    def set_configuration(host: Server, arguments: Arguments) -> None:
        host.machine.multichannel[side] = arguments["EnableMultiChannel"]


_register_multichannel("Client")
_register_multichannel("Server")


@cmdlet("Get-ClusterNode", feature=CLUSTERING)
def get_nodes(host: Server, _: Arguments) -> list[Row]:
    nodes = host.cluster.nodes if host.cluster else {}
    return [{"Name": name, "State": state} for name, state in nodes.items()]


@cmdlet("Get-VirtualDisk")
def get_virtual_disks(host: Server, _: Arguments) -> list[Row]:
    disks = host.cluster.virtual_disks if host.cluster else {}
    return [{"FriendlyName": name, "HealthStatus": health} for name, health in disks.items()]


@cmdlet("Get-StorageJob")
def get_storage_jobs(host: Server, _: Arguments) -> list[Row]:
    jobs = host.cluster.jobs if host.cluster else {}
    return [{"Name": name, "JobState": state} for name, state in jobs.items()]
