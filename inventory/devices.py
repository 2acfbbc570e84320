"""Actions on devices and the endpoints by which they are reached."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from core import audit, edits, jobs
from core.access import Actor, Right
from core.errors import Conflict
from core.models import Job
from inventory import fabrics, intents
from inventory.models import Device, Endpoint, Fabric

ENDPOINT_FIELDS = ("address", "port", "protocol", "credential", "legacy_algorithms")


def save(actor: Actor, device: Device, values: Mapping[str, Any]) -> Device:
    """`values` may hold the endpoint's fields too. A device with no address is fed by uploads."""
    values = dict(values)
    fabric = fabrics.owner(actor, device, values)
    reach = {name: values.pop(name) for name in ENDPOINT_FIELDS if name in values}
    with audit.action():
        if device.pk:
            fabrics.require_idle(fabric.pk)
            if device.read_at and values.get("platform", device.platform) != device.platform:
                raise ValidationError({"platform": "A device that has been read keeps its platform."})
        if fabric.devices.filter(name=values.get("name")).exclude(pk=device.pk).exists():
            raise ValidationError({"name": "The fabric already has a device of this name."})
        edits.save(actor, device, values)
        _save_endpoint(actor, device, reach)
        fabrics.reevaluate(fabric.pk)
    return device


def save_endpoint(actor: Actor, device: Device, controller: int, values: Mapping[str, Any]) -> None:
    """Give one controller its address and credential. An empty address removes its endpoint."""
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        fabrics.require_idle(device.fabric_id)
        device.refresh_from_db()
        if not 1 <= controller <= controllers_of(device):
            raise Conflict(f"{device} has no controller {controller} with an address of its own.")
        if controller > 1 and not device.endpoint:
            raise Conflict("Give the first controller an address first.")
        _save_endpoint(actor, device, dict(values), controller)
        fabrics.reevaluate(device.fabric_id)


def controllers_of(device: Device) -> int:
    return device.driver.controllers if device.platform else 1


def _save_endpoint(actor: Actor, device: Device, given: dict[str, Any], controller: int = 1) -> None:
    endpoint = device.endpoints.filter(controller=controller).first() or Endpoint(
        device=device, controller=controller
    )
    if device.endpoints.filter(controller__gt=controllers_of(device)).exists():
        raise ValidationError({"platform": "Remove the addresses of its other controllers first."})
    values = {name: getattr(endpoint, name) for name in ENDPOINT_FIELDS if endpoint.pk} | given
    if not values.get("address"):
        if values.get("credential") and not endpoint.pk:
            raise ValidationError({"address": "Enter the address at which to use the credential."})
        if not device.platform:
            raise ValidationError({"platform": "Without an address, the platform cannot be detected."})
        if device.endpoints.filter(controller__gt=controller).exists():
            raise ValidationError({"address": "Remove the addresses of its other controllers first."})
        if endpoint.pk:
            edits.delete(actor, endpoint, *ENDPOINT_FIELDS)
        return
    protocols = device.driver.protocols if device.platform else Endpoint.Protocol.values
    values["protocol"] = values.get("protocol") or protocols[0]
    if values["protocol"] not in protocols:
        raise ValidationError({"protocol": f"{device.driver.label} is reached by {' or '.join(protocols)}."})
    values["port"] = values.get("port") or Endpoint.DEFAULT_PORTS[values["protocol"]]
    credential = values.get("credential")
    if credential is None or credential.fabric_id != device.fabric_id:
        raise ValidationError({"credential": "Choose one of this fabric's credentials."})
    twins = Endpoint.objects.filter(
        device__fabric_id=device.fabric_id, address__iexact=values["address"], port=values["port"]
    )
    if twin := twins.exclude(pk=endpoint.pk).first():
        raise ValidationError({"address": f"{twin.device} already has this address."})
    altered = {name for name, value in values.items() if endpoint.pk and value != getattr(endpoint, name)}
    edits.save(actor, endpoint, values)
    if altered & {"address", "port", "protocol"}:
        endpoint.pin = endpoint.presented = ""
    if altered:
        endpoint.login_rejected = False
        endpoint.save(update_fields=["pin", "presented", "login_rejected"])


def delete(actor: Actor, device: Device) -> None:
    """Its audit records and past states stay."""
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        fabrics.require_idle(device.fabric_id)
        others = device.fabric.devices.exclude(pk=device.pk).values_list("name", flat=True)
        intents.revise(
            actor, device.fabric, intents.current(device.fabric).with_devices({n: n for n in others})
        )
        edits.delete(actor, device, "name", "platform", "model", "serial")
        fabrics.reevaluate(device.fabric_id)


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
    endpoint = device.endpoints.select_related("credential").first()
    if endpoint is None:
        raise Conflict(f"{device} has no address. Give it one, or upload its configuration.")
    return endpoint
