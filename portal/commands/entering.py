"""Sets Django up on the data folder that a command names."""

import gc
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click
import django
from django.db import Error

from core import disk
from portal import installation


@contextmanager
def entered(name: str, arguments: list[str]) -> Iterator[None]:
    with ExitStack() as stack:
        if "--help" in arguments:
            # Asking for help must neither make an installation nor need one.
            for variable in ("DATABASE_URL", "DROPLESS_KEYS_FILE"):
                os.environ.pop(variable, None)
            installation.select(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        else:
            lenient = {"ignore_unknown_options": True, "allow_extra_args": True}
            early = installation.data_dir_option(click.Command(name, lenient, add_help_option=False))
            may_be_new = name in ("create-admin", "prepare") and "--check" not in arguments
            installation.select(early.make_context(name, arguments).params["data_dir"], may_be_new=may_be_new)
        django.setup()
        # What is loaded by now stays, so no collection need look at it, not even the one at exit.
        gc.freeze()
        try:
            yield
        except Exception as error:
            if disk.is_full(error):
                raise click.ClickException("The disk is full. Free some space, and try again.") from None
            if isinstance(error, Error):
                raise click.ClickException(f"The database is not usable: {error}") from None
            raise
