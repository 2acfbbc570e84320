"""Columns that every app's tables share."""

from datetime import datetime
from typing import Any

import django_tables2 as tables
from django.urls import reverse
from django.utils.html import format_html

from core.templatetags.pages import age, badge, when


class ButtonsColumn(tables.TemplateColumn):
    """A row's buttons, drawn by a template that gets `record`."""

    def __init__(self, template_name: str) -> None:
        super().__init__(template_name=template_name, verbose_name="", orderable=False)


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


class UserTable(tables.Table):
    username = tables.Column("User")
    email = tables.Column("Email address")
    is_active = tables.Column("Status")
    roles = tables.Column(empty_values=())
    last_login = AgeColumn("Last signed in", default="Never")
    buttons = ButtonsColumn("core/user_buttons.html")

    def render_is_active(self, value: bool) -> str:
        return badge("active") if value else badge("disabled", "Inactive")

    def render_roles(self, value: int, record: Any) -> str:
        return format_html('<a href="{}?user={}">{}</a>', reverse("grants"), record.pk, value or "None yet")
