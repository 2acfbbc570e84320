"""The parts of a configuration that bear on storage traffic. It holds no secret."""

import re
from typing import Literal

from pydantic import BaseModel, Field

Family = Literal["8q", "4q", "self_named"]
PolicyType = Literal["qos", "queuing", "network-qos"]
# Each setting's name to the line that makes it, as the switch prints it, so that an undo can resend it.
Lines = dict[str, str]

DEFAULT_CLASS = "class-default"
JUMBO_MTU = 9216

_BUILT_IN_POLICY = re.compile(r"default-[a-z0-9-]*policy")


class Entry(BaseModel):
    """One class within a policy."""

    name: str
    lines: Lines = Field(default_factory=dict)


class Config(BaseModel):
    hostname: str | None = None
    version: str | None = None
    # Which class names the chip uses. None if nothing shows it.
    family: Family | None = None
    lines: Lines = Field(default_factory=dict)
    system_qos: Lines = Field(default_factory=dict)
    vlans: set[int] = Field(default_factory=lambda: {1})
    stopped_vlans: set[int] = Field(default_factory=set)
    management_vlans: set[int] = Field(default_factory=set)
    # These two are keyed by type and name, as in "qos ROCE". A class-map's value is its match lines.
    class_maps: dict[str, list[str]] = Field(default_factory=dict)
    policies: dict[str, list[Entry]] = Field(default_factory=dict)
    interfaces: dict[str, Lines] = Field(default_factory=dict)
    routed_by_default: bool = False
    # The ports in PFC mode `auto` on which it came up. None where that was not read.
    negotiated: set[str] | None = None

    def lag_of(self, port: str) -> str | None:
        number = self.interfaces[port].get("channel-group")
        return f"port-channel{number.split()[1]}" if number else None

    def members(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for port in self.interfaces:
            if lag := self.lag_of(port):
                found.setdefault(lag, []).append(port)
        return found

    def lines_of(self, port: str) -> Lines:
        """With what a member inherits: it does not print its port-channel's policies or watchdog."""
        return self.interfaces[port] | self.interfaces.get(self.lag_of(port) or "", {})

    def attached(self, slot: str, lines: Lines | None = None) -> str | None:
        """The policy in a slot such as "qos input": a port's own, else the system's, unless built in."""
        line = (lines or {}).get(slot) or self.system_qos.get(slot)
        name = line and line.removeprefix(f"service-policy type {slot} ").split()[0]
        return None if not name or _BUILT_IN_POLICY.fullmatch(name) else name

    def is_routed(self, lines: Lines) -> bool:
        if "switchport" in lines:
            return lines["switchport"] == "no switchport"
        if lines.keys() & {"mode", "access", "native", "allowed"}:
            return False
        return "address" in lines or self.routed_by_default

    def to_native(self) -> dict[str, object]:
        """Sets are sorted, so that two reads of one configuration are equal."""
        dumped = self.model_dump()
        return {key: sorted(value) if isinstance(value, set) else value for key, value in dumped.items()}


def last_word(lines: Lines, key: str, default: str = "") -> str:
    return lines[key].rpartition(" ")[2] if key in lines else default


def last_number(lines: Lines, key: str, default: int) -> int:
    return int(last_word(lines, key, str(default)))
