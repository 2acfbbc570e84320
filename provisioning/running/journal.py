"""A run's record of itself. Every write first proves that this worker still holds the change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Exists

from core import audit
from core.access import PORTAL
from core.leases import Holder, LeaseLost
from core.text import storable
from provisioning import crew, lifecycle
from provisioning.models import Change, Status, Step

# What a run alters in a step, besides adding to its transcript.
_PROGRESS = ("status", "edits_applied", "in_doubt", "digest_before", "error")
_MARKS_AT_ONCE = 100
_STATES_AT_ONCE = 25
# An audited action costs several plain marks, so a step's end waits longer for those of other devices.
_GATHER_AUDITS_SECONDS = 0.05


class Mark(NamedTuple):
    step: Step
    fields: dict[str, Any]
    # Where in the step's transcript the part for an audit record begins.
    since: int | None = None


class Journal:
    def __init__(self, change: Change, holder: Holder) -> None:
        self.change = change
        self.holder = holder
        self.targets = {target.name: target for target in change.targets.all()}
        by_id = {target.pk: target for target in self.targets.values()}
        self.steps = list(change.steps.all())
        for step in self.steps:
            step.target = by_id[step.target_id]
        ours = Change.objects.filter(Exists(holder.held()), pk=change.pk, status=Status.RUNNING)
        self._ours = ours.order_by().values("pk").query.sql_with_params()

    def wave(self, number: int) -> list[Step]:
        return [step for step in self.steps if step.wave == number]

    @contextmanager
    def action(self) -> Iterator[None]:
        with audit.action():
            with connection.cursor() as cursor:
                cursor.execute(*self._ours)
                if not cursor.fetchone():
                    raise LeaseLost
            yield

    def mark(self, step: Step, **fields: Any) -> None:
        """Committed by the time that this returns. A transcript may only grow."""
        crew.together(self.mark_all, Mark(step, fields))

    def mark_and_audit(
        self, step: Step, status: Step.Status, *, since: int | None = None, **fields: Any
    ) -> None:
        mark = Mark(step, fields | {"status": status}, since)
        crew.together(self._mark_and_audit_all, mark, gather_seconds=_GATHER_AUDITS_SECONDS)

    def mark_all(self, marks: list[Mark]) -> None:
        for first in range(0, len(marks), _MARKS_AT_ONCE):
            self._write(marks[first : first + _MARKS_AT_ONCE])

    def _mark_and_audit_all(self, marks: list[Mark]) -> None:
        with audit.action():
            self.mark_all(marks)
            events = (
                _event(step, "" if since is None else step.transcript[since:]) for step, _, since in marks
            )
            audit.record_many(PORTAL, events)

    def _write(self, marks: list[Mark]) -> None:
        """One statement, and not the ORM's, since it runs before every line that is sent."""
        values: list[Any] = []
        for step, fields, _ in marks:
            added = fields.get("transcript", "")[len(step.transcript) :]
            values += (step.pk, added, *(fields.get(name, getattr(step, name)) for name in _PROGRESS))
        table, (ours, its_values) = Step._meta.db_table, self._ours
        rows = ", ".join(["(%s, %s, %s, %s, %s, %s, %s)"] * len(marks))
        with connection.cursor() as cursor:
            cursor.execute(
                f"UPDATE {table} SET (transcript, {', '.join(_PROGRESS)}) = ("
                "SELECT transcript || column2, column3, column4, column5, column6, column7 "
                f"FROM (VALUES {rows}) AS marks WHERE column1 = {table}.id"
                f") WHERE id IN ({', '.join(['%s'] * len(marks))}) AND EXISTS ({ours})",
                [*storable(values), *(mark.step.pk for mark in marks), *its_values],
            )
            if cursor.rowcount != len(marks):
                raise LeaseLost
        for step, fields, _ in marks:
            for name, value in fields.items():
                setattr(step, name, storable(value))

    def say(self, message: str) -> None:
        self.update(message=message)

    def update(self, **fields: Any) -> None:
        with self.action():
            lifecycle.update(self.change, **fields)

    def saw(self, texts: Mapping[str, str], *, edited_by_others: bool = False) -> None:
        """The latest states of some devices, as JSON."""
        differing = [
            self.targets[name] for name, text in texts.items() if text != self.targets[name].latest_text
        ]
        for target in differing:
            target.latest_text = texts[target.name]
            target.edited_by_others |= edited_by_others
        for first in range(0, len(differing), _STATES_AT_ONCE):
            with self.action():
                for target in differing[first : first + _STATES_AT_ONCE]:
                    target.save(update_fields=["latest_text", "edited_by_others"])

    def finish(self, status: Status, message: str) -> None:
        with self.action():
            lifecycle.move(self.change, status, message)


def record_step(step: Step, transcript: str) -> None:
    audit.record_many(PORTAL, [_event(step, transcript)])


def _event(step: Step, transcript: str) -> audit.Event:
    return audit.Event(
        f"step.{step.status}",
        step,
        fabric_id=step.change.fabric_id,
        device_id=step.target.device_id,
        after={"error": step.error} if step.error else None,
        detail=transcript,
    )


def by_device(steps: Iterable[Step]) -> dict[str, list[Step]]:
    grouped = defaultdict(list)
    for step in steps:
        grouped[step.target.name].append(step)
    return dict(grouped)


def by_stage(steps: Iterable[Step]) -> list[list[Step]]:
    grouped = defaultdict(list)
    for step in steps:
        grouped[step.stage].append(step)
    return [grouped[stage] for stage in sorted(grouped)]
