"""The files under /sys that show and set the card's state."""

import errno
import re
from collections.abc import Iterator

from lab.device import LabDevice
from lab.platforms.linux.kernel import Kernel, Nic
from lab.platforms.linux.setup import MANAGEMENT
from lab.platforms.linux.statistics import rdma_statistics
from lab.shell_machine import os_error

RDMA_CM = "/sys/kernel/config/rdma_cm"
INFINIBAND_DEVICE = "mlx5_9"


def card_files(kernel: Kernel, device: LabDevice, *, ofed: bool) -> dict[str, str]:
    files = {f"{RDMA_CM}/": ""}
    for name, link in kernel.links.items():
        files[f"/sys/class/net/{name}/mtu"] = f"{link.mtu}\n"
        if link.kind in ("ether", "infiniband"):
            files |= {f"/sys/class/net/{name}/{key}": f"{text}\n" for key, text in _net(kernel, device, name)}
        if link.kind == "infiniband":
            files[f"/sys/class/infiniband/{INFINIBAND_DEVICE}/node_type"] = "1: CA\n"
            files[f"/sys/class/infiniband/{INFINIBAND_DEVICE}/ports/1/link_layer"] = "InfiniBand\n"
    for name, nic in kernel.nics.items():
        files |= {path: f"{text}\n" for path, text in _rdma(nic, device, name)}
        files |= {path: f"{text}\n" for path, text in _settings(kernel, name, ofed=ofed)}
    return files


def _net(kernel: Kernel, device: LabDevice, name: str) -> Iterator[tuple[str, object]]:
    if nic := kernel.nics.get(name):
        yield from (("device/vendor", "0x15b3"), ("device/device", nic.card.pci_id))
        yield "speed", nic.card.speed_mbps if device.link_up(name) else -1
    elif name == MANAGEMENT:
        yield from (("device/vendor", "0x8086"), ("device/device", "0x1521"), ("speed", 1000))
    else:
        yield from (("device/vendor", "0x15b3"), ("device/device", "0x101b"), ("speed", 200_000))


def _rdma(nic: Nic, device: LabDevice, name: str) -> Iterator[tuple[str, object]]:
    folder = f"/sys/class/infiniband/{nic.rdma_device}"
    port = f"{folder}/ports/{nic.rdma_port}"
    yield f"{folder}/node_type", "1: CA"
    yield f"{port}/link_layer", "Ethernet"
    yield from ((f"{port}/gid_attrs/types/{index}", mode) for index, mode in enumerate(nic.card.roce_modes))
    yield from ((f"{port}/{key}", n) for key, n in rdma_statistics(nic, device.counters(name)).items())


def _settings(kernel: Kernel, name: str, *, ofed: bool) -> Iterator[tuple[str, object]]:
    """The files that can be written."""
    nic = kernel.nics[name]
    if nic.rdma_device in kernel.configfs:
        yield f"{RDMA_CM}/{nic.rdma_device}/ports/{nic.rdma_port}/default_roce_mode", nic.roce_mode
        yield f"{RDMA_CM}/{nic.rdma_device}/ports/{nic.rdma_port}/default_roce_tos", nic.tos
    if ofed and not nic.card.mlx4:
        ecn = f"/sys/class/net/{name}/ecn"
        for priority in range(8):
            yield f"{ecn}/roce_np/enable/{priority}", int(nic.notification_point)
            yield f"{ecn}/roce_rp/enable/{priority}", int(priority in nic.reaction_points)
        yield f"{ecn}/roce_np/cnp_dscp", nic.cnp_dscp
        yield f"{ecn}/roce_np/cnp_802p_prio", nic.cnp_priority
        shown = "" if nic.traffic_class is None else f"Global tclass={nic.traffic_class}"
        yield f"/sys/class/infiniband/{nic.rdma_device}/tc/1/traffic_class", shown


def write(kernel: Kernel, path: str, text: str, *, ofed: bool) -> None:
    for name, nic in kernel.nics.items():
        if path in dict(_settings(kernel, name, ofed=ofed)):
            return _store(nic, path, text.strip())
    raise os_error(errno.EACCES)


def _store(nic: Nic, path: str, text: str) -> None:
    def number(smallest: int, largest: int) -> int:
        if not re.fullmatch(r"-?\d+", text) or not smallest <= int(text) <= largest:
            raise os_error(errno.EINVAL)
        return int(text)

    match path.split("/")[-3:]:
        case [*_, "default_roce_mode"]:
            if text not in nic.card.roce_modes:
                raise os_error(errno.EINVAL)
            nic.roce_mode = text
        case [*_, "default_roce_tos"]:
            nic.tos = number(0, 255)
        case [*_, "traffic_class"]:
            nic.traffic_class = None if number(-1, 255) < 0 else int(text)
        case [*_, "cnp_dscp"]:
            nic.cnp_dscp = number(0, 63)
        case [*_, "cnp_802p_prio"]:
            nic.cnp_priority = number(0, 7)
        case ["roce_np", _, _]:
            # Eight files, one switch.
            nic.notification_point = bool(number(0, 1))
        case [*_, priority]:
            others = nic.reaction_points - {int(priority)}
            nic.reaction_points = others | {int(priority)} if number(0, 1) else others
