"""A new installation of Dropless, and its real processes."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import django

from benchmarks.rig import servers
from benchmarks.rig.processes import free_port, listens, running, wait_for
from portal import installation, supervisor

# This very code, with the allocator set as in the container image and the systemd units.
_ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).resolve().parents[2]), "MALLOC_ARENA_MAX": "2"}


class Portal(NamedTuple):
    pids: list[int]
    url: str


@contextmanager
def installed(*, embedded: bool = False) -> Iterator[dict[str, list[int]]]:
    """Makes an empty database and sets Django up on it, so models can be imported from then on.

    Yields the process ids of the servers, by name.
    """
    with ExitStack() as stack:
        pids = {}
        for name, variable, start in (
            ("PostgreSQL", "DATABASE_URL", servers.postgresql),
            ("Redis", "REDIS_URL", servers.redis),
        ):
            os.environ.pop(variable, None)
            if not embedded:
                server = stack.enter_context(start())
                os.environ[variable], pids[name] = server.url, [server.pid]
        installation.select(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dropless-"))))
        supervisor.run_step("prepare")
        django.setup()
        yield pids


@contextmanager
def serving(*, workers: int = 1) -> Iterator[Portal]:
    """`dropless serve`, which has one worker, and a `dropless worker` for each further one."""
    port = free_port()
    commands = [["serve", "--port", str(port)], *[["worker"]] * (workers - 1)]
    with ExitStack() as stack:
        options: dict[str, Any] = {"env": os.environ | _ENVIRONMENT, "stdout": subprocess.DEVNULL}
        pids = [stack.enter_context(running([*supervisor.DROPLESS, *each], **options)) for each in commands]
        wait_for("the portal", lambda: listens(port))
        yield Portal(pids, f"http://127.0.0.1:{port}")
