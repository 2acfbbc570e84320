"""Writes the audit log: a chain in which each record's HMAC covers the one before it."""

import hmac
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, NamedTuple

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone
from filelock import FileLock

from core import keys
from core.access import Actor
from core.models import AuditHead, AuditRecord
from core.text import storable

# The id is left out so that verification can still recognise records that were renumbered.
_SIGNED_FIELDS = (
    "previous_mac", "actor", "address", "action", "fabric_id", "device_id", "change_id",
    "object_type", "object_id", "object_name", "before", "after", "detail",
)  # fmt: skip
_AT_ONCE = 2000


class Event(NamedTuple):
    """The arguments of `record`."""

    what: str
    subject: Model | None = None
    before: Mapping[str, Any] | None = None
    after: Mapping[str, Any] | None = None
    detail: str = ""
    fabric_id: int | None = None
    device_id: int | None = None
    change_id: int | None = None


@contextmanager
def action() -> Iterator[AuditHead]:
    """The transaction of an action. Actions run one at a time, so what one reads here stays true.

    Taking the chain's lock before any other also means that two actions cannot deadlock.
    """
    with transaction.atomic():
        # Not the ORM's statement, which takes longer to write than to run.
        locking = " FOR UPDATE" if connection.features.has_select_for_update else ""
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT id, last_id, mac FROM {AuditHead._meta.db_table} WHERE id = 1{locking}")
            row = cursor.fetchone()
        yield AuditHead(*row) if row else AuditHead.objects.select_for_update().get_or_create(pk=1)[0]


def record(
    actor: Actor,
    what: str,
    subject: Model | None = None,
    *,
    fabric_id: int | None = None,
    device_id: int | None = None,
    change_id: int | None = None,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    detail: str = "",
) -> None:
    """Append a record. The subject supplies its fabric, device and change unless they are given."""
    record_many(actor, [Event(what, subject, before, after, detail, fabric_id, device_id, change_id)])


def record_many(actor: Actor, events: Iterable[Event]) -> None:
    """Append a record for each event, under one lock and with one move of the chain's head."""
    with action() as head:
        now, entries, waiting = timezone.now(), [], iter(events)
        last_id, mac = head.last_id, head.mac
        while some := list(islice(waiting, _AT_ONCE)):
            entries = [_entry(actor, event, now) for event in some]
            for entry in entries:
                entry.id = last_id = last_id + 1
                entry.previous_mac = mac
                entry.mac = mac = signature(entry)
            _insert(entries)
        if entries:
            AuditHead.objects.update(last_id=last_id, mac=mac)
            newest = AuditRecord(**vars(entries[-1]))
            # Not a partial: Django names a callback that fails, and a partial has no name.
            transaction.on_commit(lambda: note_head(newest), robust=True)


def _entry(actor: Actor, event: Event, at: datetime) -> SimpleNamespace:
    subject = event.subject
    object_type = subject._meta.model_name or "" if subject else ""

    def related(name: str, given: int | None) -> int | None:
        return given or getattr(subject, "pk" if object_type == name else f"{name}_id", None)

    return SimpleNamespace(
        at=at,
        actor=actor.name,
        address=actor.address,
        action=event.what,
        fabric_id=related("fabric", event.fabric_id),
        device_id=related("device", event.device_id),
        change_id=related("change", event.change_id),
        object_type=object_type,
        object_id=subject.pk if subject and isinstance(subject.pk, int) else None,
        object_name=storable(str(subject or "")),
        before=_as_stored(event.before),
        after=_as_stored(event.after),
        detail=storable(event.detail),
    )


def _insert(entries: list[SimpleNamespace]) -> None:
    """Going through models would take twice as long, and every other action waits meanwhile."""
    names = ("id", "mac", *_SIGNED_FIELDS)
    columns = ", ".join(map(connection.ops.quote_name, ("at", *names)))
    insert = f"INSERT INTO {AuditRecord._meta.db_table} ({columns}) VALUES (%s{', %s' * len(names)})"
    at, values = connection.ops.adapt_datetimefield_value(entries[0].at), attrgetter(*names)
    rows = [
        [at, *(json.dumps(each) if isinstance(each, dict) else each for each in values(entry))]
        for entry in entries
    ]
    with connection.cursor() as cursor:
        cursor.executemany(insert, rows)


def _as_stored(values: Mapping[str, Any] | None) -> Any:
    """What the database will give back, since that is what gets verified.

    Fractions become text: PostgreSQL may spell a number differently when it returns it.
    """
    if not values:
        return {}
    return storable(json.loads(json.dumps(values, cls=DjangoJSONEncoder), parse_float=str))


def signature(entry: AuditRecord | SimpleNamespace) -> str:
    signed = [entry.at.astimezone(UTC).isoformat(), *(getattr(entry, name) for name in _SIGNED_FIELDS)]
    return hmac.new(
        keys.audit_key(entry.id).encode(), json.dumps(signed, sort_keys=True).encode(), "sha256"
    ).hexdigest()


def noted_head() -> tuple[int, str]:
    """The newest record's id and HMAC as noted outside the database, where a cut-off tail shows."""
    if not settings.AUDIT_HEAD_FILE.exists():
        return 0, ""
    last_id, mac = settings.AUDIT_HEAD_FILE.read_text().split()
    return int(last_id), mac


def note_head(entry: AuditRecord) -> None:
    path = settings.AUDIT_HEAD_FILE
    with FileLock(path.with_suffix(".lock")):
        last_id, mac = noted_head()
        # Once the noted record is gone the note stays, or new records would cover up the cut.
        if entry.id > last_id and (
            not last_id
            or mac == entry.previous_mac
            or AuditRecord.objects.filter(id=last_id, mac=mac).exists()
        ):
            draft = path.with_suffix(".new")
            draft.write_text(f"{entry.id} {entry.mac}\n")
            draft.replace(path)
