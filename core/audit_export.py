"""Streams audit records as CSV or JSON, a row at a time, however many there are."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from core import exports
from core.access import Actor
from core.models import AuditRecord

COLUMNS = [field.name for field in AuditRecord._meta.fields]


def export(actor: Actor, records: QuerySet[AuditRecord], kind: str, query: str = "") -> StreamingHttpResponse:
    """The records that there are now, which leaves out the record of this export."""
    so_far = records.filter(id__lte=AuditRecord.objects.values_list("id", flat=True).first() or 0)
    rows = (row | {"at": row["at"].isoformat()} for row in so_far.order_by("id").values().iterator(1000))
    cells = ([_cell(row[column]) for column in COLUMNS] for row in rows)
    body = exports.csv_text(COLUMNS, cells) if kind == "csv" else _json(rows)
    return exports.attachment(actor, StreamingHttpResponse(body), "audit", kind, fabric_id=None, query=query)


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False) if value else ""
    return value


def _json(rows: Iterator[dict[str, Any]]) -> Iterator[str]:
    yield "["
    for index, row in enumerate(rows):
        yield ("," if index else "") + "\n" + json.dumps(row)
    yield "\n]\n"
