"""What every API view and serializer builds on."""

from typing import Any, ClassVar

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import mixins, serializers, viewsets

from core.access import Actor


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

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        assert rows is not None
        return Actor.of(self.context["request"]).visible(rows)


class RowSerializer(serializers.ModelSerializer[Any]):
    """Leaves uniqueness to the actions, which check it under the lock and after the permission."""

    serializer_related_field = VisibleRelation

    def get_unique_together_validators(self) -> list[Any]:
        return []


def document_field(shape: Any, **options: Any) -> serializers.JSONField:
    """A field that the domain validates, shown in the schema as the domain's own type."""
    field: serializers.JSONField = extend_schema_field(shape)(type("Document", (serializers.JSONField,), {}))(
        **options
    )
    return field
