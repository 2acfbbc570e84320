"""What each type of policy does, in the switch's own terms: qos-groups."""

import re
from dataclasses import dataclass, field
from typing import Literal

from drivers.config_text import expand_numbers
from drivers.platforms.nxos.model import DEFAULT_CLASS, Config, Entry, Family, PolicyType, last_number
from drivers.platforms.nxos.parser import UNREADABLE
from lossless.state import Ecn

MarkingKind = Literal["cos", "dscp"]
Marking = tuple[MarkingKind, int]

DEFAULT_MTU = 1500

_BUILT_IN_CLASS = re.compile(r"c-(?:(?:out|in)-)?(?:8q-)?n?q(?:([1-7])|-default)")
_DSCP_NAMES = {
    "default": 0,
    "ef": 46,
    **{f"cs{level}": level * 8 for level in range(8)},
    **{f"af{level}{drop}": level * 8 + drop * 2 for level in range(1, 5) for drop in range(1, 4)},
}
_PRECEDENCE_NAMES = "routine priority immediate flash flash-override critical internet network".split()  # noqa: SIM905
_THRESHOLD = r"-threshold ([0-9]{1,9}) (bytes|kbytes|mbytes)"
_PAUSE_BUFFER = re.compile(
    r"pause buffer-size ([0-9]{1,9}) (pause-threshold ([0-9]{1,9}) resume-threshold [0-9]{1,9})"
)
_UNIT_BYTES = {"bytes": 1, "kbytes": 1024, "mbytes": 1024 * 1024}


def top_group(family: Family | None) -> int:
    return 3 if family == "4q" else 7


def entries_of(config: Config, kind: PolicyType, name: str | None) -> list[Entry] | None:
    """Empty for no policy. None for one that is attached but not defined, or not understood."""
    entries = config.policies.get(f"{kind} {name}") if name else []
    broken = UNREADABLE in config.system_qos or any(UNREADABLE in entry.lines for entry in entries or ())
    return None if broken else entries


def group_of(config: Config, kind: PolicyType, class_name: str) -> int | None:
    """The qos-group that a queuing or network-qos class stands for."""
    for line in config.class_maps.get(f"{kind} {class_name}", ()):
        if match := re.fullmatch(r"match qos-group ([0-7])", line):
            return int(match[1])
    if match := _BUILT_IN_CLASS.fullmatch(class_name):
        return int(match[1] or 0)
    return {DEFAULT_CLASS: 0, "class-fcoe": 1}.get(class_name)


def markings_of(config: Config, class_name: str) -> tuple[set[Marking], bool]:
    """What a qos class matches, and whether that is all: an access list, for one, is not followed."""
    lines = config.class_maps.get(
        f"qos {class_name}", ["match cos 3"] if class_name == "class-fcoe" else None
    )
    found: set[Marking] = set()
    complete = lines is not None
    for line in lines or ():
        _, kind, *values = line.replace("match ip ", "match ").replace(",", " ").split()
        try:
            if kind == "cos":
                found.update(("cos", cos) for cos in expand_numbers(" ".join(values), 7))
            elif kind == "dscp":
                numbers = " ".join(str(_DSCP_NAMES.get(value, value)) for value in values)
                found.update(("dscp", dscp) for dscp in expand_numbers(numbers, 63))
            elif kind == "precedence":
                levels = (
                    _PRECEDENCE_NAMES.index(each) if each in _PRECEDENCE_NAMES else each for each in values
                )
                for level in expand_numbers(" ".join(map(str, levels)), 7):
                    found.update(("dscp", dscp) for dscp in range(level * 8, level * 8 + 8))
            else:
                complete = False
        except ValueError:
            complete = False
    return found, complete


@dataclass(slots=True)
class Classification:
    """A `type qos` policy. The first class that matches a marking takes it."""

    takers: dict[Marking, Entry] = field(default_factory=dict)
    default_group: int = 0
    # Whether some class picks a qos-group by something other than a marking.
    opaque: bool = False

    def group(self, marking: Marking) -> int:
        taker = self.takers.get(marking)
        return last_number(taker.lines, "group", 0) if taker else self.default_group

    def cos_groups(self) -> dict[int, int]:
        """Each CoS that a class of its own sends to a group other than the default."""
        groups = {value: self.group((kind, value)) for kind, value in sorted(self.takers) if kind == "cos"}
        return {cos: group for cos, group in groups.items() if group}


def classification(config: Config, name: str | None) -> Classification | None:
    entries = entries_of(config, "qos", name)
    if entries is None:
        return None
    policy = Classification()
    for entry in entries:
        if entry.name == DEFAULT_CLASS:
            policy.default_group = last_number(entry.lines, "group", 0)
            continue
        markings, complete = markings_of(config, entry.name)
        policy.opaque |= not complete and "group" in entry.lines
        policy.takers = dict.fromkeys(markings, entry) | policy.takers
    return policy


@dataclass(slots=True)
class NetworkQos:
    """The switch's one `type network-qos` policy, by qos-group."""

    entries: dict[int, Entry] = field(default_factory=dict)
    # Each no-drop group to the CoS values that it names. None named means those classified into it.
    no_drop: dict[int, frozenset[int]] = field(default_factory=dict)

    def mtu(self, group: int) -> int:
        return (
            last_number(self.entries[group].lines, "mtu", DEFAULT_MTU)
            if group in self.entries
            else DEFAULT_MTU
        )

    def paused(self, marks: Classification | None) -> dict[int, int]:
        """Each paused priority to its group."""
        classified = marks.cos_groups() if marks else {}
        return {
            priority: group
            for group, named in self.no_drop.items()
            for priority in sorted(
                named or {cos for cos in classified if classified[cos] == group} or {group}
            )
        }


def network_qos(config: Config, name: str | None) -> NetworkQos | None:
    entries = entries_of(config, "network-qos", name)
    if entries is None:
        return None
    policy = NetworkQos()
    for entry in entries:
        listed = re.search(r"pfc-cos ([0-7](?:[,-][0-7])*)\b", entry.lines.get("pause", ""))
        try:
            named = expand_numbers(listed[1] if listed else "", 7)
        except ValueError:
            return None
        group = group_of(config, "network-qos", entry.name)
        if group is None and named:
            group = min(named)
        if group is not None:
            policy.entries[group] = entry
            if "pause" in entry.lines:
                policy.no_drop[group] = named
        elif "pause" in entry.lines:
            return None
    return policy


@dataclass(slots=True)
class Queuing:
    """An output `type queuing` policy, by qos-group. A group is either strict or has a share."""

    entries: dict[int, Entry] = field(default_factory=dict)
    shares: dict[int, int] = field(default_factory=dict)
    strict: set[int] = field(default_factory=set)


def queuing(config: Config, name: str | None) -> Queuing | None:
    entries = entries_of(config, "queuing", name)
    if entries is None or (config.family is None and not name):
        return None
    policy = Queuing()
    for entry in entries:
        group = group_of(config, "queuing", entry.name)
        if group is None or "rate" in entry.lines:
            return None
        policy.entries[group] = entry
    policy.strict = {group for group, entry in policy.entries.items() if "strict" in entry.lines}
    fixed = config.family in ("8q", "4q")
    if fixed and not name:
        policy.strict = {top_group(config.family)}
    groups = range(top_group(config.family) + 1) if fixed else {0, *policy.entries}
    lines = {group: entry.lines for group, entry in policy.entries.items()}
    policy.shares = {
        group: last_number(lines.get(group, {}), "share", 0) for group in groups if group not in policy.strict
    }
    if 0 in policy.shares and "share" not in lines.get(0, {}):
        policy.shares[0] = max(0, 100 - sum(policy.shares.values()))
    return policy


@dataclass(frozen=True, slots=True)
class PauseBuffer:
    class_name: str
    pause_at: int
    # What is left of the buffer when the pause is sent.
    headroom: int
    # The rest of the line after the size, as the switch prints it.
    thresholds: str


def pause_buffers(config: Config, name: str | None, network: NetworkQos) -> list[PauseBuffer]:
    """Those of the no-drop classes in an input `type queuing` policy. Empty unless it sizes them all."""
    found: dict[int, PauseBuffer] = {}
    for entry in entries_of(config, "queuing", name) or ():
        group = group_of(config, "queuing", entry.name)
        match = _PAUSE_BUFFER.fullmatch(entry.lines.get("headroom", ""))
        if match and group is not None and group in network.no_drop:
            size, pause_at = int(match[1]), int(match[3])
            found[group] = PauseBuffer(entry.name, pause_at, max(0, size - pause_at), match[2])
    return list(found.values()) if found.keys() == network.no_drop.keys() else []


def ecn_in(entry: Entry | None) -> Ecn | None:
    """Without the word `ecn` the line drops packets. Thresholds in packets have no size in bytes."""
    line = entry.lines.get("ecn", "") if entry else ""
    if "ecn" not in line.split():
        return None
    low, high = (re.search(f"{end}{_THRESHOLD}", line) for end in ("minimum", "maximum"))
    probability = re.search(r"drop-probability ([0-9]{1,3})\b", line)
    return Ecn(
        min_bytes=int(low[1]) * _UNIT_BYTES[low[2]] if low else None,
        max_bytes=int(high[1]) * _UNIT_BYTES[high[2]] if high else None,
        probability_percent=int(probability[1]) if probability else None,
    )
