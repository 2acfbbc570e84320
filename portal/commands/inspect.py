import json
from pathlib import Path
from typing import Any

import click

from drivers import recording
from drivers.errors import DeviceError, UnreadableOutput
from drivers.registry import DRIVERS
from lossless.counters import Counters
from lossless.state import State
from lossless.wording import SETTING_LABELS, describe
from portal.commands.files import BadInput, printable, read_text

_VIEWS = ("configured", "saved")
COLUMNS = ("mtu", "tagged_vlans", "pfc_priorities", "pause", "trust", "ets_percent", "ecn")


@click.command()
@click.option(
    "--platform",
    type=click.Choice(sorted(DRIVERS), case_sensitive=False),
    help="Needed unless FILE is a recording.",
)
@click.option("--json", "as_json", is_flag=True, help="Print everything, as JSON.")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
def command(platform: str | None, as_json: bool, file: Path) -> None:
    """Show the settings in a saved switch configuration, the output of mlnx_qos, or a recording from `capture`."""
    try:
        state, counters = _examine(read_text(file), platform)
    except DeviceError as error:
        raise BadInput(f"{file}: {error}") from None
    polled = {"counters": counters.ports} if counters else {}
    click.echo(json.dumps(_document(state) | polled, indent=2) if as_json else _table(state))
    for problem in (*state.problems, *(counters.problems if counters else ())):
        click.echo(f"Warning: {printable(problem)}", err=True)


def _examine(text: str, platform: str | None) -> tuple[State, Counters | None]:
    if not recording.is_recording(text):
        if platform is None:
            raise click.UsageError("Missing option '--platform', which a configuration needs.")
        return DRIVERS[platform].inspect(text), None
    recorded = recording.parse(text)
    if platform not in (None, recorded.driver.platform):
        raise UnreadableOutput(f"It is a recording of {recorded.driver.platform}, not of {platform}.")
    state = recorded.read()
    try:
        return state, recorded.poll()
    except DeviceError as error:
        return state, Counters(ports={}, problems=(str(error),))


def _document(state: State) -> dict[str, Any]:
    """The state with the settings in force beside each port's name, and others only where they differ."""
    document = state.model_dump(mode="json", exclude={"native", "ports"})
    document["ports"] = [
        port.model_dump(
            mode="json", exclude={"in_force", *(name for name in _VIEWS if not getattr(port, name))}
        )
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
