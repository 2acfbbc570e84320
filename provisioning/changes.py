"""Actions on changes. Pages and the API call these, and nothing else starts a write to a device."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone

from core import audit, jobs
from core.access import Actor, Right
from core.errors import Conflict
from inventory import fabrics, intents
from inventory.models import Fabric
from lossless.intent import Intent
from provisioning import lifecycle, reverting, scopes
from provisioning.models import HOLDING, NOT_STARTED, REVERTIBLE, UNFINISHED, Change, Status, Step

CANCELLABLE = (*NOT_STARTED, *HOLDING)


def propose(
    actor: Actor,
    fabric: Fabric,
    *,
    intent: Intent | None = None,
    scope: dict[str, Any] | None = None,
    reason: str = "",
    ticket: str = "",
    reverts: Change | None = None,
) -> Change:
    """Start planning. Without an intent, the plan restores the current one. Planning alters nothing."""
    actor.require(Right.OPERATE, fabric.pk)
    with audit.action():
        current = intents.current(fabric)
        intent = intent or current
        intents.require_plain_names(intent, current)
        change = Change.objects.create(
            fabric=fabric,
            author=actor.name,
            reason=reason,
            ticket=ticket,
            reverts=reverts,
            base_revision=intents.current_number(fabric),
            base_intent=intents.pack(fabric, current),
            intent=intents.pack(fabric, intent),
            scope=scopes.resolve(fabric, intent, scope or {}),
        )
        before, after = intents.differences(current, intent)
        asked = {"reason": reason, "ticket": ticket, "scope": change.scope, "reverts": reverts and reverts.pk}
        audit.record(
            actor,
            "change.proposed",
            change,
            before=before,
            after={k: v for k, v in asked.items() if v} | after,
        )
        _enqueue("plan", change, actor)
    return change


def approve(
    actor: Actor,
    change: Change,
    *,
    digest: str = "",
    reason: str = "",
    ticket: str = "",
    acknowledge: Sequence[str] = (),
) -> Change:
    """`digest`, if given, must be that of the plan: it proves which one the approver saw."""
    with audit.action():
        change.refresh_from_db()
        require_approver(actor, change)
        _require(change, [Status.PLANNED], "approved")
        if digest and digest != change.digest:
            raise Conflict("That is not this change's plan. Look at it again.")
        if why := lifecycle.why_overtaken(change):
            lifecycle.move(change, Status.STALE, why)
        else:
            lifecycle.move(
                change,
                Status.APPROVED,
                actor=actor,
                approver=actor.name,
                approved_at=timezone.now(),
                approved_digest=change.digest,
                approval_reason=reason,
                ticket=change.ticket or ticket,
                acknowledged=_acknowledged(change, acknowledge),
            )
    return change


def require_approver(actor: Actor, change: Change) -> None:
    if not change.fabric.second_approver and actor.can(Right.OPERATE, change.fabric_id):
        return
    actor.require(Right.APPROVE, change.fabric_id)
    if change.fabric.second_approver and actor.name == change.author:
        raise PermissionDenied("This fabric needs a second person to approve a change.")


def apply(
    actor: Actor,
    change: Change,
    *,
    window_start: datetime | None = None,
    window_end: datetime | None = None,
    acknowledge: Sequence[str] = (),
) -> Change:
    """Run now or in a window. A change with nothing to send just makes its intent current."""
    actor.require(Right.OPERATE, change.fabric_id)
    now = timezone.now()
    if window_end and window_end <= max(now, window_start or now):
        raise ValidationError({"window_end": "The window must end after it starts, and in the future."})
    with audit.action():
        change.refresh_from_db()
        if change.status == Status.NO_CHANGE:
            return _adopt(actor, change)
        _require(change, [Status.APPROVED], "applied")
        _require_changes_enabled(change)
        if change.fabric.second_approver and change.approver == change.author:
            raise Conflict("This fabric now needs a second person's approval. Plan the change again.")
        acknowledged = _acknowledged(change, acknowledge)
        if missing := [each for each in change.preview.acknowledgements if each.code not in acknowledged]:
            raise ValidationError({"acknowledge": [f"{each.code}: {each.text}" for each in missing]})
        fields: dict[str, Any] = {
            "applied_by": actor.name,
            "window_start": window_start,
            "window_end": window_end,
        }
        if window_start and window_start > now:
            lifecycle.move(change, Status.SCHEDULED, actor=actor, acknowledged=acknowledged, **fields)
            _enqueue("run_change", change, actor, not_before=window_start)
        else:
            _start(actor, change, acknowledged=acknowledged, **fields)
    return change


def _adopt(actor: Actor, change: Change) -> Change:
    if change.own_revision is None:
        fabrics.require_idle(change.fabric_id)
        if why := lifecycle.why_overtaken(change):
            raise Conflict(why)
        lifecycle.make_intent_current(change, actor)
    return change


def cancel(actor: Actor, change: Change) -> Change:
    """A running change stops after its current steps. One that had already stopped is left as it stands."""
    if not actor.can(Right.APPROVE, change.fabric_id):
        actor.require(Right.OPERATE, change.fabric_id)
    with audit.action():
        change.refresh_from_db()
        _require(change, CANCELLABLE, "cancelled")
        if change.status == Status.RUNNING:
            if change.undoing:
                raise Conflict("The change is being undone, which cannot be cancelled.")
            lifecycle.update(change, cancel_requested=True)
            audit.record(actor, "change.cancel_requested", change)
        elif change.written:
            lifecycle.move(change, Status.PARTLY_APPLIED, f"{actor.name} left it as it stands.", actor=actor)
        else:
            lifecycle.move(change, Status.CANCELLED, f"Cancelled by {actor.name}.", actor=actor)
    return change


def resume(actor: Actor, change: Change) -> Change:
    """Carry on from where it stopped. On a waiting change, this says that the manual step is done."""
    actor.require(Right.OPERATE, change.fabric_id)
    with audit.action():
        _require_recoverable(change, "resumed")
        if change.undoing and change.status == Status.WAITING:
            return undo(actor, change)
        if change.steps.filter(status__in=[Step.Status.UNDOING, Step.Status.UNDO_FAILED]).exists():
            raise Conflict("Part of it has been half undone, so it can only be undone.")
        if why := lifecycle.why_overtaken(change):
            raise Conflict(why)
        _start(actor, change, undoing=False, window_end=None)
    return change


def undo(actor: Actor, change: Change) -> Change:
    """Run the previewed undo of whatever an unfinished change has sent."""
    actor.require(Right.OPERATE, change.fabric_id)
    with audit.action():
        _require_recoverable(change, "undone")
        if change.targets.filter(device=None).exists():
            raise Conflict("One of its devices has been removed. Revert it instead.")
        _start(actor, change, undoing=True)
    return change


def revert(actor: Actor, change: Change, *, reason: str = "", ticket: str = "") -> Change:
    """Plan a new change that puts back what this one altered."""
    actor.require(Right.OPERATE, change.fabric_id)
    with audit.action():
        change.refresh_from_db()
        _require(change, REVERTIBLE, "reverted")
        # Taking away the network beneath such a step would break what it made.
        if final := next(
            (each for each in change.steps.all() if each.touched and each.plan.confirmation), None
        ):
            raise Conflict(f"It cannot be reverted, since this can never be taken back: {final.plan.title}.")
        return propose(
            actor,
            change.fabric,
            intent=reverting.carried_over(change.fabric, change.intent, change.base_intent),
            reason=reason or f"Revert change {change.pk}",
            ticket=ticket,
            reverts=change,
        )


def plan_again(actor: Actor, change: Change) -> Change:
    """Propose the same thing anew, keeping whatever else has been edited in the intent since."""
    if change.reverts:
        return revert(actor, change.reverts, reason=change.reason, ticket=change.ticket)
    actor.require(Right.OPERATE, change.fabric_id)
    scope = {name: ids for name, ids in change.scope.items() if name != "finding"}
    intent = reverting.carried_over(change.fabric, change.base_intent, change.intent)
    return propose(
        actor, change.fabric, intent=intent, scope=scope, reason=change.reason, ticket=change.ticket
    )


def _require(change: Change, statuses: Collection[str], verb: str) -> None:
    if change.status not in statuses:
        raise Conflict(f"{change} cannot be {verb}: its status is {change.status}.")


def _require_changes_enabled(change: Change) -> None:
    if not Fabric.objects.get(pk=change.fabric_id).changes_enabled:
        raise Conflict("This fabric is read-only. An admin can enable changes in its settings.")


def _require_recoverable(change: Change, verb: str) -> None:
    change.refresh_from_db()
    _require(change, UNFINISHED, verb)
    _require_changes_enabled(change)
    if change.started_at and (
        later := change.fabric.changes.filter(written=True, started_at__gt=change.started_at)
        .exclude(status=Status.ROLLED_BACK)
        .first()
    ):
        raise Conflict(f"{later} has run since. Plan a new change, or revert this one.")


def _acknowledged(change: Change, codes: Sequence[str]) -> list[str]:
    asked = {each.code for each in change.preview.acknowledgements}
    if unknown := set(codes) - asked:
        raise ValidationError({"acknowledge": f"This change does not ask for: {', '.join(sorted(unknown))}."})
    return sorted({*change.acknowledged, *codes})


def _start(actor: Actor, change: Change, **fields: Any) -> None:
    if change.status not in (Status.WAITING, Status.INTERRUPTED):
        fabrics.require_idle(change.fabric_id)
    lifecycle.move(change, Status.RUNNING, actor=actor, cancel_requested=False, **fields)
    _enqueue("run_change", change, actor)


def _enqueue(kind: str, change: Change, actor: Actor, *, not_before: datetime | None = None) -> None:
    jobs.enqueue(kind, fabric_id=change.fabric_id, subject_id=change.pk, actor=actor, not_before=not_before)
