"""Builds one tree from NVUE's YAML, JSON or commands, with ranges written out and no secrets."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from drivers.config_text import expand_numbers
from drivers.shell_switch.switch import Tree

# With ranges written out. A switch with 256 ports that each list every VLAN has about a million.
MOST_ENTRIES = 4_000_000
_LONGEST_RANGE = 4096

_KEPT = re.compile(
    r"""qos(?:\ |$) | system\ (?:hostname|config\ auto-save)\  | mlag\ mac-address[ ]
      | bridge\ domain\ \S+(?:$|\ vlan\ |\ untagged\ )
      | vrf\ \S+\ router\ bgp\ neighbor\ \S+\ type\ unnumbered
      | interface\ \S+(?:$|\ (?:
            type | description | vlan | vrf | qos | lldp\ dcbx\S+ | bond\ member | bond\ mlag\ id
          | link\ (?:mtu|state|speed|fec|breakout) | ip(?:v[46])?\ (?:address|vrf)
          | bridge\ domain\ \S+(?:$|\ (?:access|vlan|untagged))
        )(?:\ |$))""",
    re.VERBOSE,
)
_SCALARS = {
    "type", "description", "vrf", "id", "mtu", "state", "speed", "fec", "breakout", "access", "untagged",
    "hostname", "mac-address", "profile", "enable", "mode", "trust", "port-default-sp", "rx", "tx",
    "cable-length", "port-buffer", "xoff-threshold", "xon-threshold", "memory-percent", "bw-percent", "ecn",
    "red", "min-threshold", "max-threshold", "probability", "dcbx-pfc-tlv",
}  # fmt: skip
_NUMBERED = {"vlan": 4094, "switch-priority": 7, "traffic-class": 15, "pcp": 7, "dscp": 63}
_NAMED = ("interface", "member", "neighbor")
_RANGE = re.compile(r"(?<![0-9])(0|[1-9][0-9]{0,3})-(?:swp)?([1-9][0-9]{0,3})(?![0-9])")


def is_scalar(path: Sequence[str]) -> bool:
    """Whether a path leads to one value, not to a set or a subtree."""
    match path:
        case ["interface", _, "vlan"] | [*_, "pcp" | "dscp", _, "switch-priority"]:
            return True
        case [*_, "switch-priority", _, "traffic-class"]:
            return True
        case ["qos", kind, _] if kind != "roce":
            return False
        case [] | [_] | [*_, "interface" | "domain" | "member", _]:
            return False
    return path[-1] in _SCALARS


@lru_cache(maxsize=64)
def interface_names(text: str) -> tuple[str, ...]:
    """Expands "eth0,swp19-22", "swp1s0-3" and "vlan10,20"."""
    names: list[str] = []
    for part in text.split(","):
        if len(part) > 64:
            raise ValueError(f"{part[:20]!r}... is too long for an interface")
        if part[:1].isdigit() and names:
            part = names[-1].rstrip("0123456789") + part
        names += _spelt_out(part)
        if len(names) > _LONGEST_RANGE:
            raise ValueError(f"{text[:40]!r} names too many interfaces")
    return tuple(names)


def _spelt_out(name: str) -> list[str]:
    span = _RANGE.search(name)
    if not span or int(span[1]) > int(span[2]):
        return [name]
    numbers, endings = range(int(span[1]), int(span[2]) + 1), _spelt_out(name[span.end() :])
    if len(numbers) * len(endings) > _LONGEST_RANGE:
        raise ValueError(f"{name!r} names too many interfaces")
    return [f"{name[: span.start()]}{number}{ending}" for number in numbers for ending in endings]


class TreeBuilder:
    """Its methods raise ValueError for what NVUE could not have printed."""

    def __init__(self) -> None:
        self.tree: Tree = {}
        self._entries = 0

    def add_document(self, document: Any, *, unset: bool = False) -> None:
        for words in _paths(document, ()):
            self.add(words, unset=unset)

    def add(self, words: Sequence[str], *, unset: bool = False) -> None:
        """One path, as it follows `nv set` or `nv unset`."""
        if words and (unset or _KEPT.match(" ".join(words))):
            self._descend(self.tree, words, 0, unset)

    def _descend(self, node: Tree, words: Sequence[str], depth: int, unset: bool) -> None:
        if depth > 16:
            raise ValueError("a path is too deep")
        last, scalar = depth == len(words) - 1, is_scalar(words[: depth + 1])
        for key in _keys(words[depth - 1] if depth else "", words[depth]):
            self._entries += 1
            if self._entries > MOST_ENTRIES:
                raise ValueError(f"its ranges stand for more than {MOST_ENTRIES:,} entries")
            if unset and (last or scalar):
                node.pop(key, None)
            elif scalar:
                if not last:
                    node[key] = words[depth + 1]
            elif isinstance(node.get(key), str):
                raise ValueError(f"{key[:40]!r} is both a value and a group")
            elif key in node or not unset:
                child = node.setdefault(key, {})
                if not last:
                    self._descend(child, words, depth + 1, unset)


def _keys(parent: str, word: str) -> Sequence[str]:
    if parent in _NAMED:
        return interface_names(word)
    if parent in _NUMBERED:
        # A word that is no list stays, as "all" must, for the settings to take or report.
        with suppress(ValueError):
            return [str(number) for number in sorted(expand_numbers(word, _NUMBERED[parent]))]
    return [word]


def _paths(node: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(node, dict) and node:
        for key, value in node.items():
            yield from _paths(value, (*path, key))
    elif isinstance(node, str | int):
        yield (*path, ("off", "on")[node] if isinstance(node, bool) else str(node))
    else:
        yield path
