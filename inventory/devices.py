"""Actions on devices and the endpoints by which they are reached."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from core import audit, edits, jobs
from core.access import Actor, Right
from core.errors import Conflict
from core.models import AuditRecord, Job
from inventory import batches, device_edits, fabrics, intents
from inventory.models import Device, Endpoint, Fabric


def save(actor: Actor, device: Device, values: Mapping[str, Any]) -> Device:
    """`values` may hold the endpoint's fields too. A device with no address is fed by uploads."""
    with batches.single_row():
        save_many(actor, [(device, values)])
    device.refresh_from_db()
    return device


def save_many(actor: Actor, rows: Sequence[tuple[Device, Mapping[str, Any]]]) -> list[Device]:
    """Create or update all of these devices or none. Errors are keyed by position and field, as in `3.name`.

    Beside what `save` takes, values may hold `add_tags`, `remove_tags`, and `controllers`: the
    endpoint's fields of each further controller, by its number.
    """

    def fresh(fabric: Fabric, some: list[batches.Row[Device]]) -> batches.Checked:
        return device_edits.check(fabric, batches.reloaded(Device.objects.all(), some))

    return batches.save(actor, rows, lambda device, values: fabrics.owner(actor, device, dict(values)), fresh)


def save_endpoint(actor: Actor, device: Device, controller: int, values: Mapping[str, Any]) -> None:
    """Give one controller its address and credential. An empty address removes its endpoint."""
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        device.refresh_from_db()
        if not 1 <= controller <= device.controllers:
            raise Conflict(f"{device} has no controller {controller} with an address of its own.")
        if controller > 1 and not device.endpoint:
            raise Conflict("Give the first controller an address first.")
        with batches.single_row():
            save_many(actor, [(device, {"controllers": {controller: values}} if controller > 1 else values)])
        device.refresh_from_db()


def controllers_of(device: Device) -> int:
    return device.controllers


def edit_together(actor: Actor, chosen: Sequence[Device], values: Mapping[str, Any]) -> int:
    """Give every device the same values, or none of them. Returns how many that altered."""
    with audit.action() as head:
        try:
            save_many(actor, [(device, values) for device in chosen])
        except ValidationError as error:
            raise ValidationError(batches.by_field(error, chosen)) from None
        recorded = AuditRecord.objects.filter(id__gt=head.last_id)
        return recorded.values("device_id").order_by().distinct().count()


def delete(actor: Actor, device: Device) -> None:
    delete_many(actor, device.fabric, [device])


def delete_many(actor: Actor, fabric: Fabric, gone: Sequence[Device]) -> None:
    """Their audit records and past states stay."""
    actor.require(Right.OPERATE, fabric.pk)
    ids = {device.pk for device in gone}
    with audit.action():
        stored = list(fabric.devices.all())
        removals = [
            edits.stage_removal(device, "name", "platform", "model", "serial")
            for device in stored
            if device.pk in ids
        ]
        if not removals:
            return
        fabrics.require_idle(fabric.pk)
        batches.require_room(len(removals))
        others = {device.name: device.name for device in stored if device.pk not in ids}
        intents.revise(actor, fabric, intents.current(fabric).with_devices(others))
        batches.write(actor, fabric, removals)


def may_confirm(actor: Actor, endpoint: Endpoint) -> bool:
    own_first_key = not endpoint.was_pinned and endpoint.credential.stored_by == actor.user
    return actor.can(Right.OPERATE if own_first_key else Right.ADMINISTER, endpoint.fabric_id)


def awaiting_key(device: Device) -> Endpoint:
    """The endpoint whose key is next to be confirmed, or else the first."""
    waiting = [each for each in device.endpoints.all() if each.key_waits]
    return min(waiting, key=lambda each: each.presented == each.pin) if waiting else _endpoint_of(device)


def confirm_identity(actor: Actor, device: Device, fingerprint: str) -> Job:
    """Pin the host key or certificate that the device presented, and then test access.

    Whoever confirms a key decides where the credential is sent. So an operator may confirm only a
    device's first key, and only for a credential that they stored themselves.
    """
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        presenting = device.endpoints.filter(presented=fingerprint)
        endpoint = next((each for each in presenting if each.key_waits), None) or awaiting_key(device)
        is_admin = actor.can(Right.ADMINISTER, device.fabric_id)
        if not may_confirm(actor, endpoint):
            raise PermissionDenied(
                "An admin must confirm this key. Operators confirm only a device's first key, "
                "and only for a credential that they stored."
            )
        if not endpoint.presented:
            raise Conflict("Test access first, to see which key the device presents.")
        if fingerprint != endpoint.presented:
            raise ValidationError({"fingerprint": f"The device presented {endpoint.presented}."})
        audit.record(
            actor, "device.key_confirmed", device, before={"pin": endpoint.pin}, after={"pin": fingerprint}
        )
        endpoint.pin, endpoint.was_pinned = fingerprint, True
        endpoint.pin_limited_to = None if is_admin else endpoint.credential.stored_by_id
        endpoint.save(update_fields=["pin", "was_pinned", "pin_limited_to"])
        return test_access(actor, device)


def test_access(actor: Actor, device: Device) -> Job:
    """Asking for a test also allows one more login on a device that rejected the last."""
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        _endpoint_of(device)
        device.endpoints.update(login_rejected=False)
        audit.record(actor, "device.access_tested", device)
        return jobs.enqueue("test_access", fabric_id=device.fabric_id, subject_id=device.pk, actor=actor)


def discover(actor: Actor, device: Device) -> Job:
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        _endpoint_of(device)
        return jobs.enqueue("discover", fabric_id=device.fabric_id, subject_id=device.pk, actor=actor)


def discover_fabric(actor: Actor, fabric: Fabric) -> list[Job]:
    """A job for each device, so that one that hangs delays no other."""
    actor.require(Right.OPERATE, fabric.pk)
    with audit.action():
        return [discover(actor, device) for device in fabric.devices.exclude(endpoints=None)]


def _endpoint_of(device: Device) -> Endpoint:
    endpoint = device.endpoint
    if not device.managed:
        raise Conflict(f"{device} is unmanaged, so it is never contacted.")
    if endpoint is None:
        raise Conflict(f"{device} has no address. Give it one, or upload its configuration.")
    return endpoint
