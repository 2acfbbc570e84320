"""The commands that write each setting. Plans, their undo and boot scripts all use these."""

import re
from collections.abc import Iterable, Mapping

from drivers.platforms.linux.model import DEFAULT_DSCP_MAP, MLX5, PRIORITIES, ROCE_MODES, Ets, Nic, Rdma
from lossless.state import Pause, RdmaTransport

# Names like these need no quoting in a shell, a path or a unit. A plan refuses any other.
PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
LOAD_RDMA_CM = "modprobe rdma_cm"
PAUSE_FLAGS: dict[Pause, str] = {
    "off": "rx off tx off",
    "receive": "rx on tx off",
    "send": "rx off tx on",
    "both": "rx on tx on",
}
_MODE_NAMES = {transport: name for name, transport in ROCE_MODES.items()}


def mtu(link: str, size: int) -> str:
    return f"ip link set dev {link} mtu {size}"


def add_vlan(parent: str, name: str, vlan: int) -> str:
    return f"ip link add link {parent} name {name} up type vlan id {vlan}"


def add_address(link: str, cidr: str) -> str:
    """Unlike `add`, `replace` succeeds when the address is there already."""
    return f"ip address replace {cidr} dev {link}"


def delete_address(link: str, cidr: str) -> str:
    return f"ip address del {cidr} dev {link}"


def egress_map(link: str, priorities: Mapping[int, int]) -> str:
    return f"ip link set dev {link} type vlan egress-qos-map {_pairs(sorted(priorities.items()))}"


def pause(port: str, setting: Pause) -> str:
    return f"ethtool -A {port} {PAUSE_FLAGS[setting]}"


def dcbx(port: str, nic: Nic, *, willing: bool) -> str | None:
    """None where the tool cannot do it: dcb has no way to hand DCBX back to the firmware."""
    if nic.tool == "mlnx_qos":
        return f"mlnx_qos -i {port} --dcbx {'fw' if willing else 'os'}"
    return None if willing else f"dcb dcbx set dev {port} host ieee"


def pfc(port: str, nic: Nic, priorities: tuple[int, ...]) -> str:
    if nic.tool == "mlnx_qos":
        return f"mlnx_qos -i {port} --pfc {_listed(int(each in priorities) for each in PRIORITIES)}"
    return f"dcb pfc set dev {port} prio-pfc all:off {_pairs((each, 'on') for each in priorities)}".rstrip()


def ets(port: str, nic: Nic, table: Ets) -> str:
    """Shares belong to classes, so they are never written without the priorities' classes."""
    if nic.tool == "mlnx_qos":
        return (
            f"mlnx_qos -i {port} --prio_tc {_listed(table.classes)} "
            f"--tsa {_listed(table.algorithms)} --tcbw {_listed(table.shares)}"
        )
    return (
        f"dcb ets set dev {port} prio-tc {_pairs(enumerate(table.classes))} "
        f"tc-tsa {_pairs(enumerate(table.algorithms))} tc-bw {_pairs(enumerate(table.shares))}"
    )


def trust_dscp(port: str) -> str:
    return f"mlnx_qos -i {port} --trust dscp"


def trust_pcp(port: str, nic: Nic) -> str:
    return (
        f"mlnx_qos -i {port} --trust pcp" if nic.tool == "mlnx_qos" else f"dcb app flush dev {port} dscp-prio"
    )


def map_dscp(port: str, nic: Nic, entries: Mapping[int, int]) -> list[str]:
    ordered = sorted(entries.items())
    if nic.tool == "mlnx_qos":
        return [f"mlnx_qos -i {port} --dscp2prio set,{dscp},{priority}" for dscp, priority in ordered]
    # mlx5 drops the old entry by itself, after which `replace` fails to find it and reports an error.
    verb = "add" if nic.driver == MLX5 else "replace"
    return [f"dcb app {verb} dev {port} dscp-prio {_pairs(ordered)}"]


def unmap_dscp(port: str, nic: Nic, dscp: int, priority: int) -> str:
    if nic.tool == "mlnx_qos":
        return f"mlnx_qos -i {port} --dscp2prio del,{dscp},{priority}"
    return f"dcb app del dev {port} dscp-prio {dscp}:{priority}"


def whole_dscp_map(port: str, nic: Nic, entries: Mapping[int, int]) -> list[str]:
    """Gives a port that trusts 802.1p exactly these entries."""
    if nic.tool == "mlnx_qos" and entries.keys() == DEFAULT_DSCP_MAP.keys():
        return [trust_dscp(port), *map_dscp(port, nic, dict(entries.items() - DEFAULT_DSCP_MAP.items()))]
    return map_dscp(port, nic, entries)


def ecn(port: str, point: str, priority: int, *, on: bool) -> str:
    return f"echo {int(on)} > /sys/class/net/{port}/ecn/roce_{point}/enable/{priority}"


def cnp_dscp(port: str, dscp: int) -> str:
    return f"echo {dscp} > /sys/class/net/{port}/ecn/roce_np/cnp_dscp"


def roce_mode(rdma: Rdma, transport: RdmaTransport) -> str:
    return f'echo "{_MODE_NAMES[transport]}" > {rdma.path("mode")}'


def tos(rdma: Rdma, value: int) -> str:
    return f"echo {value} > {rdma.path('tos')}"


def forced_tos(rdma: Rdma, value: int) -> str:
    return f"echo {value} > {rdma.forced_tos_path}"


def _listed(values: Iterable[object]) -> str:
    return ",".join(map(str, values))


def _pairs(pairs: Iterable[tuple[int, object]]) -> str:
    return " ".join(f"{key}:{value}" for key, value in pairs)
