import django_tables2 as tables
from django.utils.text import Truncator

from core.tables import BadgeColumn, FabricColumn, TimeColumn


class ChangeTable(tables.Table):
    id = tables.Column("Change", linkify=True, attrs={"td": {"class": "nowrap"}})
    status = BadgeColumn()
    fabric = FabricColumn()
    reason = tables.Column()
    ticket = tables.Column()
    author = tables.Column("Requested by")
    approver = tables.Column("Approved by")
    created_at = TimeColumn("Planned")

    def render_id(self, value: int) -> str:
        return f"Change {value}"

    def render_reason(self, value: str) -> str:
        return Truncator(value).chars(70)
