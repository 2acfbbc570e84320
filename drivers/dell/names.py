"""Interface names, and the lists and ranges in which they are typed."""

import re
from collections.abc import Callable, Container, Iterator
from itertools import islice

MAX_LISTED = 4096
_MAX_LANES = 8
_NUMBER = r"[0-9]{1,4}(?:[/:][0-9]{1,3}){0,3}"
_ITEM = re.compile(rf"([A-Za-z][A-Za-z-]{{0,30}})?({_NUMBER})(?:-(?:[A-Za-z]{{1,30}})?({_NUMBER}))?")


def order_of(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", name)]


def expand(listed: str, spell: Callable[[str], str | None], known: Container[str]) -> list[str]:
    """Such as "te 0/0,37-42" or "ethernet1/1/1:1-1/1/4:1". Raises ValueError.

    `spell` gives the start of a name for a kind as typed, or None for a kind that is of no interest.
    """
    names = list(islice(_names(listed, spell, known), MAX_LISTED + 1))
    if len(names) > MAX_LISTED:
        raise ValueError(f"more than {MAX_LISTED} interfaces")
    return names


def _names(listed: str, spell: Callable[[str], str | None], known: Container[str]) -> Iterator[str]:
    kind, stem = None, ""
    for item in listed.replace(" ", "").split(","):
        match = _ITEM.fullmatch(item)
        if not match:
            raise ValueError("not a list of interfaces")
        if match[1]:
            kind, stem = spell(match[1].lower()), ""
        stem, first = _split(match[2], stem)
        last_stem, last = _split(match[3] or match[2], stem)
        if kind is None:
            continue
        if stem == last_stem and first <= last:
            yield from (f"{kind}{stem}{number}" for number in range(first, last + 1))
        else:
            yield from _across_cages(kind, (stem, first), (last_stem, last), known)
        stem = last_stem


def _split(number: str, stem: str) -> tuple[str, int]:
    """All but the last number, which a bare number takes from the one before it, and the last."""
    own = number.rstrip("0123456789")
    return own or stem, int(number[len(own) :])


def _across_cages(
    kind: str, start: tuple[str, int], end: tuple[str, int], known: Container[str]
) -> Iterator[str]:
    """A range of breakout lanes. Cages have the lanes that are configured, or else those that its ends show."""
    (unit, low), (last_unit, high) = (_split(stem[:-1], "") for stem, _ in (start, end))
    if unit != last_unit or not low < high or max(start[1], end[1]) > _MAX_LANES:
        raise ValueError("not a range of interfaces")
    for cage in range(low, high + 1):
        lanes = {lane: f"{kind}{unit}{cage}{start[0][-1]}{lane}" for lane in range(1, _MAX_LANES + 1)}
        present = [lane for lane, name in lanes.items() if name in known] or range(
            1, max(start[1], end[1]) + 1
        )
        yield from (lanes[lane] for lane in present if (low, start[1]) <= (cage, lane) <= (high, end[1]))
