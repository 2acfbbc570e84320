import os
from pathlib import Path

import click

from portal import installation, supervisor


@click.command()
@installation.data_dir_option
@supervisor.port_option
@supervisor.host_option
@click.option("--processes", type=click.IntRange(1, 64), default=2, show_default=True)
def command(data_dir: Path, port: int, host: str, processes: int) -> None:
    """Run the web server alone, on a database that `dropless prepare` has made ready."""
    installation.select(data_dir, may_be_new=False)
    listener = supervisor.listen(host, port)
    supervisor.run_step("prepare", "--check")
    listener.set_inheritable(True)
    server = supervisor.web_command(listener, "portal.wsgi", f"--workers={processes}")
    os.execv(server[0], server)
