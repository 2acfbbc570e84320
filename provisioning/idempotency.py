"""Lets a client repeat a request whose answer it never got."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError

from core import audit
from core.access import Actor
from core.errors import Conflict
from provisioning.models import Change, IdempotencyKey

LONGEST_KEY = 200


def once(actor: Actor, key: str, request: Any, act: Callable[[], Change]) -> Change:
    """Act, unless this actor already made this request with this key: then return the change that it gave."""
    if not key:
        return act()
    if len(key) > LONGEST_KEY or not key.isprintable():
        raise ValidationError({"Idempotency-Key": f"Use up to {LONGEST_KEY} printable characters."})
    assert actor.user is not None
    digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
    with audit.action():
        if used := IdempotencyKey.objects.filter(user=actor.user, key=key).first():
            if used.request_digest != digest:
                raise Conflict(f"That Idempotency-Key was used for a different request, on {used.change}.")
            return used.change
        change = act()
        IdempotencyKey.objects.create(user=actor.user, key=key, request_digest=digest, change=change)
        return change
