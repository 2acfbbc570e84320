"""Errors that actions raise beside Django's ValidationError and PermissionDenied."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError


class Conflict(Exception):
    """The request is well formed, but things are not in a state that allows it."""


@contextmanager
def field_errors(
    *, skip: int = 0, prefix: tuple[str, ...] = (), rename: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Turn the domain's validation errors into Django's, keyed by paths such as `classes.0.dscp`.

    `skip` drops the start of each path, for a caller that submitted only part of the document.
    `rename` maps paths to the caller's own field names.
    """
    try:
        yield
    except pydantic.ValidationError as error:
        messages: dict[str, list[str]] = {}
        for each in error.errors(include_url=False, include_input=False):
            path = ".".join(str(part) for part in (*prefix, *each["loc"][skip:]))
            messages.setdefault((rename or {}).get(path, path) or NON_FIELD_ERRORS, []).append(each["msg"])
        raise ValidationError(dict(messages)) from None
