"""What a clustered system and its canisters hold. Every write is live and kept at once."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import count

from lab.device import LabDevice
from lab.platforms.flashsystem.errors import refusal

PORTSETS_FROM = (8, 4, 2)
# By port id: the adapter's slot, its port there, and what it speaks.
LAYOUT = {
    1: (0, 1, "TCP"),
    2: (0, 2, "TCP"),
    3: (1, 1, "RoCE"),
    4: (1, 2, "RoCE"),
    5: (2, 1, "iWARP"),
    6: (2, 2, "iWARP"),
}


@dataclass(frozen=True, order=True)
class Ip:
    address: str
    prefix: int
    vlan: int = 0
    gateway: str = ""
    portset: str = ""
    id: int = field(default=0, compare=False, repr=False)

    @property
    def cidr(self) -> str:
        return f"{self.address}/{self.prefix}"


@dataclass(kw_only=True)
class EthernetPort:
    number: int
    # As the lab's cables name it.
    name: str
    mtu: int = 1500
    host: bool = True
    ips: list[Ip] = field(default_factory=list)
    node_ip: Ip | None = None
    # A new MTU takes five seconds to show: the old one, and until when.
    stale_mtu: tuple[int, float] = (0, -1)

    @property
    def speaks(self) -> str:
        return LAYOUT[self.number][2]


@dataclass(kw_only=True, eq=False)
class Canister:
    enclosure: LabDevice
    serial: str
    slot: int
    ports: dict[int, EthernetPort]
    # 0 while it is a candidate.
    id: int = 0
    group: int = 0
    site: int = 0
    status: str = "online"
    statistics: tuple[int, str] = (-1, "")

    @property
    def name(self) -> str:
        return f"node{self.id}" if self.id else ""

    @property
    def panel(self) -> str:
        return f"{self.group + 1:02}-{self.slot}" if self.id else f"{self.serial}-{self.slot}"

    def port(self, word: str) -> EthernetPort:
        if not word.isdigit() or int(word) not in self.ports:
            raise refusal(5753)
        return self.ports[int(word)]


@dataclass(kw_only=True)
class Host:
    id: int = field(repr=False)
    protocol: str
    initiator: str
    portset: str = "portset0"
    site: int = 0
    volumes: list[str] = field(default_factory=list)


@dataclass(kw_only=True, eq=False)
class System:
    name: str
    id: str
    release: tuple[int, ...]
    canisters: list[Canister] = field(default_factory=list)
    host_attach_cos: int = 0
    system_cos: int = 0
    # Each one's id and type.
    portsets: dict[str, tuple[int, str]] = field(
        default_factory=lambda: {
            "portset0": (0, "host"),
            "portset1": (1, "replication"),
            "portset2": (2, "replication"),
            "portset3": (3, "storage"),
        }
    )
    hosts: dict[str, Host] = field(default_factory=dict)
    volumes: list[str] = field(default_factory=list)
    topology: str = "standard"
    multiple_io_groups: bool = False
    quorum_built: bool = False
    # When somebody starts the quorum application, on the lab's clock, and how long after it is built they do.
    quorum_starts_at: float = math.inf
    quorum_delay_seconds: float = math.inf

    @property
    def has_portsets(self) -> bool:
        return self.release >= PORTSETS_FROM

    @property
    def nqn(self) -> str:
        return f"nqn.1986-03.com.ibm:nvme:2145.{self.id}"

    def iqn(self, canister: Canister) -> str:
        return f"iqn.1986-03.com.ibm:2145.{self.name}.{canister.name}".lower()

    def take_in(self, canisters: Iterable[Canister], group: int) -> None:
        for canister in canisters:
            self.canisters.append(canister)
            canister.id, canister.group = len(self.canisters), group

    def canister(self, word: str) -> Canister:
        for each in self.canisters:
            if word in (each.name, str(each.id)):
                return each
        raise refusal(5754)

    def in_group(self, word: str) -> list[Canister]:
        if found := [each for each in self.canisters if word in (str(each.group), f"io_grp{each.group}")]:
            return found
        raise refusal(5754)

    def host_name(self, word: str) -> str:
        for name, host in self.hosts.items():
            if word in (name, str(host.id)):
                return name
        raise refusal(5754)

    def addresses(self) -> list[tuple[Canister, EthernetPort, Ip]]:
        ports = ((canister, port) for canister in self.canisters for port in canister.ports.values())
        return [(canister, port, ip) for canister, port in ports for ip in port.ips]

    def free_address_id(self) -> int:
        """The management address has 0."""
        return lowest_free({0, *(ip.id for *_, ip in self.addresses())})


def lowest_free(taken: Collection[int]) -> int:
    return next(number for number in count() if number not in taken)
