import django_tables2 as tables
from django.db.models import QuerySet

from core.tables import AgeColumn, BadgeColumn, FabricColumn
from telemetry.models import Finding, FindingQuerySet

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
