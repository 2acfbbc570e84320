"""A change's scope: the member ports that it may plan for."""

from typing import Any

from django.core.exceptions import ValidationError

from inventory import intents
from inventory.models import Fabric
from lossless.intent import Intent
from lossless.values import PortRef
from telemetry.models import Finding


def resolve(fabric: Fabric, intent: Intent, scope: dict[str, Any]) -> dict[str, Any]:
    """Check a scope of `devices`, `ports` and a `finding`, all by id, and add the finding's ports to it."""
    if not scope:
        return {}
    ids = intents.port_ids(fabric)
    devices, ports = set(scope.get("devices", ())), set(scope.get("ports", ()))
    members = {ids[ref] for _, ref in intent.memberships() if ref in ids}
    if unknown := devices - set(fabric.devices.values_list("pk", flat=True)):
        raise ValidationError({"scope": f"The fabric has no device {min(unknown)}."})
    if outside := ports - members:
        raise ValidationError({"scope": f"Port {min(outside)} is in none of the fabric's networks."})
    resolved: dict[str, Any] = {}
    if "finding" in scope:
        finding = Finding.objects.filter(fabric=fabric, pk=scope["finding"]).first()
        if finding is None:
            raise ValidationError({"scope": f"The fabric has no finding {scope['finding']}."})
        fixable = members & {ids.get(PortRef(*ref)) for ref in finding.fix_ports}
        if not fixable:
            raise ValidationError({"scope": "No change to a network's ports can fix that finding."})
        ports |= fixable
        resolved["finding"] = finding.pk
    # An empty list must never be taken to mean everything.
    if not devices and not ports:
        raise ValidationError({"scope": "The scope is empty. Leave it out to plan for the whole fabric."})
    return resolved | {"devices": sorted(devices), "ports": sorted(ports)}


def ports_in(fabric: Fabric, intent: Intent, scope: dict[str, Any]) -> set[PortRef]:
    members = {ref for _, ref in intent.memberships()}
    if not scope:
        return members
    devices = set(fabric.devices.filter(pk__in=scope["devices"]).values_list("name", flat=True))
    ids, chosen = intents.port_ids(fabric), set(scope["ports"])
    return {ref for ref in members if ref.device in devices or ids.get(ref) in chosen}
