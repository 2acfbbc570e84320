"""Users and their API tokens."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core import accounts, second_factors, tokens
from core.api.base import ReadViewSet, WriteViewSet
from core.filters import TokenFilter, UserFilter
from core.models import Token, User


class UserSerializer(serializers.ModelSerializer[User]):
    password = serializers.CharField(write_only=True, required=False, trim_whitespace=False, max_length=500)
    is_local = serializers.BooleanField(
        read_only=True, help_text="False if an identity provider signs them in."
    )
    has_second_factor = serializers.BooleanField(read_only=True)

    class Meta:
        model = User
        fields = [
            "id",
            "username",
            "email",
            "is_active",
            "is_local",
            "has_second_factor",
            "last_login",
            "password",
        ]
        read_only_fields = ["last_login"]
        extra_kwargs: dict[str, Any] = {"username": {"validators": []}}


class UserViewSet(WriteViewSet):
    queryset = User.objects.all()
    serializer_class = UserSerializer
    filterset_class = UserFilter
    save_action = accounts.save_user
    delete_action = accounts.delete_user

    def restrict(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return accounts.visible_users(self.actor)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"], url_path="reset-second-factor")
    def reset_second_factor(self, request: Request, pk: str) -> Response:
        """Remove the user's authenticator app and recovery codes."""
        second_factors.reset(self.actor, self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class TokenSerializer(serializers.ModelSerializer[Token]):
    days = serializers.IntegerField(write_only=True, required=False, min_value=1, max_value=tokens.MOST_DAYS)
    fabrics = serializers.ListField(
        source="fabric_ids",
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        required=False,
        allow_null=True,
        min_length=1,
        max_length=1000,
        help_text="Null for every fabric of its user.",
    )
    token = serializers.CharField(read_only=True, required=False, help_text="Shown once, on creation.")

    class Meta:
        model = Token
        fields = ["id", "user", "name", "writes", "fabrics", "created", "expiry", "days", "token"]
        read_only_fields = ["user", "created", "expiry"]


class TokenViewSet(mixins.CreateModelMixin, mixins.DestroyModelMixin, ReadViewSet):
    """The caller's own API tokens. An admin of every fabric lists another user's with `?user=`."""

    queryset = Token.objects.all()
    serializer_class = TokenSerializer
    filterset_class = TokenFilter

    def restrict(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        visible = tokens.visible(self.actor)
        if self.action == "list" and not self.request.query_params.get("user"):
            return visible.filter(user=self.actor.user)
        return visible

    def perform_create(self, serializer: serializers.BaseSerializer[Any]) -> None:
        serializer.instance, text = tokens.create(self.actor, **serializer.validated_data)
        vars(serializer.instance)["token"] = text

    def perform_destroy(self, instance: Token) -> None:
        tokens.revoke(self.actor, instance)
