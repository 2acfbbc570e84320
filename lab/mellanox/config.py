"""A switch's configuration database. It holds only what differs from the defaults."""

import re
from dataclasses import dataclass, field
from typing import Any

ALL_VLANS = frozenset(range(1, 4095))
KINDS = {"ethernet": "Eth", "port-channel": "Po", "mlag-port-channel": "Mpo"}

_COMMON: dict[str, Any] = {
    "mtu": 1500,
    "receive": "off",
    "send": "off",
    "mode": "access",
    "access": 1,
    "pfc": "auto",
    "trust": "L2",
    "watchdog": False,
    "routed": False,
    **{f"dscp {dscp}": dscp // 8 for dscp in range(64)},
    **{f"pcp {pcp} dei {dei}": pcp for pcp in range(8) for dei in (0, 1)},
}
_SWITCHX = _COMMON | {f"class {priority}": priority // 2 for priority in range(8)}
_SPECTRUM = (
    _COMMON
    | {f"class {priority}": priority for priority in range(8)}
    | {f"ets {queue}": f"wrr {12 + queue % 2}" for queue in range(8)}
)
_ROCE = (
    _COMMON
    | {f"class {priority}": priority if priority in (3, 6) else 0 for priority in range(8)}
    | {f"ets {queue}": "wrr 50" if queue in (0, 3) else "strict" for queue in range(8)}
    | {"trust": "L3", "ecn 3": "ecn minimum-absolute 150 maximum-absolute 1500"}
)


def ports_argument(words: list[str]) -> tuple[list[str], int]:
    """`ethernet 1/1-1/4` or `port-channel 1-2`, as the names that show commands use."""
    kinds = [short for kind, short in KINDS.items() if kind.startswith(words[0])]
    stem = r"1/(?:\d+/)?" if kinds == ["Eth"] else ""
    found = re.fullmatch(rf"({stem})(\d{{1,4}})(?:-\1(\d{{1,4}}))?", "".join(words[1:2]))
    if len(kinds) != 1 or not found or not 1 <= int(found[2]) <= int(found[3] or found[2]) <= 4096:
        raise ValueError("not a port")
    return [f"{kinds[0]}{found[1]}{n}" for n in range(int(found[2]), int(found[3] or found[2]) + 1)], 2


def spelt(port: str) -> str:
    """Eth1/1 as `ethernet 1/1`."""
    return next(f"{kind} {port[len(short) :]}" for kind, short in KINDS.items() if port.startswith(short))


@dataclass
class Config:
    spectrum: bool
    hostname: str
    ports: dict[str, dict[str, Any]]
    vlans: set[int] = field(default_factory=lambda: {1})
    pfc_enabled: bool = False
    pfc_priorities: set[int] = field(default_factory=set)
    roce: str | None = None
    lldp: bool = False
    ets_enabled: bool = True
    bandwidth: tuple[int, ...] = (25, 25, 25, 25)
    prefix_modes: bool = True
    # Lines that mean nothing to the lab, kept as they were loaded.
    other: list[str] = field(default_factory=list)

    def default(self, port: str, key: str) -> Any:
        if key == "allowed":
            return ALL_VLANS if self.get(port, "mode") == "trunk" else frozenset()
        if key == "shutdown":
            return port.startswith("Mpo")
        return (_ROCE if self.roce else _SPECTRUM if self.spectrum else _SWITCHX).get(key)

    def own(self, port: str, key: str) -> Any:
        return self.ports[port][key] if key in self.ports[port] else self.default(port, key)

    def get(self, port: str, key: str) -> Any:
        """A LAG's member runs the LAG's settings."""
        return self.own(self.ports[port].get("lag", port), key)

    def put(self, port: str, key: str, value: Any) -> None:
        self.ports[port][key] = value
        if value == self.default(port, key):
            del self.ports[port][key]

    def members(self, lag: str) -> list[str]:
        return [port for port, own in self.ports.items() if own.get("lag") == lag]

    def is_enabled(self, port: str) -> bool:
        return not self.own(port, "shutdown") and not self.get(port, "shutdown")

    def has_pause(self, port: str) -> bool:
        return "on" in (self.get(port, "receive"), self.get(port, "send"))

    def paused_priorities(self) -> frozenset[int]:
        listed = self.pfc_priorities if self.pfc_enabled else set()
        return frozenset(listed | {3} if self.roce == "lossless" else listed)

    def carried_vlans(self, port: str) -> tuple[int | None, frozenset[int]]:
        """The untagged VLAN, then the tagged ones."""
        if self.get(port, "routed"):
            return None, frozenset()
        if self.get(port, "ipl"):
            return None, frozenset(self.vlans)
        untagged = None if self.get(port, "mode") == "trunk" else self.get(port, "access")
        return untagged, frozenset(self.vlans & self.get(port, "allowed")) - {untagged}
