from collections.abc import Iterator, Mapping
from typing import IO, Any

from django.conf import settings
from pydantic_core import from_json
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.parsers import JSONParser

from core.text import storable


class BoundedJSONParser(JSONParser):
    """Refuses bodies that are too large, nested too deeply, or not an object."""

    expected: type = dict
    otherwise = "The body must be a JSON object. A list of them goes to bulk/."

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise ParseError(f"The request is larger than {limit // 2**20} MB.")
        try:
            document = from_json(body, allow_inf_nan=False)
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}.") from None
        if not isinstance(document, self.expected):
            raise ParseError(self.otherwise)
        if b"\\u0000" in body and (path := next(_paths_with_nul(document), None)):
            raise ValidationError({storable(".".join(path)): "Null characters are not allowed."})
        return document


def _paths_with_nul(node: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """PostgreSQL cannot store one, even inside a document."""
    items = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, value in items:
        if "\0" in str(key) or (isinstance(value, str) and "\0" in value):
            yield (*path, str(key))
        yield from _paths_with_nul(value, (*path, str(key)))


class JSONListParser(BoundedJSONParser):
    expected = list
    otherwise = "The body must be a JSON list."
