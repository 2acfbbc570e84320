"""What every API view and serializer builds on."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, ClassVar, TypeGuard

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from core.access import Actor
from core.api import reading, versions


def is_id(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value < 2**63


class ActorViewSet(viewsets.GenericViewSet[Any]):
    """Shows only the rows of fabrics that the caller can see."""

    lookup_value_regex = r"\d{1,18}"

    @property
    def actor(self) -> Actor:
        return Actor.of(self.request)

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        return rows.none() if getattr(self, "swagger_fake_view", False) else self.restrict(rows)

    def restrict(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return self.actor.visible(rows)

    def validated(
        self, serializer_class: type[serializers.Serializer[Any]], data: Any = None
    ) -> dict[str, Any]:
        """The request's body, or `data`, checked by a serializer."""
        given = self.request.data if data is None else data
        serializer = serializer_class(data=given, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class ReadViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ActorViewSet):
    pass


class WriteViewSet(mixins.CreateModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin, ReadViewSet):
    """Writes only through the app's actions, which check the permission and keep the audit log."""

    # Called as save_action(actor, instance, values) and delete_action(actor, instance).
    save_action: ClassVar[Any]
    delete_action: ClassVar[Any]
    actions_with_if_match: tuple[str, ...] = ("update", "partial_update", "destroy")

    def update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        with self._unless_modified():
            return super().update(request, *args, **kwargs)

    def destroy(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        with self._unless_modified():
            return super().destroy(request, *args, **kwargs)

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        shows_row = getattr(self, "action", None) in ("create", "retrieve", "update", "partial_update")
        if shows_row and response.status_code < 300 and isinstance(getattr(response, "data", None), dict):
            versions.tagged(response, self._tag(response.data))
        return super().finalize_response(request, response, *args, **kwargs)

    def tag_of(self, row: Any) -> str:
        return self._tag(self.get_serializer(row).data)

    def _tag(self, shown: dict[str, Any]) -> str:
        """Of what a client can edit, so that a read of the device in between is no conflict."""
        shape: Any = self.get_serializer_class()
        fields = reading.fields_of(shape)
        return versions.tag_of({name: shown.get(name) for name in fields if not fields[name].read_only})

    def _unless_modified(self) -> AbstractContextManager[None]:
        given = self.request.headers.get("If-Match")
        return versions.unless_modified(given, lambda: self.tag_of(self.get_object()))

    def perform_create(self, serializer: serializers.BaseSerializer[Any]) -> None:
        self._save(serializer, self.get_queryset().model())

    def perform_update(self, serializer: serializers.BaseSerializer[Any]) -> None:
        self._save(serializer, serializer.instance)

    def _save(self, serializer: serializers.BaseSerializer[Any], instance: Any) -> None:
        saved = type(self).save_action(self.actor, instance, serializer.validated_data)
        serializer.instance = self.get_queryset().get(pk=saved.pk)

    def perform_destroy(self, instance: Any) -> None:
        type(self).delete_action(self.actor, instance)


class VisibleRelation(serializers.PrimaryKeyRelatedField[Any]):
    """An id, to which a row of somebody else's fabric is as unknown as one that does not exist."""

    def __init__(self, **options: Any) -> None:
        super().__init__(pk_field=serializers.IntegerField(), **options)
        self._preloaded: dict[int, Any] = {}

    def preload(self, ids: Iterable[object]) -> None:
        """Fetch in one query the rows that many objects are about to name."""
        self._preloaded = self.get_queryset().in_bulk({each for each in ids if is_id(each)})

    def to_internal_value(self, data: Any) -> Any:
        return (is_id(data) and self._preloaded.get(data)) or super().to_internal_value(data)

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        assert rows is not None
        return Actor.of(self.context["request"]).visible(rows)


class RowSerializer(serializers.ModelSerializer[Any]):
    """Leaves uniqueness to the actions, which check it under the lock and after the permission."""

    serializer_related_field = VisibleRelation

    def get_unique_together_validators(self) -> list[Any]:
        return []

    def to_representation(self, instance: Any) -> dict[str, Any]:
        read = reading.reader_of(type(self))
        return read(instance) if read else super().to_representation(instance)


def document_field(shape: Any, **options: Any) -> serializers.JSONField:
    """A field that the domain validates, shown in the schema as the domain's own type."""
    field: serializers.JSONField = extend_schema_field(shape)(type("Document", (serializers.JSONField,), {}))(
        **options
    )
    return field
