"""Creates or updates many rows in one request: all of them, or none."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from django.core.exceptions import ValidationError
from rest_framework import exceptions, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core import audit
from core.api import versions
from core.api.base import ActorViewSet, VisibleRelation, is_id
from core.api.errors import WHOLE_REQUEST, by_field
from core.api.parsing import JSONListParser

MOST_ROWS = 1000

Edit = tuple[Any, dict[str, Any]]


class Faults(dict[str, list[str]]):
    """Every row's errors, by paths that start with its place in the request."""

    @contextmanager
    def of_row(self, index: int) -> Iterator[None]:
        try:
            yield
        except (ValidationError, exceptions.ValidationError) as error:
            for path, messages in by_field(error).items():
                self[str(index) if path == WHOLE_REQUEST else f"{index}.{path}"] = messages

    def raise_any(self) -> None:
        if self:
            raise exceptions.ValidationError(dict(self))


class BulkMixin(ActorViewSet):
    # A WriteViewSet supplies these.
    save_action: ClassVar[Any]
    tag_of: Callable[..., str]
    # Where the app has one: save_many_action(actor, [(instance, values)]), with errors such as `3.name`.
    save_many_action: ClassVar[Any] = None

    @action(detail=False, methods=["post"], parser_classes=[JSONListParser])
    def bulk(self, request: Request) -> Response:
        """Create up to 1,000. If one is at fault, none is created."""
        model = self.get_queryset().model
        edits = [(model(), values) for values in self._checked(self._items(), partial=False)]
        with audit.action():
            return self._listed(self.save_many(edits), status.HTTP_201_CREATED)

    def save_many(self, edits: Sequence[Edit]) -> Sequence[Any]:
        if together := type(self).save_many_action:
            return list(together(self.actor, edits))
        faults, saved = Faults(), []
        for index, (row, values) in enumerate(edits):
            with faults.of_row(index):
                saved.append(type(self).save_action(self.actor, row, values))
        faults.raise_any()
        return saved

    def _items(self) -> list[Any]:
        items = self.request.data
        if not isinstance(items, list) or not 1 <= len(items) <= MOST_ROWS:
            raise exceptions.ValidationError(f"Send a list of 1 to {MOST_ROWS:,} objects.")
        return items

    def _checked(self, items: list[Any], *, partial: bool) -> list[dict[str, Any]]:
        serializer: Any = self.get_serializer(partial=partial)
        for name, field in serializer.fields.items():
            if isinstance(field, VisibleRelation):
                field.preload(item.get(name) for item in items if isinstance(item, dict))
        faults, checked = Faults(), []
        for index, item in enumerate(items):
            with faults.of_row(index):
                checked.append(dict(serializer.run_validation(item)))
        faults.raise_any()
        return checked

    def _listed(self, saved: Sequence[Any], code: int) -> Response:
        rows = self.get_queryset().in_bulk([row.pk for row in saved])
        return Response(self.get_serializer([rows[row.pk] for row in saved], many=True).data, status=code)

    @bulk.mapping.patch
    def bulk_update(self, request: Request) -> Response:
        """Update up to 1,000, each by its `id`, and if given its `etag`. If one is at fault, none is."""
        items = self._items()
        checked = self._checked(items, partial=True)
        with audit.action():
            edits = list(zip(self._rows_named_by(items), checked, strict=True))
            return self._listed(self.save_many(edits), status.HTTP_200_OK)

    def _rows_named_by(self, items: list[dict[str, Any]]) -> list[Any]:
        ids = [item.get("id") for item in items]
        unused = self.get_queryset().in_bulk([each for each in ids if is_id(each)])
        faults, rows = Faults(), []
        for index, (item, row_id) in enumerate(zip(items, ids, strict=True)):
            if not is_id(row_id) or row_id not in unused:
                faults[f"{index}.id"] = ["Give the id of one that exists, once."]
                continue
            rows.append(unused.pop(row_id))
            if "etag" in item and not versions.matches(str(item["etag"]), self.tag_of(rows[-1])):
                raise versions.Modified(f"{rows[-1]} (item {index}) has been edited since it was read.")
        faults.raise_any()
        return rows
