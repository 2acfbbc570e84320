"""The parts of a configuration that bear on storage traffic. It holds no secret."""

from collections import defaultdict
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field, field_serializer

# Each setting's key to the line that makes it. A default is absent. A queue's keys start with its number.
Lines: TypeAlias = dict[str, str]
MapKind = Literal["cos", "dscp", "traffic-class"]

PFC = "priority-flow-control"
WATCHDOG = f"{PFC} pause watchdog"
ALLOWED = "switchport trunk allowed vlan"
ALL_VLANS = "1-4094"
# The key of a line that could not be understood.
UNREADABLE = "unreadable"
LARGEST_MTU = 9214
CONTROL_QUEUE = 7


def usual_class(priority: int) -> int:
    """EOS serves best effort from class 1, above class 0. This is its own inverse."""
    return 1 - priority if priority < 2 else priority


def default_target(kind: str, value: int) -> int:
    return value if kind == "traffic-class" else usual_class(value // 8 if kind == "dscp" else value)


def map_line(kind: str, value: int, target: int) -> str:
    return f"qos map {kind} {value} to {'tx-queue' if kind == 'traffic-class' else 'traffic-class'} {target}"


def argument(lines: Lines, key: str, default: str = "") -> str:
    """The last word of a setting's line."""
    return lines[key].split()[-1] if key in lines else default


class Config(BaseModel):
    # Maps have a key for each value, such as "dscp 26".
    lines: Lines = Field(default_factory=dict)
    interfaces: dict[str, Lines] = Field(default_factory=dict)
    profiles: dict[str, Lines] = Field(default_factory=dict)
    vlans: set[int] = Field(default_factory=lambda: {1})
    suspended_vlans: set[int] = Field(default_factory=set)
    management_vlans: set[int] = Field(default_factory=set)
    trunk_groups: dict[str, set[int]] = Field(default_factory=dict)
    # Each QoS policy-map, and whether it sets a class or a marking.
    policies: dict[str, bool] = Field(default_factory=dict)
    # `tx-queue` or `uc-tx-queue`, which depends on the chip. None if nothing shows it.
    queue_keyword: str | None = None
    counts_ecn: bool = False
    # The session whose commit is still to be confirmed.
    timed_session: str | None = None

    @field_serializer("vlans", "suspended_vlans", "management_vlans")
    def _sorted(self, numbers: set[int]) -> list[int]:
        return sorted(numbers)

    @field_serializer("trunk_groups")
    def _each_sorted(self, groups: dict[str, set[int]]) -> dict[str, list[int]]:
        return {name: sorted(numbers) for name, numbers in groups.items()}

    def lag_of(self, port: str) -> str | None:
        line = self.interfaces.get(port, {}).get("channel-group")
        return f"Port-Channel{line.split()[1]}" if line else None

    def members(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for port in self.interfaces:
            if lag := self.lag_of(port):
                found[lag].append(port)
        return dict(found)

    def profile_of(self, port: str) -> Lines:
        """The lines of the attached profile. One that is not defined is unreadable."""
        name = argument(self.interfaces.get(port, {}), "profile")
        return self.profiles.get(name, {UNREADABLE: "profile"}) if name else {}

    def inherited(self, port: str) -> Lines:
        """What a port gets from its profile, and under that from its LAG and the LAG's profile."""
        lag = self.lag_of(port) or ""
        return self.profile_of(lag) | self.interfaces.get(lag, {}) | self.profile_of(port)

    def resolved(self, port: str) -> Lines:
        return self.inherited(port) | self.interfaces.get(port, {})

    def is_routed(self, lines: Lines) -> bool:
        by_default = "default routed" in self.lines or "address" in lines
        return lines["switchport"] == "no switchport" if "switchport" in lines else by_default

    def target(self, kind: MapKind, value: int) -> int:
        line = self.lines.get(f"{kind} {value}")
        return int(line.split()[6]) if line else default_target(kind, value)

    def queue_of(self, priority: int) -> int:
        return self.target("traffic-class", self.target("cos", priority))

    def priority_of(self, traffic_class: int) -> int | None:
        """A class is known by a CoS that lands in it, by choice its usual one."""
        candidates = (usual_class(traffic_class), *range(8))
        return next((each for each in candidates if self.target("cos", each) == traffic_class), None)
