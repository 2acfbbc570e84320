from pathlib import Path

import click

from portal import installation, supervisor


@click.command()
@installation.data_dir_option
@supervisor.port_option
@supervisor.host_option
def command(data_dir: Path, port: int, host: str) -> None:
    """Run the web server, the worker and the scheduler.

    The database and the broker are files in the data folder, unless DATABASE_URL and REDIS_URL are set.
    """
    installation.select(data_dir)
    supervisor.run(
        host,
        port,
        prepare=lambda: click.echo(supervisor.run_step("prepare"), nl=False),
        ready=lambda url: click.echo(f"Dropless is at {url}"),
    )
