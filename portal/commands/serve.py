import os
from pathlib import Path

import click

from portal import installation, supervisor


@click.command()
@installation.data_dir_option
@supervisor.port_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def command(data_dir: Path, port: int, host: str) -> None:
    """Run the web server, the worker and the scheduler.

    The database and the broker are files in the data folder, unless DATABASE_URL and REDIS_URL are set.
    """
    installation.select(data_dir)
    os.environ.setdefault("DROPLESS_ALLOWED_HOSTS", f"localhost,127.0.0.1,[::1],{host}")
    supervisor.run(
        host,
        port,
        prepare=lambda: click.echo(supervisor.run_step("prepare"), nl=False),
        ready=lambda url: click.echo(f"Dropless is at {url}"),
    )
