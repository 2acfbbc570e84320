import re
from pathlib import Path

import click
from django.conf import settings

from core.processes import GROUP_NAME
from portal import installation
from portal.commands import running


@click.command()
@installation.data_dir_option
@click.option(
    "--group",
    "groups",
    multiple=True,
    help="Serve the fabrics of this worker group, and not those of `default`. May be repeated.",
)
@click.option("--scheduler/--no-scheduler", default=True, help="Be a scheduler too, as by default.")
@running.probe_port_option
@click.option("--parent", type=int, hidden=True)
def command(
    data_dir: Path, groups: tuple[str, ...], scheduler: bool, probe_port: int | None, parent: int | None
) -> None:
    """Run jobs, changes and polling. Any number of workers can share a database."""
    settings.WORKER_GROUPS = sorted({*groups} or settings.WORKER_GROUPS)
    for group in settings.WORKER_GROUPS:
        if not re.match(GROUP_NAME, group):
            raise click.UsageError(
                f"{group!r} is no worker group: use lower-case letters, digits and hyphens."
            )
    running.run("worker", *["scheduler"] * scheduler, probe_port=probe_port, parent=parent)
