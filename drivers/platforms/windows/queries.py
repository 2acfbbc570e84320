"""What a read asks of a host."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, IPvAnyAddress, field_validator

from drivers.platforms.windows import advisory_queries
from drivers.platforms.windows.report import Many, Row, Section, enum, script_for
from lossless.values import Priority

_Vlan = Annotated[int, Field(ge=0, le=4094)]
_Percent = Annotated[int, Field(ge=0, le=100)]
_UpOrDown = Annotated[str, enum(Up=1, Down=2)]
_OnOrOff = Annotated[str, enum(Disabled=0, Enabled=1)]
_Algorithm = Annotated[str, enum(Strict=0, CBS=1, ETS=2)]


class SystemRow(Row):
    caption: str
    version: str


class ComputerRow(Row):
    hostname: str = Field(alias="DNSHostName")
    manufacturer: str = ""
    model: str = ""


class BiosRow(Row):
    serial_number: str = ""


class NamedRow(Row):
    name: str


class AdapterRow(NamedRow):
    interface_description: str
    interface_index: int
    device_id: str = Field("", alias="DeviceID")
    mac_address: str = ""
    interface_admin_status: _UpOrDown | None = None
    interface_operational_status: _UpOrDown | None = None
    receive_link_speed: int = 0
    connector_present: bool = False
    ndis_physical_medium: Annotated[str, enum(Infiniband=11)] = ""
    driver_name: str = ""
    driver_version_string: str | None = None
    mtu_size: int | None = None
    vlan_id: _Vlan | None = Field(None, alias="VlanID")


class HardwareRow(NamedRow):
    segment_number: int
    bus_number: int
    device_number: int
    function_number: int


class BindingRow(NamedRow):
    component_id: str = Field(alias="ComponentID")
    enabled: bool


class ValueRow(NamedRow):
    registry_value: Many[str] = []


class PropertyRow(ValueRow):
    registry_keyword: str
    default_registry_value: str = ""
    valid_registry_values: Many[str] = []
    valid_display_values: Many[str] = []
    numeric_parameter_min_value: str = ""
    numeric_parameter_max_value: str = ""


class QosRow(NamedRow):
    enabled: bool
    most_classes: int = Field(8, alias="HardwareCapabilities.NumberOfTrafficClasses")
    current_classes: int | None = Field(None, alias="CurrentCapabilities.NumberOfTrafficClasses")
    has_pfc: bool | None = Field(None, alias="OperationalSettings.FlowControlEnabled")
    has_classes: bool | None = Field(None, alias="OperationalSettings.TransmissionSelectionEnabled")
    paused: Many[bool] = Field([], alias="OperationalSettings.PriorityFlowControlEnableArray")
    class_of: Many[Priority] = Field([], alias="OperationalSettings.PriorityAssignmentTable")
    percents: Many[_Percent] = Field([], alias="OperationalSettings.BandwidthAssignmentTable")
    algorithms: Many[_Algorithm] = Field([], alias="OperationalSettings.TsaAssignmentTable")


class RdmaRow(NamedRow):
    enabled: bool
    technology: Annotated[str, enum(iWarp=1, RoCE=3, RoCEv2=4)] = Field(
        "", alias="RdmaAdapterInfo.RdmaTechnology"
    )


class InterfaceRow(Row):
    interface_index: int


class SmbRow(InterfaceRow):
    rdma_capable: bool


class AddressRow(InterfaceRow):
    address: IPvAnyAddress = Field(alias="IPAddress")
    prefix_length: int = Field(ge=0, le=128)
    prefix_origin: Annotated[str, enum(Dhcp=3)] = ""

    @field_validator("address", mode="before")
    @classmethod
    def _without_zone(cls, address: object) -> str:
        return str(address).partition("%")[0]


class DhcpRow(InterfaceRow):
    dhcp: _OnOrOff


class OffloadRow(Row):
    network_direct: _OnOrOff


class SmbConfigurationRow(Row):
    enable_multi_channel: bool


class StoreRow(Row):
    interface_alias: str = ""


class DcbxRow(StoreRow):
    willing: bool


class FlowControlRow(StoreRow):
    priority: Priority
    enabled: bool


class ClassRow(StoreRow):
    name: str
    algorithm: Annotated[Literal["Strict", "ETS"], enum(Strict=0, ETS=2)]
    bandwidth_percentage: _Percent = 0
    priority: Many[Priority] = []


class PolicyRow(NamedRow):
    owner: str = ""
    precedence: int = 127
    template_match_condition: Annotated[str, enum(Default=1, Cluster=7)] = ""
    net_direct_port_match_condition: int = 0
    priority: int = Field(-1, alias="PriorityValue8021Action", ge=-1, le=7)


class SwitchRow(NamedRow):
    net_adapter_interface_descriptions: Many[str] = []


class VnicRow(NamedRow):
    switch_name: str = ""
    device_id: str
    ieee_priority_tag: Annotated[str, enum(On=0, Off=1)]
    access_vlan: _Vlan = Field(0, alias="VlanSetting.AccessVlanId")
    isolation_id: int = Field(0, alias="IsolationSetting.DefaultIsolationID")


class MappingRow(Row):
    vnic: str = Field(alias="ParentAdapter.Name")
    net_adapter_name: str


class IntentRow(Row):
    model_config = ConfigDict(extra="allow")

    intent_name: str
    is_storage_intent_set: bool = False
    net_adapter_names_as_list: Many[str] = []
    vlans: Many[_Vlan] = Field([], alias="StorageVLANs")
    assigns_addresses: bool = Field(True, alias="IPOverride.EnableAutomaticIPGeneration")


class IntentStatusRow(Row):
    intent_name: str
    host: str
    configuration_status: str = ""
    provisioning_status: str = ""
    error: str = ""


class ServiceRow(NamedRow):
    status: Annotated[str, enum(Stopped=1, Running=4)]
    start_type: Annotated[str, enum(Automatic=2, Disabled=4)] = ""


class NodeRow(NamedRow):
    state: Annotated[str, enum(Up=0, Down=1, Paused=2, Joining=3)]


class DiskRow(Row):
    friendly_name: str
    health_status: Annotated[str, enum(Healthy=0, Warning=1, Unhealthy=2, Unknown=5)]


class JobRow(NamedRow):
    job_state: Annotated[str, enum(Running=4, Suspended=5, Completed=7, Terminated=8, Killed=9, Exception=10)]


class MpioRow(Row):
    line: str


class AutomaticClaimRow(Row):
    iscsi: bool = Field(alias="iSCSI")


class InitiatorPortRow(Row):
    node_address: str
    connection_type: Annotated[str, enum(iSCSI=2)] = ""


class PortalRow(Row):
    target_portal_address: str


class ConnectionRow(Row):
    target_address: str


class ClaimRow(Row):
    vendor_id: str
    product_id: str


def _for_each_adapter(cmdlet: str) -> str:
    # An adapter that fails is left without rows, and so unknown, while the others are read.
    call = f"{cmdlet} -InterfaceAlias $_.Name -ErrorAction SilentlyContinue"
    return f"Get-NetAdapterQos | ForEach-Object {{ {call} }}"


def _connections_where(flag: str) -> str:
    sessions = f"Get-IscsiSession | Where-Object {flag} -match 'True'"
    return f"{sessions} | ForEach-Object {{ Get-IscsiConnection -IscsiSession $_ }}"


_KEYWORDS = "(JumboPacket|FlowControl|VlanID|NetworkDirectTechnology|DcbxMode|EncapOverhead)$"

# Every override that there is, since setting one of a kind replaces the rest.
QOS_OVERRIDES = tuple(
    f"QosPolicyOverride.{name}"
    for name in """PriorityValue8021Action_SMB PriorityValue8021Action_Cluster BandwidthPercentage_SMB
    BandwidthPercentage_Cluster NetDirectPortMatchCondition""".split()  # noqa: SIM905
)
ADAPTER_OVERRIDES = tuple(
    f"AdapterAdvancedParametersOverride.{name}"
    for name in """EncapOverhead EncapsulatedPacketTaskOffload EncapsulatedPacketTaskOffloadNvgre
    EncapsulatedPacketTaskOffloadVxlan FlowControl InterruptModeration IPChecksumOffloadIPv4 JumboPacket
    LsoV2IPv4 LsoV2IPv6 NetworkDirect NetworkDirectTechnology NumaNodeId PacketDirect PriorityVLANTag
    PtpHardwareTimestamp QOS QosOffload ReceiveBuffers RscIPv4 RscIPv6 RssOnHostVPorts Sriov
    TCPUDPChecksumOffloadIPv4 TCPUDPChecksumOffloadIPv6 UDPChecksumOffloadIPv4 UDPChecksumOffloadIPv6
    TransmitBuffers UsoIPv4 UsoIPv6 VMQ VxlanUDPPortNumber VlanID""".split()  # noqa: SIM905
)

SYSTEM = Section("system", "Get-CimInstance -ClassName Win32_OperatingSystem", SystemRow)
COMPUTER = Section("computer", "Get-CimInstance -ClassName Win32_ComputerSystem", ComputerRow)
BIOS = Section("bios", "Get-CimInstance -ClassName Win32_BIOS", BiosRow)
ADAPTERS = Section("adapters", "Get-NetAdapter", AdapterRow)
HARDWARE = Section("hardware", "Get-NetAdapterHardwareInfo", HardwareRow)
BINDINGS = Section(
    "bindings", "Get-NetAdapterBinding | Where-Object ComponentID -match '^(vms_pp|ms_implat)$'", BindingRow
)
PROPERTIES = Section(
    "properties",
    f"Get-NetAdapterAdvancedProperty | Where-Object RegistryKeyword -match '{_KEYWORDS}'",
    PropertyRow,
)
FIRMWARE = Section(
    "firmware",
    "Get-NetAdapterAdvancedProperty -AllProperties"
    " | Where-Object RegistryKeyword -match '^(Firmware|Fw)Version$'",
    ValueRow,
)
QOS = Section("qos", "Get-NetAdapterQos", QosRow)
RDMA = Section("rdma", "Get-NetAdapterRdma", RdmaRow)
SMB = Section("smb", "Get-SmbClientNetworkInterface", SmbRow)
ADDRESSES = Section("addresses", "Get-NetIPAddress", AddressRow)
DHCP = Section("dhcp", "Get-NetIPInterface -AddressFamily IPv4", DhcpRow)
OFFLOADS = Section("offloads", "Get-NetOffloadGlobalSetting", OffloadRow)
SMB_CLIENT = Section("smbClient", "Get-SmbClientConfiguration", SmbConfigurationRow)
SMB_SERVER = Section("smbServer", "Get-SmbServerConfiguration", SmbConfigurationRow)
DEFAULT_ROUTES = Section("routes", "Get-NetRoute -DestinationPrefix '0.0.0.0/0'", InterfaceRow)
DCBX = Section("dcbx", "Get-NetQosDcbxSetting", DcbxRow)
FLOW_CONTROL = Section("pfc", "Get-NetQosFlowControl", FlowControlRow)
CLASSES = Section("classes", "Get-NetQosTrafficClass", ClassRow)
ADAPTER_DCBX = Section("adapterDcbx", _for_each_adapter(DCBX.query), DcbxRow)
ADAPTER_FLOW_CONTROL = Section("adapterPfc", _for_each_adapter(FLOW_CONTROL.query), FlowControlRow)
ADAPTER_CLASSES = Section("adapterClasses", _for_each_adapter(CLASSES.query), ClassRow)
POLICIES = Section("policies", "Get-NetQosPolicy", PolicyRow)
ACTIVE_POLICIES = Section("activePolicies", "Get-NetQosPolicy -PolicyStore ActiveStore", PolicyRow)
SWITCHES = Section("switches", "Get-VMSwitch", SwitchRow)
VNICS = Section("vnics", "Get-VMNetworkAdapter -ManagementOS", VnicRow)
MAPPINGS = Section("mappings", "Get-VMNetworkAdapterTeamMapping -ManagementOS", MappingRow)
INTENTS = Section(
    "intents", "Get-NetIntent", IntentRow, optional=True, extra=QOS_OVERRIDES + ADAPTER_OVERRIDES
)
INTENT_STATUS = Section("intentStatus", "Get-NetIntentStatus", IntentStatusRow)
CLUSTER = Section("cluster", "Get-Cluster", NamedRow)
SERVICES = Section(
    "services", "Get-Service | Where-Object Name -match '^(ClusSvc|MSiSCSI|StarNVMeoF)$'", ServiceRow
)
NODES = Section("nodes", "Get-ClusterNode", NodeRow)
DISKS = Section("disks", "Get-VirtualDisk", DiskRow)
JOBS = Section("jobs", "Get-StorageJob", JobRow)
# This cmdlet returns its list already formatted, without properties to ask for.
MPIO = Section(
    "mpio",
    "Get-MPIOSetting | Out-String -Stream | Select-String 'PathVerificationState'",
    MpioRow,
    optional=True,
)
AUTOMATIC_CLAIMS = Section(
    "automaticClaims", "Get-MSDSMAutomaticClaimSettings", AutomaticClaimRow, optional=True
)
CLAIMS = Section("claims", "Get-MSDSMSupportedHW", ClaimRow, optional=True)
INITIATOR_PORTS = Section("initiatorPorts", "Get-InitiatorPort", InitiatorPortRow)
ISCSI_PORTALS = Section("portals", "Get-IscsiTargetPortal", PortalRow)
CONNECTIONS = Section("connections", "Get-IscsiConnection", ConnectionRow)
LIVE_CONNECTIONS = Section("liveConnections", _connections_where("IsConnected"), ConnectionRow)
LASTING_CONNECTIONS = Section("lastingConnections", _connections_where("IsPersistent"), ConnectionRow)

# Without these there is no state to speak of.
ESSENTIAL: tuple[Section[Any], ...] = (ADAPTERS, PROPERTIES, QOS, FLOW_CONTROL, CLASSES, POLICIES)

# Every section above.
READ_SCRIPT = script_for(
    [each for each in tuple(globals().values()) if isinstance(each, Section)] + advisory_queries.SECTIONS
)
IDENTITY_SCRIPT = script_for((SYSTEM,))
