"""esxcli's way of taking options, and of laying out replies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from lab.platforms.esxi.system import System

T = TypeVar("T")
Handler = Callable[..., str | None]


class Failure(Exception):
    """Printed on standard output, with exit status 1."""


class Command(NamedTuple):
    handler: Handler
    required: Sequence[str]
    optional: Sequence[str]
    switches: Sequence[str]

    def run(self, system: System, args: list[str]) -> str:
        """The handler gets each option's value in the order declared, and None for one left out."""
        given, rest = {}, iter(args)
        for option in rest:
            if option not in (*self.required, *self.optional, *self.switches):
                raise Failure(f"Error: Invalid option {option}")
            given[option] = option if option in self.switches else next(rest, None)
        for option in self.required:
            if given.get(option) is None:
                raise Failure(f"Error: Missing required parameter {option}")
        values = map(given.get, (*self.required, *self.optional, *self.switches))
        return self.handler(system, *values) or ""


class Commands(dict[str, Command]):
    def add(
        self, words: str, required: str = "", optional: str = "", switches: str = ""
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self[words] = Command(handler, required.split(), optional.split(), switches.split())
            return handler

        return register


def found(things: Mapping[str, T], name: str, kind: str) -> T:
    if name not in things:
        raise Failure(f"Unable to find {kind} {name}")
    return things[name]


def number_in(text: str, low: int, high: int) -> int:
    if not text.isdigit() or not low <= int(text) <= high:
        raise Failure(f"Invalid value {text}: must be between {low} and {high}")
    return int(text)


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def block(fields: Mapping[str, object], title: str = "") -> str:
    lines = [f"   {label}: {_spelt(value)}\n" for label, value in fields.items()]
    return (f"{title}\n" if title else "") + "".join(lines)


def table(headings: str, rows: Iterable[Sequence[object]]) -> str:
    """Numbers and truth values are right-aligned. An empty table prints nothing, not even its headings."""
    rows, names = list(rows), headings.split("|")
    if not rows:
        return ""
    widths = [
        max(len(_spelt(cell).split("\n")[0]) for cell in column) for column in zip(names, *rows, strict=True)
    ]
    right = [isinstance(cell, int) for cell in rows[0]]
    lines = (
        "  ".join(
            _spelt(cell).rjust(width) if numeric else _spelt(cell).ljust(width)
            for cell, width, numeric in zip(row, widths, right, strict=True)
        )
        for row in (names, ["-" * width for width in widths], *rows)
    )
    return "".join(f"{line.rstrip()}\n" for line in lines)
