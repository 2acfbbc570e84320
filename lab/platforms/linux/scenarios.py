"""Starting states: a working storage port, and a random host."""

import random

from lab.platforms.linux.iproute import MAX_NAME
from lab.platforms.linux.kernel import SOCKET_PRIORITY, Kernel, Link, Nic
from lab.wire import Lossless, StoragePort


def carry_storage(kernel: Kernel, port: str, storage: StoragePort) -> None:
    top = kernel.links[port].master or port
    kernel.set_mtu(top, storage.mtu)
    link = _vlan(kernel, top, storage.vlan) if storage.tagged else kernel.links[top]
    link.mtu = storage.mtu
    if storage.address:
        for other in kernel.above(port):
            other.addresses = []
        link.addresses = [storage.address]
    nic = kernel.nics[port]
    # As on any host where someone has looked at the ToS by hand.
    kernel.configfs.add(nic.rdma_device)
    if storage.lossless:
        _make_lossless(nic, link, storage.lossless)


def _vlan(kernel: Kernel, parent: str, vlan: int) -> Link:
    name = f"{parent}.{vlan}" if len(f"{parent}.{vlan}") <= MAX_NAME else f"vlan{vlan}"
    return kernel.links.setdefault(name, Link(kind="vlan", parent=parent, vlan=vlan))


def _make_lossless(nic: Nic, link: Link, design: Lossless) -> None:
    shares = {design.priority: design.share_percent}
    if design.cluster_priority is not None:
        shares[design.cluster_priority] = design.cluster_percent
    nic.host_dcbx, nic.roce_mode, nic.traffic_class = True, nic.card.roce_modes[-1], None
    nic.follow(frozenset({design.priority}), shares)
    nic.app = {}
    if design.marking == "dscp":
        for dscp in range(64):
            nic.add_app(dscp, dscp >> 3)
        nic.add_app(design.dscp, design.priority)
        nic.tos, nic.cnp_dscp = design.dscp << 2 | 2, design.cnp_dscp
        nic.prio_tc[design.cnp_dscp >> 3] = design.cnp_dscp >> 3
    elif link.kind == "vlan":
        link.egress_map = dict.fromkeys(SOCKET_PRIORITY, design.priority)
    if design.ecn:
        nic.notification_point = True
        nic.reaction_points |= {design.priority}


def randomise(kernel: Kernel, chance: random.Random, *, ofed: bool) -> None:
    for port, nic in kernel.nics.items():
        top = kernel.links[port].master or port
        kernel.set_mtu(top, chance.choice([1500, 4200, 9000, 9216]))
        for vlan in chance.sample([20, 30, 101, 102], chance.randint(0, 2)):
            _vlan(kernel, top, vlan).mtu = chance.choice([1500, kernel.links[top].mtu])
        kernel.configfs.add(nic.rdma_device)
        _randomise_dcb(nic, chance)
        nic.tos = chance.choice([0, 0, 96, 106, 186])
        nic.roce_mode = chance.choice(nic.card.roce_modes)
        if ofed:
            nic.host_dcbx = chance.random() > 0.25
        if ofed and not nic.card.mlx4:
            nic.notification_point = chance.random() > 0.3
            nic.reaction_points = frozenset(chance.sample(range(8), chance.choice([0, 4, 8])))
            nic.cnp_dscp = chance.choice([48, 48, 40])
            nic.traffic_class = chance.choice([None, None, 98, 106])


def _randomise_dcb(nic: Nic, chance: random.Random) -> None:
    nic.set_pause(chance.random() > 0.5, chance.random() > 0.5)
    shared = chance.sample(range(1, 8), chance.randint(0, 3))
    nic.follow(
        frozenset(chance.sample(range(8), chance.randint(0, 2))),
        {priority: chance.choice([5, 10, 30]) for priority in shared},
    )
    if shared and chance.random() > 0.5:
        nic.prio_tc[chance.randrange(1, 8)] = chance.randrange(8)
    if not nic.card.mlx4 and chance.random() > 0.5:
        for dscp in range(64) if chance.random() > 0.5 else ():
            nic.add_app(dscp, dscp >> 3)
        for dscp in chance.sample([10, 24, 26, 46, 48], 2):
            nic.add_app(dscp, chance.randrange(8))
