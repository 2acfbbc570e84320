"""The one place where a change's status moves, with everything that must move with it."""

from typing import Any

from django.utils import timezone

from core import audit
from core.access import PORTAL, Actor
from core.text import storable
from inventory import fabrics, intents
from inventory.models import Fabric
from provisioning.models import HOLDING, NOT_STARTED, Change, Status, Target
from telemetry.alerts import outbox


def move(change: Change, status: Status, message: str = "", *, actor: Actor = PORTAL, **fields: Any) -> None:
    """Call inside an action, having checked there that the move is allowed."""
    before = change.status
    over = status not in (*NOT_STARTED, *HOLDING)
    update(
        change,
        status=status,
        message=storable(message),
        finished_at=timezone.now() if over else None,
        **fields,
    )
    if status in HOLDING:
        Fabric.objects.filter(pk=change.fabric_id).update(active_change=change.pk)
    elif Fabric.objects.filter(pk=change.fabric_id, active_change=change.pk).update(active_change=None):
        fabrics.reevaluate(change.fabric_id)
    shown = {name: value for name, value in fields.items() if name != "preview_document" and value}
    audit.record(
        actor,
        f"change.{status}",
        change,
        before={"status": before},
        after={"status": status} | shown,
        detail=message,
    )
    if status != before:
        _tell_destinations(change, before, actor)
    if status == Status.ROLLED_BACK or (over and not change.written):
        _restore_intent(change)


def _tell_destinations(change: Change, before: str, actor: Actor) -> None:
    plain = ("id", "status", "message", "reason", "ticket", "author", "approver")
    data = {name: getattr(change, name) for name in plain} | {
        "previous_status": before,
        "actor": actor.name,
        "fabric": {"id": change.fabric_id, "name": change.fabric.name},
    }
    title = f"{change}: {change.get_status_display().lower()} ({change.fabric})"
    outbox.queue_change(title, data, fabric_id=change.fabric_id, path=change.get_absolute_url())


def update(change: Change, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(change, name, value)
    change.save(update_fields=list(fields))


def make_intent_current(change: Change, actor: Actor = PORTAL) -> None:
    intents.revise(actor, change.fabric, intents.unpack(change.fabric, change.intent), change_id=change.pk)
    update(change, own_revision=intents.current_number(change.fabric))


def _restore_intent(change: Change) -> None:
    if change.own_revision == intents.current_number(change.fabric):
        intents.revise(
            PORTAL, change.fabric, intents.unpack(change.fabric, change.base_intent), change_id=change.pk
        )


def why_overtaken(change: Change) -> str:
    """Empty while the fabric's intent and devices are still those that the change knows."""
    expected = change.base_revision if change.own_revision is None else change.own_revision
    known = change.base_intent if change.own_revision is None else change.intent
    fabric = change.fabric
    if intents.current_number(fabric) != expected and intents.pack(fabric, intents.current(fabric)) != known:
        return "The fabric's profiles or networks have been edited since this was planned."
    for target in change.targets.select_related("device").defer(*Target.BULKY):
        if target.device is None or target.device.name != target.name:
            return f"{target.name} has been removed or renamed since this was planned."
    return ""
