from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core import exports
from core.api.base import ActorViewSet
from inventory.models import Fabric
from portal.compliance import compiling, downloads
from portal.compliance.report import ComplianceReport


class ReportPeriodSerializer(serializers.Serializer[Any]):
    since = serializers.DateField(
        required=False, help_text="The first day. By default the period is 90 days."
    )
    until = serializers.DateField(required=False, help_text="The last day. By default today.")


class ReportFileSerializer(ReportPeriodSerializer):
    type = serializers.ChoiceField(downloads.FORMATS, default="html")


class ComplianceViewSet(ActorViewSet):
    """A fabric's compliance report, by the fabric's id."""

    queryset = Fabric.objects.all()
    filter_backends = []

    @extend_schema(parameters=[ReportPeriodSerializer], responses=ComplianceReport)
    def retrieve(self, request: Request, pk: str) -> Response:
        period = self.validated(ReportPeriodSerializer, request.query_params)
        return Response(compiling.report_of(self.actor, self.get_object(), **period).model_dump(mode="json"))

    @extend_schema(
        parameters=[ReportFileSerializer],
        responses={
            (200, "text/html"): OpenApiTypes.STR,
            (200, exports.CONTENT_TYPES["xlsx"]): OpenApiTypes.BINARY,
            (200, "application/json"): ComplianceReport,
        },
    )
    @action(detail=True)
    def download(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The same report as one dated file. Taking it is audited."""
        period = self.validated(ReportFileSerializer, request.query_params)
        kind = period.pop("type")
        return downloads.download(
            self.actor, compiling.report_of(self.actor, self.get_object(), **period), kind
        )
