from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core import audit_export, audit_verify
from core.access import Right
from core.api.base import ReadViewSet
from core.api.serializers import (
    AuditRecordSerializer,
    AuditVerdictSerializer,
    ExportSerializer,
    JobSerializer,
)
from core.filters import AuditFilter, JobFilter
from core.models import AuditRecord, Job


class JobViewSet(ReadViewSet):
    queryset = Job.objects.all()
    serializer_class = JobSerializer
    filterset_class = JobFilter


class AuditViewSet(ReadViewSet):
    queryset = AuditRecord.objects.all()
    serializer_class = AuditRecordSerializer
    filterset_class = AuditFilter

    @extend_schema(
        parameters=[ExportSerializer],
        filters=True,
        responses={
            (200, "text/csv"): OpenApiTypes.STR,
            (200, "application/json"): {"type": "array", "items": {"type": "object"}},
        },
    )
    @action(detail=False, pagination_class=None)
    def export(self, request: Request) -> StreamingHttpResponse:
        """Every record that the filters match, oldest first."""
        kind = self.validated(ExportSerializer, request.query_params)["type"]
        return audit_export.export(
            self.actor, self.filter_queryset(self.get_queryset()), kind, request.query_params.urlencode()
        )

    @extend_schema(request=None, responses=AuditVerdictSerializer)
    @action(detail=False, methods=["post"])
    def verify(self, request: Request) -> Response:
        """Check the whole chain. Needs a role on every fabric."""
        self.actor.require(Right.VIEW, None)
        return Response(AuditVerdictSerializer(audit_verify.verify()).data)
