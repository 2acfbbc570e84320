"""Fills an empty database from a backup, all or nothing, and upgrades it if the backup is older."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import click
import pydantic
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import JSONField, Model

from core import audit, jobs, key_rotation, keys, processes
from core.access import PORTAL
from core.key_file import WrongKeys
from core.models import AuditRecord, Job, User
from core.processes import Process
from portal import installation, sequences, upgrading
from portal.backups import archive
from portal.backups.archive import Manifest


def restore(path: Path) -> Manifest:
    with upgrading.alone():
        loader = upgrading.survey()
        with _opened(path) as file:
            manifest = Manifest.model_validate_json(file.read(archive.MANIFEST))
            _require_usable(manifest, loader)
            _require_empty()
            _make_tables(manifest, loader)
            _load(file, manifest, archive.models_at(loader, manifest.migrations))
        earlier_head = _note_head(manifest)
        upgrading.migrate()
        key_rotation.note_first_keys()
    jobs.close_abandoned(
        f"The portal was restored from a backup of {manifest.taken_at:%Y-%m-%d %H:%M} UTC, "
        "and knows nothing of what was done after that."
    )
    audit.record(
        PORTAL, "backup.restored", after={"taken_at": manifest.taken_at, "log_had_reached": earlier_head}
    )
    return manifest


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as file:
            yield file
    except (BadZipFile, KeyError, EOFError, ValueError, zlib.error, pydantic.ValidationError):
        raise click.ClickException(f"{path} is damaged, or is not a backup. Nothing was restored.") from None


def _require_usable(manifest: Manifest, loader: MigrationLoader) -> None:
    if upgrading.from_later(loader, manifest.migrations):
        raise click.ClickException(
            f"The backup is from a later version of Dropless, {manifest.version}. Upgrade the program."
        )
    try:
        keys.matching(manifest.key_set, manifest.key_fingerprint)
    except WrongKeys:
        raise WrongKeys(
            f"{settings.KEYS_FILE} does not hold the keys that were in use when the backup was taken. "
            "Nothing was restored."
        ) from None


def _require_empty() -> None:
    tables = connection.introspection.table_names()
    has_users = User._meta.db_table in tables and User.objects.exists()
    if has_users or (AuditRecord._meta.db_table in tables and AuditRecord.objects.exists()):
        raise click.ClickException(
            "The database is in use. Restore into an empty one: nothing is overwritten."
        )
    if Process._meta.db_table in tables and (process := processes.live().first()):
        raise click.ClickException(f"Stop every process of the portal first, such as the {process}.")


def _make_tables(manifest: Manifest, loader: MigrationLoader) -> None:
    if loader.applied_migrations.keys() - set(manifest.migrations):
        # `prepare` has been here, and its empty tables are newer than the backup's.
        newer = archive.models_at(loader, loader.applied_migrations).values()
        with connection.schema_editor() as editor:
            for table in (*(model._meta.db_table for model in newer), "django_migrations"):
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
    executor = MigrationExecutor(connection)
    steps = executor.migration_plan(loader.graph.leaf_nodes())
    wanted = set(manifest.migrations)
    executor.migrate(None, [step for step in steps if (step[0].app_label, step[0].name) in wanted])


def _load(file: ZipFile, manifest: Manifest, models: dict[str, type[Model]]) -> None:
    tables = [model._meta.db_table for model in models.values()]
    with transaction.atomic(), connection.cursor() as cursor:
        # Migrations make rows of their own.
        for statement in connection.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        for label in models.keys() - archive.LEFT_OUT:
            _insert(models[label], _rows(file, manifest, models[label]))
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
        sequences.advance_to(manifest.last_ids)
        # What waited then may have run since. Looking like a dead worker's, it is closed and never started.
        waiting = models[Job._meta.label_lower]._base_manager.filter(status=Job.Status.QUEUED)
        waiting.update(status=Job.Status.RUNNING)


def _rows(file: ZipFile, manifest: Manifest, model: type[Model]) -> Iterator[list[Any]]:
    label, fields, database = model._meta.label_lower, archive.columns(model), connections["default"]
    table = manifest.tables[label]
    places = [table.columns.index(field.attname) for field in fields]
    readers = [archive.from_json(field) for field in fields]

    def stored(field: archive.Field, read: Any, value: Any) -> Any:
        if value is None:
            # In a JSON column that cannot be NULL, it is JSON's own null.
            is_json_null = isinstance(field, JSONField) and not field.null
            return database.ops.adapt_json_value(None, None) if is_json_null else None
        return field.get_db_prep_save(read(value), database)

    count = 0
    with BufferedReader(file.open(archive.member(label)), 2**16) as lines:  # type: ignore[type-var]
        for line in lines:
            row = json.loads(line)
            yield [
                stored(field, read, row[at]) for field, read, at in zip(fields, readers, places, strict=True)
            ]
            count += 1
    if count != table.rows:
        raise EOFError


def _insert(model: type[Model], rows: Iterator[list[Any]]) -> None:
    """Below the ORM, which is too slow for counter history and would put today's date on old rows."""
    quote = connection.ops.quote_name
    names = [quote(str(field.column)) for field in archive.columns(model)]
    target = f"{quote(model._meta.db_table)} ({', '.join(names)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            # In batches, because Django keeps every row of an iterator that it is given.
            while batch := list(islice(rows, archive.ROWS_AT_ONCE)):
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(names))})", batch)
            return
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _note_head(manifest: Manifest) -> str:
    """Returns the record that this host had noted, which shows how much a restore went back."""
    path = settings.AUDIT_HEAD_FILE
    earlier = path.read_text().partition(" ")[0] if path.exists() else ""
    if manifest.audit_head:
        installation.write_private(path, manifest.audit_head)
    else:
        path.unlink(missing_ok=True)
    return earlier
