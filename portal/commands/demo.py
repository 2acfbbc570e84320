import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from lab.lab import Lab
from portal import demo_tour, installation, supervisor
from portal.commands import demo_fabrics
from portal.commands.demo_fabrics import breakage

SIGN_INS_FILE = "demo.json"
LAB_FOLDER = "lab"
# Modules of `demo_fabrics`, in the order that they are built and numbered.
FABRICS = [
    "faults",
    "s2d",
    "fseries",
    "hyperswap",
]


@click.command()
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: click.get_app_dir("dropless-demo"),
    help="A folder for the demo alone.",
)
@supervisor.port_option
def command(data_dir: Path, port: int) -> None:
    """Run the portal on loopback with a lab of simulated devices. The lab starts afresh each time."""
    data_dir = data_dir.resolve()
    if (data_dir / installation.KEYS_FILE).exists() and not (data_dir / LAB_FOLDER).exists():
        raise click.ClickException(
            f"{data_dir} belongs to a real installation. Give the demo a folder of its own."
        )
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    (data_dir / LAB_FOLDER).mkdir(exist_ok=True)
    installation.select(data_dir)
    (data_dir / SIGN_INS_FILE).unlink(missing_ok=True)
    with Lab(folder=data_dir / LAB_FOLDER, record_limit=1000) as lab:
        fabrics = [import_module(f"{demo_fabrics.__name__}.{name}").build(lab) for name in FABRICS]
        sign_ins: dict[str, Any] = {}

        def prepare() -> None:
            sign_ins.update(
                json.loads(supervisor.run_step("prepare", "--demo", "-", stdin=json.dumps(fabrics)))
            )

        def ready(url: str) -> None:
            installation.write_private(
                data_dir / SIGN_INS_FILE, json.dumps({"url": url, **sign_ins}, indent=2)
            )
            click.echo(f"The Dropless demo is at {url}")
            for name, password in sign_ins["passwords"].items():
                click.echo(f"  {name:<9} {password}")
            click.echo("Sign in as operator, and follow the tour at the top of the page.")
            click.echo(f"API tokens are in {data_dir / SIGN_INS_FILE}. Stop with Ctrl-C.")

        with breakage.offered(lab) as socket_path:
            os.environ[demo_tour.LAB_SOCKET] = socket_path
            supervisor.run("127.0.0.1", port, prepare=prepare, ready=ready, demo=True)
