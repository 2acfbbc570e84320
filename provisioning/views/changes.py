"""The list of changes, and one change's page: its preview, its buttons and its live progress."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from core.access import Right
from core.views.base import ActionPage, Crumbs, DetailPage, FormPage, Page
from inventory import intents
from inventory.models import Fabric
from inventory.views.base import FabricTablePage, fabric_crumbs
from lossless.steps import Impact
from lossless.wording import some
from provisioning import changes, scripts
from provisioning.filters import ChangeFilter
from provisioning.forms import ApplyForm, ApprovalForm
from provisioning.models import NOT_STARTED, REVERTIBLE, UNFINISHED, Change, Status
from provisioning.tables import ChangeTable
from provisioning.views.excerpt import excerpt_of
from provisioning.wizards.registry import cluster_pages

_STAGES = {Status.PLANNING: "Preview", Status.NO_CHANGE: "Preview", Status.PLANNED: "Approve"}
# Seconds between looks. Somebody else may act on a change that is not moving by itself.
_REFRESH = dict.fromkeys((*NOT_STARTED, *UNFINISHED), 3) | dict.fromkeys((Status.PLANNING, Status.RUNNING), 1)


class ChangeList(FabricTablePage):
    queryset = Change.objects.defer(*Change.BULKY)
    title = "Changes"
    template_name = "provisioning/changes.html"
    table_class = ChangeTable
    filterset_class = ChangeFilter
    shown_filters = ("fabric", "status", "author", "ticket")
    empty_text = "Nothing has been planned yet."

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(
            operated=self.actor.visible(Fabric.objects.all(), Right.OPERATE), **context
        )


class ChangePage(Page):
    queryset = Change.objects.select_related("fabric")

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object.fabric, "Changes", "changes")

    def may_approve(self) -> bool:
        with suppress(PermissionDenied):
            changes.require_approver(self.actor, self.object)
            return True
        return False


class ChangeDetail(ChangePage, DetailPage):
    template_name = "provisioning/change.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Forms are outside the live part, so that typing is not lost. A new status needs new ones.
        if (
            request.headers.get("HX-Request")
            and request.headers.get("HX-Trigger") != f"at-{self.object.status}"
        ):
            return HttpResponse(headers={"HX-Refresh": "true"})
        return super().get(request, *args, **kwargs)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        change = self.object
        preview, fabric = change.preview, change.fabric
        steps = change.shown_steps
        disturbed = {step.target.name for step in steps if step.plan.impact != Impact.NONE}
        old, new = (intents.unpack(fabric, document) for document in (change.base_intent, change.intent))
        return super().get_context_data(
            preview=preview,
            **excerpt_of(change, preview, self.request.GET),
            cluster_pages=cluster_pages(new),
            targets=change.shown_targets,
            steps_done=sum(step.complete for step in steps),
            steps_total=len(steps),
            disruptive=some(sorted(disturbed), 5) if disturbed else "",
            intent_difference=change.intent != change.base_intent and intents.differences(old, new),
            stage=_STAGES.get(change.status, "Apply" if change.approver else "Preview"),
            live_id=f"at-{change.status}",
            refresh=_REFRESH.get(change.status),
            approval_form=ApprovalForm(change=change, initial={"digest": change.digest}),
            apply_form=ApplyForm(change=change),
            cancellable=change.status in changes.CANCELLABLE
            and not (change.undoing and change.status == Status.RUNNING),
            unfinished=change.status in UNFINISHED,
            # Once the intent has moved on, the same proposal would take it back.
            checkable=change.status == Status.APPLIED
            and not change.reverts_id
            and change.own_revision == intents.current_number(fabric),
            revertible=change.status in REVERTIBLE,
            **context,
        )


class ChangeFormPage(ChangePage, FormPage):
    """Where a form on the change's page is sent, and shown again if it has a mistake."""

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect(self.object)

    def crumbs(self) -> Crumbs:
        return [*super().crumbs(), (str(self.object), self.object.get_absolute_url())]

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"change": self.object}


class Approve(ChangeFormPage):
    title = submit_label = "Approve"
    form_class = ApprovalForm

    def authorise(self) -> None:
        changes.require_approver(self.actor, self.object)

    def perform(self, form: ApprovalForm) -> str:
        return changes.approve(self.actor, self.object, **form.cleaned_data).get_absolute_url()


class Apply(ChangeFormPage):
    title = submit_label = "Apply"
    form_class = ApplyForm

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.object.fabric_id)

    def perform(self, form: ApplyForm) -> str:
        change = changes.apply(self.actor, self.object, **form.cleaned_data)
        if change.status == Status.NO_CHANGE:
            messages.success(self.request, "This is now the fabric's intent. No device was touched.")
        return change.get_absolute_url()


class Act(ChangePage, ActionPage):
    """A button that calls one of the actions that need nothing but the change."""

    action: Any = None

    def perform(self) -> str:
        change: Change = self.action(self.actor, self.object)
        return change.get_absolute_url()


class Script(Page):
    queryset = Change.objects.defer(*Change.BULKY)

    def get(self, request: HttpRequest, pk: int, target: int) -> HttpResponse:
        return scripts.download(get_object_or_404(self.object.targets, pk=target), undo="undo" in request.GET)
