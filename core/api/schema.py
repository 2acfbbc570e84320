"""Adds what every endpoint shares to its description."""

from types import SimpleNamespace
from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import force_instance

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

    def _insert_field_validators(self, field: Any, schema: dict[str, Any]) -> None:
        """The library would show a pattern that text must not match as one that it must."""
        plain = [each for each in field.validators if not getattr(each, "inverse_match", False)]
        shown = SimpleNamespace(validators=plain, allow_blank=getattr(field, "allow_blank", False))
        super()._insert_field_validators(shown, schema)  # type: ignore[no-untyped-call]

    def _map_basic_serializer(self, serializer: Any, direction: str) -> Any:
        """A read-only field that is declared not required may be absent."""
        schema = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        for name, field in force_instance(serializer).fields.items():  # type: ignore[no-untyped-call]
            if (
                field._kwargs.get("required") is False
                and field.read_only
                and name in schema.get("required", ())
            ):
                schema["required"].remove(name)
        return schema
