import json
from pathlib import Path
from typing import Any

import click

from lab import scenarios
from lab.lab import Lab
from portal import installation, supervisor

SIGN_INS_FILE = "demo.json"
LAB_FOLDER = "lab"
# A profile for what the lab's first fabric was built to.
DESIGN = {
    "preset": "s2d",
    "name": "Storage Spaces Direct with ECN",
    "ecn": {"min_kilobytes": 150, "max_kilobytes": 1500},
}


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
        fabrics = [_describe("Demo fabric", scenarios.demo_fabric(lab), DESIGN)]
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
            click.echo(f"API tokens are in {data_dir / SIGN_INS_FILE}. Stop with Ctrl-C.")

        supervisor.run("127.0.0.1", port, prepare=prepare, ready=ready)


def _describe(name: str, fabric: scenarios.Fabric, design: dict[str, Any]) -> dict[str, Any]:
    """What an operator would know of the fabric, and no more: the portal has to discover the rest."""
    return {
        "name": name,
        "profile": design,
        "devices": [
            {
                "name": device.name,
                "platform": device.platform,
                "protocol": device.protocol,
                "address": device.host,
                "port": device.port,
                "legacy_algorithms": device.legacy_ssh,
                "login": {"username": device.username, "password": device.password},
            }
            for device in fabric.devices
        ],
        "networks": [
            {
                "name": f"Storage {side.name}",
                "side": side.name,
                "subnets": [{"cidr": side.subnet, "vlan": side.vlan, "tagged": fabric.tagged}],
                "members": side.members,
            }
            for side in fabric.sides
        ],
    }
