"""Tables as CSV and xlsx downloads. Each export is audited, and no cell becomes a formula."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib import import_module
from itertools import chain, islice
from typing import Any, NamedTuple

import django_tables2 as tables
from django.http import FileResponse, StreamingHttpResponse
from django.utils.safestring import SafeData
from django.utils.text import slugify

from core import audit, downloads
from core.access import Actor
from core.text import spreadsheet_cell

FORMATS = ("csv", "xlsx")
CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

_TAG = re.compile("<[^>]*>")


class Sheet(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Iterable[Sequence[Any]]


def download(
    actor: Actor,
    name: str,
    kind: str,
    sheets: Sequence[Sheet],
    *,
    fabric_id: int | None = None,
    query: str = "",
) -> StreamingHttpResponse:
    """`kind` is one of FORMATS. CSV holds just one sheet. `query` is the filter, for the audit record."""
    if kind == "csv":
        [sheet] = sheets
        response = StreamingHttpResponse(csv_text(sheet.headers, sheet.rows))
    else:
        # By name, so that a process pays for loading openpyxl only once it is needed.
        response = FileResponse(import_module("core.workbooks").written(sheets))
    return attachment(actor, response, name, kind, fabric_id=fabric_id, query=query)


def attachment(
    actor: Actor, response: StreamingHttpResponse, name: str, kind: str, *, fabric_id: int | None, query: str
) -> StreamingHttpResponse:
    """Name a download, and record who took it."""
    filename = f"dropless-{slugify(name)}.{kind}"
    response["Content-Type"] = CONTENT_TYPES.get(kind, "application/json")
    downloads.save_as(response, filename)
    audit.record(actor, "table.exported", fabric_id=fabric_id, after={"file": filename}, detail=query)
    return response


def sheet_of(title: str, table: tables.Table) -> Sheet:
    """All of a table's rows as the page words them, with times in UTC and without its buttons."""
    columns = [column for column in table.columns if column.header and not column.column.exclude_from_export]

    def cell(row: Any, column: Any) -> Any:
        raw = tables.A(column.accessor).resolve(row.record, quiet=True)
        if isinstance(raw, datetime):
            return raw
        return _plain(row.get_cell_value(column.name))

    rows = ([cell(row, column) for column in columns] for row in table.rows)
    return Sheet(title, [str(column.header) for column in columns], rows)


def _plain(shown: Any) -> Any:
    if isinstance(shown, SafeData):
        return " ".join(html.unescape(_TAG.sub(" ", str(shown))).split())
    return None if shown == "—" else shown


def csv_text(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    # The byte-order mark is how Excel knows that the file is UTF-8.
    yield "\ufeff"
    waiting = chain([headers], rows)
    while some := list(islice(waiting, 500)):
        text = io.StringIO()
        csv.writer(text).writerows(
            [guarded(value) if isinstance(value, str) else value for value in map(simple, row)]
            for row in some
        )
        yield text.getvalue()


def guarded(text: str) -> str:
    """With an apostrophe before what would be a formula. `unguarded` gives the text back exactly."""
    bare = text.lstrip("'")
    return text if spreadsheet_cell(bare) == bare else f"'{text}"


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text) != text else text


def simple(value: Any) -> str | int | float | None:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="seconds")
    return value if value is None or isinstance(value, int | float) else str(value)
