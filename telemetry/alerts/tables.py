import django_tables2 as tables
from django.utils.html import format_html

from core.tables import ButtonsColumn, TimeColumn
from core.templatetags.pages import badge
from telemetry.models import Delivery, Destination

_TONES = {"pending": "busy", "delivered": "good", "failed": "critical"}


class DestinationTable(tables.Table):
    name = tables.Column(linkify=True)
    kind = tables.Column()
    fabric = tables.Column(
        default="Every fabric", linkify=lambda record: record.fabric and record.fabric.get_absolute_url()
    )
    severity = tables.Column("Findings")
    changes = tables.Column()
    state = tables.Column("Status", empty_values=(), orderable=False)
    buttons = ButtonsColumn("alerts/destination_buttons.html")

    def render_changes(self, value: bool) -> str:
        return "Yes" if value else "No"

    def render_state(self, record: Destination) -> str:
        """The rows come from `destinations.with_condition`."""
        status, error = vars(record)["last_status"], vars(record)["last_error"]
        if not record.enabled:
            return badge("disabled", "Off")
        if status is None:
            return badge("unknown", "Nothing sent yet")
        if status == Delivery.Status.DELIVERED:
            return badge("good", "Delivering")
        return format_html('{} <span class="muted">{}</span>', badge("critical", "Failing"), error)


class DeliveryTable(tables.Table):
    created_at = TimeColumn("Queued", order_by="id")
    destination = tables.Column(linkify=True)
    title = tables.Column("Message", orderable=False)
    status = tables.Column()
    attempts = tables.Column()
    error = tables.TemplateColumn(
        template_name="alerts/delivery_note.html", verbose_name="Note", orderable=False
    )

    def render_status(self, record: Delivery) -> str:
        if record.status == Delivery.Status.PENDING and record.error:
            return badge("warning", "Will retry")
        return badge(_TONES[record.status], record.get_status_display())
