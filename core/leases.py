"""Named leases in the database, timed by its clock so that workers' clocks do not matter."""

import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import DateTimeField, ExpressionWrapper, QuerySet
from django.db.models.functions import Now

from core.models import Lease


class LeaseLost(Exception):
    """Someone else may have taken over. Do nothing more."""


def live() -> QuerySet[Lease]:
    return Lease.objects.filter(expires_at__gt=Now())


class Holder:
    """One owner of any number of leases, which are renewed and released together."""

    def __init__(self, seconds: float | None = None) -> None:
        self.token = uuid.uuid4().hex
        self.seconds = seconds or settings.LEASE_SECONDS

    def _expiry(self) -> ExpressionWrapper[Any]:
        return ExpressionWrapper(Now() + timedelta(seconds=self.seconds), DateTimeField())

    def acquire(self, name: str) -> bool:
        return name in self.acquire_many([name])

    def acquire_many(self, names: Iterable[str]) -> set[str]:
        """Take those of `names` that are free. Returns all of them that this holder now has."""
        names = sorted(names)
        Lease.objects.filter(name__in=names, expires_at__lte=Now()).delete()
        Lease.objects.bulk_create(
            [Lease(name=name, holder=self.token, expires_at=self._expiry()) for name in names],
            ignore_conflicts=True,
        )
        return set(live().filter(name__in=names, holder=self.token).values_list("name", flat=True))

    def held(self) -> QuerySet[Lease]:
        """Its leases with time enough left to begin something that nobody else may do at once."""
        return Lease.objects.filter(
            holder=self.token, expires_at__gt=Now() + timedelta(seconds=self.seconds / 4)
        )

    def renew(self) -> None:
        """An expired lease is never revived, even if nobody took it: its loss may have been acted on."""
        if not live().filter(holder=self.token).update(expires_at=self._expiry()):
            raise LeaseLost

    def end_in(self, seconds: float) -> None:
        live().filter(holder=self.token).update(expires_at=Now() + timedelta(seconds=seconds))

    def release(self, *names: str) -> None:
        """Give up the named leases, or all of them."""
        held = Lease.objects.filter(holder=self.token)
        (held.filter(name__in=names) if names else held).delete()


_kept: set[Holder] = set()


@contextmanager
def kept(holder: Holder) -> Iterator[None]:
    """Have a holder's leases renewed meanwhile, however long that is."""
    _kept.add(holder)
    try:
        yield
    finally:
        _kept.discard(holder)


def keep(stopping: threading.Event) -> None:
    """Renews first, so that no time is lost once the database is back."""
    while not stopping.is_set():
        for holder in list(_kept):
            with suppress(LeaseLost):
                holder.renew()
        stopping.wait(settings.LEASE_SECONDS / 4)
