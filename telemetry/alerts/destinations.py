"""Actions on destinations. Secrets go in here and come out only to the channel that sends."""

import json
from collections.abc import Mapping
from copy import copy
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from core import audit, edits, encryption
from core.access import Actor, Right
from telemetry.alerts import announcing, outbox
from telemetry.alerts.channels import CHANNELS
from telemetry.alerts.channels.base import web_address
from telemetry.models import Delivery, Destination

SECRET_FIELDS = ("url", "secret")
LONGEST_SECRET = 2000
# The settings that only some kinds have.
CHANNEL_FIELDS = ("host", "port", "transport", "username", "sender", "recipients", *SECRET_FIELDS)
_SERVER_FIELDS = ("host", "port", "transport")


def save(actor: Actor, destination: Destination, values: Mapping[str, Any]) -> Destination:
    """Secrets left out or empty keep their stored values, unless they would go to another server."""
    values = dict(values)
    fabric = destination.fabric if destination.pk else values.get("fabric")
    actor.require(Right.ADMINISTER, fabric.pk if fabric else None)
    with audit.action():
        if destination.pk:
            destination.refresh_from_db()
            for name in ("kind", "fabric"):
                if values.get(name, getattr(destination, name)) != getattr(destination, name):
                    raise ValidationError({name: "This cannot be altered. Add another destination."})
        secrets = _checked(destination, values)
        was_on = destination.pk and destination.enabled and destination.severity != Destination.Threshold.NONE
        altered = not destination.pk or secrets != secrets_of(destination)
        sealed = {"secrets": encryption.encrypt(json.dumps(secrets))} if altered else None
        edits.save(actor, destination, values, secrets=sealed)
        if not was_on:
            # It is told what is open now, but not what came and went before it listened.
            Destination.objects.filter(pk=destination.pk).update(seen_finding=announcing.newest_finding())
        retry_now(destination)
    return destination


def _checked(destination: Destination, values: dict[str, Any]) -> dict[str, str]:
    """Completes `values` and takes the secrets out of them. Returns all the secrets to store."""
    kind = values.get("kind", destination.kind)
    if kind not in CHANNELS:
        raise ValidationError({"kind": f"Choose one of {', '.join(CHANNELS)}."})
    channel = CHANNELS[kind]
    if foreign := [name for name in CHANNEL_FIELDS if values.get(name) and name not in channel.fields]:
        raise ValidationError(
            dict.fromkeys(foreign, f"A destination of the kind {kind} has no such setting.")
        )
    if values.get("portal_url"):
        values["portal_url"] = _portal_url(values["portal_url"])
    given = {name: secret for name in SECRET_FIELDS if (secret := values.pop(name, ""))}
    proposed = copy(destination)
    for name, value in values.items():
        setattr(proposed, name, value)
    if channel.ports:
        values["transport"] = proposed.transport = proposed.transport or next(iter(channel.ports))
        if proposed.transport not in channel.ports:
            raise ValidationError({"transport": f"Choose one of {', '.join(channel.ports)}."})
        values["port"] = proposed.port = proposed.port or channel.ports[proposed.transport]
    kept = secrets_of(destination) if destination.pk else {}
    moved = given.get("url", kept.get("url")) != kept.get("url") or any(
        getattr(proposed, name) != getattr(destination, name) for name in _SERVER_FIELDS
    )
    if channel.sends_secret and (moved or ("username" in channel.fields and not proposed.username)):
        kept.pop("secret", None)
    secrets = kept | given
    missing = [name for name in channel.required if not (secrets.get(name) or getattr(proposed, name, ""))]
    if missing:
        again = " Enter it again, since the address has changed." if destination.pk and moved else ""
        raise ValidationError(
            {name: f"This field is required.{again if name == 'secret' else ''}" for name in missing}
        )
    channel.check(proposed, secrets)
    return secrets


def _portal_url(given: str) -> str:
    parts = web_address("portal_url", given)
    if parts.username or parts.query or parts.fragment or any(mark in given for mark in "<>|"):
        raise ValidationError({"portal_url": "Enter only the portal's address, as https://HOST."})
    return given.rstrip("/")


def delete(actor: Actor, destination: Destination) -> None:
    actor.require(Right.ADMINISTER, destination.fabric_id)
    edits.delete(actor, destination, "name", "kind")


def send_test(actor: Actor, destination: Destination) -> Delivery:
    """The scheduler sends it, as it does real alerts, but ahead of the queue and only once."""
    actor.require(Right.ADMINISTER, destination.fabric_id)
    with audit.action():
        audit.record(actor, "destination.tested", destination)
        data = {
            "destination": destination.name,
            "requested_by": actor.name,
            "url": outbox.link(destination, destination.get_absolute_url()),
        }
        return outbox.queue(destination, Delivery.Event.TEST, f"Test of {destination} from Dropless", data)


def retry_now(destination: Destination) -> None:
    destination.deliveries.filter(status=Delivery.Status.PENDING).update(next_attempt_at=timezone.now())


def with_condition() -> QuerySet[Destination]:
    """Each has `last_status` and `last_error`, from the newest message with an outcome."""
    tried = Delivery.objects.filter(~Q(status=Delivery.Status.PENDING, error=""), destination=OuterRef("pk"))
    return Destination.objects.defer("secrets").annotate(
        last_status=Subquery(tried.values("status")[:1]), last_error=Subquery(tried.values("error")[:1])
    )


def secrets_of(destination: Destination) -> dict[str, str]:
    secrets: dict[str, str] = json.loads(encryption.decrypt(destination.secrets))
    return secrets
