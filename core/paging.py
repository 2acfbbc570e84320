"""One page of a long list of rows."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)

# Up to here, passing over whole rows costs less than another query.
SHALLOW = 1000


def window(rows: QuerySet[M, Any], start: int, stop: int) -> QuerySet[M, Any]:
    return by_ids(rows, start, stop) if start > SHALLOW else rows[start:stop]


def by_ids(rows: QuerySet[M, Any], start: int, stop: int) -> QuerySet[M, Any]:
    """The database picks the ids from its indexes, and reads and joins only the rows that are shown."""
    return rows.filter(pk__in=list(rows.prefetch_related(None).values_list("pk", flat=True)[start:stop]))
