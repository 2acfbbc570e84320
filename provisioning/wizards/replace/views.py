from collections.abc import Callable
from datetime import timedelta
from typing import Any, ClassVar

import django_tables2 as tables
from django import forms
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path

from core.access import Right
from core.tables import AgeColumn, ButtonsColumn
from core.views.base import ActionPage, Crumbs, DetailPage, FormPage, TablePage
from inventory.filters import NamedFilter
from inventory.models import Device, Fabric, Replacement
from inventory.views import access
from inventory.views.base import fabric_crumbs
from inventory.views.devices import device_crumbs
from provisioning.models import Change
from provisioning.wizards.replace import actions, progress
from telemetry.forms import UntilForm
from telemetry.models import Maintenance

REPLACEMENTS = Replacement.objects.select_related("device__fabric")


class CandidateTable(tables.Table):
    name = tables.Column("Device", linkify=True)
    model = tables.Column(default="")
    serial = tables.Column(default="")
    read_at = AgeColumn("Last read")
    error = tables.Column("Problem", default="")
    buttons = ButtonsColumn("provisioning/replace/buttons.html")


class Choose(TablePage):
    title = "Replace a device"
    route: ClassVar[str] = "replace"
    queryset = Device.objects.exclude(read_at=None)
    table_class = CandidateTable
    filterset_class = NamedFilter
    shown_filters = ("q",)
    empty_text = "No device has been read yet."

    @classmethod
    def urls(cls) -> list[URLPattern]:
        return [path("fabrics/<int:pk>/replace/", cls.as_view(), name=cls.route)]

    def get_queryset(self) -> Any:
        self.fabric = self.find(Fabric, self.kwargs["pk"])
        under_way = Replacement.objects.filter(device=OuterRef("pk"), ended_at=None).values("pk")
        rows = super().get_queryset().filter(fabric=self.fabric).annotate(under_way=Subquery(under_way))
        return rows.order_by("-error_kind", "name")

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.fabric)


class Start(FormPage):
    queryset = Device.objects.all()
    form_class = UntilForm
    submit_label = "Start the replacement"
    intro = (
        "The device goes into maintenance, and its cables and settings are kept as they were last read. "
        "The spare takes over its name, its networks and its history. Nothing is written to any device yet."
    )

    @property
    def title(self) -> str:
        return f"Replace {self.object}"

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.object.fabric_id)

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        under_way = self.object.replacements.filter(ended_at=None).first()
        return redirect(under_way) if under_way else super().get(request, *args, **kwargs)

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object)

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"lasts": timedelta(hours=8)}

    def perform(self, form: UntilForm) -> str:
        return actions.start(self.actor, self.object, **form.cleaned_data).get_absolute_url()


class SpareForm(forms.Form):
    address = forms.CharField(label="Management address", max_length=253)
    port = forms.IntegerField(min_value=1, max_value=65_535)

    def __init__(self, *args: Any, device: Device, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["credential"] = forms.ModelChoiceField(device.fabric.credentials.all(), empty_label=None)
        if endpoint := device.endpoint:
            self.initial = forms.model_to_dict(endpoint, list(self.fields))


class Sheet(DetailPage):
    queryset = REPLACEMENTS
    template_name = "provisioning/replace/sheet.html"

    def crumbs(self) -> Crumbs:
        return [*device_crumbs(self.object.device), ("Replacement", self.object.get_absolute_url())]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        row = self.object
        return super().get_context_data(
            device=row.device, old=row.old_state, record=progress.record_of(row), **context
        )


class Detail(Sheet):
    template_name = "provisioning/replace/replacement.html"

    def crumbs(self) -> Crumbs:
        return device_crumbs(self.object.device)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        row, device = self.object, self.object.device
        if row.ended_at:
            return super().get_context_data(**context)
        return super().get_context_data(
            access=access.standing(self.actor, device),
            answers=progress.answers(row),
            progress=progress.of(row),
            busy=access.reads()
            .filter(fabric_id=device.fabric_id, finished_at=None)
            .exclude(requested_by="")
            .exists(),
            change=Change.objects.filter(pk=row.change_id).only("status", "reason").first(),
            maintenance=Maintenance.objects.current().filter(device=device).first(),
            **context,
        )


class LookForSpare(FormPage):
    queryset = REPLACEMENTS
    form_class = SpareForm
    title = "Where is the spare?"
    intro = "The portal asks the spare for its key. It sends no credential until an admin has confirmed that."
    submit_label = "Look for the spare"

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.object.fabric_id)

    def crumbs(self) -> Crumbs:
        return [*device_crumbs(self.object.device), ("Replacement", self.object.get_absolute_url())]

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"device": self.object.device}

    def perform(self, form: SpareForm) -> str:
        actions.look_for_spare(self.actor, self.object, form.cleaned_data)
        return str(self.object.get_absolute_url())


class _Button(ActionPage):
    queryset = REPLACEMENTS


class Confirm(_Button):
    def perform(self) -> None:
        actions.confirm(self.actor, self.object, self.request.POST.get("fingerprint", ""))


class CheckAgain(_Button):
    def perform(self) -> None:
        actions.check_again(self.actor, self.object)


class PlanSettings(_Button):
    def perform(self) -> str:
        return actions.plan_settings(self.actor, self.object).get_absolute_url()


class PlanReconnection(_Button):
    def perform(self) -> str:
        return actions.plan_reconnection(self.actor, self.object).get_absolute_url()


class End(_Button):
    regardless = False

    def perform(self) -> None:
        actions.end(self.actor, self.object, regardless=self.regardless)
        messages.success(self.request, f"{self.object.device} is out of maintenance.")


def _at(tail: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
    return path(f"replacements/<int:pk>/{tail}", view, name=name)


URLS = [
    path("devices/<int:pk>/replace/", Start.as_view(), name="device_replace"),
    _at("", Detail.as_view(), "replacement"),
    _at("sheet/", Sheet.as_view(), "replacement_sheet"),
    _at("spare/", LookForSpare.as_view(), "replacement_spare"),
    _at("confirm/", Confirm.as_view(), "replacement_confirm"),
    _at("check/", CheckAgain.as_view(), "replacement_check"),
    _at("plan/", PlanSettings.as_view(), "replacement_plan"),
    _at("reconnect/", PlanReconnection.as_view(), "replacement_reconnect"),
    _at("finish/", End.as_view(), "replacement_finish"),
    _at("end/", End.as_view(regardless=True), "replacement_end"),
]
