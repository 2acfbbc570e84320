"""Packs all of a device's counters into one value, with the names kept apart in a layout."""

import hashlib
import json
import struct
import sys
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from statistics import mode

from lossless.counters import is_gauge
from telemetry.models import Layout

# No rise is negative, so this can stand for one that is not known.
GAP = -1
# After the compressed bytes of a row whose stride is not 1: the stride, and the number of values.
_SHAPE = struct.Struct("<II")
# With fewer ports than this, columns are too short to be worth making.
_FEWEST_LINES = 8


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
    def stride(self) -> int:
        """The number of counters that most ports have."""
        return max(1, mode(map(len, self.names.values()))) if len(self.names) >= _FEWEST_LINES else 1

    @cached_property
    def gauges(self) -> list[int]:
        """The places that hold a level times the row's seconds, which sums and averages as a rise does."""
        names = (name for counters in self.names.values() for name in counters)
        return [place for place, name in enumerate(names) if is_gauge(name)]

    def of_port(self, port: str, row: Sequence[int]) -> dict[str, int]:
        """A port's known values, by counter name. Idle ports share theirs, so alter none."""
        values = row[self.spans[port]]
        if not any(values):
            return _idle(self.names[port])
        pairs = zip(self.names[port], values, strict=True)
        return {name: value for name, value in pairs if value != GAP} if GAP in values else dict(pairs)


@lru_cache(maxsize=1024)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """Thousands of ports have the same counters."""
    return tuple(sys.intern(str(name)) for name in names)


@lru_cache(maxsize=1024)
def _idle(names: tuple[str, ...]) -> dict[str, int]:
    return dict.fromkeys(names, 0)


def store_layouts(all_columns: Iterable[Columns]) -> None:
    rows = {each.digest: Layout(digest=each.digest, ports=list(each.names.items())) for each in all_columns}
    Layout.objects.bulk_create([rows[digest] for digest in sorted(rows)], ignore_conflicts=True)


@lru_cache(maxsize=1024)
def columns_of(digest: str) -> Columns:
    return Columns(Layout.objects.get(digest=digest).ports)


def pack(values: Sequence[int], stride: int = 1) -> bytes:
    """Lays the values out in lines of `stride`, and compresses them a column of bytes at a time.

    With a port to a line, a counter's bytes from every port come together, and the zeros form long runs.
    """
    plain = struct.pack(f"<{len(values)}q", *values) + bytes(8 * (-len(values) % stride))
    compressor, line = zlib.compressobj(strategy=zlib.Z_FILTERED), 8 * stride
    packed = compressor.compress(b"".join([plain[column::line] for column in range(line)]))
    return packed + compressor.flush() + (_SHAPE.pack(stride, len(values)) if stride > 1 else b"")


def unpack(data: bytes | memoryview, *spans: slice) -> Sequence[int]:
    """The whole row, or only the given parts of it, one after another."""
    decompressor = zlib.decompressobj()
    columns = decompressor.decompress(data)
    shape = decompressor.unused_data
    stride, count = _SHAPE.unpack(shape) if shape else (1, len(columns) // 8)
    line = 8 * stride
    lines = len(columns) // line
    if not spans:
        plain = bytearray(len(columns))
        for column in range(line):
            plain[column::line] = columns[column * lines : (column + 1) * lines]
        return struct.unpack_from(f"<{count}q", plain)
    values: tuple[int, ...] = ()
    for span in spans:
        first, skipped = divmod(span.start, stride)
        part = b"".join([columns[number::lines] for number in range(first, -(-span.stop // stride))])
        values += struct.unpack_from(f"<{span.stop - span.start}q", part, 8 * skipped)
    return values
