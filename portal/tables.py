from itertools import islice
from typing import Any

import django_tables2 as tables
from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator

from core.facts import label, shown
from core.models import START_OF_OBJECT_NAME, AuditRecord, Job
from core.tables import BadgeColumn, FabricColumn, TimeColumn
from core.templatetags.pages import age, badge, words
from inventory.models import Device
from inventory.views.access import FAILURES
from telemetry.health import Health, affected_among
from telemetry.models import Finding
from telemetry.templatetags.telemetry import health_badge

FACTS_IN_A_ROW = 2
_ON_ONE_LINE = {"td": {"class": "nowrap"}}
# By kind of job, the route and name of what its subject is the id of.
_SUBJECTS = {
    **dict.fromkeys(("plan", "run_change", "survey"), ("change", "Change {}")),
    **dict.fromkeys(("evaluate", "evaluate_added", "find_cables"), ("fabric", "The fabric")),
    "diagnostic": ("diagnostic", "Diagnostic {}"),
    "import": ("import", "Import {}"),
}


class HealthColumn(tables.Column):
    """The view puts `health` on the page's rows."""

    def __init__(self, of_finding: str) -> None:
        super().__init__("Health", initial_sort_descending=True)
        self.of_finding = of_finding

    def order(self, rows: QuerySet[Any], descending: bool) -> tuple[QuerySet[Any], bool]:
        """By open findings. Descending puts the worst first, and a cause before those that it affects."""
        own = Finding.objects.open().filter(**{self.of_finding: OuterRef("pk")})
        affected = affected_among(rows) if self.of_finding == "device" else {}
        has: list[Any] = []
        for severity in ("critical", "warning"):
            has.append(Exists(own.filter(severity=severity)))
            if ids := affected.get(severity):
                has.append(ExpressionWrapper(Q(pk__in=ids), BooleanField()))
        return rows.order_by(*(each.desc() if descending else each.asc() for each in has), "name", "pk"), True

    def render(self, value: Health, record: object) -> str:
        if not getattr(record, "managed", True):
            return badge("neutral", "Unmanaged")
        if value.elsewhere and value.elsewhere == value.critical + value.warning:
            return badge(value.status, f"Affected by {value.elsewhere}")
        return health_badge(value)


class FabricTable(tables.Table):
    name = tables.Column(linkify=True)
    health = HealthColumn("fabric")
    device_count = tables.Column("Devices")
    changes_enabled = tables.Column("Changes")
    description = tables.Column(orderable=False)

    def render_changes_enabled(self, value: bool) -> str:
        return "Allowed" if value else "Read-only"

    def render_description(self, value: str) -> str:
        return Truncator(value).chars(120)


class DeviceTable(tables.Table):
    name = tables.Column(linkify=True, attrs=_ON_ONE_LINE)
    health = HealthColumn("device")
    fabric = FabricColumn(order_by="fabric__name", attrs=_ON_ONE_LINE)
    platform = tables.Column(empty_values=())
    model = tables.Column()
    version = tables.Column()
    address = tables.Column(empty_values=(), orderable=False)
    site = tables.Column("Site and rack", order_by=("site", "rack"), empty_values=())
    tags = tables.Column(orderable=False, default="")
    read_at = tables.Column("Last read", empty_values=())

    def render_platform(self, record: Device) -> str:
        return record.driver.label if record.platform else "Not detected yet" if record.managed else "—"

    def render_address(self, record: Device) -> str:
        return vars(record)["first_address"] or record.noted_address or "—"

    def render_site(self, record: Device) -> str:
        return ", ".join(filter(None, (record.site, record.rack))) or "—"

    def render_tags(self, value: list[str]) -> str:
        return format_html_join(" ", '<span class="tag">{}</span>', zip(value))

    def render_read_at(self, record: Device) -> str:
        if failure := FAILURES.get(record.error_kind):
            return badge("failed", failure.title)
        return age(record.read_at)


class AuditTable(tables.Table):
    at = TimeColumn("When", order_by="id")
    actor = tables.Column("Who")
    action = tables.Column("What", attrs=_ON_ONE_LINE)
    object_name = tables.Column("Object", attrs={"td": {"class": "wraps"}})
    fabric = FabricColumn()
    values = tables.Column("Before and after", empty_values=(), orderable=False)

    def order_object_name(self, queryset: QuerySet[Any], is_descending: bool) -> tuple[QuerySet[Any], bool]:
        rows = queryset.order_by(START_OF_OBJECT_NAME, "id")
        return rows.reverse() if is_descending else rows, True

    def render_action(self, record: AuditRecord) -> str:
        return format_html('<a href="{}">{}</a>', reverse("audit_record", args=[record.pk]), record.title)

    def render_values(self, record: AuditRecord) -> str:
        def cell(tag: str, values: dict[str, object], name: str) -> str:
            text = Truncator(shown(values, name) or "").chars(40)
            return format_html("<{0}>{1}</{0}>", tag, text) if text else ""

        # A new row's empty fields say nothing.
        names = record.before | {
            name: value for name, value in record.after.items() if value not in (None, "")
        }
        facts = format_html_join(
            "",
            '<div class="wraps"><span class="muted">{}</span> {} {}</div>',
            (
                (label(name), cell("del", record.before, name), cell("ins", record.after, name))
                for name in islice(names, FACTS_IN_A_ROW)
            ),
        )
        more = len(names) - FACTS_IN_A_ROW
        return format_html('{}<span class="help">and {} more</span>', facts, more) if more > 0 else facts


class JobTable(tables.Table):
    created_at = TimeColumn("Queued", order_by="id")
    kind = tables.Column("Job", attrs=_ON_ONE_LINE)
    subject = tables.Column("About", empty_values=(), orderable=False, attrs=_ON_ONE_LINE)
    fabric = FabricColumn()
    status = BadgeColumn()
    requested_by = tables.Column("Requested by", default="(portal)")
    took = tables.Column(empty_values=(), orderable=False, attrs=_ON_ONE_LINE)
    error = tables.Column(orderable=False, default="", attrs={"td": {"class": "wraps"}})

    def render_kind(self, value: str) -> str:
        return {"evaluate": "Run checks", "evaluate_added": "Check new devices"}.get(value) or words(value)

    def render_subject(self, record: Job) -> str:
        if name := getattr(record, "device_name", None):
            return format_html('<a href="{}">{}</a>', reverse("device", args=[record.subject_id]), name)
        if record.kind not in _SUBJECTS:
            return f"#{record.subject_id}"
        route, text = _SUBJECTS[record.kind]
        url = reverse(route, args=[record.subject_id])
        return format_html('<a href="{}">{}</a>', url, text.format(record.subject_id))

    def render_took(self, record: Job) -> str:
        if not (record.started_at and record.finished_at):
            return ""
        return f"{(record.finished_at - record.started_at).total_seconds():.1f} s"
