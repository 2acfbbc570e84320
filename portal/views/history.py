from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Case, OuterRef, QuerySet, Subquery, When
from django.http import HttpRequest, StreamingHttpResponse
from django.urls import reverse

from core import audit_export, audit_verify
from core.access import Right
from core.filters import AuditFilter, JobFilter
from core.models import AuditRecord, Job
from core.views.base import ActionPage, Crumbs, DetailPage, EndlessPaginator, Page
from inventory.models import Device, Fabric, StateRecord
from inventory.views.access import READ_JOBS
from inventory.views.base import FabricTablePage
from portal.tables import AuditTable, JobTable

# The start of an action's name, and what the actions that share it are.
TOPICS = {
    "": "All",
    "change.": "Changes",
    "step.": "Commands sent",
    "device.changed_outside": "Changed outside the portal",
    "intent.": "Design edits",
    "device.": "Devices",
    "link.": "Cables",
    "finding.": "Findings",
    "credential.": "Credentials",
    "fabric.": "Fabrics",
    "user.sign": "Sign-ins",
    "user.": "Users",
    "grant.": "Roles",
    "token.": "Tokens",
}


class History(FabricTablePage):
    title = "History"
    template_name = "portal/history.html"
    queryset = AuditRecord.objects.defer("detail")
    table_class = AuditTable
    filterset_class = AuditFilter
    table_pagination = FabricTablePage.table_pagination | {"paginator_class": EndlessPaginator}
    # It has an export of its own, with every field.
    exportable = False
    shown_filters = ("action", "fabric", "actor", "object_name", "since", "until")

    def get_queryset(self) -> QuerySet[AuditRecord]:
        records = super().get_queryset()
        # In order of number, the database would first pass over every later record.
        return records.order_by("-at", "-id") if self.request.GET.get("until") else records

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        form, typed = self.filterset.form, self.request.GET.get("action", "")
        form.fields["action"].widget = forms.Select(
            choices=list((TOPICS | {typed: TOPICS.get(typed, typed)}).items())
        )
        form["action"].label, form["actor"].label = "What", "Who"
        return super().get_context_data(**context)


class Record(DetailPage):
    queryset = AuditRecord.objects.all()
    template_name = "portal/record.html"

    def crumbs(self) -> Crumbs:
        return [("History", reverse("audit"))]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        record = self.object
        states = StateRecord.objects.filter(device_id=record.device_id or 0, at__lte=record.at)
        return super().get_context_data(
            record=record,
            fabric=Fabric.objects.filter(pk=record.fabric_id).first(),
            device=Device.objects.filter(pk=record.device_id).first(),
            has_state=states.exists(),
            **context,
        )


class Export(Page):
    queryset = AuditRecord.objects.all()

    def get(self, request: HttpRequest, kind: str) -> StreamingHttpResponse:
        chosen = AuditFilter(request.GET, self.get_queryset())
        if not chosen.is_valid():
            raise BadRequest
        return audit_export.export(self.actor, chosen.qs, kind, self.request.GET.urlencode())


class Verify(ActionPage):
    def back(self) -> str:
        return reverse("audit")

    def perform(self) -> None:
        self.actor.require(Right.VIEW, None)
        verdict = audit_verify.verify()
        (messages.success if verdict.intact else messages.error)(self.request, verdict.message)


class JobList(FabricTablePage):
    title = "Jobs"
    template_name = "portal/jobs.html"
    queryset = Job.objects.annotate(
        device_name=Case(
            When(
                kind__in=READ_JOBS,
                then=Subquery(Device.objects.filter(pk=OuterRef("subject_id")).values("name")),
            )
        )
    )
    table_class = JobTable
    filterset_class = JobFilter
    shown_filters = ("fabric", "status")
    empty_text = "No jobs lately."
