"""Actions on users and their grants."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from core import audit, edits, guesses
from core.access import Actor, Right
from core.errors import Conflict
from core.models import Grant, Role, User


def visible_users(actor: Actor) -> QuerySet[User]:
    """Admins see everyone, so that they can grant them roles. Others see themselves."""
    users = User.objects.order_by("username").annotate(has_second_factor=Q(second_factor__isnull=False))
    return users if actor.can_somewhere(Right.ADMINISTER) else users.filter(username=actor.name)


def visible_grants(actor: Actor) -> QuerySet[Grant]:
    administered = actor.visible(Grant.objects.all(), Right.ADMINISTER)
    own = actor.visible(Grant.objects.filter(user=actor.user))
    return Grant.objects.filter(Q(pk__in=administered) | Q(pk__in=own)).select_related("user")


def save_user(actor: Actor, user: User, values: Mapping[str, Any]) -> User:
    actor.require(Right.ADMINISTER, None)
    values = dict(values)
    secrets = {}
    if user.pk and values.get("username", user.username) != user.username:
        raise ValidationError({"username": "The history knows a user by name, so it cannot change."})
    if (password := values.pop("password", "")) or not user.pk:
        if not user.is_local:
            raise ValidationError({"password": f"{user} signs in through the identity provider."})
        secrets["password"] = _hashed(password, User(username=values.get("username", user.username)))
    with audit.action():
        edits.save(actor, user, values, secrets=secrets)
        if secrets:
            guesses.forgive(user.username)
        if not user.is_active:
            _keep_an_admin()
    return user


def change_own_password(actor: Actor, password: str) -> None:
    assert actor.user is not None
    edits.save(actor, actor.user, {}, secrets={"password": _hashed(password, actor.user)})


def _hashed(password: str, user: User) -> str:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise ValidationError({"password": error.messages}) from None
    return make_password(password)


def delete_user(actor: Actor, user: User) -> None:
    actor.require(Right.ADMINISTER, None)
    with audit.action():
        edits.delete(actor, user, "username", "email")
        _keep_an_admin()


def grant(actor: Actor, user: User, role: str, fabric_id: int | None) -> Grant:
    actor.require(Right.ADMINISTER, fabric_id)
    values = {"user": user, "role": role, "fabric_id": fabric_id}
    with audit.action():
        return Grant.objects.filter(from_provider=False, **values).first() or edits.save(
            actor, Grant(), values
        )


def revoke(actor: Actor, granted: Grant) -> None:
    actor.require(Right.ADMINISTER, granted.fabric_id)
    if granted.from_provider:
        raise Conflict(
            "This role comes from a group at the identity provider, and would return at the next sign-in. "
            "Remove the user from that group, or deactivate them here."
        )
    with audit.action():
        edits.delete(actor, granted, "user", "role")
        if granted.fabric_id is None and granted.role == Role.ADMIN:
            _keep_an_admin()


def has_admin() -> bool:
    return Grant.objects.filter(role=Role.ADMIN, fabric_id=None, user__is_active=True).exists()


def _keep_an_admin() -> None:
    if not has_admin():
        raise Conflict("That would leave the portal without an admin of every fabric.")
