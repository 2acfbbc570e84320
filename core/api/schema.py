"""Adds what every endpoint shares to its description."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

from core.api.bulk import MOST_ROWS
from core.api.errors import ErrorSerializer
from core.api.versions import IF_MATCH


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            error = self.resolve_serializer(ErrorSerializer(), "response").ref
            operation["responses"]["4XX"] = {
                "description": "The request was refused, and nothing was altered.",
                "content": {"application/json": {"schema": error}},
            }
            if getattr(self.view, "action", None) in ("bulk", "bulk_update"):
                self._describe_bulk(operation)
        return operation

    def _describe_bulk(self, operation: dict[str, Any]) -> None:
        """It takes and gives a list of what the single form does."""
        body = operation["requestBody"]["content"]["application/json"]
        item = body["schema"]
        if self.method == "PATCH":
            names = {"id": {"type": "integer"}, "etag": {"type": "string"}}
            item = {"allOf": [item, {"type": "object", "properties": names, "required": ["id"]}]}
        body["schema"] = {"type": "array", "items": item, "minItems": 1, "maxItems": MOST_ROWS}
        operation["requestBody"]["required"] = True
        reply = operation["responses"].pop("200")
        shown = reply["content"]["application/json"]
        shown["schema"] = {"type": "array", "items": shown["schema"]}
        operation["responses"]["200" if self.method == "PATCH" else "201"] = reply

    def get_response_serializers(self) -> Any:
        """A view whose serializer does not describe its output names a `row_shape` that does."""
        return getattr(self.view, "row_shape", None) or super().get_response_serializers()

    def get_override_parameters(self) -> list[Any]:
        guarded = getattr(self.view, "action", None) in getattr(self.view, "actions_with_if_match", ())
        return [IF_MATCH] if guarded else []
