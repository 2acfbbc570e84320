"""What an import would do, row by row, or what is wrong with it."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError

from core.edits import Edit
from inventory.cable_plan import Cable
from inventory.sheets import cells, columns
from inventory.sheets.reading import Table

OUTCOMES = ("removed", "updated", "created", "unchanged", "skipped")


class Place(NamedTuple):
    """One row of a table."""

    table: Table
    number: int

    def header(self, name: str) -> str:
        """As the file writes it, if it has the column."""
        table = self.table
        if name in table.fields:
            return table.headers[table.fields.index(name)]
        return columns.header_of(table.kind, name)


class Line(NamedTuple):
    sheet: str
    row: int
    # A problem has a column, and an alteration has a subject.
    outcome: str
    column: str
    subject: str
    message: str


@dataclass
class Plan:
    progress: Callable[[int], None]
    edits: list[Edit] = field(default_factory=list)
    cables: list[Cable] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    problems: dict[tuple[str, int, str], Line] = field(default_factory=dict)
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)
    rows_seen: int = 0

    def refuse(self, place: Place, name: str, message: str) -> None:
        """A cell's first problem is kept, since any others follow from it."""
        title, header = place.table.title, place.header(name)
        self.problems.setdefault(
            (title, place.number, header), Line(title, place.number, "error", header, "", message)
        )

    def tell(self, place: Place, kind: str, outcome: str, subject: str = "", message: str = "") -> None:
        self.counts[kind, outcome] += 1
        if outcome != "unchanged":
            subject = f"{kind.removesuffix('s').capitalize()} {subject}".strip()
            self.lines.append(Line(place.table.title, place.number, outcome, "", subject, message))

    def take(self, place: Place, kind: str, edits: list[Edit]) -> None:
        """A row's own edit, and those of its endpoints."""
        altering = [edit for edit in edits if edit.alters]
        self.edits += altering
        outcome = "created" if edits[0].verb == "created" else "updated" if altering else "unchanged"
        self.tell(
            place, kind, outcome, str(edits[0].instance), "; ".join(filter(None, map(_in_words, altering)))
        )

    def rows(self, tables: list[Table], kind: str) -> Iterator[tuple[Place, dict[str, str]]]:
        """Each row's cells that are not empty, by field. A damaged cell is a problem, and is left out."""
        for table in (table for table in tables if table.kind == kind):
            for number in table.overlong:
                self.refuse(
                    Place(table, number), "", "The row has more cells than headers. Is a quote missing?"
                )
            for number, texts in table.rows:
                place = Place(table, number)
                given = {name: text for name, text in zip(table.fields, texts, strict=True) if text}
                for name, text in list(given.items()):
                    try:
                        cells.require_intact(text, name)
                    except ValidationError as error:
                        self.refuse(place, name, error.messages[0])
                        del given[name]
                self.rows_seen += 1
                if not self.rows_seen % 2000:
                    self.progress(self.rows_seen)
                yield place, given

    def values(
        self, place: Place, given: Mapping[str, str], meanings: Mapping[str, Callable[[str], Any]]
    ) -> dict[str, Any]:
        """Cells with no meaning listed are plain text. None stands for one that clears its value."""
        values: dict[str, Any] = {}
        for name, text in given.items():
            meaning = meanings.get(name.rpartition(".")[2])
            try:
                if text == cells.CLEAR and name != "name":
                    values[name] = None
                elif meaning is None:
                    values[name] = text
                elif text.lower() not in cells.PLACEHOLDERS:
                    values[name] = meaning(text)
            except ValidationError as error:
                self.refuse(place, name, error.messages[0])
        return values

    def summary(self) -> dict[str, dict[str, int]]:
        kinds = [kind for kind in columns.COLUMNS if any(self.counts[kind, each] for each in OUTCOMES)]
        return {kind: {outcome: self.counts[kind, outcome] for outcome in OUTCOMES} for kind in kinds}

    def digest(self) -> str:
        return hashlib.sha256(repr(self.lines).encode()).hexdigest()


def _in_words(edit: Edit) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return ", ".join(value) if isinstance(value, list) else str(value or "")

    controller = getattr(edit.instance, "controller", 1)
    whose = f"controller {controller} " if controller > 1 else ""
    if edit.verb == "deleted":
        return f"{whose}address {edit.before['address']} is no longer logged in to"
    parts = []
    for name, value in edit.after.items():
        label = whose + name.replace("_", " ")
        if name in edit.before:
            parts.append(f"{label} {shown(edit.before[name]) or 'none'} → {shown(value) or 'none'}")
        elif name not in ("name", "fabric") and (name, value) not in _USUAL and shown(value):
            parts.append("unmanaged" if name == "managed" else f"{label} {shown(value)}")
    if "pin" in edit.fields and edit.verb == "updated":
        parts.append("its key must be confirmed again")
    return "; ".join(parts)


_USUAL = [("managed", True), ("legacy_algorithms", False)]
