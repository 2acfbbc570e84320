from typing import Any

from django.db.models import Case, Count, When
from django.views.generic import TemplateView

from core.models import AuditRecord
from core.views.base import Page
from inventory.models import Fabric
from portal.first_steps import next_step
from portal.topology.graph import WORST_FIRST
from provisioning.models import HOLDING, NOT_STARTED, Change
from telemetry import health
from telemetry.models import Finding

SHOWN = 5


class Overview(Page, TemplateView):
    """Is storage healthy, what is the worst problem, and what is changing?"""

    title = "Overview"
    template_name = "portal/overview.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        visible = self.actor.visible(Fabric.objects.all())
        fabrics = list(visible.annotate(device_count=Count("devices")).order_by("name"))
        healths = health.of_fabrics(fabrics)
        rows = [(fabric, healths[fabric.pk]) for fabric in fabrics]
        rows.sort(key=lambda row: WORST_FIRST.index(row[1].status))
        unfinished = visible.filter(networks=None).first()
        drift = self.actor.visible(AuditRecord.objects.filter(action="device.changed_outside"))
        urgency = Case(When(status__in=HOLDING, then=0), When(status__in=NOT_STARTED, then=1), default=2)
        changes = Change.objects.only("status", "reason", "author", "created_at", "fabric__name")
        return super().get_context_data(
            fabrics=rows,
            worst=rows[0][1] if rows else None,
            doubts=[(fabric, each.doubt) for fabric, each in rows if each.doubt],
            critical=sum(each.critical for each in healths.values()),
            warning=sum(each.warning for each in healths.values()),
            findings=self.actor.visible(Finding.objects.open().worst_first())[:SHOWN],
            changes=self.actor.visible(changes.select_related("fabric").order_by(urgency, "-id"))[:SHOWN],
            drift=drift.defer("detail")[:SHOWN],
            unfinished=unfinished,
            step=next_step(unfinished) if unfinished or not fabrics else None,
            **context,
        )
