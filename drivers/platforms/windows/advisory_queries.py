"""What a read asks only in order to advise: Dropless changes none of it."""

from typing import Annotated, Any

from pydantic import Field

from drivers.platforms.windows.report import Many, Row, Section, enum

FIRMWARE_MISMATCH = 263
_LOG_STARTED = 6005


class IpBindingRow(Row):
    name: str
    component_id: str = Field(alias="ComponentID")
    enabled: bool


class RscRow(Row):
    name: str
    ipv4: bool = Field(False, alias="IPv4Enabled")
    ipv6: bool = Field(False, alias="IPv6Enabled")


class SriovRow(Row):
    name: str
    enabled: bool
    functions: int = Field(0, alias="NumVFs")


class SwitchFeatureRow(Row):
    name: str
    net_adapter_interface_descriptions: Many[str] = []
    packet_direct_enabled: bool = False
    iov_enabled: bool = False
    iov_support: bool = False
    iov_queue_pair_count: int = 0
    iov_virtual_function_count: int = 0


class TeamRow(Row):
    name: str
    teaming_mode: str
    load_balancing_algorithm: str


class SmbSecurityRow(Row):
    require_security_signature: bool
    encrypt_data: bool = False


class ServerInterfaceRow(Row):
    interface_index: int
    rdma_capable: bool


class MigrationRow(Row):
    carrier: Annotated[str, enum(SMB=2)] = Field(alias="VirtualMachineMigrationPerformanceOption")


class LimitRow(Row):
    category: Annotated[str, enum(LiveMigration=2)]
    bytes_per_second: int


class EventRow(Row):
    id: int
    message: str = ""


IP_BINDINGS = Section(
    "ipBindings",
    "Get-NetAdapterBinding | Where-Object ComponentID -match '^ms_(tcpip6?|msclient)$'",
    IpBindingRow,
)
RSC = Section("rsc", "Get-NetAdapterRsc", RscRow)
SRIOV = Section("sriov", "Get-NetAdapterSriov", SriovRow)
SWITCH_FEATURES = Section("switchFeatures", "Get-VMSwitch", SwitchFeatureRow, optional=True)
TEAMS = Section("teams", "Get-VMSwitchTeam", TeamRow, optional=True)
CLIENT_SECURITY = Section("clientSecurity", "Get-SmbClientConfiguration", SmbSecurityRow)
SERVER_SECURITY = Section("serverSecurity", "Get-SmbServerConfiguration", SmbSecurityRow)
SERVER_INTERFACES = Section("serverInterfaces", "Get-SmbServerNetworkInterface", ServerInterfaceRow)
MIGRATION = Section("migration", "Get-VMHost", MigrationRow, optional=True)
LIMITS = Section("limits", "Get-SmbBandwidthLimit", LimitRow, optional=True)
# The newest of the two: the driver's complaint if it has made one since the host started.
LAST_EVENT = Section(
    "lastEvent",
    "Get-WinEvent -LogName System -MaxEvents 1 -FilterXPath "
    f"""'*[System[EventID={_LOG_STARTED} or (EventID={FIRMWARE_MISMATCH} and Provider[@Name="mlx5"])]]'""",
    EventRow,
)

SECTIONS: list[Section[Any]] = [each for each in tuple(globals().values()) if isinstance(each, Section)]
