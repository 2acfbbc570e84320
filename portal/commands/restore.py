from pathlib import Path

import click

from core import audit_verify
from portal import installation
from portal.backups import restoring


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@installation.data_dir_option
def command(file: Path, data_dir: Path) -> None:
    """Fill an empty database, embedded or PostgreSQL, from the backup in FILE.

    The data folder must hold the keys. Jobs and changes that were waiting or running are not started.
    """
    manifest = restoring.restore(file)
    verdict = audit_verify.verify()
    click.echo(
        f"Restored the backup of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC. Audit log: {verdict.message}"
    )
    raise SystemExit(0 if verdict.intact else 1)
