from pathlib import Path

import click
from django.db import DatabaseError

from core.access import PORTAL
from core.errors import Conflict
from drivers.errors import DeviceError
from inventory import captures
from inventory.models import Device
from portal import installation
from portal.commands.files import BadInput, printable


@click.command()
@click.argument("name", metavar="DEVICE")
@click.option("--fabric", help="Needed if several fabrics have a device of this name.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="A new file, or - for standard output.  [default: DEVICE.recording.txt]",
)
@installation.data_dir_option
def command(name: str, fabric: str | None, output: Path | None, data_dir: Path) -> None:
    """Record what a device answers to its driver's reads, with secrets masked. Nothing is written to it.

    Replay the file with `dropless inspect FILE`. Read it before you pass it on: it holds the device's
    configuration, names and addresses.
    """
    try:
        device = _find(name, fabric)
        taken = captures.take(PORTAL, device)
    except DatabaseError as error:
        raise click.ClickException(f"There is no inventory to read in {data_dir}: {error}") from None
    except (Conflict, DeviceError) as error:
        raise click.ClickException(printable(str(error))) from None
    output = output or Path(captures.file_name(device))
    _write(taken.text(), output)
    for note in taken.notes:
        click.echo(f"Warning: {printable(note)}", err=True)
    click.echo(
        f"Recorded {len(taken.exchanges)} commands to {output}. Read it before you pass it on.", err=True
    )


def _find(name: str, fabric: str | None) -> Device:
    found = Device.objects.filter(name=name, **{"fabric__name": fabric} if fabric else {}).select_related(
        "fabric"
    )
    if not found:
        raise BadInput(f"There is no device named {name!r}{f' in {fabric!r}' if fabric else ''}.")
    if len(found) > 1:
        fabrics = ", ".join(sorted(device.fabric.name for device in found))
        raise BadInput(f"Several fabrics have a device named {name!r}. Choose one with --fabric: {fabrics}.")
    return found[0]


def _write(text: str, output: Path) -> None:
    if output == Path("-"):
        click.echo(text.encode(), nl=False)
        return
    try:
        output.touch(mode=0o600, exist_ok=False)
        output.write_bytes(text.encode())
    except OSError as error:
        raise BadInput(f"Could not create {output}: {error.strerror}. Name another with --output.") from None
