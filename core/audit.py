"""Writes the audit log: a chain in which each record's HMAC covers the one before it."""

import hmac
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC
from functools import partial
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.db.models import Model
from django.utils import timezone
from filelock import FileLock

from core.access import Actor
from core.models import AuditHead, AuditRecord
from core.text import storable

# The id is left out so that verification can still recognise records that were renumbered.
_SIGNED_FIELDS = (
    "previous_mac", "actor", "address", "action", "fabric_id", "device_id", "change_id",
    "object_type", "object_id", "object_name", "before", "after", "detail",
)  # fmt: skip


@contextmanager
def action() -> Iterator[AuditHead]:
    """The transaction of an action. Actions run one at a time, so what one reads here stays true.

    Taking the chain's lock before any other also means that two actions cannot deadlock.
    """
    with transaction.atomic():
        yield AuditHead.objects.select_for_update().get_or_create(pk=1)[0]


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
    object_type = subject._meta.model_name or "" if subject else ""

    def related(name: str, given: int | None) -> int | None:
        return given or getattr(subject, "pk" if object_type == name else f"{name}_id", None)

    with action() as head:
        entry = AuditRecord(
            id=head.last_id + 1,
            at=timezone.now(),
            actor=actor.name,
            address=actor.address,
            action=what,
            fabric_id=related("fabric", fabric_id),
            device_id=related("device", device_id),
            change_id=related("change", change_id),
            object_type=object_type,
            object_id=subject.pk if subject and isinstance(subject.pk, int) else None,
            object_name=storable(str(subject or "")),
            before=_as_stored(before),
            after=_as_stored(after),
            detail=storable(detail),
            previous_mac=head.mac,
        )
        entry.mac = signature(entry)
        AuditRecord.objects.bulk_create([entry])
        AuditHead.objects.update(last_id=entry.id, mac=entry.mac)
        transaction.on_commit(partial(_note_head, entry), robust=True)


def _as_stored(values: Mapping[str, Any] | None) -> Any:
    """What the database will give back, since that is what gets verified.

    Fractions become text: PostgreSQL may spell a number differently when it returns it.
    """
    return storable(json.loads(json.dumps(values or {}, cls=DjangoJSONEncoder), parse_float=str))


def signature(entry: AuditRecord) -> str:
    signed = [entry.at.astimezone(UTC).isoformat(), *(getattr(entry, name) for name in _SIGNED_FIELDS)]
    return hmac.new(
        settings.AUDIT_KEY.encode(), json.dumps(signed, sort_keys=True).encode(), "sha256"
    ).hexdigest()


def noted_head() -> tuple[int, str]:
    """The newest record's id and HMAC as noted outside the database, where a cut-off tail shows."""
    if not settings.AUDIT_HEAD_FILE.exists():
        return 0, ""
    last_id, mac = settings.AUDIT_HEAD_FILE.read_text().split()
    return int(last_id), mac


def _note_head(entry: AuditRecord) -> None:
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
