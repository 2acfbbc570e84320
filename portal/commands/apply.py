from pathlib import Path
from typing import Any

import click

from portal.client import arguments, reports
from portal.client.connection import Portal
from portal.client.runs import Run
from portal.commands.files import BadInput


@click.command()
@arguments.shared
@click.option("--change", type=int, metavar="ID", help="Run this plan of the file, and no other.")
@click.option("--key", default="", help="An idempotency key: a rerun with it follows the same change.")
@click.option("--acknowledge", multiple=True, metavar="CODE", help="Accept a risk that the plan names.")
@click.option("--wait", is_flag=True, help="Also wait for approval, a window or a manual step.")
def command(
    file: Path,
    url: str,
    token: str,
    as_json: bool,
    timeout: float,
    key: str,
    acknowledge: tuple[str, ...],
    wait: bool,
    **request: Any,
) -> None:
    """Make a fabric match its file. Devices are written to only through an approved change.

    Exits with 0 for no change, 3 if applied, 4 if refused, 5 if partly applied, 6 while it waits, 7 if
    rolled back, 8 if applied but unverified, 2 for a bad file, and 1 if the portal cannot be used.
    """
    if not (key.isascii() and key.isprintable()):
        raise BadInput("--key takes printable ASCII characters.")
    run = Run(Portal(url, token), timeout)
    result = run.apply(
        request | {"file": arguments.text_of(file)}, key=key.strip(), acknowledge=acknowledge, wait=wait
    )
    reports.finish(run, result, file, applying=True, as_json=as_json)
