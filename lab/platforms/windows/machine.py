"""A Windows server's adapters and settings, and the rules by which settings come into force."""

from dataclasses import dataclass, field

from lab.platforms.windows.tuning import Tuning
from lab.storage import Login

HOST_IN_CHARGE, FIRMWARE_IN_CHARGE = "0", "1"
IWARP, ROCE_V1, ROCE_V2 = "1", "3", "4"
ETHERNET_HEADER_BYTES = 14


@dataclass(frozen=True, slots=True)
class Keyword:
    """An advanced property: a choice of registry values with their display text, or a range."""

    default: str
    choices: dict[str, str] = field(default_factory=dict)
    limits: tuple[int, int] | None = None

    def allows(self, value: str) -> bool:
        if self.limits:
            return value.isdecimal() and self.limits[0] <= int(value) <= self.limits[1]
        return value in self.choices


@dataclass(frozen=True, slots=True)
class Card:
    description: str
    driver: str
    version: str
    keywords: dict[str, Keyword]
    speed_mbps: int = 25_000
    # The RDMA technology of a card that has no keyword for it.
    technology: str = "0"
    # Its ports share one PCI function, and are taken to restart together.
    single_function: bool = False


_ON_OFF = {"0": "Disabled", "1": "Enabled"}
_JUMBO_CHOICES = Keyword("1514", {"1514": "Disabled", "4088": "4088 Bytes", "9014": "9014 Bytes"})
_PAUSE = Keyword("3", {"0": "Disabled", "1": "Tx Enabled", "2": "Rx Enabled", "3": "Rx & Tx Enabled"})
_RDMA_CARD = {
    "*JumboPacket": Keyword("1514", limits=(614, 9614)),
    "*FlowControl": _PAUSE,
    "VlanID": Keyword("0", limits=(0, 4094)),
    "*QOS": Keyword("0", _ON_OFF),
    "*NetworkDirect": Keyword("1", _ON_OFF),
}
CARDS = {
    "connectx4": Card(
        "Mellanox ConnectX-4 Lx Ethernet Adapter",
        "mlx5.sys",
        "3.10.25798.0",
        {
            **_RDMA_CARD,
            "*NetworkDirectTechnology": Keyword(ROCE_V2, {ROCE_V1: "RoCE", ROCE_V2: "RoCEv2"}),
            "DcbxMode": Keyword(
                FIRMWARE_IN_CHARGE,
                {HOST_IN_CHARGE: "Host in charge", FIRMWARE_IN_CHARGE: "Firmware in charge"},
            ),
        },
    ),
    "connectx3_pro": Card(
        "Mellanox ConnectX-3 Pro Ethernet Adapter",
        "mlx4eth63.sys",
        "5.50.14688.0",
        _RDMA_CARD,
        speed_mbps=40_000,
        technology=ROCE_V2,
        single_function=True,
    ),
    "chelsio": Card("Chelsio Network Adapter", "chnetx64.sys", "7.0.0.0", _RDMA_CARD, technology=IWARP),
    "x540": Card(
        "Intel(R) Ethernet Controller X540-AT2",
        "ixi63x64.sys",
        "3.12.11.1",
        {"*JumboPacket": _JUMBO_CHOICES, "*FlowControl": _PAUSE},
        speed_mbps=10_000,
    ),
    "vnic": Card(
        "Hyper-V Virtual Ethernet Adapter",
        "vmswitch.sys",
        "10.0.20348.1",
        {"*JumboPacket": _JUMBO_CHOICES, "*NetworkDirect": Keyword("0", _ON_OFF)},
    ),
}


@dataclass(slots=True)
class TrafficClass:
    priorities: frozenset[int]
    percent: int
    algorithm: str = "ETS"


@dataclass(slots=True)
class DcbStore:
    """The global store, or one adapter's. Each starts empty: an adapter's is no copy of the global one."""

    willing: bool = True
    pfc: set[int] = field(default_factory=set)
    classes: dict[str, TrafficClass] = field(default_factory=dict)


def with_default(classes: dict[str, TrafficClass]) -> dict[str, TrafficClass]:
    taken = {priority for each in classes.values() for priority in each.priorities}
    rest = TrafficClass(frozenset(range(8)) - taken, 100 - sum(each.percent for each in classes.values()))
    return {"[Default]": rest, **classes}


@dataclass(slots=True)
class Policy:
    priority: int
    template: str = "None"
    net_direct_port: int = 0
    precedence: int = 127


@dataclass(slots=True)
class VirtualPort:
    """What Hyper-V holds for a host vNIC."""

    name: str
    vlan: int = 0
    # Network ATC keeps the VLAN here instead.
    isolation_id: int = 0
    keeps_priority_tag: bool = False
    pinned_to: str | None = None


@dataclass(slots=True, kw_only=True)
class Nic:
    name: str
    index: int
    description: str
    card: Card
    mac: str
    bus: int = 0
    function: int = 0
    # The registry, and what the driver read from it when it last started.
    stored: dict[str, str] = field(default_factory=dict)
    active: dict[str, str] = field(default_factory=dict)
    dcb: DcbStore = field(default_factory=DcbStore)
    address: str | None = None
    further_addresses: list[str] = field(default_factory=list)
    dhcp: bool = True
    default_route: bool = False
    # The virtual switch that a physical port is bound to, or that a vNIC is on.
    switch: str | None = None
    virtual: VirtualPort | None = None

    def __post_init__(self) -> None:
        self.stored = {name: keyword.default for name, keyword in self.card.keywords.items()}
        self.restart()

    def restart(self) -> None:
        self.active = dict(self.stored)

    @property
    def addresses(self) -> list[str]:
        return [*filter(None, [self.address]), *self.further_addresses]

    @property
    def mtu(self) -> int:
        return int(self.active["*JumboPacket"]) - ETHERNET_HEADER_BYTES

    @property
    def vlan(self) -> int:
        if self.virtual:
            return self.virtual.vlan or self.virtual.isolation_id
        return int(self.active.get("VlanID", 0))

    def runs(self, keyword: str) -> bool:
        return self.active.get(keyword) == "1"


@dataclass(slots=True)
class Mpio:
    verifies_paths: bool = False
    claims_iscsi: bool = False
    # Vendor and product IDs.
    claims: list[tuple[str, str]] = field(default_factory=list)


@dataclass(slots=True)
class Machine:
    """Everything that is configured. Only `active_policies` and each NIC's `active` miss a reboot."""

    nics: dict[str, Nic] = field(default_factory=dict)
    dcb_installed: bool = True
    dcb: DcbStore = field(default_factory=DcbStore)
    policies: dict[str, Policy] = field(default_factory=dict)
    # Made with -PolicyStore ActiveStore, and delivered by a domain's Group Policy.
    active_policies: dict[str, Policy] = field(default_factory=dict)
    domain_policies: dict[str, Policy] = field(default_factory=dict)
    network_direct: bool = True
    multichannel: dict[str, bool] = field(default_factory=lambda: {"Client": True, "Server": True})
    # None while the feature is not installed.
    mpio: Mpio | None = None
    iscsi_portals: set[str] = field(default_factory=set)
    lasting_logins: set[Login] = field(default_factory=set)
    tuning: Tuning = field(default_factory=Tuning)

    def boot(self) -> None:
        self.active_policies.clear()
        for nic in self.nics.values():
            nic.restart()

    def follows_peer(self, nic: Nic) -> bool:
        willing = self.dcb.willing and nic.dcb.willing
        return not self.dcb_installed or willing or nic.active.get("DcbxMode") == FIRMWARE_IN_CHARGE

    def local_dcb(self, nic: Nic) -> DcbStore:
        """An adapter's own settings override the global ones."""
        return DcbStore(False, nic.dcb.pfc or self.dcb.pfc, nic.dcb.classes or self.dcb.classes)

    def smb_direct_priority(self) -> int:
        policies = [*self.active_policies.values(), *self.domain_policies.values(), *self.policies.values()]
        matching = [policy for policy in policies if policy.net_direct_port == 445]
        matching = matching or [policy for policy in policies if policy.template == "Default"]
        return max(matching, key=lambda policy: policy.precedence).priority if matching else 0

    def team(self, vnic: Nic) -> list[Nic]:
        return [nic for nic in self.nics.values() if nic.switch == vnic.switch and not nic.virtual]

    def carrier(self, nic: Nic) -> Nic:
        """The physical port in use. With no mapping the team picks, and here it picks the first."""
        if not nic.virtual:
            return nic
        return self.nics[nic.virtual.pinned_to] if nic.virtual.pinned_to else self.team(nic)[0]


@dataclass(slots=True)
class Intent:
    """A storage intent of Network ATC, with its overrides."""

    adapters: list[str]
    vlans: list[int]
    qos: dict[str, int] = field(default_factory=dict)
    properties: dict[str, int] = field(default_factory=dict)
    assigns_addresses: bool | None = None
    version: int = 0
    # When nodes take up the latest version, the one that each has, and why any cannot.
    due: float = 0
    applied: dict[str, int] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Cluster:
    """Give several hosts the same one. Tests edit it in place."""

    nodes: dict[str, str]
    virtual_disks: dict[str, str] = field(default_factory=lambda: {"Volume01": "Healthy"})
    jobs: dict[str, str] = field(default_factory=dict)
    name: str = "cluster"
    intents: dict[str, Intent] = field(default_factory=dict)
