"""Reads the cards: DCB by either tool, pause, ECN and the RDMA defaults."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from drivers.platforms.linux import mlnx_qos
from drivers.platforms.linux.commands import PAUSE_FLAGS
from drivers.platforms.linux.model import MLX4, PRIORITIES, ROCE_MODES, Ets, Nic, Rdma
from drivers.replies import whole_number
from drivers.sections import NOT_INSTALLED, Sections
from lossless.state import Adapter, Pause, RdmaTransport
from lossless.values import UNSUPPORTED, Reading

T = TypeVar("T")

RDMA_LINKS = "rdma -j link"
_MELLANOX = "0x15b3"
_MODELS = {
    "0x1003": "ConnectX-3",
    "0x1007": "ConnectX-3 Pro",
    "0x1013": "ConnectX-4",
    "0x1015": "ConnectX-4 Lx",
    "0x1017": "ConnectX-5",
    "0x1019": "ConnectX-5 Ex",
    "0x101b": "ConnectX-6",
    "0x101d": "ConnectX-6 Dx",
    "0x101f": "ConnectX-6 Lx",
    "0x1021": "ConnectX-7",
}


def labelled(text: str) -> dict[str, str]:
    """The `name: value` lines that ethtool prints."""
    pairs = (line.partition(":") for line in text.splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def read_adapter(sections: Sections, sysfs: Mapping[str, str], port: str) -> Adapter | None:
    """Named by its PCI address less the function, which is all that tells a card's ports apart."""
    vendor, model = (sysfs.get(f"/sys/class/net/{port}/device/{file}", "") for file in ("vendor", "device"))
    known_model = _MODELS.get(model) if vendor == _MELLANOX else None

    def parse(text: str) -> Adapter:
        info = labelled(text)
        return Adapter(
            name=re.sub(r"\.[0-7]$", "", info.get("bus-info", "")) or port,
            model=known_model or (f"PCI {vendor[2:]}:{model[2:]}" if model else None),
            driver=info["driver"],
            driver_version=info.get("version") or None,
            # Mellanox adds the board's identifier in brackets.
            firmware=info.get("firmware-version", "").partition(" (")[0] or None,
        )

    return sections.parse(f"ethtool -i {port}", parse)


def read_nic(sections: Sections, sysfs: Mapping[str, str], port: str, driver: str | None) -> Nic:
    command = f"mlnx_qos -i {port} -a"
    if sections[command].status:
        nic = _read_dcb(sections, port)
    else:
        nic, unread = sections.parse(command, mlnx_qos.parse) or (Nic(tool="mlnx_qos"), [])
        if unread:
            sections.note(command, f"gave no readable {' or '.join(unread)}")
    nic.driver = driver
    nic.pause = _if_supported(sections, f"ethtool -a {port}", lambda key: sections.parse(key, _pause))
    if driver == MLX4:
        nic.dscp = UNSUPPORTED
    _read_ecn(sections, sysfs, port, nic)
    return nic


def read_rdma(sections: Sections, sysfs: Mapping[str, str]) -> list[Rdma] | None:
    """Ethernet ports only. InfiniBand ones are left alone."""
    if not any(path.startswith("/sys/class/infiniband/") for path in sysfs):
        return []

    def parse(links: Any) -> list[Rdma]:
        ports = (
            Rdma(device=each["ifname"], port=each["port"], netdev=each.get("netdev", "")) for each in links
        )
        ethernet = [each for each in ports if sysfs.get(f"{_port_folder(each)}/link_layer") == "Ethernet"]
        return [_with_defaults(each, sysfs) for each in ethernet if each.netdev]

    return sections.parse_json(RDMA_LINKS, parse)


def _port_folder(rdma: Rdma) -> str:
    return f"/sys/class/infiniband/{rdma.device}/ports/{rdma.port}"


def _with_defaults(rdma: Rdma, sysfs: Mapping[str, str]) -> Rdma:
    gid_types = {sysfs.get(f"{_port_folder(rdma)}/gid_attrs/types/{index}") for index in range(4)}
    transports: list[RdmaTransport] = [each for name, each in ROCE_MODES.items() if name in gid_types]
    if "RNIC" in sysfs.get(f"/sys/class/infiniband/{rdma.device}/node_type", ""):
        transports = ["iwarp"]
    forced = re.search(r"Global tclass=([0-9]+)", sysfs.get(rdma.forced_tos_path, ""))
    mode = ROCE_MODES.get(sysfs.get(rdma.path("mode"), ""))
    return Rdma(
        device=rdma.device,
        port=rdma.port,
        netdev=rdma.netdev,
        transports=tuple(transports),
        visible=rdma.path("mode") in sysfs,
        transport=transports[0] if len(transports) == 1 else mode,
        tos=whole_number(sysfs.get(rdma.path("tos"))),
        forced_tos=int(forced[1]) if forced else None,
    )


def _if_supported(sections: Sections, key: str, read: Callable[[str], T | None]) -> Reading[T]:
    text, status = sections[key]
    return UNSUPPORTED if status and "not supported" in text else read(key)


def _pause(text: str) -> Pause:
    shown = labelled(text)
    flags = f"rx {shown['RX']} tx {shown['TX']}"
    return {spelt: pause for pause, spelt in PAUSE_FLAGS.items()}[flags]


def _read_dcb(sections: Sections, port: str) -> Nic:
    def show(subject: str, field: str, parser: Callable[[Any], object]) -> Any:
        def checked(document: Any) -> Any:
            return getattr(Nic.model_validate({field: parser(document)}), field)

        key = f"dcb -j {subject} show dev {port}"
        return _if_supported(sections, key, lambda key: sections.parse_json(key, checked))

    nvidia = sections[f"mlnx_qos -i {port} -a"]
    if sections[f"dcb -j pfc show dev {port}"].status == NOT_INSTALLED:
        if "not supported" not in nvidia.text:
            sections.note(f"dcb -j pfc show dev {port}", "is not installed, and mlnx_qos did not answer")
            return Nic()
        pfc = UNSUPPORTED
    else:
        pfc = show("pfc", "pfc", _dcb_pfc)
    if pfc == UNSUPPORTED:
        return Nic(willing=UNSUPPORTED, pfc=UNSUPPORTED, ets=UNSUPPORTED, dscp=UNSUPPORTED)
    return Nic(
        pfc=pfc,
        ets=show("ets", "ets", _dcb_ets),
        dscp=show("app", "dscp", lambda shown: {entry[0]: entry[1] for entry in shown.get("dscp_prio", ())}),
        willing=show("dcbx", "willing", lambda flags: not flags.get("host")),
    )


def _dcb_pfc(shown: Any) -> list[int]:
    return [priority for priority, on in zip(PRIORITIES, shown["prio_pfc"], strict=True) if on is True]


def _dcb_ets(shown: Any) -> Ets:
    # NVIDIA's driver reports 100 for a class without a share, which dcb refuses to write back.
    pairs = zip(shown["tc_tsa"], shown["tc_bw"], strict=True)
    shares = tuple(share if algorithm == "ets" else 0 for algorithm, share in pairs)
    return Ets(classes=shown["prio_tc"], algorithms=shown["tc_tsa"], shares=shares)


def _read_ecn(sections: Sections, sysfs: Mapping[str, str], port: str, nic: Nic) -> None:
    folder = f"/sys/class/net/{port}/ecn"
    flags = {
        point: [sysfs.get(f"{folder}/roce_{point}/enable/{priority}") for priority in PRIORITIES]
        for point in ("np", "rp")
    }
    seen = {*flags["np"], *flags["rp"]}
    cnp_dscp = whole_number(sysfs.get(f"{folder}/roce_np/cnp_dscp"))
    if seen == {None}:
        nic.notifies = nic.reacts = nic.cnp_dscp = UNSUPPORTED
    elif seen <= {"0", "1"} and cnp_dscp in range(64):
        nic.notifies, nic.reacts = (
            tuple(priority for priority in PRIORITIES if flags[point][priority] == "1") for point in flags
        )
        nic.cnp_dscp = cnp_dscp
    else:
        sections.note(f"grep -H . {folder}", "gave values that could not be understood")
