from typing import Any

import django_tables2 as tables
from django.db.models import F, QuerySet
from django.utils.html import format_html

from core.tables import AgeColumn, BadgeColumn, FabricColumn
from core.templatetags.pages import badge
from telemetry import units
from telemetry.models import Diagnostic, Finding, FindingQuerySet
from telemetry.rates import Measure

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


def _missing(gap: object) -> str:
    """In a poll that has a gap, a missing rate may be one that the port does report."""
    return format_html('<span class="muted">{}</span>', "unknown" if gap else "not reported")


class NumberColumn(tables.Column):
    """Sorts the highest first, and what is not known last either way."""

    def __init__(self, label: str) -> None:
        attrs = {"cell": {"class": "number"}}
        super().__init__(label, empty_values=(), initial_sort_descending=True, attrs=attrs)

    def order(self, rows: QuerySet[Any], descending: bool) -> tuple[QuerySet[Any], bool]:
        column = F(self.accessor)
        return rows.order_by((column.desc if descending else column.asc)(nulls_last=True), "pk"), True


class RateColumn(NumberColumn):
    def render(self, value: float | None, record: Any) -> str:
        return units.figure(self.accessor, value) or _missing(record.port.note)


class TopPortsTable(tables.Table):
    port = tables.Column(linkify=True, order_by=("port__device__name", "port__position"), attrs=_ON_ONE_LINE)
    fabric = FabricColumn("port__device__fabric_id", attrs=_ON_ONE_LINE)
    load = RateColumn("Load")
    rx_bytes = RateColumn("In")
    tx_bytes = RateColumn("Out")
    rx_pause = RateColumn("Pauses in")
    tx_pause = RateColumn("Pauses out")
    ecn_marks = RateColumn("ECN marks")
    drops = RateColumn("Drops")
    errors = RateColumn("Errors")
    at = AgeColumn("Read", "port__at", orderable=False)


class HeatTable(tables.Table):
    """The page sets `measure`, and `stale` and `squares` on its rows."""

    measure: Measure
    name = tables.Column("Device", linkify=True, attrs=_ON_ONE_LINE)
    fabric = FabricColumn(attrs=_ON_ONE_LINE)
    highest = NumberColumn("Highest")
    squares = tables.Column("Ports", orderable=False, empty_values=())
    at = AgeColumn("Read", default="never")

    def order_at(self, rows: QuerySet[Any], descending: bool) -> tuple[QuerySet[Any], bool]:
        """Never is the longest ago."""
        order = F("at").desc(nulls_last=True) if descending else F("at").asc(nulls_first=True)
        return rows.order_by(order, "pk"), True

    def render_highest(self, value: float | None, record: Any) -> str:
        return self.measure.shown(value) or _missing(record.note or record.stale)

    def render_squares(self, record: Any) -> str:
        return badge("unknown", "No recent counters") if record.stale else record.squares or ""
