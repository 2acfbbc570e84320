"""What a host keeps across a reboot: its hardware, its software and its disk."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Literal

from lab.platforms.linux.kernel import CARDS, CardName, Kernel, Link, Nic

MANAGEMENT = "eno1"
UNITS = "/etc/systemd/system"
Stack = Literal["ofed", "inbox"]


@dataclass(kw_only=True)
class Setup:
    stack: Stack
    # The state that the firmware and the network manager bring up, before any unit runs.
    initial: Kernel
    files: dict[str, str] = field(default_factory=dict)
    executables: set[str] = field(default_factory=set)
    enabled_units: set[str] = field(default_factory=set)
    # The PFC priorities that lldpad enforces. None when it is not running.
    lldpad: frozenset[int] | None = None
    # Kernel modules too.
    missing_programs: set[str] = field(default_factory=set)
    default_route: str = MANAGEMENT

    def power_on(self) -> Kernel:
        return deepcopy(self.initial)


def factory_kernel(stack: Stack, card_name: CardName, ports: tuple[str, ...], infiniband: bool) -> Kernel:
    """mlx5 has a PCI function and an RDMA device for each port. mlx4 has one for both."""
    card = CARDS[card_name]
    nics = {}
    for index, port in enumerate(ports):
        bus, function = 3 + index // 2, 0 if card.mlx4 else index % 2
        by_number = f"mlx4_{index // 2}" if card.mlx4 else f"mlx5_{index}"
        nics[port] = Nic(
            card=card,
            rdma_device=by_number if stack == "ofed" else f"rocep{bus}s0" + f"f{function}" * (not card.mlx4),
            rdma_port=index % 2 + 1 if card.mlx4 else 1,
            pci=f"0000:{bus:02x}:00.{function}",
            roce_mode=card.roce_modes[-1],
        )
    links = {MANAGEMENT: Link(addresses=["203.0.113.10/24"]), **{port: Link() for port in ports}}
    if infiniband:
        links["ib0"] = Link(kind="infiniband", mtu=2044)
    return Kernel(links=links, nics=nics)
