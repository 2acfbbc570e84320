"""A comparison as a line of a Markdown table."""

from typing import NamedTuple

from benchmarks.versus.measuring import Figures

_COLUMNS = {
    "Work": 44,
    "Devices": 7,
    "Peer": 16,
    "Wall ms": 28,
    "CPU ms": 28,
    "Peak MB": 22,
    "Body kB": 14,
    "Goal": 24,
}


class Goal(NamedTuple):
    """The least that the peer's figure may be, as a multiple of ours."""

    wall: float | None = None
    cpu: float | None = None
    memory: float | None = None


class Row(NamedTuple):
    work: str
    devices: int
    peer: str
    ours: Figures
    theirs: Figures
    goal: Goal = Goal()


def heading() -> str:
    return "\n".join([_line(list(_COLUMNS)), _line(["-" * width for width in _COLUMNS.values()])])


def line(row: Row) -> str:
    cells, verdicts = [row.work, f"{row.devices:,}", row.peer], []
    measures = zip(("wall", "CPU", "memory"), (1e3, 1e3, 1e-6), row.ours, row.theirs, row.goal, strict=False)
    for name, scale, ours, theirs, least in measures:
        ratio = f" ({theirs / ours:.1f}x)" if ours and theirs else ""
        cells.append(_pair(ours * scale, theirs * scale) + ratio)
        if least:
            verdicts.append(f"{name} {least:.3g}x {'met' if theirs >= least * ours else 'MISSED'}")
    return _line([*cells, _pair(row.ours.body_bytes / 1e3, row.theirs.body_bytes / 1e3), ", ".join(verdicts)])


def _pair(*figures: float) -> str:
    if not any(figures):
        return ""
    return " / ".join(f"{figure:,.{1 if figure < 100 else 0}f}" if figure else "-" for figure in figures)


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(map(str.ljust, cells, _COLUMNS.values()))} |"
