import json
import shlex
from pathlib import Path
from typing import TextIO

import click

from core import accounts
from portal import demo_data, installation, upgrading


@click.command()
@installation.data_dir_option
@click.option("--check", is_flag=True, help="Alter nothing, and fail unless the database and keys are ready.")
@click.option("--demo", type=click.File(), hidden=True)
def command(data_dir: Path, check: bool, demo: TextIO | None) -> None:
    """Create or upgrade the database. `dropless serve` does this each time it starts."""
    if check:
        upgrading.require_current()
        return
    upgrading.upgrade()
    if demo:
        click.echo(json.dumps(demo_data.load(json.load(demo), data_dir)))
    elif not accounts.has_admin():
        click.echo(
            f"Nobody can sign in yet. Run: dropless create-admin NAME --data-dir {shlex.quote(str(data_dir))}"
        )
