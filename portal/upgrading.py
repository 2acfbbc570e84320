"""Brings the database to this version, and refuses one that it cannot safely use."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock

from core import key_rotation
from portal import sequences

log = logging.getLogger(__name__)

COPY_FILE = "before-upgrade.sqlite3"
_LOCK_NUMBER = int.from_bytes(b"dropless")


@contextmanager
def alone() -> Iterator[None]:
    """Wait for any other process that is altering the tables, on whichever host."""
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "upgrading.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK_NUMBER])
    try:
        yield
    finally:
        connection.close()


def from_later(loader: MigrationLoader, migrations: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those that this version does not know. An app that it does not have is one that it has dropped."""
    known = {
        *loader.disk_migrations,
        *(old for each in loader.replacements.values() for old in each.replaces),
    }
    return {each for each in migrations if each[0] in loader.migrated_apps} - known


def survey() -> MigrationLoader:
    loader = MigrationLoader(connection)
    if unknown := from_later(loader, loader.applied_migrations):
        raise click.ClickException(
            f"The database is from a later version of Dropless than this one, {settings.VERSION}: "
            f"it has the migration {'.'.join(max(unknown))}. Upgrade the program."
        )
    return loader


def _is_behind(loader: MigrationLoader) -> bool:
    return bool(loader.graph.nodes.keys() - loader.applied_migrations.keys())


def require_current() -> None:
    if _is_behind(survey()):
        raise click.ClickException("The database is not ready for this version. Run: dropless prepare")
    key_rotation.require_right_keys()


def upgrade() -> None:
    with alone():
        loader = survey()
        key_rotation.require_right_keys()
        if _is_behind(loader):
            if loader.applied_migrations and connection.vendor == "sqlite":
                _copy(settings.DATA_DIR / COPY_FILE)
            migrate()
        key_rotation.note_first_keys()
    (settings.DATA_DIR / f"{COPY_FILE}.unfinished").unlink(missing_ok=True)


def migrate() -> None:
    # SQLite alters a table by copying it, and the copy knows only the ids of the rows that are left.
    given = sequences.last_ids(
        connection.introspection.table_names() if connection.vendor == "sqlite" else ()
    )
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
    finally:
        sequences.advance_to(given)


def _copy(path: Path) -> None:
    unfinished, draft = (path.with_name(f"{path.name}.{suffix}") for suffix in ("unfinished", "new"))
    # After an upgrade that failed partway, the copy is the only whole database there is.
    if unfinished.exists():
        return
    try:
        with closing(sqlite3.connect(draft)) as copy:
            connection.connection.backup(copy)
        draft.replace(path)
    except sqlite3.Error as error:
        raise click.ClickException(
            f"The database was not upgraded, since it could not be copied: {error}"
        ) from None
    finally:
        draft.unlink(missing_ok=True)
    unfinished.touch()
    log.warning("Upgrading the database. %s is a copy of it as it was.", path)
