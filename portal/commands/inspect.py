import json
from pathlib import Path
from typing import Any

import click

from drivers.errors import UnreadableOutput
from drivers.registry import DRIVERS
from lossless.state import State
from lossless.wording import SETTING_LABELS, describe
from portal.commands.files import BadInput, printable, read_text

COLUMNS = ("mtu", "tagged_vlans", "pfc_priorities", "pause", "trust", "ets_percent", "ecn")


@click.command()
@click.option("--platform", required=True, type=click.Choice(sorted(DRIVERS), case_sensitive=False))
@click.option("--json", "as_json", is_flag=True, help="Print everything, as JSON.")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
def command(platform: str, as_json: bool, file: Path) -> None:
    """Show the settings in a saved switch configuration, or in the output of mlnx_qos."""
    try:
        state = DRIVERS[platform].inspect(read_text(file))
    except UnreadableOutput as error:
        raise BadInput(f"{file}: {error}") from None
    click.echo(json.dumps(_document(state), indent=2) if as_json else _table(state))
    for problem in state.problems:
        click.echo(f"Warning: {printable(problem)}", err=True)


def _document(state: State) -> dict[str, Any]:
    """The state with each port's settings beside its name: a file has only one set of them."""
    document = state.model_dump(mode="json", exclude={"native", "ports"})
    document["ports"] = [
        port.model_dump(mode="json", exclude={"in_force", "configured", "saved"})
        | port.in_force.model_dump(mode="json")
        for port in state.ports
    ]
    return document


def _table(state: State) -> str:
    rows = [["Port", *(SETTING_LABELS[name] for name in COLUMNS)]]
    rows += [
        [port.name, *(describe(name, getattr(port.in_force, name)) for name in COLUMNS)]
        for port in state.ports
    ]
    widths = [min(40, max(map(len, column))) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows
    ]
    title = " ".join(filter(None, (state.hostname, state.model, state.version)))
    return printable("\n".join([title, *lines] if title else lines))
