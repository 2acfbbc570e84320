"""Turns rows into a serializer's shape without building its fields for each request."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.db.models import ForeignKey, Model
from rest_framework import serializers
from rest_framework.fields import SkipField
from rest_framework.relations import PKOnlyObject, PrimaryKeyRelatedField

Reader = Callable[[Any], dict[str, Any]]

# A column's own value is already what these would give.
_AS_STORED = (
    serializers.BooleanField,
    serializers.CharField,
    serializers.ChoiceField,
    serializers.IntegerField,
    serializers.BigIntegerField,
)


@cache
def fields_of(serializer_class: type[serializers.Serializer[Any]]) -> dict[str, Any]:
    """Shared between requests, so they have no context and are only to be read."""
    return dict(serializer_class().fields)


@cache
def reader_of(serializer_class: type[serializers.ModelSerializer[Any]]) -> Reader | None:
    """None for a serializer whose output could depend on the request."""
    fields = {name: field for name, field in fields_of(serializer_class).items() if not field.write_only}
    own = {
        name
        for each in serializer_class.__mro__
        if each not in serializers.ModelSerializer.__mro__
        for name in vars(each)
    }
    contextual = (serializers.SerializerMethodField, serializers.BaseSerializer)
    if own & {"__init__", "get_fields"} or any(isinstance(field, contextual) for field in fields.values()):
        return None
    model: Any = serializer_class.Meta.model
    getters = [(name, _column(model, field), field) for name, field in fields.items()]

    def read(row: Any) -> dict[str, Any]:
        shown = {}
        for name, column, field in getters:
            if column:
                shown[name] = getattr(row, column)
                continue
            try:
                value = field.get_attribute(row)
            except SkipField:
                continue
            absent = (value.pk if isinstance(value, PKOnlyObject) else value) is None
            shown[name] = None if absent else field.to_representation(value)
        return shown

    return read


def _column(model: type[Model], field: Any) -> str:
    """The attribute that holds the field's output as it is, if one does."""
    for column in model._meta.concrete_fields:
        if field.source in (column.name, column.attname):
            if isinstance(column, ForeignKey):
                return column.attname if isinstance(field, PrimaryKeyRelatedField) else ""
            return column.attname if type(field) in _AS_STORED else ""
    return ""
