"""Dropless, installed and run with its own commands."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.rig.processes import free_port, listens, running, wait_for
from benchmarks.versus.netbox.site import USERNAME, Servers, Site, Tables
from portal.supervisor import DROPLESS

NAME = "Dropless"
_REPOSITORY = Path(__file__).resolve().parents[3]
_TABLES = Tables(
    rows={"port": "inventory_port", "device": "inventory_device"},
    records={kind: f"core_auditrecord WHERE action = '{kind}.created'" for kind in ("port", "device")},
    unfinished_jobs="core_job WHERE finished_at IS NULL",
)


class Dropless:
    def __init__(self, folder: Path, servers: Servers) -> None:
        self.servers, self._password = servers, secrets.token_hex(16)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DROPLESS_")}
        own = {"DROPLESS_DATA_DIR": str(folder), "PYTHONPATH": str(_REPOSITORY)}
        self._environment = (
            inherited | servers.environment | own | {"DJANGO_SETTINGS_MODULE": "portal.settings"}
        )

    def _run(self, command: list[str], stdin: str = "") -> str:
        # Without a terminal, the password is read from standard input.
        step = subprocess.run(
            command,
            env=self._environment,
            input=stdin,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        assert step.returncode == 0, step.stderr
        return step.stdout

    def create_admin(self) -> None:
        """This makes the keys and the tables too."""
        self._run([*DROPLESS, "create-admin", USERNAME], f"{self._password}\n" * 2)

    def build(self, devices: int, seed: int) -> dict[str, Any]:
        code = f"from benchmarks.versus.netbox import seeding; seeding.main({devices}, {seed})"
        return json.loads(self._run([sys.executable, "-P", "-m", "django", "shell", "-v0", "-c", code]))

    @contextmanager
    def serving(self) -> Iterator[Site]:
        port = free_port()
        with (
            (Path(self._environment["DROPLESS_DATA_DIR"]) / "serve.log").open("w") as log,
            running(
                [*DROPLESS, "serve", f"--port={port}"], env=self._environment, stdout=log, stderr=log
            ) as pid,
        ):
            wait_for(NAME, lambda: listens(port))
            site = Site(NAME, port, self.servers, _TABLES, [pid])
            site.sign_in("/sign-in/", self._password)
            yield site
