"""A host's own objects, as the planner edits them. They are kept in `State.native`."""

from typing import Literal, Self

from lossless.state import Pause, RdmaTransport
from lossless.values import UNSUPPORTED, Reading, Value

JUMBO, PAUSE, VLAN = "*jumbopacket", "*flowcontrol", "vlanid"
TECHNOLOGY, DCBX_MODE = "*networkdirecttechnology", "dcbxmode"

# Windows's standard values. *FlowControl also has 4, whose outcome is negotiated and cannot be read.
PAUSE_VALUES: dict[str, Pause] = {"0": "off", "1": "send", "2": "receive", "3": "both"}
TECHNOLOGY_VALUES: dict[str, RdmaTransport] = {"1": "iwarp", "3": "roce_v1", "4": "roce_v2"}
ETHERNET_HEADER_BYTES = 14
SMB_DIRECT_PORT = 445
WINOF_DRIVER = "mlx4eth63.sys"

# Each of these stops SMB from using RDMA on any port.
SmbSwitch = Literal["NetworkDirect", "SMB client Multichannel", "SMB server Multichannel"]
Traffic = Literal["smb_direct", "cluster", "default"]


class Keyword(Value):
    """An advanced property of an adapter."""

    name: str
    value: str
    default: str = ""
    # Each allowed value with its display text, or else a range.
    choices: dict[str, str] = {}
    limits: tuple[int, int] | None = None

    def allows(self, value: str) -> bool:
        if self.choices:
            return value in self.choices
        return self.limits is None or self.limits[0] <= int(value) <= self.limits[1]


class TrafficClass(Value):
    name: str
    priorities: tuple[int, ...]
    percent: int
    algorithm: Literal["Strict", "ETS"] = "ETS"


class Store(Value):
    """The global DCB settings or one adapter's. The defaults are those of a fresh installation."""

    willing: bool = True
    pfc: tuple[int, ...] = ()
    # Without [Default], which has whatever priorities and bandwidth these leave.
    classes: tuple[TrafficClass, ...] = ()


class Policy(Value):
    name: str
    # None is a policy for anything else, or one that sets no priority.
    traffic: Traffic | None
    priority: int
    precedence: int = 127
    # An active one is lost at a reboot, and a domain's cannot be edited on the host.
    origin: Literal["local", "active", "domain"] = "local"


class Vnic(Value):
    name: str
    members: tuple[str, ...]
    vlan: int = 0
    vlan_is_isolation_id: bool = False
    keeps_priority_tag: bool = False


class Started(Value):
    """What the driver took up when it last started. None is taken to be as stored."""

    mtu: int | None = None
    vlan: int | None = None
    transport: RdmaTransport | None = None
    qos: bool | None = None


class Nic(Value):
    name: str
    index: int
    driver: str = ""
    # By lower-case name. None if they could not be read.
    keywords: dict[str, Keyword] | None = None
    qos: Reading[bool] = None
    most_classes: int = 8
    store: Store | None = None
    rdma: Reading[bool] = None
    # What a card without a keyword for it speaks.
    fixed_transport: RdmaTransport | None = None
    started: Started = Started()
    pci_function: str | None = None
    under_switch: bool = False
    vnic: Vnic | None = None
    addresses: tuple[str, ...] = ()
    # Whether DHCP is on for IPv4, and whether it has given an address.
    dhcp: bool = False
    leased: bool = False

    def keyword(self, name: str) -> Keyword | None:
        return (self.keywords or {}).get(name)

    def with_keyword(self, name: str, value: str) -> Self:
        keywords = self.keywords or {}
        return self.replace(keywords={**keywords, name: keywords[name].replace(value=value)})

    @property
    def offloads(self) -> bool:
        """Whether it has DCB or RDMA. The host's marking is reported only on ports that do."""
        return (self.qos, self.rdma) != (UNSUPPORTED, UNSUPPORTED)

    @property
    def runs_qos(self) -> bool:
        return self.qos is True if self.started.qos is None else self.started.qos

    @property
    def header_bytes(self) -> int:
        """*JumboPacket counts the Ethernet header, except in drivers whose default is 1500."""
        jumbo = self.keyword(JUMBO)
        return 0 if jumbo and jumbo.default == "1500" else ETHERNET_HEADER_BYTES

    @property
    def host_in_charge(self) -> str | None:
        """The value of Mellanox's DcbxMode that takes DCB from the firmware and gives it to Windows."""
        mode = self.keyword(DCBX_MODE)
        choices = mode.choices if mode else {}
        return next((value for value, text in choices.items() if text.lower() == "host in charge"), None)

    @property
    def firmware_in_charge(self) -> bool:
        mode = self.keyword(DCBX_MODE)
        return mode is not None and self.host_in_charge not in (None, mode.value)


class AtcIntent(Value):
    name: str
    storage: bool
    adapters: tuple[str, ...]
    # The overrides that are set.
    qos: dict[str, int] = {}
    properties: dict[str, int] = {}
    vlans: tuple[int, ...] = ()
    assigns_addresses: bool = False


class Host(Value):
    nics: dict[str, Nic] = {}
    dcb_installed: bool = True
    store: Store | None = None
    policies: tuple[Policy, ...] | None = None
    turned_off: tuple[SmbSwitch, ...] = ()
    intents: tuple[AtcIntent, ...] = ()
    # The cluster that shares the intents.
    cluster: str | None = None
    nodes: tuple[str, ...] = ()
    # What kept any of this from being read. A host with such gaps is not written to.
    gaps: tuple[str, ...] = ()

    def with_nic(self, nic: Nic) -> Self:
        return self.replace(nics={**self.nics, nic.name: nic})

    def beneath(self, name: str) -> tuple[str, ...]:
        """The physical ports that carry a port's traffic."""
        vnic = self.nics[name].vnic
        return vnic.members if vnic else (name,)

    def above(self, name: str) -> list[Nic]:
        return [nic for nic in self.nics.values() if nic.vnic and name in nic.vnic.members]

    def store_of(self, adapter: str | None) -> Store:
        return (self.store if adapter is None else self.nics[adapter].store) or Store()

    def with_store(self, adapter: str | None, store: Store) -> Self:
        if adapter is None:
            return self.replace(store=store)
        return self.with_nic(self.nics[adapter].replace(store=store))

    def holder_of(self, part: Literal["pfc", "classes"], name: str) -> str | None:
        """The adapter itself if its store overrides the global one, or None.

        Windows labels every read for an adapter AdapterSpecific, so only content tells.
        """
        return name if getattr(self.store_of(name), part) else None


def foremost(policies: tuple[Policy, ...], traffic: Traffic) -> list[Policy]:
    """The policies for this traffic that no other outranks."""
    matching = [policy for policy in policies if policy.traffic == traffic]
    highest = max((policy.precedence for policy in matching), default=0)
    return [policy for policy in matching if policy.precedence == highest]


def lasting(policies: tuple[Policy, ...]) -> tuple[Policy, ...]:
    return tuple(policy for policy in policies if policy.origin != "active")
