"""Draws a table's rows. django-tables2 examines a column anew for every cell, which is most of a list's time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.template import Context
from django.template.base import render_value_in_context
from django.utils.safestring import SafeString
from django_tables2.columns import BoundColumn
from django_tables2.rows import BoundRow
from django_tables2.utils import A, signature


def rows_of(table: Any, context: Context) -> SafeString:
    cells = [(f"<td {column.attrs['td'].as_html()}>", _content_of(column, table)) for column in table.columns]
    html = []
    for row in table.paginated_rows:
        html.append("<tr>")
        html += (f"{td}{render_value_in_context(content(row), context)}</td>" for td, content in cells)
        html.append("</tr>\n")
    return SafeString("".join(html))


def _content_of(column: BoundColumn, table: Any) -> Callable[[BoundRow], Any]:
    """What `BoundRow.get_cell` gives for this column."""
    default, empty, value_of = column.default, column.column.empty_values, _getter(A(column.accessor), table)
    wanted, wants_all = signature(column.render)
    needs_value = empty or wants_all or column.link or "value" in wanted
    fixed = {"column": column.column, "bound_column": column, "table": table}

    def content(row: BoundRow) -> Any:
        value = value_of(row.record) if needs_value else None
        if value in empty:
            return default
        given = {"value": value, "record": row.record, "bound_row": row, **fixed}
        drawn = column.render(**given if wants_all else {each: given[each] for each in wanted})
        return column.link(drawn, **given) if column.link else drawn

    return content


def _getter(accessor: A, table: Any) -> Callable[[Any], Any]:
    *owner, name = accessor.bits
    # A field with choices is shown by its label.
    if getattr(accessor.get_field(table.data.model), "choices", None):
        accessor = A(A.SEPARATOR.join([*owner, f"get_{name}_display"]))
    elif table.data.model and not owner and not callable(getattr(table.data.model, name, None)):
        # An accessor tries a key before an attribute, which costs an exception.
        return lambda record: getattr(record, name, None)
    return partial(accessor.resolve, quiet=True)
