"""Packs all of a device's counters into one value, with the names kept apart in a layout."""

import hashlib
import json
import struct
import sys
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from lossless.counters import is_gauge
from telemetry.models import Layout

# No rise is negative, so this can stand for one that is not known.
GAP = -1


class Columns:
    """The ports and counters of a packed row, in order."""

    def __init__(self, ports: Iterable[tuple[str, Iterable[str]]]) -> None:
        self.names = {port: _shared(tuple(counters)) for port, counters in ports}
        self.spans: dict[str, slice] = {}
        self.width = 0
        for port, counters in self.names.items():
            self.spans[port] = slice(self.width, self.width + len(counters))
            self.width += len(counters)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.names).encode()).hexdigest()[:16]

    @cached_property
    def gauges(self) -> list[int]:
        """The places that hold a level times the row's seconds, which sums and averages as a rise does."""
        names = (name for counters in self.names.values() for name in counters)
        return [place for place, name in enumerate(names) if is_gauge(name)]

    def of_port(self, port: str, row: Sequence[int]) -> dict[str, int]:
        """A port's known values, by counter name."""
        values = row[self.spans[port]]
        pairs = zip(self.names[port], values, strict=True)
        return {name: value for name, value in pairs if value != GAP} if GAP in values else dict(pairs)


@lru_cache(maxsize=1024)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """Thousands of ports have the same counters."""
    return tuple(sys.intern(str(name)) for name in names)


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
