"""Times the commands as a user runs them: each in a new process, with the servers' work added."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.rig.processes import free_port, listens, running, wait_for
from benchmarks.versus.measuring import Side, measure
from benchmarks.wide import filling
from benchmarks.wide.cases import Caller
from benchmarks.wide.figures import Cost, Costs
from inventory.models import Fabric
from portal.supervisor import DROPLESS

FINDINGS = 1


def _timed(only: str, pids: list[int], name: str, *arguments: str | Path, exits: int = 0) -> Costs:
    def check(done: subprocess.CompletedProcess[str]) -> int:
        assert done.returncode == exits, f"{name} exited with {done.returncode}: {done.stderr}"
        return len(done.stdout)

    if not re.search(only, f"dropless {name}"):
        return {}
    run = partial(subprocess.run, [*DROPLESS, *name.split(), *arguments], capture_output=True, text=True)
    figures = measure(Side(name=name, work=run, check=check, pids=pids))
    return {f"dropless {name}": Cost(figures.cpu_seconds * 1000, kilobytes=figures.body_bytes / 1000)}


@contextmanager
def _web(caller: Caller) -> Iterator[int]:
    """With no worker, since the devices do not exist."""
    port = free_port()
    with running([*DROPLESS, "web", "--port", str(port)], stdout=subprocess.DEVNULL) as pid:
        wait_for("the portal", lambda: listens(port))
        os.environ.update(DROPLESS_URL=f"http://127.0.0.1:{port}", DROPLESS_TOKEN=caller.token)
        subprocess.run([*DROPLESS, "export", "--schema"], stdout=subprocess.DEVNULL, check=True)
        yield pid


def of_fabric(server_pid: int, only: str) -> Costs:
    caller, fabric = Caller(), filling.kept()[Fabric]
    with tempfile.TemporaryDirectory() as folder, _web(caller) as web:
        timed = partial(_timed, only, [server_pid, web])
        file, snapshot = Path(folder, "fabric.yaml"), Path(folder, "snapshot.json")
        file.write_bytes(caller.api.get(f"/api/v1/fabrics/{fabric.pk}/file/").getvalue())
        snapshot.write_bytes(caller.api.get(f"/api/v1/fabrics/{fabric.pk}/snapshot/").getvalue())
        return (
            timed("export")
            | timed("plan --store-only", file)
            | timed("apply --store-only", file)
            | timed("diagnose", snapshot, exits=FINDINGS)
            | timed("prepare")
        )


def of_log(server_pid: int, only: str, empty_url: str) -> Costs:
    """Those that read the whole audit log. `empty_url` is a database to restore into."""
    timed = partial(_timed, only, [server_pid])
    with tempfile.TemporaryDirectory() as folder:
        backup, keys = Path(folder, "backup"), Path(os.environ["DROPLESS_DATA_DIR"], "keys.json")
        costs = timed("audit verify") | timed("backup", backup)
        if backup.exists():
            os.environ.update(DATABASE_URL=empty_url, DROPLESS_KEYS_FILE=str(keys))
            costs |= timed("restore", backup, "--data-dir", folder)
        return costs
