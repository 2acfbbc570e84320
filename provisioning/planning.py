"""Turns a proposed change into its steps and preview, from fresh reads. Writes to no device."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from core import audit
from inventory import intents
from lossless import exposure, waves
from lossless.goals import Goal, goals_by_device
from lossless.steps import DevicePlan, Step
from lossless.wording import in_order
from provisioning import lifecycle, models, reverting, scopes, sharing
from provisioning.briefing import Part, brief
from provisioning.fleet import Fleet
from provisioning.models import Change, ProvenRelease, Status, Target
from provisioning.preview import Preview


def plan(change: Change) -> None:
    fabric = change.fabric
    current, proposed = intents.unpack(fabric, change.base_intent), intents.unpack(fabric, change.intent)
    both = exposure.spanning(current, proposed)
    originals = (
        {each.device.name: each for each in change.reverts.targets.all() if each.device}
        if change.reverts
        else {}
    )
    scope = scopes.ports_in(fabric, proposed, change.scope)
    names = set(originals) if change.reverts else {ref.device for ref in scope}
    with Fleet(fabric) as fleet:
        holder = fabric.active_change
        if holder and Change.objects.filter(pk=holder, status=Status.RUNNING).exists():
            _finish(
                change, Status.REFUSED, Preview(refusals=(f"Change {holder} is running on this fabric.",))
            )
            return
        snapshot = fleet.read(fleet.around(names, both)).replace(intent=current)
    goals = goals_by_device(proposed, snapshot.states, snapshot.links)
    parts = {}
    for name in sorted(names):
        goal = goals.get(name, Goal())
        own = {port: goal.ports[port] for port in in_order(goal.ports) if (name, port) in scope}
        missing = in_order(ref.port for ref in scope if ref.device == name and ref.port not in own)
        # A new attachment needs both of its ends in scope. A host can reconnect one that exists by itself.
        attachments = tuple(
            each.replace(is_new=each.attachment not in current.attachments)
            for each in goal.attachments
            if {each.attachment.host, each.attachment.target} <= names
            or (name == each.attachment.host and each.attachment in current.attachments)
        )
        goal = goal.replace(ports=own, attachments=attachments)
        parts[name] = _part(fleet, name, Part(goal, DevicePlan(), missing=missing), originals.get(name))
    parts = sharing.sent_once(parts, snapshot.states)
    steps = {name: part.plan.steps for name, part in parts.items() if part.plan.steps}
    proven = set(ProvenRelease.objects.values_list("platform", "version"))
    arranged = waves.arrange(snapshot, proposed, steps, proven)
    preview = brief(
        snapshot, proposed, parts, arranged, reverted=change.reverts.preview if change.reverts else None
    )
    status = Status.REFUSED if preview.refusals else Status.PLANNED if steps else Status.NO_CHANGE
    with audit.action():
        change.refresh_from_db()
        if change.status == Status.PLANNING:
            _store_steps(change, fleet, parts, arranged)
            _finish(change, status, preview)


def _part(fleet: Fleet, name: str, part: Part, original: Target | None) -> Part:
    device, state = fleet.devices[name], fleet.state(name)
    if state is None:
        why = fleet.snapshot.unreadable[name]
        refusal = f"It could not be read, so leave it out of the scope or put that right. {why}"
        return part._replace(plan=DevicePlan(refusals=(refusal,)), missing=[])
    if original and (steps := reverting.turned_round(original, state)) is not None:
        part = Part(None, DevicePlan(steps=tuple(steps)))
    elif part.goal:
        planned = device.driver.plan_goal(state, part.goal)
        part = part._replace(
            plan=planned, read_only=not device.driver.can_write, replanned=original is not None
        )
    if device.endpoint is None:
        part = part._replace(plan=part.plan.replace(steps=tuple(map(_by_hand, part.plan.steps))))
    return part


def _by_hand(step: Step) -> Step:
    """For a device that the portal cannot log in to."""
    if step.by_hand:
        return step
    instructions = "Enter these commands on the device, then upload its configuration again."
    return step.replace(offline=True, instructions=instructions)


def _store_steps(change: Change, fleet: Fleet, parts: Mapping[str, Part], arranged: list[waves.Wave]) -> None:
    targets = {}
    for name, part in parts.items():
        if part.plan.steps:
            text = fleet.text(name)
            targets[name] = change.targets.create(
                device=fleet.devices[name],
                name=name,
                goal_document=part.goal.model_dump(mode="json", exclude_defaults=True) if part.goal else None,
                before_text=text,
                latest_text=text,
            )
    placed = (
        (wave_number, stage_number, each)
        for wave_number, wave in enumerate(arranged, 1)
        for stage_number, stage in enumerate(wave.stages, 1)
        for each in stage
    )
    models.Step.objects.bulk_create(
        models.Step(
            change=change,
            target=targets[each.device],
            number=number,
            wave=wave,
            stage=stage,
            document=each.step.model_dump(mode="json", exclude_defaults=True),
        )
        for number, (wave, stage, each) in enumerate(placed, 1)
    )


def _finish(change: Change, status: Status, preview: Preview) -> None:
    with audit.action():
        if Change.objects.filter(pk=change.pk, status=Status.PLANNING).exists():
            change.preview_document = preview.model_dump(mode="json")
            fields: dict[str, Any] = {
                "preview_document": change.preview_document,
                "digest": digest_of(change),
            }
            lifecycle.move(change, status, " ".join(preview.refusals), **fields)


def digest_of(change: Change) -> str:
    """Covers every command, its undo, its device and its place, and what the approver was told."""
    steps = list(change.steps.values_list("number", "wave", "stage", "target__name", "document"))
    covered = [change.pk, change.intent, change.preview_document, steps]
    return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()
