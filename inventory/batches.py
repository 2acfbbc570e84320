"""What the actions that save many rows at once share. Rows are checked in memory, then written together."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet

from core import audit, edits
from core.access import Actor
from core.edits import Edit
from core.errors import Conflict
from inventory import fabrics, search
from inventory.cable_plan import Problem
from inventory.models import Fabric, Port
from lossless.wording import listed

M = TypeVar("M", bound=Model)

# This many are written in about a second, which a running change can wait for without losing its lease.
MOST_DURING_A_CHANGE = 2000


class Row(NamedTuple, Generic[M]):
    position: int
    instance: M
    values: Mapping[str, Any]


@dataclass
class Checked:
    # By position. A row's own edit comes first, and then those of its endpoints.
    edits: dict[int, list[Edit]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def refuse(self, position: int, error: ValidationError, prefix: str = "") -> None:
        for name, messages in error.message_dict.items():
            self.problems.append(Problem(position, prefix + name, " ".join(messages)))

    def alterations(self) -> list[Edit]:
        return [edit for some in self.edits.values() for edit in some if edit.alters]


def save(
    actor: Actor,
    rows: Sequence[tuple[M, Mapping[str, Any]]],
    owner: Callable[[M, Mapping[str, Any]], Fabric],
    check: Callable[[Fabric, list[Row[M]]], Checked],
) -> list[M]:
    """Check and write each fabric's rows. `owner` finds a row's fabric and requires the right to edit it."""
    by_fabric: dict[Fabric, list[Row[M]]] = defaultdict(list)
    refused = Checked()
    for position, (instance, values) in enumerate(rows):
        try:
            by_fabric[owner(instance, values)].append(Row(position, instance, values))
        except ValidationError as error:
            refused.refuse(position, error)
    with audit.action():
        results = {fabric: check(fabric, some) for fabric, some in by_fabric.items()}
        errors = defaultdict(list)
        for checked in (refused, *results.values()):
            for problem in checked.problems:
                errors[f"{problem.position}.{problem.field}"].append(problem.message)
        if errors:
            raise ValidationError(dict(errors))
        require_room(sum(len(checked.alterations()) for checked in results.values()))
        for fabric, checked in results.items():
            write(actor, fabric, checked.alterations())
    saved = {at: some[0].instance for checked in results.values() for at, some in checked.edits.items()}
    return [saved[position] for position in range(len(rows))]


def reloaded(stored: QuerySet[M], rows: list[Row[M]]) -> Iterator[Row[M]]:
    """The rows as they are now. Call inside an action."""
    fresh = stored.in_bulk([row.instance.pk for row in rows if row.instance.pk])
    for row in rows:
        if row.instance.pk and row.instance.pk not in fresh:
            raise Conflict(f"{row.instance} has just been removed.")
        yield Row(row.position, fresh.get(row.instance.pk, row.instance), row.values)


def require_room(count: int) -> None:
    """Call inside an action. Others wait until it ends, and a change in any fabric cannot wait for long."""
    if count > MOST_DURING_A_CHANGE and Fabric.objects.exclude(active_change=None).exists():
        raise Conflict(
            f"A change is under way in this portal, and saving {count:,} objects at once would hold it up. "
            f"Wait for it, or save at most {MOST_DURING_A_CHANGE:,} at a time."
        )


def write(actor: Actor, fabric: Fabric, alterations: Sequence[Edit], detail: str = "") -> None:
    """Call inside an action. Only additions are allowed while a change holds the fabric."""
    if not alterations:
        return
    of_existing = [edit for edit in alterations if edit.verb != "created" or _extends_a_device(edit)]
    if of_existing:
        fabrics.require_idle(fabric.pk)
    edits.save_many(actor, alterations, fabric_id=fabric.pk, detail=detail)
    of_ports = [edit for edit in alterations if isinstance(edit.instance, Port)]
    search.add(edit.instance for edit in of_ports if edit.verb == "created")
    search.index({edit.instance.device_id for edit in of_ports if edit.verb != "created"})
    # No check looks at a port until it is read, cabled or in a network.
    if any(edit.verb != "created" or not isinstance(edit.instance, Port) for edit in of_existing):
        fabrics.reevaluate(fabric.pk)
    elif len(of_ports) < len(alterations):
        fabrics.evaluate_added(fabric.pk)


def _extends_a_device(edit: Edit) -> bool:
    return bool(getattr(edit.instance, "device", None) and edit.instance.device.pk)


@contextmanager
def single_row() -> Iterator[None]:
    """For a batch of one row, key the errors by their fields alone."""
    try:
        yield
    except ValidationError as error:
        by_name = {path.rpartition(".")[2]: messages for path, messages in error.message_dict.items()}
        raise ValidationError(by_name) from None


def by_field(error: ValidationError, subjects: Sequence[object]) -> dict[str, list[str]]:
    """A batch's errors for a form that gave every row the same values: each once, naming its first rows."""
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path, messages in error.message_dict.items():
        position, _, name = path.partition(".")
        names[name, " ".join(messages)].append(str(subjects[int(position)]))
    errors = defaultdict(list)
    for (name, message), some in names.items():
        errors[name].append(f"{listed(some)}: {message}")
    return dict(errors)
