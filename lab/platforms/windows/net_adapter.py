"""The NetAdapter and NetTCPIP cmdlets."""

from collections.abc import Iterator
from ipaddress import ip_interface
from typing import Any

from lab.faults import Rejected
from lab.platforms.windows.dcb_qos import require_no_prompt
from lab.platforms.windows.machine import DcbStore, Nic, with_default
from lab.platforms.windows.powershell import (
    Arguments,
    NotFound,
    Row,
    cmdlet,
    flag,
    many,
    number,
    one_of,
    select,
    text,
)
from lab.platforms.windows.server import Server

_TSA = {"Strict": 0, "ETS": 2}
_ON_OR_OFF = one_of("Disabled", "Enabled")
_INDEX = number(0, 2**32 - 1)
_INTERFACES: dict[str, Any] = {"InterfaceAlias": many(text), "InterfaceIndex": many(_INDEX)}


def _named(host: Server, arguments: Arguments, having: str | None = None) -> list[Nic]:
    nics = {name: nic for name, nic in host.machine.nics.items() if not having or having in nic.stored}
    names = select(nics, arguments["Name"], "MSFT_NetAdapter") if "Name" in arguments else nics
    return [nics[name] for name in names]


def device_id(nic: Nic) -> str:
    return f"{{00000000-0000-4000-8000-{nic.mac.replace(':', '').upper()}}}"


@cmdlet("Get-NetAdapter", Name=many(text))
def get_adapter(host: Server, arguments: Arguments) -> Iterator[Row]:
    for nic in _named(host, arguments):
        connected = host.is_connected(nic)
        yield {
            "Name": nic.name,
            "InterfaceDescription": nic.description,
            "InterfaceIndex": nic.index,
            "DeviceID": device_id(nic),
            "MacAddress": nic.mac.replace(":", "-").upper(),
            "InterfaceAdminStatus": 1,
            "InterfaceOperationalStatus": 1 if connected else 2,
            "ReceiveLinkSpeed": nic.card.speed_mbps * 10**6 if connected else 0,
            "ConnectorPresent": not nic.virtual,
            "NdisPhysicalMedium": 0 if nic.virtual else 14,
            "DriverName": rf"\SystemRoot\System32\drivers\{nic.card.driver}",
            "DriverVersionString": nic.card.version,
            "MtuSize": nic.mtu,
            "VlanID": int(nic.active["VlanID"]) if "VlanID" in nic.active else None,
        }


@cmdlet("Get-NetAdapterHardwareInfo", Name=many(text))
def get_hardware(host: Server, arguments: Arguments) -> Iterator[Row]:
    for nic in _named(host, arguments):
        if not nic.virtual:
            place = {"SegmentNumber": 0, "BusNumber": nic.bus, "DeviceNumber": 0}
            yield {"Name": nic.name, **place, "FunctionNumber": nic.function}


@cmdlet("Get-NetAdapterBinding", Name=many(text))
def get_bindings(host: Server, arguments: Arguments) -> Iterator[Row]:
    for nic in _named(host, arguments):
        bound = bool(nic.switch) and not nic.virtual
        has_ip = not bound or nic.name in host.machine.tuning.left_bound_to_ip
        for component, enabled in (("vms_pp", bound), ("ms_implat", False), ("ms_tcpip", has_ip)):
            yield {"Name": nic.name, "ComponentID": component, "Enabled": enabled}


@cmdlet("Get-NetAdapterAdvancedProperty", Name=many(text), AllProperties=flag)
def get_properties(host: Server, arguments: Arguments) -> Iterator[Row]:
    for nic in _named(host, arguments):
        for name, keyword in nic.card.keywords.items():
            lowest, highest = map(str, keyword.limits) if keyword.limits else (None, None)
            yield {
                "Name": nic.name,
                "RegistryKeyword": name,
                "RegistryValue": [nic.stored[name]],
                "DefaultRegistryValue": keyword.default,
                "ValidRegistryValues": list(keyword.choices) or None,
                "ValidDisplayValues": list(keyword.choices.values()) or None,
                "NumericParameterMinValue": lowest,
                "NumericParameterMaxValue": highest,
            }


def _store(host: Server, nic: Nic, keyword: str, value: str, arguments: Arguments) -> None:
    if not nic.card.keywords[keyword].allows(value):
        raise Rejected(f"No matching keyword value found for {keyword}: {value}.")
    nic.stored[keyword] = value
    if not arguments.get("NoRestart"):
        host.restart_adapter(nic)


@cmdlet(
    "Set-NetAdapterAdvancedProperty",
    *("Name", "RegistryKeyword", "RegistryValue"),
    Name=many(text),
    RegistryKeyword=many(text),
    RegistryValue=many(text),
    NoRestart=flag,
)
def set_property(host: Server, arguments: Arguments) -> None:
    for nic in _named(host, arguments):
        for keyword in select(
            nic.stored, arguments["RegistryKeyword"], "MSFT_NetAdapterAdvancedPropertySettingData"
        ):
            _store(host, nic, keyword, arguments["RegistryValue"][0], arguments)


def _register_switch(name: str, keyword: str, value: str) -> None:
    @cmdlet(name, "Name", Name=many(text), NoRestart=flag)
    def switch(host: Server, arguments: Arguments) -> None:
        for nic in _named(host, arguments, keyword):
            _store(host, nic, keyword, value, arguments)


_register_switch("Enable-NetAdapterQos", "*QOS", "1")
_register_switch("Disable-NetAdapterQos", "*QOS", "0")
_register_switch("Enable-NetAdapterRdma", "*NetworkDirect", "1")
_register_switch("Disable-NetAdapterRdma", "*NetworkDirect", "0")


@cmdlet("Restart-NetAdapter", "Name", Name=many(text), Confirm=flag)
def restart(host: Server, arguments: Arguments) -> None:
    for nic in _named(host, arguments):
        host.restart_adapter(nic)


@cmdlet("Get-NetAdapterQos", Name=many(text))
def get_qos(host: Server, arguments: Arguments) -> Iterator[Row]:
    for nic in _named(host, arguments, "*QOS"):
        yield {
            "Name": nic.name,
            "Enabled": nic.stored["*QOS"] == "1",
            "HardwareCapabilities": {"NumberOfTrafficClasses": 8},
            "CurrentCapabilities": {"NumberOfTrafficClasses": 8 if nic.runs("*QOS") else 0},
            "OperationalSettings": _tables(host.operational(nic)) if nic.runs("*QOS") else None,
        }


def _tables(store: DcbStore) -> Row:
    classes = list(with_default(store.classes).values())
    unused = [0] * (8 - len(classes))
    class_of = {priority: number for number, each in enumerate(classes) for priority in each.priorities}
    return {
        "FlowControlEnabled": True,
        "TransmissionSelectionEnabled": True,
        "PriorityFlowControlEnableArray": [priority in store.pfc for priority in range(8)],
        "PriorityAssignmentTable": [class_of[priority] for priority in range(8)],
        "BandwidthAssignmentTable": [each.percent for each in classes] + unused,
        "TsaAssignmentTable": [_TSA[each.algorithm] for each in classes] + unused,
    }


def _technology(host: Server, nic: Nic) -> int:
    """0 unless RDMA is running, which for a vNIC takes the port beneath it too."""
    port = host.machine.carrier(nic)
    running = nic.runs("*NetworkDirect") and port.runs("*NetworkDirect")
    return int(port.active.get("*NetworkDirectTechnology", port.card.technology)) if running else 0


@cmdlet("Get-NetAdapterRdma", Name=many(text))
def get_rdma(host: Server, arguments: Arguments) -> Iterator[Row]:
    for nic in _named(host, arguments, "*NetworkDirect"):
        yield {
            "Name": nic.name,
            "Enabled": nic.stored["*NetworkDirect"] == "1",
            "RdmaAdapterInfo": {"RdmaTechnology": _technology(host, nic)},
        }


@cmdlet("Get-SmbClientNetworkInterface")
def get_smb_interfaces(host: Server, _: Arguments) -> Iterator[Row]:
    for nic in host.machine.nics.values():
        if nic.addresses and host.is_connected(nic):
            capable = host.machine.network_direct and bool(_technology(host, nic))
            yield {"InterfaceIndex": nic.index, "RdmaCapable": capable}


@cmdlet("Get-NetAdapterStatistics", Name=many(text))
def get_statistics(host: Server, arguments: Arguments) -> Iterator[Row]:
    for nic in _named(host, arguments):
        count = host.counters_of(nic)
        # RDMA goes round the network stack, and so round these byte counts.
        through_stack = not nic.runs("*NetworkDirect")
        yield {
            "Name": nic.name,
            "ReceivedBytes": count("rx_bytes") * through_stack,
            "SentBytes": count("tx_bytes") * through_stack,
            "ReceivedDiscardedPackets": count("rx_drops"),
            "OutboundDiscardedPackets": count("tx_drops"),
            "ReceivedPacketErrors": count("crc_errors") + count("oversize"),
            "OutboundPacketErrors": 0,
        }


@cmdlet("Get-NetOffloadGlobalSetting")
def get_offloads(host: Server, _: Arguments) -> list[Row]:
    return [{"NetworkDirect": "Enabled" if host.machine.network_direct else "Disabled"}]


@cmdlet("Set-NetOffloadGlobalSetting", "NetworkDirect", NetworkDirect=_ON_OR_OFF)
def set_offloads(host: Server, arguments: Arguments) -> None:
    host.machine.network_direct = arguments["NetworkDirect"] == "Enabled"


@cmdlet("Get-NetIPAddress")
def get_addresses(host: Server, _: Arguments) -> Iterator[Row]:
    for nic in host.machine.nics.values():
        for address in map(ip_interface, [f"fe80::{nic.index}/64", *nic.addresses] if nic.addresses else []):
            zone = f"%{nic.index}" if address.is_link_local else ""
            leased = nic.dhcp and address.version == 4
            yield {
                "InterfaceIndex": nic.index,
                "IPAddress": f"{address.ip}{zone}",
                "PrefixLength": address.network.prefixlen,
                "PrefixOrigin": "WellKnown" if zone else "Dhcp" if leased else "Manual",
            }


def _with_ip(host: Server) -> list[Nic]:
    return [nic for nic in host.machine.nics.values() if nic.virtual or not nic.switch]


def _interface(host: Server, arguments: Arguments) -> Nic:
    def named(parameter: str, value: object) -> bool:
        return arguments.get(parameter) in (value, [value])

    for nic in _with_ip(host):
        if named("InterfaceAlias", nic.name) or named("InterfaceIndex", nic.index):
            return nic
    raise NotFound("Element not found.")


@cmdlet("Get-NetIPInterface", "AddressFamily", AddressFamily=many(one_of("IPv4")))
def get_interfaces(host: Server, _: Arguments) -> list[Row]:
    return [
        {"InterfaceIndex": nic.index, "Dhcp": "Enabled" if nic.dhcp else "Disabled"} for nic in _with_ip(host)
    ]


@cmdlet("Set-NetIPInterface", "Dhcp", AddressFamily=one_of("IPv4"), Dhcp=_ON_OR_OFF, **_INTERFACES)
def set_interface(host: Server, arguments: Arguments) -> None:
    _interface(host, arguments).dhcp = arguments["Dhcp"] == "Enabled"


@cmdlet(
    "New-NetIPAddress",
    *("IPAddress", "PrefixLength"),
    IPAddress=text,
    PrefixLength=number(0, 128),
    InterfaceAlias=text,
    InterfaceIndex=_INDEX,
)
def new_address(host: Server, arguments: Arguments) -> None:
    nic, ip = _interface(host, arguments), arguments["IPAddress"]
    if any(cidr.startswith(f"{ip}/") for each in host.machine.nics.values() for cidr in each.addresses):
        raise Rejected("The object already exists.")
    cidr = f"{ip}/{arguments['PrefixLength']}"
    if nic.address:
        nic.further_addresses.append(cidr)
    else:
        nic.address = cidr
    nic.dhcp = nic.dhcp and ":" in ip


@cmdlet("Remove-NetIPAddress", "IPAddress", IPAddress=many(text), Confirm=flag, **_INTERFACES)
def remove_address(host: Server, arguments: Arguments) -> None:
    require_no_prompt(arguments)
    nic = _interface(host, arguments)
    gone = [cidr for cidr in nic.addresses if cidr.partition("/")[0] in arguments["IPAddress"]]
    if not gone:
        raise NotFound("No matching MSFT_NetIPAddress objects found.")
    nic.address = None if nic.address in gone else nic.address
    nic.further_addresses = [cidr for cidr in nic.further_addresses if cidr not in gone]


@cmdlet("Get-NetRoute", "DestinationPrefix", DestinationPrefix=many(text))
def get_routes(host: Server, arguments: Arguments) -> list[Row]:
    routed = [nic for nic in host.machine.nics.values() if nic.default_route]
    if not routed or "0.0.0.0/0" not in arguments["DestinationPrefix"]:
        raise NotFound("No MSFT_NetRoute objects found with that DestinationPrefix.")
    return [{"InterfaceIndex": nic.index, "DestinationPrefix": "0.0.0.0/0"} for nic in routed]
