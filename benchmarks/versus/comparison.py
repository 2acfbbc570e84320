"""What a comparison is given, and what becomes of its rows."""

import sys
from importlib import import_module
from typing import NamedTuple

import click

from benchmarks.versus import table


class Options(NamedTuple):
    seed: int
    sizes: tuple[int, ...]
    # Those of the comparison's parts that were asked for.
    parts: tuple[str, ...]
    # In place of each row's own number of runs.
    runs: int | None = None


def print_rows(module: str, options: Options) -> None:
    try:
        for row in import_module(module).compare(options):
            click.echo(table.line(row))
    except click.ClickException as error:
        error.show()
        sys.exit(1)
