from pathlib import Path
from typing import Any

import click

from portal.client import arguments, reports
from portal.client.connection import Portal
from portal.client.runs import Run


@click.command()
@arguments.shared
def command(file: Path, url: str, token: str, as_json: bool, timeout: float, **request: Any) -> None:
    """Show what applying a fabric's file would do. No inventory, intent or device is altered.

    Exits with 0 for no change, 3 for changes, 4 if refused, 2 for a bad file, 6 if time ran out, and 1 if
    the portal cannot be used.
    """
    run = Run(Portal(url, token), timeout)
    result = run.plan(request | {"file": arguments.text_of(file)})
    reports.finish(run, result, file, applying=False, as_json=as_json)
