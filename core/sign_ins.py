"""Puts sign-ins, failed ones included, in the audit log. Throttling bounds how many can fail."""

from typing import Any

from django.contrib.auth import signals
from django.dispatch import receiver
from django.http import HttpRequest

from core import audit, background, guesses
from core.access import Actor, address_of
from core.models import User

background.every(600)(guesses.forget_old)


@receiver(signals.user_logged_in)
def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    audit.record(Actor(user, address_of(request)), "user.signed_in", user)


@receiver(signals.user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        audit.record(Actor(user, address_of(request)), "user.signed_out", user)


@receiver(signals.user_login_failed)
def _failed(credentials: dict[str, str], request: HttpRequest | None = None, **_: Any) -> None:
    # A name that matches nobody is not kept: it is often a password typed into the wrong box.
    user = User.objects.filter(username=credentials.get("username", "")).first()
    audit.record(
        Actor(None, address_of(request)), "user.sign_in_failed", user, detail="" if user else "No such user."
    )
