"""Replacing a device with a spare of the same platform. Pages and the API call these."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone

from core import audit
from core.access import Actor, Right
from core.errors import Conflict
from core.models import Job
from inventory import cable_plan, devices
from inventory.models import CurrentState, Device, Link, Replacement
from provisioning import changes
from provisioning.models import Change
from provisioning.wizards.replace import progress
from telemetry import triage


def start(actor: Actor, device: Device, *, reason: str, until: datetime) -> Replacement:
    """Put the device in maintenance, and keep its cables and settings as they were last read."""
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        device.refresh_from_db()
        current = CurrentState.objects.filter(device=device).first()
        if current is None or device.read_at is None:
            raise Conflict(
                f"{device} has never been read, so a spare has nothing to take over. Edit it instead."
            )
        if device.replacements.filter(ended_at=None).exists():
            raise Conflict(f"{device} is being replaced already.")
        triage.start_maintenance(actor, device, reason=reason, until=until)
        links = Link.objects.filter(Q(a__device=device) | Q(b__device=device))
        cable_plan.accept(actor, device.fabric, cable_plan.unplanned(links))
        replacement = Replacement.objects.create(
            device=device,
            reason=reason,
            started_by=actor.name,
            old_read_at=device.read_at,
            old_text=current.text,
            old_cables=progress.recorded_cables(device, links),
        )
        old = {"model": device.model, "version": device.version, "serial": device.serial}
        audit.record(actor, "replacement.started", replacement, before=old, detail=reason)
    return replacement


def look_for_spare(actor: Actor, replacement: Replacement, reach: Mapping[str, Any]) -> Job:
    """Ask the spare for its key, at a new address if `reach` gives one. No credential goes to a new key."""
    with audit.action():
        _require_open(actor, replacement)
        if reach:
            devices.save(actor, replacement.device, reach)
        return devices.test_access(actor, replacement.device)


def confirm(actor: Actor, replacement: Replacement, fingerprint: str = "") -> None:
    """Accept the spare. Its new key needs an admin, and is named by `fingerprint`."""
    device = replacement.device
    with audit.action():
        _require_open(actor, replacement)
        if any(each.key_waits for each in device.endpoints.all()):
            devices.confirm_identity(actor, device, fingerprint)
        elif replacement.confirmed_at or not progress.answers(replacement):
            raise Conflict("There is no spare to confirm. Look for it first.")
        replacement.confirmed_at = timezone.now()
        replacement.save(update_fields=["confirmed_at"])
        audit.record(actor, "replacement.confirmed", replacement, after={"pin": fingerprint})
        _read(actor, replacement)


def check_again(actor: Actor, replacement: Replacement) -> list[Job]:
    """Read the spare, its neighbours and the hosts whose paths cross it."""
    with audit.action():
        _require_confirmed(actor, replacement)
        return _read(actor, replacement)


def plan_settings(actor: Actor, replacement: Replacement) -> Change:
    """A change for the spare's ports alone. It is approved and applied like any other."""
    device = replacement.device
    with audit.action():
        _require_confirmed(actor, replacement)
        if not device.ports.exclude(networks=None).exists():
            raise Conflict(f"{device} is in no network, so it has no storage settings to plan.")
        return _propose(actor, replacement, [device.pk], f"Give the spare the storage settings of {device}")


def plan_reconnection(actor: Actor, replacement: Replacement) -> Change:
    """A change for the hosts whose logins did not come back."""
    with audit.action():
        _require_confirmed(actor, replacement)
        names = progress.of(replacement).disconnected
        if not names:
            raise Conflict("No host is known to lack a login.")
        hosts = replacement.device.fabric.devices.filter(name__in=names).values_list("pk", flat=True)
        return _propose(actor, replacement, list(hosts), f"Reconnect after replacing {replacement.device}")


def end(actor: Actor, replacement: Replacement, *, regardless: bool = False) -> None:
    """Ends the maintenance too. While a check has not passed, it takes `regardless`."""
    with audit.action():
        _require_open(actor, replacement)
        found = progress.of(replacement)
        outstanding = ", ".join(each.title for each in found.outstanding)
        if outstanding and not regardless:
            raise Conflict(f"Not passed yet: {outstanding}.")
        replacement.ended_at, replacement.completed = timezone.now(), not outstanding
        replacement.save(update_fields=["ended_at", "completed"])
        triage.end_maintenance(actor, replacement.device)
        old, new = replacement.old_state, replacement.device
        audit.record(
            actor,
            "replacement.completed" if replacement.completed else "replacement.ended",
            replacement,
            before={"model": old.model, "version": old.version, "serial": old.serial},
            after={"model": new.model, "version": new.version, "serial": new.serial},
            detail=outstanding and f"Not passed: {outstanding}.",
        )


def _require_open(actor: Actor, replacement: Replacement) -> None:
    actor.require(Right.OPERATE, replacement.fabric_id)
    replacement.refresh_from_db()
    if replacement.ended_at:
        raise Conflict("This replacement has ended.")


def _require_confirmed(actor: Actor, replacement: Replacement) -> None:
    _require_open(actor, replacement)
    if not replacement.confirmed_at:
        raise Conflict("Confirm the spare first.")


def _read(actor: Actor, replacement: Replacement) -> list[Job]:
    device = replacement.device
    names = progress.concerned(device, progress.old_cables(replacement))
    reachable = device.fabric.devices.filter(name__in=names, managed=True).exclude(endpoints=None)
    return [devices.discover(actor, each) for each in reachable]


def _propose(actor: Actor, replacement: Replacement, device_ids: list[int], reason: str) -> Change:
    change = changes.propose(actor, replacement.device.fabric, scope={"devices": device_ids}, reason=reason)
    replacement.change_id = change.pk
    replacement.save(update_fields=["change_id"])
    return change
