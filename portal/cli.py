"""The `dropless` command. Each subcommand is a module of `portal.commands`, loaded only when it runs."""

from importlib import import_module

import click
import django

from portal import installation

STANDALONE = {
    "serve": "Run the portal: web, worker and scheduler.",
    "demo": "Run the portal with a lab of simulated devices.",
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
    "prepare": "Create or upgrade the database.",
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
            lenient = {"ignore_unknown_options": True, "allow_extra_args": True}
            early = installation.data_dir_option(click.Command(name, lenient, add_help_option=False))
            data_dir = early.make_context(name, args[1:]).params["data_dir"]
            installation.select(data_dir, may_be_new=name in ("create-admin", "prepare") or "--help" in args)
            django.setup()
        if name in STANDALONE | IN_INSTALLATION:
            self.add_command(import_module(f"portal.commands.{name.replace('-', '_')}").command, name)
        return super().resolve_command(ctx, args)


@click.group(cls=Commands)
def main() -> None:
    """Check and change lossless Ethernet for RDMA storage."""
