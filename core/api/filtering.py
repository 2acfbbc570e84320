"""A list's filters and its order."""

from functools import cache, lru_cache
from typing import Any

from django.db.models import F, JSONField, Model, QuerySet
from django_filters import FilterSet
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.exceptions import ValidationError
from rest_framework.filters import BaseFilterBackend
from rest_framework.request import Request
from rest_framework.serializers import Serializer


class Filters(DjangoFilterBackend):
    """Builds only the filters that a request uses: building them all costs more than most queries."""

    def get_filterset(self, request: Request, queryset: QuerySet[Any], view: Any) -> Any:
        whole = self.get_filterset_class(view, queryset)
        if whole is None or not _is_plain(whole):
            return super().get_filterset(request, queryset, view)
        # A range takes `NAME_min` and `NAME_max`.
        given = {*request.query_params, *(key.rpartition("_")[0] for key in request.query_params)}
        used = frozenset(given & whole.base_filters.keys())
        return _narrowed(whole, used)(**self.get_filterset_kwargs(request, queryset, view)) if used else None


@cache
def _is_plain(filters: Any) -> bool:
    """Whether it does nothing about a filter that is not given."""
    own = {name for each in filters.__mro__ if each not in FilterSet.__mro__ for name in vars(each)}
    required = any(each.extra["required"] for each in filters.base_filters.values())
    return not required and own.isdisjoint({"__init__", "qs", "filter_queryset", "form"})


@lru_cache(maxsize=256)
def _narrowed(whole: Any, names: frozenset[str]) -> Any:
    part: Any = type(whole.__name__, (whole,), {})
    part.base_filters = {name: each for name, each in whole.base_filters.items() if name in names}
    return part


class Ordering(BaseFilterBackend):
    """`?ordering=a,-b`, by the view's `ordering_fields` or else the plain columns that its rows show."""

    def filter_queryset(self, request: Request, queryset: QuerySet[Any], view: Any) -> QuerySet[Any]:
        asked = [term.strip() for term in request.query_params.get("ordering", "").split(",") if term.strip()]
        if not asked or view.action != "list":
            return queryset
        columns = _columns(view)
        terms = {}
        for term in asked:
            name = term.removeprefix("-")
            if name not in columns:
                raise ValidationError({"ordering": f"Order by one of: {', '.join(columns)}."})
            # The databases disagree on where nulls go.
            column = F(columns[name])
            terms[name] = column.desc(nulls_last=True) if term != name else column.asc(nulls_last=True)
        # Without a last, unique term, rows that tie could move between pages.
        return queryset.order_by(*terms.values(), "pk")

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        if view.action != "list" or not (columns := _columns(view)):
            return []
        description = f"Fields, separated by commas, with `-` for descending: {', '.join(columns)}."
        return [{"name": "ordering", "in": "query", "description": description, "schema": {"type": "string"}}]


def _columns(view: Any) -> dict[str, str]:
    declared = getattr(view, "ordering_fields", None)
    if declared is not None:
        return declared if isinstance(declared, dict) else {name: name for name in declared}
    if view.queryset is None:
        return {}
    return _shown_columns(view.get_serializer_class(), view.queryset.model)


@cache
def _shown_columns(serializer_class: Any, model: type[Model]) -> dict[str, str]:
    stored = {
        name: column.attname
        for column in model._meta.concrete_fields
        if not isinstance(column, JSONField)
        for name in (column.name, column.attname)
    }
    fields = serializer_class().fields if issubclass(serializer_class, Serializer) else {}
    return {
        name: stored[field.source]
        for name, field in fields.items()
        if field.source in stored and not field.write_only
    }
