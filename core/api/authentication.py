"""Recognises `Authorization: Token ...` in one query, which also brings the user and their grants."""

from functools import cache
from typing import Any

from django.db import connection
from django.db.models import F
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions, permissions
from rest_framework.request import Request

from core import tokens
from core.access import Actor
from core.models import Token, User

_USER_COLUMNS = ("id", "username", "is_active")


@cache
def _lookup_sql(vendor: str) -> str:
    """A row for each grant. Building this query takes longer than running it, so that is done once."""
    rows = Token.objects.filter(digest="digest").annotate(
        username=F("user__username"),
        is_active=F("user__is_active"),
        granted_fabric=F("user__grants__fabric_id"),
        granted_role=F("user__grants__role"),
    )
    return rows.order_by().query.sql_with_params()[0]


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, list[Any]]:
        rows: list[Any] = list(Token.objects.raw(_lookup_sql(connection.vendor), [tokens.digest_of(key)]))
        if not rows or not rows[0].is_active:
            raise exceptions.AuthenticationFailed("Invalid token.")
        token = rows[0]
        if token.expired:
            raise exceptions.AuthenticationFailed("This token has expired.")
        token.user = User.from_db(connection.alias, _USER_COLUMNS, (token.user_id, token.username, True))
        return token.user, rows

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        if not (found := super().authenticate(request)):
            return None
        user, rows = found
        grants = [(row.granted_fabric, row.granted_role) for row in rows if row.granted_role]
        Actor.bearing(request._request, rows[0], grants)
        if not rows[0].writes and request.method not in permissions.SAFE_METHODS:
            raise exceptions.PermissionDenied("This token can only read.")
        return user, rows[0]


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = TokenAuthentication
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        description = "`Token`, a space, and a token from the API tokens page."
        return {"type": "apiKey", "in": "header", "name": "Authorization", "description": description}
