"""Actions on a local account's authenticator app (RFC 6238) and its recovery codes."""

import base64
import hashlib
import hmac
import secrets

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.core.exceptions import ValidationError
from django.utils import timezone

from core import audit, encryption, guesses
from core.access import Actor, Right
from core.errors import Conflict
from core.models import SecondFactor, User

STEP_SECONDS = 30
RECOVERY_CODES = 10
WRONG_CODE = "That code is wrong or was already used. If the next one fails too, check the phone's clock."


def new_secret() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


def provisioning_uri(secret: str, user: User) -> str:
    return _totp(secret).get_provisioning_uri(user.username, "Dropless")


def enrol(actor: Actor, secret: str, code: str) -> list[str]:
    """Turn it on, once a code shows that the app has the secret. Returns the recovery codes."""
    assert actor.user is not None
    if not (step := _step_of(secret, _bare(code))):
        raise ValidationError({"code": WRONG_CODE})
    with audit.action():
        if SecondFactor.objects.filter(user=actor.user).exists():
            raise Conflict("This account already has an authenticator app. Remove that one first.")
        factor = SecondFactor(user=actor.user, secret=encryption.encrypt(secret), last_step=step)
        audit.record(actor, "user.second_factor_added", actor.user)
        return _issue_recovery_codes(factor)


def renew_recovery_codes(actor: Actor) -> list[str]:
    with audit.action():
        if not (factor := SecondFactor.objects.filter(user=actor.user).first()):
            raise Conflict("This account has no authenticator app.")
        audit.record(actor, "user.recovery_codes_renewed", actor.user)
        return _issue_recovery_codes(factor)


def remove_own(actor: Actor) -> None:
    """The caller has checked the password and a code."""
    assert actor.user is not None
    _remove(actor, actor.user)


def reset(actor: Actor, user: User) -> None:
    """For a user who has lost both the app and the recovery codes."""
    actor.require(Right.ADMINISTER, None)
    _remove(actor, user)


def accepts(user: User, address: str, code: str) -> bool:
    """Spend a code from the app or a recovery code. Raises `guesses.Throttled`."""
    return guesses.attempt("code", user.username, address, lambda: _spend(user, address, _bare(code)))


def _spend(user: User, address: str, code: str) -> bool:
    with audit.action():
        if not (factor := SecondFactor.objects.filter(user=user).first()):
            return False
        if _digest(code) in factor.recovery_digests:
            factor.recovery_digests.remove(_digest(code))
            left = {"left": len(factor.recovery_digests)}
            audit.record(Actor(user, address), "user.recovery_code_used", user, after=left)
        elif (step := _step_of(encryption.decrypt(factor.secret), code)) > factor.last_step:
            factor.last_step = step
        else:
            audit.record(Actor(None, address), "user.sign_in_failed", user, detail="Wrong code.")
            return False
        factor.save(update_fields=["recovery_digests", "last_step"])
        return True


def _remove(actor: Actor, user: User) -> None:
    with audit.action():
        guesses.forgive(user.username)
        if SecondFactor.objects.filter(user=user).delete()[0]:
            audit.record(actor, "user.second_factor_removed", user)


def _issue_recovery_codes(factor: SecondFactor) -> list[str]:
    # With 80 bits each, a plain hash is enough to make a stolen copy useless.
    codes = [secrets.token_hex(10) for _ in range(RECOVERY_CODES)]
    factor.recovery_digests = [_digest(code) for code in codes]
    factor.save()
    return ["-".join(code[start : start + 5] for start in range(0, 20, 5)) for code in codes]


def _totp(secret: str) -> TOTP:
    return TOTP(base64.b32decode(secret), 6, SHA1(), STEP_SECONDS)


def _step_of(secret: str, code: str) -> int:
    """The period that a code belongs to, allowing a clock to be one period out, or else 0."""
    now = int(timezone.now().timestamp()) // STEP_SECONDS
    for step in (now + 1, now, now - 1):
        if hmac.compare_digest(_totp(secret).generate(step * STEP_SECONDS), code.encode()):
            return step
    return 0


def _bare(code: str) -> str:
    return "".join(code.split()).replace("-", "").lower()


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()
