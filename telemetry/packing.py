"""Packs all of a device's counters into one value, with the names kept apart in a layout."""

import hashlib
import json
import struct
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from telemetry.models import Layout

# No rise is negative, so this can stand for one that is not known.
GAP = -1


class Columns:
    """The ports and counters of a packed row, in order."""

    def __init__(self, ports: Iterable[tuple[str, Iterable[str]]]) -> None:
        self.names = {port: tuple(counters) for port, counters in ports}
        self.spans: dict[str, slice] = {}
        self.width = 0
        for port, counters in self.names.items():
            self.spans[port] = slice(self.width, self.width + len(counters))
            self.width += len(counters)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.names).encode()).hexdigest()[:16]

    def of_port(self, port: str, row: Sequence[int]) -> dict[str, int]:
        """A port's known values, by counter name."""
        pairs = zip(self.names[port], row[self.spans[port]], strict=True)
        return {name: value for name, value in pairs if value != GAP}


def store_layouts(all_columns: Iterable[Columns]) -> None:
    rows = {each.digest: Layout(digest=each.digest, ports=list(each.names.items())) for each in all_columns}
    Layout.objects.bulk_create([rows[digest] for digest in sorted(rows)], ignore_conflicts=True)


@lru_cache(maxsize=1024)
def columns_of(digest: str) -> Columns:
    return Columns(Layout.objects.get(digest=digest).ports)


def pack(values: Sequence[int]) -> bytes:
    plain = struct.pack(f"<{len(values)}q", *values)
    # With all the lowest bytes first and all the highest last, the zeros form long runs.
    return zlib.compress(b"".join(plain[place::8] for place in range(8)), 3)


def unpack(data: bytes | memoryview, *spans: slice) -> Sequence[int]:
    """The whole row, or only the given parts of it, one after another."""
    planes = zlib.decompress(data)
    width = len(planes) // 8
    spans = spans or (slice(0, width),)
    count = sum(span.stop - span.start for span in spans)
    plain = bytearray(8 * count)
    for place in range(8):
        first = place * width
        plain[place::8] = b"".join([planes[first + span.start : first + span.stop] for span in spans])
    return struct.unpack(f"<{count}q", plain)
