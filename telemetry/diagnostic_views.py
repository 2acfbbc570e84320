from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from core.access import Right
from core.views.base import ActionPage, Crumbs, DetailPage, FormPage, Page
from inventory.models import Device, Network
from inventory.views.base import FabricTablePage, fabric_crumbs
from telemetry import diagnosing, diagnostics
from telemetry.filters import DiagnosticFilter
from telemetry.forms import PathTestForm
from telemetry.models import Diagnostic
from telemetry.tables import DiagnosticTable

WITH_ENDS = Diagnostic.objects.select_related("source", "destination", "network")


class DiagnosticList(FabricTablePage):
    title = "Diagnostics"
    queryset = WITH_ENDS.defer("transcript")
    table_class = DiagnosticTable
    filterset_class = DiagnosticFilter
    shown_filters = ("fabric", "kind", "status")
    empty_text = "No tests yet. Start one from a network's path page, or collect a bundle on a host's page."


class DiagnosticPage(DetailPage):
    template_name = "telemetry/diagnostic.html"
    queryset = WITH_ENDS

    def crumbs(self) -> Crumbs:
        return [("Diagnostics", reverse("diagnostics"))]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        test = self.object
        figures = [
            (
                *labels,
                test.figures[name],
                test.baseline_figures.get(name),
                diagnosing.change_from_baseline(test, name),
            )
            for name, labels in diagnosing.FIGURES.items()
            if name in test.figures
        ]
        return super().get_context_data(
            unfinished=not test.finished_at,
            verdict="warning" if diagnosing.is_worse(test) else test.status,
            figures=figures,
            others=test.same_test().exclude(pk=test.pk).defer("transcript")[:10],
            **context,
        )


class Output(Page):
    queryset = Diagnostic.objects.all()

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return diagnostics.output(self.actor, self.object)


class MakeBaseline(ActionPage):
    queryset = Diagnostic.objects.all()

    def perform(self) -> None:
        diagnostics.make_baseline(self.actor, self.object)


class CollectBundle(ActionPage):
    queryset = Device.objects.all()

    def perform(self) -> str:
        return diagnostics.start(
            self.actor, kind=Diagnostic.Kind.BUNDLE, source=self.object
        ).get_absolute_url()


class StartPathTest(FormPage):
    queryset = Network.objects.all()
    form_class = PathTestForm
    title = "Test a path"
    intro = "The host runs the test once, on its storage address. No setting is changed."
    submit_label = "Run the test"

    def authorise(self) -> None:
        self.actor.require(Right.OPERATE, self.object.fabric_id)

    def crumbs(self) -> Crumbs:
        network = self.object
        return [
            *fabric_crumbs(network.fabric, "Networks", "networks"),
            (network.name, network.get_absolute_url()),
            ("Paths", reverse("path", args=[network.pk])),
        ]

    def get_form_kwargs(self) -> dict[str, Any]:
        query = self.request.GET
        return super().get_form_kwargs() | {"network": self.object, "query": query, "initial": query.dict()}

    def perform(self, form: PathTestForm) -> str:
        return diagnostics.start(self.actor, network=self.object, **form.cleaned_data).get_absolute_url()
