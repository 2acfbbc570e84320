from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ReadViewSet, RowSerializer, VisibleRelation
from inventory.models import Device, Network
from telemetry import diagnostics
from telemetry.filters import DiagnosticFilter
from telemetry.models import Diagnostic


class DiagnosticSerializer(RowSerializer):
    class Meta:
        model = Diagnostic
        exclude = ["transcript"]


class AskSerializer(serializers.Serializer[Diagnostic]):
    kind = serializers.ChoiceField(Diagnostic.Kind.choices)
    source = VisibleRelation(queryset=Device.objects.all())  # type: ignore[assignment]
    destination = VisibleRelation(queryset=Device.objects.all(), required=False)
    network = VisibleRelation(queryset=Network.objects.all(), required=False)
    seconds = serializers.IntegerField(
        min_value=diagnostics.SHORTEST_SECONDS,
        max_value=diagnostics.LONGEST_SECONDS,
        default=diagnostics.USUAL_SECONDS,
    )
    accept_load = serializers.BooleanField(default=False, help_text="Must be true for a bandwidth test.")


class DiagnosticViewSet(ReadViewSet):
    """Tests that hosts ran on request."""

    queryset = Diagnostic.objects.defer("transcript")
    serializer_class = DiagnosticSerializer
    filterset_class = DiagnosticFilter

    @extend_schema(request=AskSerializer, responses={202: DiagnosticSerializer})
    def create(self, request: Request) -> Response:
        """Queue a test. All but a bundle need a network and a destination."""
        test = diagnostics.start(self.actor, **self.validated(AskSerializer))
        return Response(self.get_serializer(test).data, status.HTTP_202_ACCEPTED)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def baseline(self, request: Request, pk: str) -> Response:
        """Compare later runs of the same test with this one."""
        test = self.get_object()
        diagnostics.make_baseline(self.actor, test)
        return Response(self.get_serializer(test).data)

    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    @action(detail=True)
    def output(self, request: Request, pk: str) -> HttpResponse:
        """The commands and what they printed, with secrets masked."""
        return diagnostics.output(self.actor, self.get_object())
