"""Validates, saves and audits the plain fields of a model, for the actions that edit one."""

from collections.abc import Mapping
from typing import Any, TypeVar

from django.db.models import Model

from core import audit
from core.access import Actor

M = TypeVar("M", bound=Model)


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


def _shown(instance: Model, names: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: getattr(instance, name) for name in names}
    return {
        name: f"{value} (#{value.pk})" if isinstance(value, Model) else value
        for name, value in values.items()
    }
