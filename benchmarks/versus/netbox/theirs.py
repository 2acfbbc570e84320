"""NetBox, installed and run as its guide to the Python package says, but for the proxy in front."""

import hashlib
import json
import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.rig.processes import free_port, listens, running, wait_for
from benchmarks.versus import peers
from benchmarks.versus.measuring import Figures, Side, measure
from benchmarks.versus.netbox.site import USERNAME, Servers, Site, Tables, new_servers

VERSION = "4.7.3"
NAME = f"NetBox {VERSION}"
_HERE = Path(__file__).parent
_CHANGES = (
    "core_objectchange JOIN django_content_type t ON t.id = changed_object_type_id "
    "WHERE action = 'create' AND t.model = '{}'"
)
_TABLES = Tables(
    rows={"port": "dcim_interface", "device": "dcim_device"},
    records={"port": _CHANGES.format("interface"), "device": _CHANGES.format("device")},
    unfinished_jobs="core_job WHERE status IN ('pending', 'running')",
)


@cache
def _programs() -> Path:
    return peers.environment("netbox", f"netbox=={VERSION}", python="3.12")


def _kept(name: str) -> Path:
    folder = peers.cache() / f"netbox-{VERSION}-data"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / name


def _secret() -> str:
    """The key and the password, which the kept databases depend on."""
    if not (file := _kept("secret")).exists():
        file.write_text(secrets.token_hex(32))
    return file.read_text()


class NetBox:
    def __init__(self, folder: Path, servers: Servers) -> None:
        self.servers, self._folder = servers, folder
        # Nothing of ours may reach it: both projects have a package named core.
        environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "NETBOX_ROOT": str(folder)}
        environment |= dict.fromkeys(["NETBOX_SECRET", "DJANGO_SUPERUSER_PASSWORD"], _secret())
        self._options: dict[str, Any] = {"env": environment | servers.environment, "cwd": folder}
        self._run("setup", "--target", str(folder))
        shutil.copy(_HERE / "configuration.py", folder / "conf")

    def _run(self, *arguments: str, stdin: str = "") -> None:
        command = [_programs() / "netbox", *arguments]
        step = subprocess.run(command, input=stdin, capture_output=True, text=True, **self._options)
        assert step.returncode == 0, step.stderr

    def _keep(self, name: str) -> None:
        draft = _kept(f"{name}.new")
        subprocess.run(["pg_dump", "-Fc", "-Z1", "-f", draft, self.servers.database.url], check=True)
        draft.replace(_kept(name))

    def _restore(self, name: str) -> None:
        subprocess.run(["pg_restore", "-1", "-d", self.servers.database.url, _kept(name)], check=True)

    def migrate(self) -> Figures:
        upgrade = Side(
            name=NAME,
            work=lambda: self._run("upgrade", "--no-input"),
            check=lambda _: 0,
            pids=self.servers.pids,
        )
        figures = measure(upgrade)
        self._keep("migrated.dump")
        return figures

    def restore_migrated(self) -> None:
        first_migration()
        self._restore("migrated.dump")

    def create_admin(self) -> None:
        self._run("createsuperuser", "--no-input", "--username", USERNAME, "--email", "")

    def load(self, estate: dict[str, Any]) -> None:
        """The database is kept under the digest of the estate and of the code that stores it."""
        text, code = json.dumps(estate), (_HERE / "loading.py").read_text()
        name = f"{len(estate['devices'])}-{hashlib.sha256((text + code).encode()).hexdigest()[:16]}.dump"
        if _kept(name).exists():
            self._restore(name)
            return
        self.restore_migrated()
        self.create_admin()
        run = f"import runpy; runpy.run_path({str(_HERE / 'loading.py')!r})['main']()"
        self._run("shell", "--no-imports", "-c", run, stdin=text)
        self._keep(name)

    @contextmanager
    def serving(self) -> Iterator[Site]:
        port = free_port()
        settings = ["--config=contrib/gunicorn.py", f"--bind=127.0.0.1:{port}", "--no-control-socket"]
        with (self._folder / "serve.log").open("w") as log:
            options = self._options | {"stdout": log, "stderr": log}
            with (
                running([str(_programs() / "gunicorn"), *settings, "netbox.wsgi"], **options) as web,
                running(
                    [str(_programs() / "netbox"), "rqworker", "high", "default", "low"], **options
                ) as worker,
            ):
                wait_for(NAME, lambda: listens(port))
                site = Site(NAME, port, self.servers, _TABLES, [web, worker])
                site.sign_in("/login/", _secret())
                yield site

    @staticmethod
    def authorization(site: Site) -> str:
        login = {"username": USERNAME, "password": _secret()}
        token = site.api.post("/api/users/tokens/provision/", json=login).json()
        return f"Bearer nbt_{token['key']}.{token['token']}"


def first_migration() -> Figures:
    """What `netbox upgrade` took on an empty database. It takes minutes, so it is run once and remembered."""
    if not (record := _kept("migrated.json")).exists():
        click.echo(f"Migrating {NAME}'s database, which takes 5 to 10 minutes the first time.", err=True)
        with TemporaryDirectory(prefix="netbox-") as folder, new_servers() as servers:
            record.write_text(json.dumps(NetBox(Path(folder), servers).migrate()._asdict()))
    figures = Figures(**json.loads(record.read_text()))
    # One process and its database work in turn. Any time beyond theirs was the machine's, on another day.
    return figures._replace(wall_seconds=min(figures.wall_seconds, figures.cpu_seconds))
