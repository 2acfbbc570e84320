"""The options that `plan` and `apply` share."""

from functools import reduce
from pathlib import Path

import click

from portal.client import connection
from portal.commands.files import read_text

_SHARED = (
    click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)),
    connection.options,
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
    click.option("--prune", is_flag=True, help="Remove devices, cables and credentials that the file omits."),
    click.option("--store-only", is_flag=True, help="Deal with inventory and intent, and with no device."),
    click.option(
        "--device",
        "devices",
        multiple=True,
        metavar="NAME",
        help="Plan commands for this one only. Repeatable.",
    ),
    click.option("--reason", default="", help="Shown to the approver."),
    click.option("--ticket", default="", help="Kept with the change."),
    click.option(
        "--timeout",
        type=click.FloatRange(0),
        default=3600,
        show_default=True,
        metavar="SECONDS",
        help="Stop following the change after this long. It carries on.",
    ),
)


def shared(command: connection.Command) -> connection.Command:
    return reduce(lambda built, add: add(built), reversed(_SHARED), command)


def text_of(file: Path) -> str:
    """A request cannot hold NUL. Sent as undecodable, it is refused with its line."""
    return read_text(file).replace("\0", "\ufffd")
