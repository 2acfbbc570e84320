"""The accounts and roles of users whom the identity provider vouches for."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import validate_email

from core import audit, edits
from core.access import Actor
from core.models import Grant, User


def admit(claims: Mapping[str, Any], address: str) -> User:
    """Find or make the account, and give it the roles of its groups. Raises PermissionDenied.

    It is known by issuer and subject alone. A name or an email address is whatever the user told the provider.
    """
    identity = f"{claims['iss']} {claims['sub']}"
    portal, roles = Actor(None, address), _roles(claims)
    with audit.action():
        user = User.objects.filter(provider_identity=identity).first()
        if user is None and roles:
            values = {"username": _free_name(claims, identity), "email": _email(claims)}
            user = User(password=make_password(None))
            edits.save(portal, user, values | {"provider_identity": identity})
        elif user:
            edits.save(portal, user, {"email": _email(claims)})
        if user:
            _apply(portal, user, roles)
    # Outside the action, so that the roles of someone who is refused stay taken away.
    if user is None or not user.grants.exists():
        raise PermissionDenied(f"{_name(claims)} is in no group that has a role here. Ask an admin for one")
    if not user.is_active:
        raise PermissionDenied(f"{user} has been deactivated here")
    return user


def _roles(claims: Mapping[str, Any]) -> set[tuple[str, int | None]]:
    groups = claims.get(settings.OIDC_GROUPS_CLAIM)
    # Some providers send a single group as plain text.
    listed = groups if isinstance(groups, list) else [groups]
    return {role for group in listed if isinstance(group, str) for role in settings.OIDC_ROLES.get(group, ())}


def _apply(portal: Actor, user: User, roles: set[tuple[str, int | None]]) -> None:
    """Roles that an admin granted are left as they are."""
    held = {(grant.role, grant.fabric_id): grant for grant in user.grants.filter(from_provider=True)}
    for lost in held.keys() - roles:
        edits.delete(portal, held[lost], "user", "role", "from_provider")
    for role, fabric_id in sorted(roles - held.keys(), key=str):
        edits.save(
            portal, Grant(), {"user": user, "role": role, "fabric_id": fabric_id, "from_provider": True}
        )


def _name(claims: Mapping[str, Any]) -> str:
    given = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    # Only ASCII, so that no name can be made to look like another.
    return re.sub(r"[^\w.@+-]", "_", str(given)[:130], flags=re.ASCII)


def _free_name(claims: Mapping[str, Any], identity: str) -> str:
    name = _name(claims)
    if User.objects.filter(username__iexact=name).exists():
        return f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    return name


def _email(claims: Mapping[str, Any]) -> str:
    with suppress(ValidationError):
        validate_email(email := str(claims.get("email"))[:254])
        return email
    return ""
