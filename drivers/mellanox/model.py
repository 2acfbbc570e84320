"""The part of a configuration that Dropless reads. The switch lists only what differs from its defaults."""

import re
from collections import defaultdict
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Chip = Literal["spectrum", "switchx"]
# One interface's settings, such as {"mtu": "9216", "ets 3": "wrr 50"}.
Lines = dict[str, str]

KINDS = {"Eth": "ethernet", "Po": "port-channel", "Mpo": "mlag-port-channel"}
PORT_NAME = r"Eth[0-9]{1,2}/[0-9]{1,3}(?:/[0-9])?|(?:Po|Mpo)[0-9]{1,4}"
UNREADABLE = "unreadable"
ALL_VLANS = (1 << 4095) - 2
# What a LAG and its members do not share.
_OWN = ("description", "shutdown", "speed", "lag", "address")

_COMMON = {
    "receive": "off",
    "send": "off",
    "mode": "access",
    "access": "1",
    "pfc": "auto",
    "trust": "L2",
    **{f"dscp {dscp}": str(dscp // 8) for dscp in range(64)},
    **{f"pcp {pcp}": str(pcp) for pcp in range(8)},
}
_SWITCHX = _COMMON | {f"class {priority}": str(priority // 2) for priority in range(8)}
_SPECTRUM = (
    _COMMON
    | {f"class {priority}": str(priority) for priority in range(8)}
    | {f"ets {queue}": f"wrr {12 + queue % 2}" for queue in range(8)}
)
# NVIDIA documents classes 3 and 6. That the rest share class 0 is inferred from class 3's 50%.
_ROCE = (
    _COMMON
    | {f"class {priority}": str(priority if priority in (3, 6) else 0) for priority in range(8)}
    | {f"ets {queue}": "wrr 50" if queue in (0, 3) else "strict" for queue in range(8)}
    | {"trust": "L3", "ecn 3": "ecn minimum-absolute 150 maximum-absolute 1500"}
)
EQUAL_BANDWIDTH = (25, 25, 25, 25)


def is_data_port(name: str) -> bool:
    return re.fullmatch(PORT_NAME, name) is not None


def interface(port: str) -> str:
    """Eth1/1 as `interface ethernet 1/1`."""
    kind = port.rstrip("0123456789/")
    return f"interface {KINDS[kind]} {port.removeprefix(kind)}"


def allowed_vlans(lines: Lines) -> int:
    """A bit for each VLAN, so that a long run of `allowed-vlan add` lines costs no more than its length."""
    if "allowed" in lines:
        return int(lines["allowed"], 16)
    return ALL_VLANS if lines.get("mode") == "trunk" else 0


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid")

    chip: Chip
    hostname: str | None = None
    release: str | None = None
    interfaces: dict[str, Lines] = Field(default_factory=dict)
    # A bit for each VLAN.
    vlan_bits: str = "2"
    management_vlans: list[int] = Field(default_factory=list)
    mlag_domain: str | None = None
    lldp: bool | None = None
    # With these off, `vlan 100` opens no mode to leave.
    prefix_modes: bool = True

    pfc_enabled: bool = False
    pfc_listed: list[int] = Field(default_factory=list)
    roce: str | None = None
    # Each traffic pool of that type, to the priorities mapped to it.
    lossless_pools: dict[str, list[int]] = Field(default_factory=dict)
    advanced_buffers: bool = False
    ets_enabled: bool = True
    bandwidth: tuple[int, ...] = EQUAL_BANDWIDTH

    # What only a live switch can tell: the ports in `auto` that run PFC, the priorities that a
    # lossless pool pauses, and the MTU of ports with no line for it.
    negotiated: list[str] | None = None
    pooled: list[int] | None = None
    unlisted_mtu: dict[str, int] = Field(default_factory=dict)

    @property
    def defaults(self) -> Lines:
        return _SWITCHX if self.chip == "switchx" else _ROCE if self.roce else _SPECTRUM

    @property
    def vlans(self) -> list[int]:
        return [vlan for vlan, bit in enumerate(f"{int(self.vlan_bits, 16):b}"[::-1]) if bit == "1"]

    @property
    def pfc_owner(self) -> str | None:
        """The line that sets the paused priorities in place of the `dcb` commands."""
        if self.roce:
            return f"roce {self.roce}"
        listed = {*self.pfc_listed} if self.pfc_enabled else set()
        pools = (name for name, priorities in self.lossless_pools.items() if {*priorities} - listed)
        return next((f"traffic pool {name} type lossless" for name in pools), None)

    def paused_priorities(self) -> set[int] | None:
        if self.pfc_owner and not self.roce and self.pooled is None:
            return None
        listed = self.pfc_listed if self.pfc_enabled else ()
        return {*listed, *(self.pooled or ()), *[3] * (self.roce == "lossless")}

    def members(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, lines in self.interfaces.items():
            if "lag" in lines:
                found[lines["lag"]].append(name)
        return {lag: sorted(names, key=port_order) for lag, names in found.items()}

    def lines_of(self, port: str, members: dict[str, list[str]]) -> Lines:
        """A LAG's lines win over its members', where the switch lists some of them instead."""
        own = self.interfaces[port]
        member = self.interfaces[members[port][0]] if port in members else own
        lag = self.interfaces.get(own.get("lag", port), {})
        return {key: value for key, value in (member | lag).items() if not key.startswith(_OWN)}


def port_order(name: str) -> tuple[int, list[int]]:
    return "EPMm".find(name[0]), [int(number) for number in re.findall(r"[0-9]+", name)]
