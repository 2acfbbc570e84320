"""Stores a fabric's intent as revisions, and mirrors the newest in Profile and Network rows."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import TextField
from django.db.models.functions import Cast

from core import audit
from core.access import Actor, Right
from core.errors import field_errors
from inventory import fabrics
from inventory.models import Fabric, Port, Revision
from inventory.validators import CONTROLS
from lossless.history import intent_facts
from lossless.intent import Intent
from lossless.values import PortRef

UNMANAGED_KINDS = ("management", "infiniband")


def current(fabric: Fabric) -> Intent:
    text = fabric.revisions.values_list(Cast("document", TextField()), flat=True).first()
    return _with_names(fabric, text) if text else Intent()


def current_number(fabric: Fabric) -> int:
    return fabric.revisions.values_list("number", flat=True).first() or 0


def pack(fabric: Fabric, intent: Intent) -> dict[str, Any]:
    """An intent as stored: devices by id, and everything in one order, so that equal intents look equal."""
    ids = {name: str(pk) for name, pk in fabric.devices.values_list("name", "pk")}
    by_id = intent.with_devices(ids)
    networks = sorted(by_id.networks, key=lambda network: network.name)
    return by_id.replace(
        clusters=tuple(sorted(by_id.clusters, key=lambda cluster: cluster.name)),
        attachments=tuple(sorted(by_id.attachments, key=lambda attachment: attachment.name)),
        profiles=tuple(sorted(intent.profiles, key=lambda profile: profile.name)),
        networks=tuple(
            network.replace(members=tuple(sorted(network.members, key=lambda member: member.ref)))
            for network in networks
        ),
    ).model_dump(mode="json")


def unpack(fabric: Fabric, document: Mapping[str, Any]) -> Intent:
    return _with_names(fabric, json.dumps(document))


def _with_names(fabric: Fabric, text: str) -> Intent:
    """Only devices that it may name are part of the key, or each added device would leave a copy in memory."""
    quoted = set(re.findall(r'"([0-9]+)"', text))
    devices = fabric.devices.values_list("pk", "name")
    return _unpacked(text, tuple((pk, name) for pk, name in devices if str(pk) in quoted))


@lru_cache(maxsize=16)
def _unpacked(text: str, devices: tuple[tuple[int, str], ...]) -> Intent:
    return Intent.model_validate_json(text).with_devices({str(pk): name for pk, name in devices})


def port_ids(fabric: Fabric, **lookups: Any) -> dict[PortRef, int]:
    rows = Port.objects.filter(device__fabric=fabric, **lookups).values_list("device__name", "name", "pk")
    return {PortRef(device, port): pk for device, port, pk in rows}


def parse(fabric: Fabric, document: Any, *, field: str = "") -> Intent:
    """Validate an intent that somebody submitted, as the request's `field` if it has others."""
    prefix = (field,) if field else ()
    with field_errors(prefix=prefix):
        intent = Intent.model_validate(document)
    ports = Port.objects.filter(device__fabric=fabric).values_list("device__name", "name", "kind")
    kinds = {(device, port): kind for device, port, kind in ports}
    for index, network in enumerate(intent.networks):
        for member in network.members:
            if problem := membership_problem(member.ref, kinds.get(member.ref)):
                raise ValidationError({".".join((*prefix, "networks", str(index), "members")): problem})
    devices = set(fabric.devices.values_list("name", flat=True))
    for index, cluster in enumerate(intent.clusters):
        if unknown := set(cluster.members) - devices:
            path = ".".join((*prefix, "clusters", str(index), "members"))
            raise ValidationError({path: f"The fabric has no device {min(unknown)}."})
    return intent


def membership_problem(port: PortRef, kind: str | None) -> str:
    if kind is None:
        return f"The fabric has no port {port}. Discover the device first."
    return f"{port} is a {kind} port, which Dropless leaves alone." if kind in UNMANAGED_KINDS else ""


def replace(actor: Actor, fabric: Fabric, document: Any) -> Intent:
    """Make a whole intent current without touching any device."""
    actor.require(Right.OPERATE, fabric.pk)
    with audit.action():
        fabrics.require_idle(fabric.pk)
        revise(actor, fabric, parse(fabric, document))
        return current(fabric)


def require_plain_names(new: Intent, old: Intent) -> None:
    """Not the document's own rule, since an intent that was stored with such a name must still open."""

    def names(intent: Intent) -> set[str]:
        parts = (*intent.profiles, *intent.networks, *intent.clusters)
        return {getattr(part, field, "") for part in parts for field in ("name", "side")}

    for name in sorted(names(new) - names(old)):
        if re.search(f"[{CONTROLS}]", name):
            raise ValidationError(f"The name {name!a} holds a line break or a control character.")


def revise(actor: Actor, fabric: Fabric, intent: Intent, *, change_id: int | None = None) -> None:
    """Add a revision, unless the intent is the current one. The caller has checked the permission."""
    with audit.action():
        old, document = current(fabric), pack(fabric, intent)
        if document == pack(fabric, old):
            return
        require_plain_names(intent, old)
        with field_errors(skip=99):
            intent.having()
        revision = Revision.objects.create(
            fabric=fabric,
            number=current_number(fabric) + 1,
            document=document,
            author=actor.name,
            change_id=change_id,
        )
        new = unpack(fabric, document)
        _mirror(fabric, new)
        before, after = differences(old, new)
        audit.record(actor, "intent.revised", revision, before=before, after=after)
        fabrics.reevaluate(fabric.pk)


def _mirror(fabric: Fabric, intent: Intent) -> None:
    profiles = {row.name: row for row in fabric.profiles.all()}
    for profile in intent.profiles:
        document = profile.model_dump(mode="json")
        row = profiles.get(profile.name)
        if row is None:
            profiles[profile.name] = fabric.profiles.create(name=profile.name, document=document)
        elif row.document != document:
            row.document, row.version = document, row.version + 1
            row.save()
    ids = port_ids(fabric)
    for network in intent.networks:
        fields = network.model_dump(mode="json", include={"side", "purpose", "subnets"})
        mirrored, _ = fabric.networks.update_or_create(
            name=network.name, defaults=fields | {"profile": profiles[network.profile]}
        )
        mirrored.ports.set([ids[member.ref] for member in network.members if member.ref in ids])
    fabric.networks.exclude(name__in=[network.name for network in intent.networks]).delete()
    fabric.profiles.exclude(name__in=[profile.name for profile in intent.profiles]).delete()


def differences(old: Intent, new: Intent) -> tuple[dict[str, str], dict[str, str]]:
    """The values before and after, in words, of whatever differs."""
    before, after = intent_facts(old), intent_facts(new)
    differing = [label for label in before | after if before.get(label) != after.get(label)]
    return (
        {label: before[label] for label in differing if label in before},
        {label: after[label] for label in differing if label in after},
    )
