"""Turns uploaded CSV files and workbooks into tables of text, keeping only the columns that are imported."""

import csv
import io
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, time, timedelta
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError

from core.exports import unguarded
from core.text import storable
from inventory.sheets import columns

MOST_BYTES = 20 * 2**20
MOST_UNPACKED_BYTES = 200 * 2**20
MOST_ROWS = 200_000
MOST_FILES = 10
# Stands for a cell that a spreadsheet has turned into a date, as it does with 1/1.
BECAME_A_DATE = "#DATE!"

_HEADERS_WITHIN = 30
_MOST_COLUMNS = 256
_MOST_PARTS = 2000
_LAST_ROW_OF_A_SHEET = 1_048_576
_LAST_COLUMN_OF_A_SHEET = 16_384
_PLAIN_SPACES = str.maketrans("\xa0\u2007\u202f", "   ", "\u200b\ufeff")
_TOO_MANY_ROWS = f"There are more than {MOST_ROWS:,} rows. Import them in parts."


class File(NamedTuple):
    name: str
    data: bytes


class Table(NamedTuple):
    """It survives being stored as JSON."""

    kind: str
    title: str
    from_netbox: bool
    # By field, its header as written. A row's cells are in this order.
    fields: list[str]
    headers: list[str]
    # Each row's number as a spreadsheet shows it, and its cells.
    rows: list[tuple[int, list[str]]]
    # Those of the rows that have cells beyond the last header.
    overlong: list[int]


class Reading(NamedTuple):
    tables: list[Table]
    notes: list[str]


def plain(text: str) -> str:
    """Without differences that nobody can see."""
    return (text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN_SPACES)).strip()


def _refusal(name: str, why: str) -> ValidationError:
    return ValidationError({"file": f"{name}: {why}"})


def require_small(sizes: Sequence[int]) -> None:
    if not 1 <= len(sizes) <= MOST_FILES:
        raise ValidationError({"file": f"Choose 1 to {MOST_FILES} files."})
    if sum(sizes) > MOST_BYTES:
        raise ValidationError({"file": f"This is more than {MOST_BYTES // 2**20} MB. Import it in parts."})


def unpacked_size(files: Sequence[File]) -> int:
    """That of the workbooks, which are slow to read. Those past a limit are refused without reading them."""
    size = rows = 0
    for file in filter(_is_workbook, files):
        with _as_workbook(file), zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            parts = archive.infolist()
            size += sum(part.file_size for part in parts)
            if size > MOST_UNPACKED_BYTES or len(parts) > _MOST_PARTS:
                limit = f"{MOST_UNPACKED_BYTES // 2**20} MB or {_MOST_PARTS:,} parts"
                raise _refusal(file.name, f"It unpacks to more than {limit}. Save the sheets as CSV.")
            for part in (part for part in parts if part.filename.startswith("xl/worksheets/")):
                rows -= _HEADERS_WITHIN
                with archive.open(part) as xml:
                    while chunk := xml.read(2**20):
                        if (rows := rows + chunk.count(b"</row>")) > MOST_ROWS:
                            raise _refusal(file.name, _TOO_MANY_ROWS)
    return size


def read(files: Sequence[File], progress: Callable[[int], None] = lambda _: None) -> Reading:
    """`progress` is told now and then how many rows have been read."""
    reader = _Reader(progress)
    for file in files:
        before = len(reader.tables)
        file = file._replace(name=storable(file.name))
        if _is_workbook(file):
            reader.workbook(file)
        else:
            reader.text(file)
        if len(reader.tables) == before:
            raise _refusal(
                file.name, f"None of its first {_HEADERS_WITHIN} rows is a row of headers. {columns.NEEDED}"
            )
    return Reading(reader.tables, reader.notes)


def _is_workbook(file: File) -> bool:
    return file.data.startswith(b"PK\x03\x04")


@contextmanager
def _as_workbook(file: File) -> Iterator[None]:
    """openpyxl warns of features that it drops, and raises whatever a damaged part happens to cause."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ValidationError:
        raise
    except Exception:
        raise _refusal(file.name, "It cannot be opened as a workbook. Save it as xlsx or CSV.") from None


class _Reader:
    def __init__(self, progress: Callable[[int], None]) -> None:
        self.tables: list[Table] = []
        self.notes: list[str] = []
        self.count, self.progress = 0, progress

    def text(self, file: File) -> None:
        try:
            text = str(file.data, "utf-8-sig")
        except UnicodeDecodeError as error:
            line = file.data.count(b"\n", 0, error.start) + 1
            raise _refusal(
                file.name, f"Line {line} is not UTF-8 text. Save it as “CSV UTF-8” or xlsx."
            ) from None
        if "\x00" in text:
            line = text.count("\n", 0, text.index("\x00")) + 1
            raise _refusal(file.name, f"Line {line} holds a NUL character. Save it as “CSV UTF-8” or xlsx.")
        for delimiter in ",;\t|":
            start = io.StringIO(text[:100_000], newline="")
            if any(map(columns.layout_of, islice(csv.reader(start, delimiter=delimiter), _HEADERS_WITHIN))):
                self._add(file.name, _csv_rows(file.name, text, delimiter))
                return

    def workbook(self, file: File) -> None:
        # By name, so that a process pays for loading openpyxl only once it is needed.
        load_workbook, stream = import_module("openpyxl").load_workbook, io.BytesIO(file.data)
        with (
            _as_workbook(file),
            closing(load_workbook(stream, True, data_only=True, keep_links=False)) as book,
        ):
            for sheet in book.worksheets:
                title = f"{file.name}, {sheet.title}" if len(book.worksheets) > 1 else file.name
                if sheet.sheet_state != "visible":
                    self.notes.append(f"{title} was left out, because it is hidden.")
                elif not self._add(title, _sheet_rows(sheet)):
                    self.notes.append(f"{title} was left out, because it has no headers that are known.")

    def _add(self, title: str, rows: Iterable[Sequence[str]]) -> bool:
        numbered = enumerate(rows, 1)
        for _, cells in islice(numbered, _HEADERS_WITHIN):
            if layout := columns.layout_of(cells):
                self._take(title, [plain(cell) for cell in cells], layout, numbered)
                return True
        return False

    def _take(
        self,
        title: str,
        written: list[str],
        layout: columns.Layout,
        rows: Iterator[tuple[int, Sequence[str]]],
    ) -> None:
        places = list(layout.places.values())
        headers = [written[place] for place in places]
        self._account_for_columns(title, written, places)
        table = Table(layout.kind, title, layout.from_netbox, list(layout.places), headers, [], [])
        width, last = max(place for place, header in enumerate(written) if header) + 1, max(places)
        for number, cells in rows:
            if number > _LAST_ROW_OF_A_SHEET:
                raise _refusal(title, _TOO_MANY_ROWS)
            if not any(cells):
                continue
            padded = [*cells, *[""] * (last + 1 - len(cells))]
            kept = [plain(padded[place]) for place in places]
            if not any(kept) or kept == headers or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cell.strip() for cell in cells[width:]) and len(cells) > len(written):
                table.overlong.append(number)
            table.rows.append((number, kept))
            self.count += 1
            if self.count > MOST_ROWS:
                raise _refusal(title, _TOO_MANY_ROWS)
            if not self.count % 5000:
                self.progress(self.count)
        self.tables.append(table)

    def _account_for_columns(self, title: str, written: list[str], places: list[int]) -> None:
        used = {columns.squashed(written[place]) for place in places}
        others = [storable(header) for place, header in enumerate(written) if header and place not in places]
        if twice := [header for header in others if columns.squashed(header) in used]:
            raise _refusal(title, f"Two columns are headed “{twice[0]}”. Remove one.")
        if secret := [header for header in others if columns.SECRET.search(columns.squashed(header))]:
            self.notes.append(
                f"{title}: secrets never come from a sheet, so {', '.join(secret)} was not read. "
                "Store a credential, and name it in a Credential column."
            )
        if rest := [header[:50] for header in others[:_MOST_COLUMNS] if header not in secret]:
            self.notes.append(f"{title}: these columns are not imported: {', '.join(rest)}.")


def _csv_rows(name: str, text: str, delimiter: str) -> Iterator[list[str]]:
    """Not strict, since that refuses a space after a closing quote. So a quote left open is looked for."""
    end = "\x00end"
    rows = csv.reader(io.StringIO(f"{text}\n{end}", newline=""), delimiter=delimiter, skipinitialspace=True)
    number = 0
    try:
        for number, cells in enumerate(rows, 1):
            if cells == [end]:
                return
            if len(cells) > _LAST_COLUMN_OF_A_SHEET:
                raise _refusal(name, f"Row {number} has more than {_LAST_COLUMN_OF_A_SHEET:,} cells.")
            if cells and cells[-1].endswith(end):
                raise _refusal(name, f"Row {number} opens a quote that is never closed.")
            yield [unguarded(cell).replace("\r\n", "\n") for cell in cells]
    except csv.Error:
        raise _refusal(name, f"Row {number + 1} has a huge cell. Is a quote left open?") from None


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    width = max(map(len, sheet.iter_rows(max_row=_HEADERS_WITHIN, values_only=True)), default=1)
    for values in sheet.iter_rows(max_col=min(width, _MOST_COLUMNS) or 1, values_only=True):
        yield [_text_of(value) for value in values]


def _text_of(value: Any) -> str:
    if isinstance(value, str):
        # This is how Excel writes the first half of a line break.
        return value.replace("_x000D_", "").replace("\r\n", "\n")
    if isinstance(value, date | time | timedelta):
        return BECAME_A_DATE
    return "" if value is None else str(value).removesuffix(".0")
