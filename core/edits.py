"""Validates, saves and audits the plain fields of a model, for the actions that edit one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db.models import Model

from core import audit
from core.access import Actor
from core.text import storable

M = TypeVar("M", bound=Model)

_AT_ONCE = 1000


def save(
    actor: Actor, instance: M, values: Mapping[str, Any], *, secrets: Mapping[str, Any] | None = None
) -> M:
    """Create or update. Saving what is already there records nothing. Secrets are recorded by name only."""
    secrets = secrets or {}
    creating = instance._state.adding
    with audit.action():
        if not creating:
            instance.refresh_from_db()
        before = {} if creating else _shown(instance, values)
        for name, value in {**values, **secrets}.items():
            setattr(instance, name, value)
        instance.full_clean()
        after = {
            name: value
            for name, value in _shown(instance, values).items()
            if creating or value != before[name]
        }
        if creating or after or secrets:
            instance.save(update_fields=None if creating else [*after, *secrets])
            audit.record(
                actor,
                f"{instance._meta.model_name}.{'created' if creating else 'updated'}",
                instance,
                before={name: before[name] for name in after if name in before},
                after=after | dict.fromkeys(secrets, "(changed)"),
            )
    return instance


def delete(actor: Actor, instance: Model, *fields: str) -> None:
    """Delete, keeping the values of `fields` in the audit record."""
    with audit.action():
        audit.record(
            actor,
            f"{instance._meta.model_name}.deleted",
            instance,
            before=_shown(instance, dict.fromkeys(fields)),
        )
        instance.delete()


@dataclass(slots=True)
class Edit:
    """A checked alteration of one row, made in memory and waiting for `save_many`."""

    instance: Any
    verb: Literal["created", "updated", "deleted"]
    # What differs, for the audit log.
    before: dict[str, Any]
    after: dict[str, Any]
    # The columns that an update writes.
    fields: tuple[str, ...] = ()

    @property
    def alters(self) -> bool:
        return self.verb != "updated" or bool(self.fields)


def stage(instance: Model, values: Mapping[str, Any]) -> Edit:
    """Check values and set them, with no query. Uniqueness and related rows are the caller's to check."""
    creating = instance._state.adding
    before, after, errors = {}, {}, {}
    for name, value in values.items():
        if not creating and value == getattr(instance, name):
            continue
        field: Any = instance._meta.get_field(name)
        try:
            after[name] = value if field.is_relation else cleaned(field, value)
        except ValidationError as error:
            errors[name] = error.messages
            continue
        if not creating:
            before[name] = getattr(instance, name)
            if before[name] == after[name]:
                del before[name], after[name]
    if errors:
        raise ValidationError(errors)
    for name, value in after.items():
        setattr(instance, name, value)
    return Edit(instance, "created" if creating else "updated", before, after, tuple(after))


def cleaned(field: Any, value: Any) -> Any:
    """A value as a model's field takes it. A text's length is checked even where the column has none."""
    if field.blank and value in field.empty_values:
        return field.get_default() if value is None else value
    value = field.clean(value, None)
    if isinstance(value, str):
        if value != storable(value):
            raise ValidationError("This holds a character that cannot be stored.")
        if field.max_length:
            MaxLengthValidator(field.max_length)(value)
    return value


def stage_removal(instance: Model, *fields: str) -> Edit:
    return Edit(instance, "deleted", {name: getattr(instance, name) for name in fields}, {})


def save_many(actor: Actor, edits: Iterable[Edit], *, fabric_id: int | None = None, detail: str = "") -> None:
    """Write edits in a few queries for each model, and audit each. A row must come after those it names."""
    by_model: dict[type[Model], list[Edit]] = defaultdict(list)
    for edit in edits:
        if edit.alters:
            by_model[type(edit.instance)].append(edit)
    with audit.action():
        for model, some in by_model.items():
            _write(model, some)
        audit.record_many(
            actor,
            (
                audit.Event(
                    f"{model._meta.model_name}.{edit.verb}",
                    edit.instance,
                    readable(edit.before),
                    readable(edit.after),
                    detail,
                    fabric_id,
                )
                for model, some in by_model.items()
                for edit in some
            ),
        )


def _write(model: type[Model], edits: list[Edit]) -> None:
    rows = model._default_manager
    gone = [edit.instance.pk for edit in edits if edit.verb == "deleted"]
    for start in range(0, len(gone), _AT_ONCE):
        rows.filter(pk__in=gone[start : start + _AT_ONCE]).delete()
    updated: dict[tuple[str, ...], list[Model]] = defaultdict(list)
    for edit in edits:
        if edit.verb == "updated":
            updated[edit.fields].append(edit.instance)
    for fields, instances in updated.items():
        # Several times faster than bulk_update, which builds a CASE for every value.
        rows.bulk_create(
            instances, _AT_ONCE, update_conflicts=True, unique_fields=["pk"], update_fields=fields
        )
    rows.bulk_create([edit.instance for edit in edits if edit.verb == "created"], _AT_ONCE)


def _shown(instance: Model, names: Mapping[str, Any]) -> dict[str, Any]:
    return readable({name: getattr(instance, name) for name in names})


def readable(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: f"{value} (#{value.pk})" if isinstance(value, Model) else value
        for name, value in values.items()
    }
