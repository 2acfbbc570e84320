"""Throttles passwords and codes. The counts are rows, so they hold across processes and hosts."""

import math
from collections.abc import Callable
from datetime import timedelta
from ipaddress import ip_address, ip_network
from typing import Literal, TypeVar

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.errors import Conflict
from core.models import Guess

T = TypeVar("T")
Kind = Literal["password", "code"]

WINDOW = timedelta(minutes=15)
# Low for one account from one address, so that a stranger's guesses do not lock out its owner elsewhere.
PER_ACCOUNT_AND_ORIGIN = 5
PER_ORIGIN = 50
# Only someone who knows the password gets to guess a code.
PER_ACCOUNT: dict[str, int] = {"password": 100, "code": 10}


class Throttled(Conflict):
    def __init__(self, seconds: int) -> None:
        minutes = math.ceil(seconds / 60)
        super().__init__(f"Too many wrong attempts. Try again in {minutes} minute{'s' * (minutes > 1)}.")
        self.seconds = seconds


def attempt(kind: Kind, username: str, address: str, check: Callable[[], T]) -> T:
    """Run a check, which counts as wrong unless it returns something true. Raises Throttled instead."""
    guess = Guess(kind=kind, account=_account(username), origin=_origin(address))
    _require_room(guess)
    # Counted before it is checked, or many sent at once would all get through.
    guess.save()
    try:
        _require_room(guess)
    except Throttled:
        guess.delete()
        raise
    if outcome := check():
        Guess.objects.filter(kind=kind, account=guess.account, origin=guess.origin).delete()
    return outcome


def forgive(username: str) -> None:
    Guess.objects.filter(account=_account(username)).delete()


def forget_old() -> None:
    Guess.objects.filter(at__lt=timezone.now() - WINDOW).delete()


def _require_room(guess: Guess) -> None:
    since = timezone.now() - WINDOW
    recent = Guess.objects.filter(at__gt=since).exclude(pk=guess.pk).order_by("-at")
    account, origin = Q(kind=guess.kind, account=guess.account), Q(origin=guess.origin)
    limits = (
        (account & origin, PER_ACCOUNT_AND_ORIGIN),
        (origin, PER_ORIGIN),
        (account, PER_ACCOUNT[guess.kind]),
    )
    if blocking := [row.at for alike, most in limits for row in recent.filter(alike)[most - 1 : most]]:
        raise Throttled(math.ceil((max(blocking) - since).total_seconds()))


def _account(username: str) -> str:
    """A name that was typed is not kept, as it is often a password in the wrong box."""
    return salted_hmac(__name__, username, algorithm="sha256").hexdigest()


def _origin(address: str) -> str:
    """One IPv6 client has a whole /64 to choose from."""
    if ":" not in address:
        return address
    return str(getattr(ip_address(address), "ipv4_mapped", None) or ip_network((address, 64), strict=False))
