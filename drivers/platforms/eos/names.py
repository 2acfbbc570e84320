"""How EOS spells interfaces."""

import re
from collections import defaultdict
from collections.abc import Iterable

MAX_PORTS_IN_RANGE = 1024
MAX_LANES = 8

_KINDS = ("Ethernet", "Port-Channel", "Management", "Vlan")
_PATH = r"[0-9]{1,4}(?:/[0-9]{1,4}){0,2}"
_PART = re.compile(rf"([a-z][a-z-]{{0,11}})? ?({_PATH})(?:(\.[0-9]{{1,7}})| ?- ?({_PATH}))?")


def interfaces(text: str) -> list[str]:
    """The full names in "Et1", "ethernet 1-4,7", "Et49/1-4" or "Et1/1-8/1". Other kinds are left out.

    Raises ValueError for a range that cannot be expanded.
    """
    names: list[str] = []
    kind = None
    for part in text.lower().split(","):
        if word := re.match(r" ?([a-z][a-z-]*)", part):
            kind = next((each for each in _KINDS if each.lower().startswith(word[1])), None)
        if kind is None:
            continue
        match = _PART.fullmatch(part.strip())
        if not match:
            raise ValueError(f"{part[:40]!r} is not a port or a range")
        paths = _between(match[2], match[4] or match[2])
        if not 0 < len(paths) <= MAX_PORTS_IN_RANGE - len(names):
            raise ValueError(f"{part[:40]!r} is not a range of up to {MAX_PORTS_IN_RANGE} ports")
        names += (f"{kind}{path}{match[3] or ''}" for path in paths)
    return names


def _between(first_path: str, last_path: str) -> list[str]:
    """Empty unless the two ends differ in one number at most."""
    first, tail = first_path.split("/"), last_path.split("/")
    last = first[: len(first) - len(tail)] + tail
    moving = [place for place, pair in enumerate(zip(first, last, strict=False)) if pair[0] != pair[1]] or [0]
    if len(last) != len(first) or moving[1:]:
        return []
    (place,) = moving
    numbers = range(int(first[place]), int(last[place]) + 1)
    return ["/".join([*first[:place], str(number), *first[place + 1 :]]) for number in numbers]


def is_data_port(name: str) -> bool:
    return re.fullmatch(rf"(?:Ethernet|Port-Channel){_PATH}", name) is not None


def is_port(name: str) -> bool:
    return is_data_port(name) or re.fullmatch(f"Management{_PATH}", name) is not None


def in_order(names: Iterable[str]) -> list[str]:
    def place(name: str) -> tuple[int, list[int]]:
        return "EPM".index(name[0]), list(map(int, re.findall("[0-9]+", name)))

    return sorted(filter(is_port, names), key=place)


def cages(names: Iterable[str]) -> dict[str, str]:
    """Each breakout lane's cage. A whole cage is `Ethernet49/1`, and a line card has many more ports."""
    lanes = defaultdict(list)
    for name in names:
        if name.startswith("Ethernet") and "/" in name:
            cage, _, lane = name.rpartition("/")
            lanes[cage].append(int(lane))
    split = {cage: each for cage, each in lanes.items() if each[1:] and max(each) <= MAX_LANES}
    return {f"{cage}/{lane}": cage for cage, each in split.items() for lane in each}
