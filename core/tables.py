"""Columns that every app's tables share."""

from datetime import datetime
from typing import Any

import django_tables2 as tables
from django.urls import reverse
from django.utils.html import format_html

from core.templatetags.pages import age, badge, when


class TimeColumn(tables.Column):
    def render(self, value: datetime) -> str:
        return when(value)


class AgeColumn(tables.Column):
    def render(self, value: datetime) -> str:
        return age(value)


class BadgeColumn(tables.Column):
    def render(self, record: Any, bound_column: Any) -> str:
        # Not `value`, which for a field with choices is already its label.
        return badge(tables.A(str(bound_column.accessor).replace(".", "__")).resolve(record))


class FabricColumn(tables.Column):
    """A fabric's name and link from its id, without a join. For lists built on FabricTablePage."""

    def __init__(self, accessor: str = "fabric_id", **options: Any) -> None:
        super().__init__("Fabric", accessor, **options)

    def render(self, value: int, table: tables.Table) -> str:
        if name := table.request.fabric_names.get(value):
            return format_html('<a href="{}">{}</a>', reverse("fabric", args=[value]), name)
        return f"#{value} (deleted)"
