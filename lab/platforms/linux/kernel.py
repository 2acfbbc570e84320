"""What the kernel and the card hold, and the rules by which mlx4_en and mlx5_core change it."""

import errno
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from lab.shell_machine import os_error

ROCE_V1, ROCE_V2 = "IB/RoCE v1", "RoCE v2"
# The kernel's ip_tos2prio, for each value of the ToS byte's bits 3 and 4.
SOCKET_PRIORITY = (0, 2, 6, 4)


@dataclass(frozen=True, slots=True, kw_only=True)
class Card:
    driver: str
    pci_id: str
    firmware: str
    speed_mbps: int
    max_mtu: int
    roce_modes: tuple[str, ...] = (ROCE_V1, ROCE_V2)

    @property
    def mlx4(self) -> bool:
        return self.driver == "mlx4_en"


CardName = Literal["cx5", "cx3pro", "cx3"]
_MLX4_FIRMWARE = "2.42.5000"
CARDS: Mapping[CardName, Card] = {
    "cx5": Card(
        driver="mlx5_core",
        pci_id="0x1017",
        firmware="16.29.1016 (MT_0000000008)",
        speed_mbps=25_000,
        max_mtu=9978,
    ),
    "cx3pro": Card(
        driver="mlx4_en", pci_id="0x1007", firmware=_MLX4_FIRMWARE, speed_mbps=40_000, max_mtu=9900
    ),
    "cx3": Card(
        driver="mlx4_en",
        pci_id="0x1003",
        firmware=_MLX4_FIRMWARE,
        speed_mbps=40_000,
        max_mtu=9900,
        roce_modes=(ROCE_V1,),
    ),
}


@dataclass(kw_only=True)
class Link:
    """Any network interface. A VLAN has a `parent`, and a bond's member a `master`."""

    kind: Literal["ether", "infiniband", "vlan", "bond"] = "ether"
    mtu: int = 1500
    up: bool = True
    addresses: list[str] = field(default_factory=list)
    master: str | None = None
    parent: str | None = None
    vlan: int | None = None
    egress_map: dict[int, int] = field(default_factory=dict)


@dataclass(kw_only=True)
class Nic:
    """One Ethernet port of the card, as it is after power-on."""

    card: Card
    rdma_device: str
    rdma_port: int
    pci: str
    host_dcbx: bool = True
    pfc: frozenset[int] = frozenset()
    rx_pause: bool = True
    tx_pause: bool = True
    prio_tc: list[int] = field(default_factory=lambda: [1, 0, 2, 3, 4, 5, 6, 7])
    tsa: list[str] = field(default_factory=lambda: ["vendor"] * 8)
    bandwidth: list[int] = field(default_factory=lambda: [0] * 8)
    # The kernel's DSCP entries. The card trusts DSCP while there is one.
    app: dict[int, int] = field(default_factory=dict)
    # The card's own table, which no tool shows. Deleting an entry leaves 0 here, not the default.
    card_dscp: list[int] = field(default_factory=lambda: [dscp >> 3 for dscp in range(64)], compare=False)
    notification_point: bool = True
    reaction_points: frozenset[int] = frozenset(range(8))
    cnp_dscp: int = 48
    cnp_priority: int = 6
    roce_mode: str = ROCE_V2
    tos: int = 0
    traffic_class: int | None = None

    def set_pfc(self, priorities: frozenset[int]) -> None:
        self.pfc = priorities
        if priorities:
            self.rx_pause = self.tx_pause = False

    def set_pause(self, rx: bool, tx: bool) -> None:
        self.rx_pause, self.tx_pause = rx, tx
        if rx or tx:
            self.pfc = frozenset()

    def set_ets(self, prio_tc: list[int], tsa: list[str], bandwidth: list[int]) -> None:
        shares = [share if algorithm == "ets" else 0 for algorithm, share in zip(tsa, bandwidth, strict=True)]
        if "ets" in tsa and sum(shares) != 100:
            raise os_error(errno.EINVAL)
        self.prio_tc, self.tsa, self.bandwidth = prio_tc, tsa, shares

    def add_app(self, dscp: int, priority: int) -> None:
        """mlx5 itself drops the entry that this one replaces."""
        if self.card.mlx4:
            raise os_error(errno.EOPNOTSUPP)
        self.app[dscp] = self.card_dscp[dscp] = priority

    def delete_app(self, dscp: int, priority: int) -> None:
        if self.app.get(dscp) != priority:
            raise os_error(errno.ENOENT)
        del self.app[dscp]
        self.card_dscp[dscp] = 0

    def follow(self, pfc: frozenset[int], shares: Mapping[int, int]) -> None:
        """Take a peer's DCBX values, as the firmware or lldpad does."""
        self.set_pfc(pfc)
        marked = {priority: share for priority, share in shares.items() if priority}
        if marked and sum(marked.values()) <= 100:
            table = {0: 100 - sum(marked.values()), **marked}
            self.set_ets(
                [priority if priority in table else 0 for priority in range(8)],
                ["ets" if tc in table else "strict" for tc in range(8)],
                [table.get(tc, 0) for tc in range(8)],
            )

    def marking(self, link: Link) -> tuple[int, int]:
        """The priority and DSCP of an rdma_cm connection made through `link`."""
        dscp = (self.tos if self.traffic_class is None else self.traffic_class) >> 2
        if self.app:
            return self.card_dscp[dscp], dscp
        return link.egress_map.get(SOCKET_PRIORITY[self.tos >> 3 & 3], 0), dscp


@dataclass(kw_only=True)
class Kernel:
    """Everything that a reboot clears."""

    links: dict[str, Link]
    nics: dict[str, Nic]
    # The RDMA devices that have a directory under /sys/kernel/config/rdma_cm.
    configfs: set[str] = field(default_factory=set)

    def above(self, port: str) -> list[Link]:
        """The interface that holds a port's untagged addresses, then its VLANs."""
        top = self.links[port].master or port
        return [self.links[top], *(link for link in self.links.values() if link.parent == top)]

    def members(self, name: str) -> list[str]:
        return [member for member, link in self.links.items() if link.master == name]

    def set_mtu(self, name: str, mtu: int) -> None:
        """A bond passes its MTU to its members. A VLAN follows its parent down, but not up."""
        link = self.links[name]
        if link.parent and mtu > self.links[link.parent].mtu:
            raise os_error(errno.ERANGE)
        for each in (name, *self.members(name)):
            self.links[each].mtu = mtu
        for other in self.links.values():
            if other.parent == name:
                other.mtu = min(other.mtu, mtu)
