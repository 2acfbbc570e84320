"""Reads what iputils ping and the perftest programs print."""

import re

from drivers.diagnostics import Echo

_TOTALS = re.compile(r"^([0-9]{1,9}) packets transmitted, ([0-9]{1,9}) received", re.MULTILINE)
_AVERAGE = re.compile(r"^rtt min/avg/max/mdev = [0-9.]+/([0-9.]+)/", re.MULTILINE)
_COLUMN = re.compile(r"#\w+|[^\s#][^\[\]]{0,40}\[[^\]]{1,20}\]")
_NUMBER = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,15})?")
# Older releases write MB for the same 2^20 bytes.
_GIGABITS = {"Gb/sec": 1.0, "MiB/sec": 8 * 2**20 / 1e9, "MB/sec": 8 * 2**20 / 1e9}
_LATENCIES = {
    "typical_us": "t_typical[usec]",
    "average_us": "t_avg[usec]",
    "p99_us": "99% percentile[usec]",
    "worst_us": "t_max[usec]",
}


def parse_ping(text: str, size: int) -> Echo:
    totals, average = _TOTALS.search(text), _AVERAGE.search(text)
    if totals is None:
        raise ValueError("no statistics")
    return Echo(
        size=size,
        sent=int(totals[1]),
        received=int(totals[2]),
        average_ms=float(average[1]) if average else None,
        too_long="message too long" in text.lower(),
    )


def parse_bandwidth(text: str) -> dict[str, float]:
    row = _first_row(text)
    for unit, factor in _GIGABITS.items():
        if (average := row.get(f"BW average[{unit}]")) is not None:
            return {"gigabits": round(average * factor, 2)}
    raise ValueError("no average bandwidth")


def parse_latency(text: str) -> dict[str, float]:
    row = _first_row(text)
    return {name: row[column] for name, column in _LATENCIES.items()}


def _first_row(text: str) -> dict[str, float]:
    """Warnings can come between the headings and the row. An overflowed, negative figure is no row."""
    columns: list[str] = []
    for line in text.splitlines():
        cells = line.split()
        if cells[:1] == ["#bytes"]:
            columns = _COLUMN.findall(line)
        elif columns and len(cells) == len(columns) and all(map(_NUMBER.fullmatch, cells)):
            return dict(zip(columns, map(float, cells), strict=True))
    raise ValueError("no results")
