"""An array's configuration, which `State.native` holds, and what it means for ports and portals."""

from pydantic import BaseModel, Field

from lossless.state import Address, RdmaTransport, Settings
from lossless.storage import Portal, Storage, StorageProtocol
from lossless.values import UNSUPPORTED, Value

PLATFORM = "flashsystem"

OLDEST_RELEASE = (8, 3)
PORTSETS_FROM = (8, 4, 2)
CLUSTERING_MTU = 1500

HOST_TAG = "Priority tag for hosts"
SYSTEM_TAG = "Priority tag for clustering"
_PORTSET_OF = "Portset of "

_WITHOUT_ISER = ("7300", "9500")
# The 100 Gb/s card takes an iSCSI or iSER host only by force.
_NVME_ONLY_MBPS = 100_000
_LACKING: dict[StorageProtocol, str] = {
    "nvme_rdma": "No host port is on a RoCE adapter.",
    "nvme_tcp": "No host port runs at 25 Gb/s or more.",
    "iser": "No host port is on a 25 Gb/s RoCE or iWARP adapter.",
    "iscsi": "No host port is slower than 100 Gb/s.",
}


class Ip(Value):
    cidr: str
    vlan: int | None = None
    gateway: str = ""
    # Empty for a node address, and before releases had portsets.
    portset: str = ""

    @property
    def bare(self) -> str:
        return self.cidr.partition("/")[0]

    @property
    def address(self) -> Address:
        return Address(cidr=self.cidr, vlan=self.vlan)


class Canister(BaseModel):
    name: str
    panel: str
    serial: str = ""
    slot: int
    group: int = 0
    site: int | None = None


class Ethernet(BaseModel):
    node: str
    number: int
    speaks: RdmaTransport = "none"
    top_speed_mbps: int | None = None
    mtu: int | None = None
    for_hosts: bool = True
    management_only: bool = False
    clustering: bool = False
    ips: list[Ip] = Field(default_factory=list)
    node_ip: Ip | None = None

    @property
    def name(self) -> str:
        return f"{self.node}/{self.number}"

    @property
    def addresses(self) -> tuple[Address, ...]:
        held = (ip.address for ip in (*self.ips, self.node_ip) if ip)
        return tuple(sorted(set(held), key=lambda each: each.cidr))


class Registration(Value):
    portset: str = ""
    site: int | None = None


class Array(BaseModel):
    release: tuple[int, ...]
    product: str = ""
    # Reached at a canister's service address, which offers node addresses and nothing else.
    service_only: bool = False
    candidate: bool = False
    # Only superuser may see or set node addresses.
    superuser: bool = False
    # False if anything that port plans depend on could not be read.
    whole: bool = True
    canisters: dict[str, Canister] = Field(default_factory=dict)
    ports: dict[str, Ethernet] = Field(default_factory=dict)
    host_tag: int | None = None
    system_tag: int | None = None
    # Each one's type.
    portsets: dict[str, str] = Field(default_factory=dict)
    hosts: dict[str, Registration] = Field(default_factory=dict)
    protection_minutes: int | None = None
    statistics_minutes: int | None = None

    @property
    def version(self) -> str:
        return ".".join(map(str, self.release))

    @property
    def has_portsets(self) -> bool:
        return self.release >= PORTSETS_FROM

    @property
    def first_enclosure(self) -> list[Canister]:
        first = min((each.group for each in self.canisters.values()), default=0)
        return [each for each in self.canisters.values() if each.group == first]

    def twins(self, port: Ethernet) -> list[Ethernet]:
        """The ports of one id in one I/O group, which share their MTU and their uses."""
        group = self.canisters[port.node].group
        names = (f"{node}/{port.number}" for node, each in self.canisters.items() if each.group == group)
        return [self.ports[name] for name in names if name in self.ports]

    def serves_hosts(self, ip: Ip) -> bool:
        return not self.has_portsets or self.portsets.get(ip.portset) == "host"

    def settings(self, port: Ethernet) -> Settings:
        """PFC, shares and pause are the switch's to decide, and the array does not report them reliably."""
        addresses_known = self.whole and (port.node_ip is not None or not port.clustering)
        vlans = {each.vlan for each in port.addresses if each.vlan}
        return Settings(
            mtu=port.mtu,
            tagged_vlans=tuple(vlans) if addresses_known else None,
            untagged_vlan=0,
            trust="pcp",
            willing=True,
            transport=port.speaks,
            rdma_priority=self.system_tag if port.clustering else self.host_tag,
            **_ABSENT.model_dump(exclude_none=True),
        )

    def gates(self) -> dict[StorageProtocol, str]:
        """The protocols that this release or model rules out, with the reason."""
        gates: dict[StorageProtocol, str] = {}
        if self.release < (8, 5):
            gates["nvme_rdma"] = f"NVMe/RDMA needs release 8.5.0, and this is {self.version}."
        if self.release < (8, 6):
            gates["nvme_tcp"] = f"NVMe/TCP needs release 8.6.0, and this is {self.version}."
        if self.release >= (9,):
            gates["iser"] = f"IBM documents iSER hosts up to release 8.7, and this is {self.version}."
        if any(model in self.product for model in _WITHOUT_ISER):
            gates["iser"] = f"The {self.product} takes no iSER hosts."
        return gates

    def protocols_on(self, port: Ethernet) -> tuple[StorageProtocol, ...]:
        speed, gates = port.top_speed_mbps or 0, self.gates()
        able: dict[StorageProtocol, bool] = {
            "nvme_rdma": port.speaks == "roce_v2",
            "nvme_tcp": port.speaks == "roce_v2" or speed >= 25_000,
            "iser": port.speaks != "none" and speed < _NVME_ONLY_MBPS,
            "iscsi": speed < _NVME_ONLY_MBPS,
        }
        return tuple(
            name for name, can in able.items() if can and name not in gates and not port.management_only
        )

    def offering(self, storage: Storage, links: dict[str, bool | None]) -> Storage:
        """The storage with the protocols, portals and tags of this configuration."""
        tags = {HOST_TAG: self.host_tag, SYSTEM_TAG: self.system_tag}
        details = {
            label: text for label, text in storage.details.items() if not label.startswith(_PORTSET_OF)
        }
        details |= {label: str(tag) for label, tag in tags.items() if tag is not None}
        if self.service_only:
            reason = "This is an enclosure's service address. Attach hosts to the system instead."
            return storage.replace(protocols=(), unavailable=dict.fromkeys(_LACKING, reason), details=details)
        offered = {name for port in self.ports.values() for name in self.protocols_on(port)}
        portals: dict[str, Portal] = {}
        portsets: dict[str, list[str]] = {}
        for port in self.ports.values():
            for ip in filter(self.serves_hosts, port.ips if port.for_hosts else ()):
                portals[ip.bare] = Portal(
                    address=ip.bare,
                    port=port.name,
                    protocols=self.protocols_on(port),
                    active=links[port.name],
                )
                # One address can be shared by several portsets.
                portsets[ip.bare] = [*portsets.get(ip.bare, ()), ip.portset]
        if self.has_portsets:
            details |= {f"{_PORTSET_OF}{address}": ", ".join(names) for address, names in portsets.items()}
        return storage.replace(
            protocols=tuple(name for name in _LACKING if name in offered) if self.whole else None,
            unavailable={name: why for name, why in _LACKING.items() if name not in offered} | self.gates(),
            portals=tuple(portals[address] for address in sorted(portals)) if self.whole else None,
            details=details,
        )


_ABSENT = Settings(
    lossless_mtu=UNSUPPORTED,
    pcp_map=UNSUPPORTED,
    dscp_map=UNSUPPORTED,
    ecn=UNSUPPORTED,
    watchdog=UNSUPPORTED,
    headroom_bytes=UNSUPPORTED,
    sends_dcbx=UNSUPPORTED,
    rdma_dscp=UNSUPPORTED,
    cnp_dscp=UNSUPPORTED,
    cluster_priority=UNSUPPORTED,
)


def portsets_of(storage: Storage, address: str) -> set[str]:
    return set(storage.details.get(f"{_PORTSET_OF}{address}", "").split(", "))
