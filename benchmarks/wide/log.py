"""A year of audit records in a valid chain, for an installation that has none. Django must be set up."""

import json
import random
from collections.abc import Iterator
from datetime import timedelta
from types import SimpleNamespace

from django.db import connection, transaction
from django.utils import timezone

from core import audit
from core.models import AuditHead, AuditRecord

# The action, what it is about, and how many of a thousand records it makes up.
ACTIONS = (
    ("step.verified", "device", 450),
    ("device.changed", "device", 100),
    ("change.proposed", "change", 30),
    ("device.updated", "device", 100),
    ("port.updated", "port", 150),
    ("link.discovered", "link", 30),
    ("finding.acknowledged", "finding", 30),
    ("user.signed_in", "user", 100),
    ("device.changed_outside", "device", 5),
    ("intent.revised", "revision", 5),
)
DEVICES, PEOPLE, RECORDS_IN_A_CHANGE = 1000, 20, 200
TRANSCRIPT = "switch(config-if)# mtu 9216\nswitch(config-if)# priority-flow-control mode on\n"


def fill(count: int, seed: int) -> None:
    """They name the first fabric and devices that the installation will have."""
    table, columns = AuditRecord._meta.db_table, [field.name for field in AuditRecord._meta.fields]
    with transaction.atomic(), connection.cursor() as cursor:
        # Building an index afterwards is several times as quick as keeping it up.
        cursor.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s AND indexdef NOT LIKE %s",
            [table, "CREATE UNIQUE%"],
        )
        indexes = dict(cursor.fetchall())
        cursor.execute(f"DROP INDEX {', '.join(indexes)}")
        with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for entry in _chain(count, random.Random(seed)):
                row = vars(entry) | {"before": json.dumps(entry.before), "after": json.dumps(entry.after)}
                copy.write_row([row[name] for name in columns])
        for definition in indexes.values():
            cursor.execute(definition)
        AuditHead.objects.update_or_create({"last_id": entry.id, "mac": entry.mac}, pk=1)
    audit.note_head(AuditRecord(**vars(entry)))


def _chain(count: int, chance: random.Random) -> Iterator[SimpleNamespace]:
    now, step, mac = timezone.now(), timedelta(days=365) / count, ""
    kinds = chance.choices(ACTIONS, [share for *_, share in ACTIONS], k=count)
    for number, (action, about, _) in enumerate(kinds, 1):
        device, sent = chance.randrange(DEVICES) + 1, action == "step.verified"
        in_change = sent or action in ("device.changed", "change.proposed")
        entry = SimpleNamespace(
            id=number,
            at=now - (count - number) * step,
            actor=f"user{number // 50 % PEOPLE}",
            address="192.0.2.1",
            action=action,
            fabric_id=None if about == "user" else 1,
            device_id=device if about in ("device", "port", "finding") else None,
            change_id=number // RECORDS_IN_A_CHANGE + 1 if in_change else None,
            object_type=about,
            object_id=device,
            object_name=f"{about}-{device:04}",
            before={} if sent else {"mtu": 1500},
            after={} if sent else {"mtu": 9216},
            detail=TRANSCRIPT if sent else "",
            previous_mac=mac,
        )
        entry.mac = mac = audit.signature(entry)
        yield entry
