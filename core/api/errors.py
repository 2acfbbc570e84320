from typing import Any

from django.core.exceptions import ValidationError
from rest_framework import exceptions, serializers, status
from rest_framework.response import Response
from rest_framework.views import exception_handler

from core.errors import Conflict


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    """Answer the errors that actions raise as DRF answers its own."""
    if isinstance(error, Conflict):
        return Response({"detail": str(error)}, status=status.HTTP_409_CONFLICT)
    if isinstance(error, ValidationError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))
    return exception_handler(error, context)
