"""A run's record of itself. Every write first proves that this worker still holds the change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Exists

from core import audit
from core.access import PORTAL
from core.leases import Holder, LeaseLost
from core.text import storable
from lossless.state import State
from provisioning import lifecycle
from provisioning.models import Change, Status, Step


class Journal:
    def __init__(self, change: Change, holder: Holder) -> None:
        self.change = change
        self.holder = holder
        self.targets = {target.name: target for target in change.targets.all()}
        by_id = {target.pk: target for target in self.targets.values()}
        self.steps = list(change.steps.all())
        for step in self.steps:
            step.target = by_id[step.target_id]

    def wave(self, number: int) -> list[Step]:
        return [step for step in self.steps if step.wave == number]

    @contextmanager
    def action(self) -> Iterator[None]:
        with audit.action():
            if not Change.objects.filter(
                Exists(self.holder.held()), pk=self.change.pk, status=Status.RUNNING
            ).exists():
                raise LeaseLost
            yield

    def mark(self, step: Step, **fields: Any) -> None:
        """One statement, since it runs before every line that is sent."""
        fields = storable(fields)
        still_ours = Step.objects.filter(
            Exists(self.holder.held()), pk=step.pk, change__status=Status.RUNNING
        )
        if not still_ours.update(**fields):
            raise LeaseLost
        for name, value in fields.items():
            setattr(step, name, value)

    def mark_and_audit(
        self, step: Step, status: Step.Status, *, since: int | None = None, **fields: Any
    ) -> None:
        """`since` is where in the step's transcript the part for the audit record begins."""
        with self.action():
            self.mark(step, status=status, **fields)
            record_step(step, "" if since is None else step.transcript[since:])

    def say(self, message: str) -> None:
        self.update(message=message)

    def update(self, **fields: Any) -> None:
        with self.action():
            lifecycle.update(self.change, **fields)

    def saw(self, name: str, state: State, *, edited_by_others: bool = False) -> None:
        target = self.targets[name]
        text = state.model_dump_json()
        if text != target.latest_text:
            target.latest_text = text
            target.edited_by_others |= edited_by_others
            with self.action():
                target.save(update_fields=["latest_text", "edited_by_others"])

    def finish(self, status: Status, message: str) -> None:
        with self.action():
            lifecycle.move(self.change, status, message)


def record_step(step: Step, transcript: str) -> None:
    audit.record(
        PORTAL,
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
