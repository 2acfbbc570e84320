"""A private PostgreSQL and Redis on loopback, with the settings that they ship with."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from signal import SIGINT
from typing import Any, NamedTuple

from benchmarks.rig.processes import free_port, listens, running, wait_for


class Server(NamedTuple):
    pid: int
    url: str


@contextmanager
def postgresql(kept_in: Path | None = None) -> Iterator[Server]:
    """Its databases end with it, unless they are kept in a folder that the user postgres can reach."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="postgresql-") as passing:
        folder = str(kept_in or passing)
        Path(folder).mkdir(exist_ok=True)
        options: dict[str, Any] = {"cwd": folder, "stdout": subprocess.DEVNULL}
        # It refuses to run as root.
        if os.getuid() == 0:
            shutil.chown(folder, "postgres")
            options |= {"user": "postgres", "group": "postgres"}
        cluster = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        if not Path(folder, "PG_VERSION").exists():
            subprocess.run([programs / "initdb", "-D", folder, *cluster], check=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        command = [str(programs / "postgres"), "-D", folder, "-k", "", *address]
        with running(command, stop=SIGINT, stderr=subprocess.DEVNULL, **options) as pid:
            wait_for("PostgreSQL", lambda: subprocess.call([programs / "pg_isready", "-q", *address]) == 0)
            yield Server(pid, f"postgres://postgres@127.0.0.1:{port}/postgres")


@contextmanager
def redis() -> Iterator[Server]:
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with running(command, stdout=subprocess.DEVNULL) as pid:
        wait_for("Redis", lambda: listens(port))
        yield Server(pid, f"redis://127.0.0.1:{port}/0")
