"""The part of a configuration that Dropless reads, with each line kept as typed so that it can be restored."""

from collections import defaultdict
from typing import cast

from pydantic import BaseModel, JsonValue, field_serializer

# The words that name a setting, to its whole line.
Lines = dict[str, str]
# A map, profile or policy: its own lines under OWN, and those of each class under the line that enters it.
Body = dict[str, Lines]
OWN = ""
# Among some lines, the mark that one of them could not be read.
UNREADABLE = "unreadable"


class Config(BaseModel):
    hostname: str | None = None
    version: str | None = None
    lines: Lines = {}
    # What a port runs where it has no line of its own. This varies by model and release.
    defaults: Lines = {}
    interfaces: dict[str, Lines] = {}
    # By header, such as "dcb-map ROCE".
    objects: dict[str, Body] = {}
    vlans: set[int] = {1}
    management_vlans: set[int] = set()
    tagged: dict[str, set[int]] = {}
    untagged: dict[str, int] = {}
    lag_of: dict[str, str] = {}
    peer_links: set[str] = set()
    # Breakout lanes whose names do not show their cage.
    cage_of: dict[str, str] = {}
    # OS9's egress queue for each priority.
    queues: list[int] | None = None

    @field_serializer("vlans", "management_vlans", "peer_links")
    def _in_order(self, members: set[int] | set[str]) -> list[int] | list[str]:
        return cast(list[int] | list[str], sorted(members))

    @field_serializer("tagged")
    def _each_in_order(self, tagged: dict[str, set[int]]) -> dict[str, list[int]]:
        return {port: sorted(vlans) for port, vlans in tagged.items() if vlans}

    def members(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for port in self.interfaces.keys() & self.lag_of.keys():
            found[self.lag_of[port]].append(port)
        return {lag: sorted(ports) for lag, ports in found.items()}

    def to_native(self) -> dict[str, JsonValue]:
        """Without descriptions, which are free text and bear on no plan."""
        interfaces = {
            name: {key: line for key, line in lines.items() if key not in ("description", "name")}
            for name, lines in self.interfaces.items()
        }
        return {
            **self.model_dump(mode="json", exclude={"interfaces"}),
            "interfaces": cast(JsonValue, interfaces),
        }


def value(lines: Lines, key: str) -> str | None:
    """What follows a setting's name. None if the line is absent or negated."""
    line = lines.get(key, "")
    return line[len(key) :].strip() if line.startswith(key) else None


def number(lines: Lines, key: str) -> int | None:
    text = value(lines, key)
    return int(text.split()[0]) if text else None


def is_readable(body: Body) -> bool:
    return not any(UNREADABLE in lines for lines in body.values())


def addresses(lines: Lines) -> list[str]:
    return sorted(key.split()[2] for key in lines if key.startswith("ip address "))
