"""Writes xlsx files in which no cell becomes a formula."""

import re
from collections.abc import Sequence
from itertools import chain
from tempfile import TemporaryFile
from typing import Any

from django.utils.text import slugify
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from core.errors import Conflict
from core.exports import Sheet, guarded, simple

MOST_ROWS = 200_000

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def written(sheets: Sequence[Sheet]) -> Any:
    book = Workbook(write_only=True)
    try:
        for sheet in sheets:
            page = book.create_sheet(slugify(sheet.title).replace("-", " ").capitalize()[:31] or "Table")
            page.freeze_panes = "A2"
            for number, header in enumerate(sheet.headers, 1):
                page.column_dimensions[get_column_letter(number)].width = max(18, len(header) + 2)
            for count, row in enumerate(chain([sheet.headers], sheet.rows)):
                if count > MOST_ROWS:
                    raise Conflict(f"A workbook holds at most {MOST_ROWS:,} rows. Export CSV instead.")
                page.append([_cell(page, simple(value)) for value in row])
    finally:
        # Saving is also what removes the sheets' temporary files. The response closes this one.
        file = TemporaryFile()  # noqa: SIM115
        book.save(file)
    file.seek(0)
    return file


def _cell(page: Any, value: str | int | float | None) -> Any:
    if not isinstance(value, str):
        return value
    text = _NOT_IN_XML.sub("\ufffd", value)
    if guarded(text) == text and not text.startswith("#"):
        return text or None
    # Typed as text, and marked to stay so when somebody edits the cell.
    cell = WriteOnlyCell(page, text)
    cell.data_type, cell.quotePrefix = "s", True
    return cell
