"""Headroom on both systems is a priority's `buffer-size` less its `pause-threshold`, in KB."""

import math
import re

LARGEST_BUFFER_KB = 7787
TOO_LARGE = f"The pause threshold and the headroom together may not exceed {LARGEST_BUFFER_KB} KB."

_SIZES = re.compile(r"buffer-size ([0-9]{1,6}) pause-threshold ([0-9]{1,6})")


def with_headroom(line: str, headroom_bytes: int) -> str | None:
    """The line with at least that headroom and the same thresholds. None if it has no sizes, or cannot."""
    sizes = _SIZES.search(line)
    if not sizes:
        return None
    needed = int(sizes[2]) + math.ceil(headroom_bytes / 1024)
    if needed <= int(sizes[1]):
        return line
    return f"{line[: sizes.start(1)]}{needed}{line[sizes.end(1) :]}" if needed <= LARGEST_BUFFER_KB else None
