"""Actions on API tokens. Only a token's hash is kept, so its text cannot be shown again."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from core import audit
from core.access import Actor, Right
from core.models import Token

MOST_DAYS = 3650


def digest_of(text: str) -> str:
    return hashlib.sha512(text.encode()).hexdigest()


def visible(actor: Actor) -> QuerySet[Token]:
    """An admin of every fabric sees all. Others see their own, and through a token none that is wider."""
    rows = Token.objects.select_related("user")
    if actor.can(Right.ADMINISTER, None):
        return rows
    own = rows.filter(user=actor.user)
    if actor.token is None:
        return own
    return own.filter(pk__in=[each.pk for each in own if not _excess(each, actor.token)])


def create(
    actor: Actor,
    *,
    name: str = "",
    days: int | None = None,
    writes: bool = True,
    fabric_ids: Collection[int] | None = None,
) -> tuple[Token, str]:
    """A token for the actor, and its text. One made through a token inherits the limits that it leaves out."""
    if fabric_ids is not None and not (fabric_ids and all(actor.can(Right.VIEW, pk) for pk in fabric_ids)):
        raise ValidationError({"fabrics": "Choose one or more of the fabrics that you can see."})
    assert actor.user is not None
    text = secrets.token_hex(32)
    token = Token(
        user=actor.user,
        made_with=actor.token,
        name=name,
        digest=digest_of(text),
        writes=writes,
        fabric_ids=sorted(set(fabric_ids)) if fabric_ids else None,
        expiry=timezone.now() + timedelta(days=days) if days else None,
    )
    if maker := actor.token:
        _require_writing(maker)
        token.fabric_ids = token.fabric_ids or maker.fabric_ids
        token.expiry = token.expiry or maker.expiry
        if excess := _excess(token, maker):
            raise PermissionDenied(f"A token cannot make one that {excess}.")
    with audit.action():
        if maker and not Token.objects.filter(pk=maker.pk).exists():
            raise PermissionDenied("This token has been revoked.")
        token.save()
        audit.record(actor, "token.created", token, after=_described(token))
    return token, text


def revoke(actor: Actor, token: Token) -> None:
    """With those that were made with it, or a thief would keep a copy. A successor that revokes it stays."""
    if actor.token:
        _require_writing(actor.token)
    if not visible(actor).filter(pk=token.pk).exists():
        raise PermissionDenied("Only its owner, or an admin of every fabric, can revoke a token.")
    with audit.action():
        doomed = [token]
        while doomed:
            each = doomed.pop()
            doomed += [child for child in each.offspring.all() if child != actor.token]
            audit.record(actor, "token.revoked", each, before=_described(each))
            each.delete()


def _require_writing(token: Token) -> None:
    if not token.writes:
        raise PermissionDenied("This token can only read.")


def _excess(token: Token, bound: Token) -> str:
    """How a token is wider than another, if it is."""
    if token.writes and not bound.writes:
        return "writes"
    if bound.fabric_ids and not (token.fabric_ids and set(token.fabric_ids) <= set(bound.fabric_ids)):
        return "reaches other fabrics"
    if bound.expiry and not (token.expiry and token.expiry <= bound.expiry):
        return "outlives it"
    return ""


def _described(token: Token) -> dict[str, Any]:
    return {
        "user": token.user.username,
        "writes": token.writes,
        "fabrics": token.fabric_ids or "all",
        "expiry": token.expiry,
    }
