"""Actions on fabrics."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from core import audit, edits, jobs
from core.access import Actor, Right
from core.errors import Conflict
from core.models import Grant
from inventory.models import Fabric

_DESCRIPTIVE = {"name", "description"}


def save(actor: Actor, fabric: Fabric, values: Mapping[str, Any]) -> Fabric:
    """An operator of every fabric may create one, but only an admin sets how it may be changed."""
    creating = fabric.pk is None
    altered = {name for name, value in values.items() if value != getattr(fabric, name)}
    actor.require(Right.OPERATE if creating and altered <= _DESCRIPTIVE else Right.ADMINISTER, fabric.pk)
    with audit.action():
        edits.save(actor, fabric, values)
        if "read_interval_seconds" in altered:
            fabric.devices.update(next_read_at=None)
    return fabric


def delete(actor: Actor, fabric: Fabric) -> None:
    actor.require(Right.ADMINISTER, fabric.pk)
    with audit.action():
        if fabric.devices.exists():
            raise Conflict("Remove the fabric's devices first.")
        Grant.objects.filter(fabric_id=fabric.pk).delete()
        edits.delete(actor, fabric, "name", "description")


def owner(actor: Actor, row: Any, values: dict[str, Any]) -> Fabric:
    """The fabric that a row is being created in or belongs to, once the actor may edit there."""
    fabric: Fabric = row.fabric if row.pk else values["fabric"]
    actor.require(Right.OPERATE, fabric.pk)
    if values.get("fabric", fabric) != fabric:
        raise ValidationError({"fabric": "This cannot be moved to another fabric."})
    return fabric


def require_idle(fabric_id: int) -> None:
    """Call inside an action, before altering something that a change under way relies on."""
    if change_id := Fabric.objects.values_list("active_change", flat=True).get(pk=fabric_id):
        raise Conflict(f"Change {change_id} holds this fabric. Wait for it, or finish it first.")


def reevaluate(fabric_id: int) -> None:
    """Ask for the fabric's findings to be worked out again."""
    jobs.enqueue("evaluate", fabric_id=fabric_id, subject_id=fabric_id)


def evaluate_added(fabric_id: int) -> None:
    """Ask for the findings of devices that have just been added. The others' stay as they are."""
    jobs.enqueue("evaluate_added", fabric_id=fabric_id, subject_id=fabric_id)


@jobs.router
def _worker_group(fabric_id: int) -> str | None:
    return Fabric.objects.filter(pk=fabric_id).values_list("worker_group", flat=True).first()
