from pathlib import Path

import click

from portal import installation
from portal.commands import running


@click.command()
@installation.data_dir_option
@running.probe_port_option
def command(data_dir: Path, probe_port: int | None) -> None:
    """Queue what is due, notice dead workers and tidy up. A second scheduler is a spare."""
    running.run("scheduler", probe_port=probe_port)
