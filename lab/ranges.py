"""Lists of numbers as switches write them: 1,10-12."""

import re
from collections.abc import Iterable
from itertools import groupby


def expand(text: str, low: int, high: int) -> frozenset[int]:
    """Raises ValueError unless every number is from `low` to `high`."""
    numbers: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"(\d+)(?:-(\d+))?", part.strip())
        if not found or not low <= int(found[1]) <= int(found[2] or found[1]) <= high:
            raise ValueError(f"{part!r} is not within {low}-{high}")
        numbers.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return frozenset(numbers)


def compress(numbers: Iterable[int]) -> str:
    grouped = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in run] for _, run in grouped)
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
