"""ETags, by which a client makes sure that it overwrites only what it has seen."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework import status
from rest_framework.exceptions import APIException
from rest_framework.response import Response

from core import audit

IF_MATCH = OpenApiParameter(
    "If-Match", location="header", description="The `ETag` that was read. 412 if it has been edited since."
)


class Modified(APIException):
    status_code = status.HTTP_412_PRECONDITION_FAILED
    default_detail = "This has been edited since it was read. Read it again."


def tag_of(content: Any) -> str:
    return f'"{hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:32]}"'


def tagged(reply: Response, tag: str) -> Response:
    reply["ETag"] = tag
    # The tag covers only what can be edited, so it must not validate a cached copy.
    reply["Cache-Control"] = "no-store"
    return reply


def matches(given: str, tag: str) -> bool:
    """A proxy that compresses marks the tag as weak, and a shell strips its quotes."""
    offered = {each.strip().removeprefix("W/").strip('"') for each in given.split(",")}
    return not offered.isdisjoint({"*", tag.strip('"')})


@contextmanager
def unless_modified(given: str | None, current_tag: Callable[[], str]) -> Iterator[None]:
    """Compare and write in one action, so that nothing comes between the two."""
    if given is None:
        yield
        return
    with audit.action():
        if not matches(given, current_tag()):
            raise Modified
        yield
