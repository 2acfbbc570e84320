import json
import shlex
from pathlib import Path
from typing import TextIO

import click
from django.core.management import call_command
from django.db import OperationalError

from core import accounts, audit
from core.models import AuditRecord
from portal import demo_data, installation


@click.command()
@installation.data_dir_option
@click.option("--demo", type=click.File(), hidden=True)
def command(data_dir: Path, demo: TextIO | None) -> None:
    """Create or upgrade the database. `dropless serve` does this each time it starts."""
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise click.ClickException(f"The database is not usable: {error}") from None
    # Several, so that one record that was tampered with does not keep the portal from starting.
    latest = list(AuditRecord.objects.all()[:20])
    if latest and not any(audit.signature(record) == record.mac for record in latest):
        keys = data_dir / installation.KEYS_FILE
        raise click.ClickException(f"{keys} does not hold this database's keys. Restore the right one.")
    if demo:
        click.echo(json.dumps(demo_data.load(json.load(demo), data_dir)))
    elif not accounts.has_admin():
        click.echo(
            f"Nobody can sign in yet. Run: dropless create-admin NAME --data-dir {shlex.quote(str(data_dir))}"
        )
