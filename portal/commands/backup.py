from pathlib import Path

import click
from django.conf import settings
from django.db import Error

from core import audit, key_rotation
from core.access import PORTAL
from portal import installation, upgrading
from portal.backups import writing


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@installation.data_dir_option
def command(file: Path, data_dir: Path) -> None:
    """Copy the whole database, as it is at one moment, to a new FILE. The keys are not in it."""
    if file.exists():
        raise click.ClickException(f"{file} exists already. Give the backup a new name.")
    if not upgrading.survey().applied_migrations:
        raise click.ClickException("The database is empty. Are --data-dir and DATABASE_URL the portal's?")
    key_rotation.require_right_keys()
    with installation.replacing(file) as stream:
        manifest = writing.write(stream)
    rows = sum(table.rows for table in manifest.tables.values())
    click.echo(
        f"{file} holds {rows:,} rows. Restoring it needs {settings.KEYS_FILE}, which it does not hold."
    )
    try:
        audit.record(PORTAL, "backup.taken", after={"file": file.name, "rows": rows})
    except Error as error:
        click.echo(f"The backup is whole, but the audit log could not note it: {error}", err=True)
