"""Which set of keys is in use. The database says, so that every host switches at the same moment."""

import threading

from django.conf import settings
from django.db import models
from django.db.backends.signals import connection_created
from django.dispatch import receiver

from core import key_file
from core.key_file import KeySet, WrongKeys


class KeyUse(models.Model):
    """A set of keys coming into use."""

    number = models.PositiveIntegerField(primary_key=True, help_text="Its place in the file, from 1.")
    fingerprint = models.CharField(max_length=64)
    first_record = models.BigIntegerField(help_text="The first audit record that it signs.")

    class Meta:
        ordering = ["-number"]

    def __str__(self) -> str:
        return f"key set {self.number}"


_last_read: tuple[KeySet, ...] = ()
_settled_uses: dict[tuple[KeySet, ...], list[KeyUse]] = {}
# Whether `follow` has run. A short command checks its keys once, as it starts.
_following = False
_reconnected = threading.Event()


@receiver(connection_created)
def _doubt_keys(**_: object) -> None:
    """A rotation waits only for live processes, so one that was cut off may have missed it."""
    _reconnected.set()


def held() -> tuple[KeySet, ...]:
    """The sets that this process had when it last looked."""
    return _last_read or reread()


def reread() -> tuple[KeySet, ...]:
    """A running process keeps its keys while the file is being replaced."""
    global _last_read
    try:
        _last_read = key_file.read(settings.KEYS_FILE)
    except WrongKeys:
        if not _last_read:
            raise
    return _last_read


def matching(number: int, fingerprint: str) -> KeySet:
    sets = reread()
    if number > len(sets) or sets[number - 1].fingerprint != fingerprint:
        raise WrongKeys(f"{settings.KEYS_FILE} does not hold this database's keys. Restore the right one.")
    return sets[number - 1]


def in_use() -> KeySet:
    use = KeyUse.objects.first()
    return matching(use.number, use.fingerprint) if use else held()[0]


def audit_key(record_id: int) -> str:
    """This runs for every record, so it asks the database only while a rotation is under way."""
    if _reconnected.is_set() and _following:
        in_use()
        _reconnected.clear()
    sets = held()
    if len(sets) == 1:
        return sets[0].audit
    uses = _settled_uses.get(sets) or list(KeyUse.objects.filter(number__lte=len(sets)))
    if uses and uses[0].number == len(sets):
        _settled_uses[sets] = uses
    return sets[next((use.number for use in uses if use.first_record <= record_id), 1) - 1].audit


def follow() -> None:
    """Sign sessions with the set in use, and accept those of every set that is not retired."""
    global _following
    _following = True
    sets, current = reread(), in_use()
    settings.SECRET_KEY_FALLBACKS = [each.session for each in sets if each != current and not each.retired]
    settings.SECRET_KEY = current.session
