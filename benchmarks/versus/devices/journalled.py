"""Pushes lines as a running change does. Django must be set up."""

from typing import Any

from benchmarks.rig import seeding
from benchmarks.rig.estate import Address, Estate
from core.leases import Holder
from lossless import steps
from provisioning.fleet import Fleet
from provisioning.models import Change, Status, Step
from provisioning.running.journal import Journal
from provisioning.running.sending import Sender


class Journalled:
    def open(self, devices: list[dict[str, Any]], _threads: int) -> None:
        self._holder = Holder(3600)
        self._holder.acquire("benchmark")
        fabric = seeding.enter(seeding.admin(), Estate([Address(**each) for each in devices]))
        self._fleet = Fleet(fabric, self._holder)

    def prepare(self, lines: list[str]) -> None:
        edits = tuple(steps.Edit(do=(line,), undo=()) for line in lines[1:-1])
        plan = steps.Step(title="Push", opening=(lines[0],), edits=edits, closing=(lines[-1],))
        change = Change.objects.create(
            fabric=self._fleet.fabric, status=Status.RUNNING, base_revision=0, base_intent={}, intent={}
        )
        for number, (name, device) in enumerate(self._fleet.devices.items()):
            target = change.targets.create(device=device, name=name)
            change.steps.create(target=target, number=number, wave=1, stage=1, document=plan.model_dump())
        self._journal = Journal(change, self._holder)

    def push(self, _lines: list[str]) -> None:
        todo = {step.target.name: step for step in self._journal.steps}
        self._fleet.in_parallel(
            lambda name: Sender(self._journal, self._fleet, todo[name]).forward(0, doubted=False), todo
        )
        if failed := [step.error for step in todo.values() if step.status != Step.Status.SENT]:
            raise RuntimeError(failed[0])
