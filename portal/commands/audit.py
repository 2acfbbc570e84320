from pathlib import Path

import click
from django.db import DatabaseError

from core import audit_verify, key_rotation
from portal import installation


@click.group()
def command() -> None:
    """Work with the audit log."""


@command.command()
@installation.data_dir_option
def verify(data_dir: Path) -> None:
    """Check every record. Exits 1 and names the first that was altered, removed or inserted."""
    try:
        key_rotation.require_right_keys()
        verdict = audit_verify.verify()
    except DatabaseError as error:
        raise click.ClickException(f"There is no audit log to read for {data_dir}: {error}") from None
    click.echo(verdict.message)
    raise SystemExit(0 if verdict.intact else 1)
