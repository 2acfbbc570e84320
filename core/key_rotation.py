"""Checks a host's keys against the database, and moves a running installation to new ones."""

from typing import Any

from django.conf import settings
from django.db import connection, transaction

from core import audit, encryption, keys
from core.access import PORTAL
from core.key_file import WrongKeys
from core.keys import KeyUse
from core.models import AuditRecord


def require_right_keys() -> None:
    """Writes nothing, and works on a database of any version, so it can come before an upgrade."""
    tables = connection.introspection.table_names()
    if KeyUse._meta.db_table in tables and (use := KeyUse.objects.first()):
        keys.matching(use.number, use.fingerprint)
    elif AuditRecord._meta.db_table in tables and not _fit_what_is_stored(tables):
        raise WrongKeys(f"{settings.KEYS_FILE} does not hold this database's keys. Restore the right one.")


def _fit_what_is_stored(tables: list[str]) -> bool:
    for model, column in encryption.SEALED_COLUMNS:
        if model._meta.db_table in tables:
            for value in model._base_manager.values_list(column, flat=True)[:20]:
                _resealed(value, encrypt=str)
    # Several, so that one record that was tampered with does not keep the portal from starting.
    latest = list(AuditRecord.objects.all()[:20])
    return not latest or any(audit.signature(record) == record.mac for record in latest)


def note_first_keys() -> None:
    if not KeyUse.objects.exists():
        KeyUse.objects.create(number=1, fingerprint=keys.held()[0].fingerprint, first_record=1)


def number_in_use() -> int:
    return KeyUse.objects.values_list("number", flat=True).first() or 1


def use_newest() -> None:
    """Every process must hold the newest set already."""
    sets = keys.reread()
    with audit.action() as head:
        note_first_keys()
        KeyUse.objects.create(
            number=len(sets), fingerprint=sets[-1].fingerprint, first_record=head.last_id + 1
        )
        audit.record(PORTAL, "keys.rotated", after={"key_set": len(sets)})


def reseal() -> int:
    """Encrypt every secret with the keys in use, a row at a time so that nobody waits. Returns the rows."""
    count = 0
    for model, column in encryption.SEALED_COLUMNS:
        for pk in list(model._base_manager.values_list("pk", flat=True)):
            row = model._base_manager.filter(pk=pk)
            with transaction.atomic():
                for value in row.select_for_update().values_list(column, flat=True):
                    if (again := _resealed(value, encryption.encrypt)) != value:
                        count += row.update(**{column: again})
    return count


def _resealed(value: Any, encrypt: Any) -> Any:
    if isinstance(value, dict):
        return {name: _resealed(each, encrypt) for name, each in value.items()}
    if isinstance(value, list):
        return [_resealed(each, encrypt) for each in value]
    if isinstance(value, str) and value.startswith(encryption.TOKEN_START):
        return encrypt(encryption.decrypt(value))
    return value
