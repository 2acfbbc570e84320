"""Gives every failure of the API one shape."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, SuspiciousOperation, ValidationError
from django.core.signals import got_request_exception
from rest_framework import exceptions, serializers, status
from rest_framework.response import Response
from rest_framework.views import exception_handler

from core import outages
from core.errors import Conflict

log = logging.getLogger(__name__)

CODES = {
    400: "invalid",
    401: "not_authenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    412: "modified",
    415: "unsupported_media_type",
    429: "throttled",
    500: "internal",
    503: "unavailable",
}
WHOLE_REQUEST = "non_field_errors"
_SUMMARISED = 3


class ErrorSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        # Declared as an attribute, `fields` would hide the serializer's own.
        return {
            "code": serializers.CharField(help_text=", ".join(CODES.values())),
            "detail": serializers.CharField(),
            "fields": serializers.DictField(
                child=serializers.ListField(child=serializers.CharField()),
                help_text="What is wrong with each field, by a path such as `classes.0.dscp`.",
            ),
        }


def handle(error: Exception, context: dict[str, Any]) -> Response:
    if isinstance(error, Conflict):
        return _reply(status.HTTP_409_CONFLICT, str(error))
    if isinstance(error, SuspiciousOperation):
        return _reply(status.HTTP_400_BAD_REQUEST, "The request is malformed or too large.")
    if isinstance(error, ValidationError | exceptions.ValidationError):
        fields = by_field(error)
        return _reply(status.HTTP_400_BAD_REQUEST, _summary(fields), fields)
    reply = exception_handler(error, context)
    if reply is None:
        if outage := outages.explain(error):
            log.error("%s (%s)", outage, error)
            return _reply(status.HTTP_503_SERVICE_UNAVAILABLE, outage)
        request = context["request"]._request
        got_request_exception.send(sender=None, request=request)
        log.error("%s %r failed.", request.method, request.path, exc_info=error)
        return _reply(500, "The portal hit an internal error. Its log has the details.")
    reply.data = _reply(reply.status_code, " ".join(text for _, text in _flattened(reply.data))).data
    return reply


def by_field(error: ValidationError | exceptions.ValidationError) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for path, message in _flattened(serializers.as_serializer_error(error)):
        fields.setdefault(path or WHOLE_REQUEST, []).append(message)
    return fields


def _flattened(detail: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _flattened(
                inner, path if key in (WHOLE_REQUEST, NON_FIELD_ERRORS) else (*path, str(key))
            )
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _flattened(inner, path if isinstance(inner, str) else (*path, str(index)))
    else:
        yield ".".join(path), str(detail)


def _summary(fields: dict[str, list[str]]) -> str:
    said = [
        message if path == WHOLE_REQUEST else f"{path}: {message}"
        for path, messages in fields.items()
        for message in messages
    ]
    more = [f"And {len(said) - _SUMMARISED} more."] if len(said) > _SUMMARISED else []
    return " ".join(said[:_SUMMARISED] + more)


def _reply(code: int, detail: str, fields: dict[str, list[str]] | None = None) -> Response:
    return Response({"code": CODES.get(code, "error"), "detail": detail, "fields": fields or {}}, status=code)
