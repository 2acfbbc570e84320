"""Actions on credentials. Secrets go in here and come out only in `inventory.connections`."""

import json
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.forms import model_to_dict

from core import audit, edits, encryption
from core.access import Actor, Right
from core.errors import Conflict
from inventory import fabrics, references
from inventory.models import Credential, Fabric, JumpHost

SECRET_FIELDS = ("password", "private_key", "second_secret")
_LOGIN = ("username", "kerberos")


def save(actor: Actor, credential: Credential, values: Mapping[str, Any]) -> Credential:
    """Secrets left out or empty keep their stored values. A new login lifts every suspension.

    Each secret is either stored or referred to, so giving one form drops the other.
    """
    values = dict(values)
    fabric = fabrics.owner(actor, credential, values)
    given = {name: secret for name in SECRET_FIELDS if (secret := values.pop(name, ""))}
    with audit.action():
        if credential.pk:
            credential.refresh_from_db()
            actor.require(right_to_alter(actor, credential), fabric.pk)
        referred = _references(actor, credential, values.get("references", credential.references), given)
        stored = secrets_of(credential) if credential.pk else {}
        secrets = {name: secret for name, secret in (stored | given).items() if name not in referred}
        if not (secrets.keys() | referred.keys()) & {"password", "private_key"}:
            raise ValidationError({"password": "Enter a password or a private key."})
        _check_jump_host(credential, fabric, values.get("jump_host"))
        new_secret = bool(given or referred.items() - credential.references.items())
        new_login = any(
            values.get(name, old) != old for name, old in model_to_dict(credential, _LOGIN).items()
        )
        sealed = {"secrets": encryption.encrypt(json.dumps(secrets))} if new_secret else None
        edits.save(actor, credential, values | {"references": referred}, secrets=sealed)
        if new_secret:
            credential.stored_by = actor.user
        # What a reference leads to may have been corrected on the worker.
        if new_secret or new_login or referred:
            credential.rejections, credential.proven = 0, False
            credential.save(update_fields=["stored_by", "rejections", "proven"])
            credential.endpoints.update(login_rejected=False)
            credential.jump_hosts.update(login_rejected=False)
    return credential


def _references(
    actor: Actor, credential: Credential, wanted: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    """Fabrics can share a worker, so only an admin of them all may give one of its secrets to a fabric."""
    for name, reference in wanted.items() - credential.references.items():
        actor.require(Right.ADMINISTER, None)
        if name not in SECRET_FIELDS:
            raise ValidationError({"references": f"Only {', '.join(SECRET_FIELDS)} can be referred to."})
        if name in given:
            raise ValidationError({f"references.{name}": "Give the secret or a reference to it, not both."})
        if not references.well_formed(reference):
            raise ValidationError({f"references.{name}": f"Enter {references.FORMS}."})
    return {name: reference for name, reference in wanted.items() if name not in given}


def _check_jump_host(credential: Credential, fabric: Fabric, jump: JumpHost | None) -> None:
    if jump and jump.fabric_id != fabric.pk:
        raise ValidationError({"jump_host": "Choose one of this fabric's jump hosts."})
    if jump and credential.pk and credential.jump_hosts.exists():
        raise ValidationError(
            {"jump_host": "A jump host logs in with this credential, and is reached directly."}
        )


def delete(actor: Actor, credential: Credential) -> None:
    actor.require(right_to_alter(actor, credential), credential.fabric_id)
    with audit.action():
        if endpoint := credential.endpoints.first():
            raise Conflict(f"{endpoint.device} still uses this credential.")
        if jump := credential.jump_hosts.first():
            raise Conflict(f"The jump host {jump} still uses this credential.")
        edits.delete(actor, credential, "name", "username")


def right_to_alter(actor: Actor, credential: Credential) -> Right:
    """Operators look after the credentials that they stored. Others' take an admin."""
    own = actor.user is not None and credential.stored_by_id == actor.user.pk
    return Right.OPERATE if own else Right.ADMINISTER


def secrets_of(credential: Credential) -> dict[str, str]:
    secrets: dict[str, str] = json.loads(encryption.decrypt(credential.secrets))
    return secrets


def login_secrets(credential: Credential) -> dict[str, str]:
    """Those stored and those referred to. Only a worker has the latter. Raises SecretUnavailable."""
    return secrets_of(credential) | {
        name: references.resolve(each) for name, each in credential.references.items()
    }
