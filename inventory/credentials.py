"""Actions on credentials. Secrets go in here and come out only in `inventory.connections`."""

import json
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from core import audit, edits, encryption
from core.access import Actor, Right
from core.errors import Conflict
from inventory import fabrics
from inventory.models import Credential

SECRET_FIELDS = ("password", "private_key", "second_secret")


def save(actor: Actor, credential: Credential, values: Mapping[str, Any]) -> Credential:
    """Secrets left out or empty keep their stored values. A new login lifts every suspension."""
    values = dict(values)
    fabrics.owner(actor, credential, values)
    given = {name: secret for name in SECRET_FIELDS if (secret := values.pop(name, ""))}
    if credential.pk:
        actor.require(right_to_alter(actor, credential), credential.fabric_id)
    elif not given.keys() & {"password", "private_key"}:
        raise ValidationError({"password": "Enter a password or a private key."})
    with audit.action():
        new_login = given or values.get("username", credential.username) != credential.username
        kept = secrets_of(Credential.objects.get(pk=credential.pk)) if credential.pk else {}
        sealed = {"secrets": encryption.encrypt(json.dumps(kept | given))} if given else None
        edits.save(actor, credential, values, secrets=sealed)
        if given:
            credential.stored_by = actor.user
        if new_login:
            credential.rejections, credential.proven = 0, False
            credential.save(update_fields=["stored_by", "rejections", "proven"])
            credential.endpoints.update(login_rejected=False)
    return credential


def delete(actor: Actor, credential: Credential) -> None:
    actor.require(right_to_alter(actor, credential), credential.fabric_id)
    with audit.action():
        if endpoint := credential.endpoints.first():
            raise Conflict(f"{endpoint.device} still uses this credential.")
        edits.delete(actor, credential, "name", "username")


def right_to_alter(actor: Actor, credential: Credential) -> Right:
    """Operators look after the credentials that they stored. Others' take an admin."""
    own = actor.user is not None and credential.stored_by_id == actor.user.pk
    return Right.OPERATE if own else Right.ADMINISTER


def secrets_of(credential: Credential) -> dict[str, str]:
    secrets: dict[str, str] = json.loads(encryption.decrypt(credential.secrets))
    return secrets
