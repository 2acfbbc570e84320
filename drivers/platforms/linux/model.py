"""The host's own objects: what a read fills in, a plan edits and a boot script restores."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from lossless.state import Address, Pause, RdmaTransport
from lossless.values import Dscp, Priorities, Priority, Reading, Value, VlanId

PLATFORM = "linux"
PRIORITIES = range(8)
RDMA_CM = "/sys/kernel/config/rdma_cm"
NVMET = "/sys/kernel/config/nvmet"
MLX4, MLX5 = "mlx4_en", "mlx5_core"
ROCE_MODES: dict[str, RdmaTransport] = {"RoCE v2": "roce_v2", "IB/RoCE v1": "roce_v1"}
# What `mlnx_qos --trust dscp` installs.
DEFAULT_DSCP_MAP = {dscp: dscp >> 3 for dscp in range(64)}
# rdma_cm looks up its 802.1p priority in a VLAN's egress map under one of these keys, which bits 3
# and 4 of the ToS choose (rt_tos2priority in the kernel). ToS 106 gives key 2.
EGRESS_KEYS = (0, 2, 6, 4)

Eight = Field(min_length=8, max_length=8)
Tos = Annotated[int, Field(ge=0, le=255)]


class Ets(Value):
    """Each priority's class, then each class's algorithm and share. Only an "ets" class has a share."""

    classes: Annotated[tuple[Priority, ...], Eight]
    algorithms: Annotated[tuple[Literal["ets", "strict", "vendor", "cbs", "unknown"], ...], Eight]
    shares: Annotated[tuple[Annotated[int, Field(ge=0, le=100)], ...], Eight]

    @property
    def can_be_written(self) -> bool:
        """Firmware can hold a table that the tools refuse to write back."""
        complete = "ets" not in self.algorithms or sum(self.shares) == 100
        return complete and set(self.algorithms) <= {"ets", "strict", "vendor"}


FACTORY_ETS = Ets(classes=(1, 0, 2, 3, 4, 5, 6, 7), algorithms=("vendor",) * 8, shares=(0,) * 8)


class Nic(BaseModel):
    """The settings of one physical port."""

    driver: str | None = None
    tool: Literal["mlnx_qos", "dcb"] = "dcb"
    willing: Reading[bool] = None
    pfc: Reading[Priorities] = None
    pause: Reading[Pause] = None
    ets: Reading[Ets] = None
    # The port trusts DSCP exactly when this has an entry.
    dscp: Reading[dict[Dscp, Priority]] = None
    # Where it answers ECN marks with CNPs, and where it slows down on a CNP.
    notifies: Reading[Priorities] = None
    reacts: Reading[Priorities] = None
    cnp_dscp: Reading[Dscp] = None


class Link(BaseModel):
    """A port, a bond, or a VLAN on either."""

    mtu: int
    max_mtu: int | None = None
    up: bool = True
    bond: str | None = None
    # Under a bridge or some other master, which holds the addresses.
    bridged: bool = False
    parent: str | None = None
    vlan: VlanId | None = None
    egress: dict[int, Priority] = {}
    cidrs: tuple[str, ...] = ()
    addressed: bool = False
    management: bool = False


class Rdma(BaseModel):
    """One Ethernet port of an RDMA device."""

    device: str
    port: int
    netdev: str
    transports: tuple[RdmaTransport, ...] = ()
    # The kernel shows the mode and the ToS only while the device has a directory in configfs.
    visible: bool = False
    transport: RdmaTransport | None = None
    tos: Tos | None = None
    # NVIDIA's driver can force a ToS on every connection.
    forced_tos: Tos | None = None

    @property
    def is_roce(self) -> bool:
        return "iwarp" not in self.transports

    @property
    def folder(self) -> str:
        return f"{RDMA_CM}/{self.device}"

    def path(self, setting: Literal["mode", "tos"]) -> str:
        return f"{self.folder}/ports/{self.port}/default_roce_{setting}"

    @property
    def forced_tos_path(self) -> str:
        return f"/sys/class/infiniband/{self.device}/tc/{self.port}/traffic_class"


class Host(BaseModel):
    nics: dict[str, Nic] = {}
    links: dict[str, Link] = {}
    # None when the RDMA devices could not be listed.
    rdma: list[Rdma] | None = None
    lldpad: bool = False

    def twin(self) -> "Host":
        """A copy to replay commands on, which replace a part's values and never edit one in place."""
        nics = {name: nic.model_copy() for name, nic in self.nics.items()}
        links = {name: link.model_copy() for name, link in self.links.items()}
        rdma = self.rdma and [each.model_copy() for each in self.rdma]
        return self.model_copy(update={"nics": nics, "links": links, "rdma": rdma})

    def top(self, name: str) -> str:
        """The interface that holds a port's VLANs and addresses: its bond, or the port itself."""
        return self.links[name].bond or name

    def members(self, name: str) -> list[str]:
        return [member for member, link in self.links.items() if link.bond == name]

    def family(self, top: str) -> list[str]:
        return [top, *self.members(top)]

    def physical(self, name: str) -> list[str]:
        return [each for each in self.family(name) if each in self.nics]

    def vlans(self, top: str) -> dict[str, Link]:
        return {name: link for name, link in self.links.items() if link.parent == top}

    def addresses(self, top: str) -> tuple[Address, ...]:
        links = (self.links[top], *self.vlans(top).values())
        return tuple(Address(cidr=cidr, vlan=link.vlan) for link in links for cidr in link.cidrs)

    def rdma_of(self, top: str) -> list[Rdma]:
        family = self.family(top)
        return [each for each in self.rdma or () if each.netdev in family]


class BootFiles(BaseModel):
    """The script and unit that Dropless keeps for one interface or login. None is a file that does not exist."""

    script: str | None = None
    unit: str | None = None
    enabled: bool = False
    # Changed by someone else, or unreadable. Such text is not kept, since it might hold anything.
    foreign: bool = False


class Saved(BaseModel):
    files: dict[str, BootFiles] = {}
    logins: dict[str, BootFiles] = {}
    # Other files that look as if they set DCB or RDMA defaults at boot.
    site_hooks: list[str] = []
    systemd: bool = True
