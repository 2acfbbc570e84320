from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from knox.models import AuthToken
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core import accounts, audit_export, audit_verify
from core.access import Right
from core.api.base import ReadViewSet, WriteViewSet
from core.api.serializers import (
    AuditRecordSerializer,
    ExportSerializer,
    JobSerializer,
    TokenSerializer,
    UserSerializer,
    VerdictSerializer,
)
from core.filters import AuditFilter, JobFilter
from core.models import AuditRecord, Job, User


class UserViewSet(WriteViewSet):
    queryset = User.objects.all()
    serializer_class = UserSerializer
    save_action = accounts.save_user
    delete_action = accounts.delete_user

    def restrict(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return accounts.visible_users(self.actor)


class TokenViewSet(mixins.CreateModelMixin, mixins.DestroyModelMixin, ReadViewSet):
    """The caller's own API tokens."""

    queryset = AuthToken.objects.order_by("-created")
    serializer_class = TokenSerializer
    lookup_value_regex = "[0-9a-f]+"

    def restrict(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.filter(user=self.actor.user)

    def perform_create(self, serializer: serializers.BaseSerializer[Any]) -> None:
        token, token_text = accounts.create_token(self.actor, **serializer.validated_data)
        token.token = token_text
        serializer.instance = token

    def perform_destroy(self, instance: AuthToken) -> None:
        accounts.revoke_token(self.actor, instance)


class JobViewSet(ReadViewSet):
    queryset = Job.objects.all()
    serializer_class = JobSerializer
    filterset_class = JobFilter


class AuditViewSet(ReadViewSet):
    queryset = AuditRecord.objects.all()
    serializer_class = AuditRecordSerializer
    filterset_class = AuditFilter

    @extend_schema(parameters=[ExportSerializer], filters=True, responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=False, pagination_class=None)
    def export(self, request: Request) -> StreamingHttpResponse:
        """Every record that the filters match, oldest first."""
        kind = self.validated(ExportSerializer, request.query_params)["type"]
        return audit_export.export(
            self.actor, self.filter_queryset(self.get_queryset()), kind, request.query_params.urlencode()
        )

    @extend_schema(request=None, responses=VerdictSerializer)
    @action(detail=False, methods=["post"])
    def verify(self, request: Request) -> Response:
        """Check the whole chain. Needs a role on every fabric."""
        self.actor.require(Right.VIEW, None)
        return Response(VerdictSerializer(audit_verify.verify()).data)
