"""Streams audit records as CSV or JSON, a row at a time, however many there are."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from core.models import AuditRecord
from core.text import spreadsheet_cell

COLUMNS = [field.name for field in AuditRecord._meta.fields]


def export(records: QuerySet[AuditRecord], kind: str) -> StreamingHttpResponse:
    rows = (row | {"at": row["at"].isoformat()} for row in records.order_by("id").values().iterator(1000))
    body, content_type = (
        (_csv(rows), "text/csv; charset=utf-8") if kind == "csv" else (_json(rows), "application/json")
    )
    headers = {"Content-Disposition": f'attachment; filename="dropless-audit.{kind}"'}
    return StreamingHttpResponse(body, content_type=content_type, headers=headers)


def _csv(rows: Iterator[dict[str, Any]]) -> Iterator[str]:
    def line(cells: list[Any]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(cells)
        return text.getvalue()

    # The byte-order mark is how Excel knows that the file is UTF-8.
    yield "\ufeff" + line(COLUMNS)
    for row in rows:
        yield line([_cell(row[column]) for column in COLUMNS])


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False) if value else ""
    return spreadsheet_cell(value) if isinstance(value, str) else value


def _json(rows: Iterator[dict[str, Any]]) -> Iterator[str]:
    yield "["
    for index, row in enumerate(rows):
        yield ("," if index else "") + "\n" + json.dumps(row)
    yield "\n]\n"
