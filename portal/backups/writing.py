"""Writes a backup from one moment of the database, a few rows at a time, without holding up writers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from core import keys
from core.keys import KeyUse
from portal import sequences, upgrading
from portal.backups import archive
from portal.backups.archive import Manifest, Table


def write(stream: BinaryIO) -> Manifest:
    # The note is written after its record commits, so one read first names a record that the backup has.
    head = settings.AUDIT_HEAD_FILE.read_text() if settings.AUDIT_HEAD_FILE.exists() else ""
    with _one_moment(), ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as file:
        taken_at, loader = timezone.now(), upgrading.survey()
        migrations = sorted(loader.applied_migrations)
        models = archive.models_at(loader, migrations)
        use = KeyUse.objects.first() if KeyUse._meta.label_lower in models else None
        manifest = Manifest(
            version=settings.VERSION,
            taken_at=taken_at,
            migrations=migrations,
            key_set=use.number if use else 1,
            key_fingerprint=use.fingerprint if use else keys.held()[0].fingerprint,
            audit_head=head,
            tables={
                label: _write_table(file, model)
                for label, model in models.items()
                if label not in archive.LEFT_OUT
            },
            last_ids=sequences.last_ids([model._meta.db_table for model in models.values()]),
        )
        file.writestr(archive.MANIFEST, manifest.model_dump_json(indent=2))
    return manifest


@contextmanager
def _one_moment() -> Iterator[None]:
    if connection.vendor == "sqlite":
        # Not `atomic`, whose IMMEDIATE transaction would keep every writer out.
        connection.cursor().execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.cursor().execute("ROLLBACK")
    else:
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield


def _write_table(file: ZipFile, model: type[Model]) -> Table:
    table = Table(columns=[field.attname for field in archive.columns(model)], rows=0)
    encode = json.JSONEncoder(default=archive.to_json, separators=(",", ":")).encode
    count = 0
    with file.open(archive.member(model._meta.label_lower), "w", force_zip64=True) as lines:
        for row in model._base_manager.order_by().values_list(*table.columns).iterator(archive.ROWS_AT_ONCE):
            lines.write(f"{encode(row)}\n".encode())
            count += 1
    table.rows = count
    return table
