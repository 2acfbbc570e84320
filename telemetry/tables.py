import django_tables2 as tables
from django.db.models import QuerySet

from core.tables import AgeColumn, BadgeColumn, FabricColumn
from telemetry.models import Diagnostic, Finding, FindingQuerySet

_ON_ONE_LINE = {"td": {"class": "nowrap"}}


class FindingTable(tables.Table):
    severity = BadgeColumn()
    summary = tables.TemplateColumn(
        template_name="telemetry/finding_cell.html", verbose_name="Finding", order_by="code"
    )
    device = tables.Column(linkify=True, order_by="device__name", attrs=_ON_ONE_LINE)
    fabric = FabricColumn(attrs=_ON_ONE_LINE)
    state = tables.Column(attrs=_ON_ONE_LINE)
    opened_at = AgeColumn("Began")

    def order_severity(self, rows: FindingQuerySet, descending: bool) -> tuple[QuerySet[Finding], bool]:
        return rows.worst_first().reverse() if descending else rows.worst_first(), True


class DiagnosticTable(tables.Table):
    status = BadgeColumn()
    kind = tables.Column("Test", linkify=True)
    source = tables.Column("From", order_by="source__name", attrs=_ON_ONE_LINE)
    destination = tables.Column("To", order_by="destination__name", attrs=_ON_ONE_LINE)
    network = tables.Column(order_by="network__name", attrs=_ON_ONE_LINE)
    summary = tables.Column("Result", orderable=False)
    fabric = FabricColumn(attrs=_ON_ONE_LINE)
    created_at = AgeColumn("Asked")

    def render_summary(self, value: str, record: Diagnostic) -> str:
        return f"{value} This is the baseline." if record.is_baseline else value
