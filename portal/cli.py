"""The `dropless` command. Each subcommand is a module of `portal.commands`, loaded only when it runs."""

from importlib import import_module
from typing import Any

import click

from core.key_file import WrongKeys

STANDALONE = {
    "serve": "Run the portal: web, worker and scheduler.",
    "demo": "Run the portal with a lab of simulated devices.",
    "web": "Run the web server by itself.",
    "ready": "Ask a process on this host whether it is ready.",
    "inspect": "Show the settings in a saved switch configuration.",
    "diagnose": "Judge a fabric snapshot, offline.",
    "export": "Write a fabric as a file, through the API.",
    "plan": "Show how a fabric differs from its file, through the API.",
    "apply": "Make a fabric match its file, through the API.",
}
# These use the database, so Django has to be set up before they load.
IN_INSTALLATION = {
    "create-admin": "Create an admin of every fabric.",
    "audit": "Verify the audit log.",
    "capture": "Record what a device answers to its driver's reads.",
    "worker": "Run a worker by itself.",
    "scheduler": "Run a scheduler by itself.",
    "prepare": "Create or upgrade the database.",
    "backup": "Copy the database to a file, while the portal runs.",
    "restore": "Fill an empty database from a backup.",
    "keys": "Rotate the keys, while the portal runs.",
}


class Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list((STANDALONE | IN_INSTALLATION).items()))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name in IN_INSTALLATION:
            ctx.with_resource(import_module("portal.commands.entering").entered(name, args[1:]))
        if name in STANDALONE | IN_INSTALLATION:
            self.add_command(import_module(f"portal.commands.{name.replace('-', '_')}").command, name)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WrongKeys as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from None


@click.group(cls=Commands)
def main() -> None:
    """Check and change lossless Ethernet for RDMA storage."""
