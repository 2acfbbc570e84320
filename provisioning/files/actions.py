"""Plans or applies a fabric's file. Neither writes to a device: that takes the change, once approved."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from core import audit
from core.access import Actor, Right
from core.errors import Conflict
from core.models import AuditHead
from inventory import intents
from inventory.models import Fabric
from lossless.intent import Intent
from provisioning import changes, idempotency, lifecycle, scopes
from provisioning.files import differences, exporting, text
from provisioning.files.differences import Difference
from provisioning.files.storing import Store
from provisioning.models import HOLDING, Change, Status

# The further along, the sooner it is taken up, so that an approval is never passed over.
_OPEN = (*HOLDING, Status.SCHEDULED, Status.APPROVED, Status.PLANNED, Status.PLANNING)


@dataclass(frozen=True, kw_only=True)
class Request:
    file: str
    prune: bool = False
    store_only: bool = False
    # Names. Commands are planned for all of the networks' members if it is empty.
    devices: Sequence[str] = ()
    reason: str = ""
    ticket: str = ""


@dataclass
class Outcome:
    fabric: int | None
    intent: Intent
    second_approver: bool
    differences: list[Difference]
    unlisted: list[str]
    unread: list[str] = field(default_factory=list)
    stored: bool = False
    change: Change | None = None

    @property
    def digest(self) -> str:
        """Equal for a preview and what was then done, unless the fabric moved in between."""
        texts = sorted(json.dumps(each.model_dump(mode="json"), sort_keys=True) for each in self.differences)
        return hashlib.sha256("".join(texts).encode()).hexdigest()


def plan(actor: Actor, request: Request) -> Outcome:
    """The inventory is stored and then rolled back, so that a plan refuses exactly what an apply would."""
    source = text.read(request.file)
    with audit.action():
        fabric = _fabric_of(actor, source)
        fabric_id = fabric.pk
        with transaction.atomic():
            outcome = replace(_store(actor, fabric, source, request), fabric=fabric_id, stored=False)
            transaction.set_rollback(True)
        if fabric_id and _needs_change(outcome, request):
            outcome.change = _propose(actor, Fabric.objects.get(pk=fabric_id), outcome.intent, request)
    return outcome


def apply(actor: Actor, request: Request, *, change: int | None = None, key: str = "") -> Outcome:
    """Store the inventory, and give the change that carries the intent: one that is open, or else a new one."""
    source = text.read(request.file)
    with audit.action():
        fabric = _fabric_of(actor, source)
        outcome = _store(actor, fabric, source, request)
        if _needs_change(outcome, request):
            outcome.change = idempotency.once(
                actor,
                key,
                [vars(request), change],
                lambda: _change_for(actor, fabric, outcome.intent, request, change),
            )
        elif change:
            raise Conflict(f"Change {change} is not a plan of this file.")
        elif any(each.kind == "intent" for each in outcome.differences) and not (
            outcome.unread and fabric.devices.exclude(read_at=None).exists()
        ):
            # The same edit as the pages allow. In a fabric at work, it waits for a change that can carry it.
            intents.replace(actor, fabric, outcome.intent)
            outcome.stored = True
    return outcome


def apply_previewed(actor: Actor, request: Request, digest: str) -> Outcome:
    with audit.action():
        outcome = apply(actor, request)
        if outcome.digest != digest:
            raise Conflict(
                "The fabric has changed since the preview, so nothing was stored. Preview it again."
            )
    return outcome


def _fabric_of(actor: Actor, source: text.Source) -> Fabric:
    fabric = actor.visible(Fabric.objects.filter(name=source.content.fabric.name)).first() or Fabric()
    actor.require(Right.OPERATE, fabric.pk)
    return fabric


def _store(actor: Actor, fabric: Fabric, source: text.Source, request: Request) -> Outcome:
    before = exporting.describe(fabric) if fabric.pk else None
    # A file that turns approval off does not do so for itself.
    needed_second = bool(before and before.fabric.second_approver)
    store = Store(actor, fabric, source, prune=request.prune)
    last_record = _last_record()
    store.inventory()
    stored = _last_record() != last_record
    intent, old = store.intent(), (before and before.intent) or Intent()
    found = differences.of_inventory(before, exporting.describe(fabric)) if stored else []
    if exporting.in_order(intent) != old:
        found += differences.of_intent(old, intent) or _unworded(old, intent)
    outcome = Outcome(
        fabric.pk, intent, needed_second or fabric.second_approver, found, store.unlisted, stored=stored
    )
    if not request.store_only:
        members = {ref.device for _, ref in intent.memberships()}
        if outside := set(request.devices) - members:
            raise ValidationError({"devices": f"{min(outside)} is in none of the fabric's networks."})
        unread = fabric.devices.filter(read_at=None).values_list("name", flat=True)
        outcome.unread = sorted((set(request.devices) or members).intersection(unread))
    return outcome


def _last_record() -> int:
    """Whatever an action alters, it records."""
    return AuditHead.objects.get().last_id


def _unworded(old: Intent, new: Intent) -> list[Difference]:
    """What the audit log has no words for, such as the order of a profile's classes."""
    was, now = (exporting.in_order(each).model_dump(mode="json") for each in (old, new))
    return [
        Difference(
            action="update", kind="intent", name=part, before={"All": was[part]}, after={"All": now[part]}
        )
        for part in now
        if was[part] != now[part]
    ]


def _needs_change(outcome: Outcome, request: Request) -> bool:
    return not request.store_only and not outcome.unread and any(outcome.intent.memberships())


def _scope(fabric: Fabric, request: Request) -> dict[str, Any]:
    ids = fabric.devices.filter(name__in=request.devices).values_list("pk", flat=True)
    return {"devices": list(ids)} if request.devices else {}


def _propose(actor: Actor, fabric: Fabric, intent: Intent, request: Request) -> Change:
    scope = _scope(fabric, request)
    return changes.propose(
        actor, fabric, intent=intent, scope=scope, reason=request.reason, ticket=request.ticket
    )


def _change_for(actor: Actor, fabric: Fabric, intent: Intent, request: Request, named: int | None) -> Change:
    packed, scope = intents.pack(fabric, intent), scopes.resolve(fabric, intent, _scope(fabric, request))
    rows = fabric.changes.filter(pk=named) if named else fabric.changes.filter(status__in=_OPEN)
    same = [each for each in rows.filter(reverts=None) if (each.intent, each.scope) == (packed, scope)]
    if named:
        if not same:
            raise Conflict(f"Change {named} is not a plan of this file.")
        return same[0]
    for each in sorted(same, key=lambda each: _OPEN.index(Status(each.status))):
        if each.status in HOLDING or not lifecycle.why_overtaken(each):
            return each
    return _propose(actor, fabric, intent, request)
