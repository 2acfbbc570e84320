"""Follows a port's chain of maps and policies: marking to qos-group, qos-group to queue, and what each gets."""

import re
from typing import NamedTuple

from drivers.config_text import expand_numbers
from drivers.dell.model import OWN, UNREADABLE, Body, Config, Lines, is_readable, value
from drivers.platforms.os10.parser import DEFINED_BY, SYSTEM
from lossless.state import Ecn

_ENTRY = re.compile(r"\S+ ([0-7]) (?:dot1p|dscp|qos-group) ([0-9, -]+?)(?: type ([um]cast))?")
_CURVE = re.compile(
    r"minimum-threshold ([0-9]{1,6}) maximum-threshold ([0-9]{1,6})(?: drop-probability ([0-9]{1,3}))?"
)


class Entry(NamedTuple):
    """A class in a policy."""

    line: str
    # The qos-groups or queues that its class-map matches. None if that is missing.
    matched: frozenset[int] | None
    lines: Lines


def attached(config: Config, lines: Lines, slot: str) -> str | None:
    """The name of what a port uses: its own, or else the one under `system qos`."""
    return value(lines, slot) or value(config.objects.get(SYSTEM, {OWN: {}})[OWN], slot)


def body_in(config: Config, slot: str, name: str) -> Body | None:
    body = config.objects.get(f"{DEFINED_BY[slot]} {name}")
    return body if body and is_readable(body) else None


def numbers_in(lines: Lines, key: str) -> frozenset[int] | None:
    try:
        return expand_numbers(value(lines, key) or "", 7)
    except ValueError:
        return None


def table_in(body: Body | None) -> dict[int, int] | None:
    """A trust map or queue map, without the entries for 0, where anything unlisted goes too."""
    table: dict[int, int] = {}
    for line in sorted(body[OWN]) if body else ():
        entry = _ENTRY.fullmatch(line)
        try:
            sources = expand_numbers(entry[2] if entry else "unreadable", 63 if " dscp " in line else 7)
        except ValueError:
            return None
        if entry and entry[1] != "0" and entry[3] != "mcast":
            table |= dict.fromkeys(sources, int(entry[1]))
    return None if body is None else dict(sorted(table.items()))


def entries_in(config: Config, kind: str, body: Body) -> list[Entry]:
    key = "match queue" if kind == "queuing" else "match qos-group"
    entries = []
    for line, lines in sorted(body.items()):
        class_map = config.objects.get(f"class-map type {kind} {line.removeprefix('class ')}")
        if line != OWN and lines:
            readable = class_map and UNREADABLE not in class_map[OWN]
            entries.append(
                Entry(line, numbers_in(class_map[OWN], key) if class_map and readable else None, lines)
            )
    return entries


def ecn_in(profile: Body) -> Ecn | None:
    """None for a profile that only drops."""
    lines = profile[OWN]
    if "random-detect ecn" not in lines:
        return None
    curve = _CURVE.search(
        lines.get("random-detect color green") or lines.get("random-detect minimum-threshold", "")
    )
    if not curve:
        return Ecn()
    percent = int(curve[3]) if curve[3] else None
    return Ecn(min_bytes=int(curve[1]) * 1024, max_bytes=int(curve[2]) * 1024, probability_percent=percent)
