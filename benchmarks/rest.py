"""The REST API through gunicorn, with a token, on PostgreSQL: `python -m benchmarks.rest`."""

import http.client
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import import_module
from itertools import count
from statistics import median
from typing import Any, NamedTuple

import click

from benchmarks.rig import portal
from benchmarks.rig.processes import cpu_seconds, free_port, listens, running, wait_for


class Case(NamedTuple):
    name: str
    path: str
    runs: int
    goal_ms: int | None = None
    body: Callable[[], Any] | None = None


def cases(fabric: Any) -> Iterator[Case]:
    host, names = fabric.devices.filter(name__startswith="host").first(), count()
    ids = list(fabric.devices.values_list("pk", flat=True))

    def ports() -> list[dict[str, Any]]:
        return [{"device": ids[index % len(ids)], "name": f"new{next(names)}"} for index in range(1000)]

    def devices() -> list[dict[str, Any]]:
        return [{"fabric": fabric.pk, "name": f"new{next(names)}", "platform": "linux"} for _ in range(1000)]

    yield Case("one device", f"devices/{host.pk}/", 300, 6)
    yield Case("50 devices", "devices/?limit=50", 150, 15)
    yield Case("50 devices, filtered", f"devices/?limit=50&fabric={fabric.pk}&platform=linux", 150)
    yield Case("1,000 devices", "devices/?limit=1000", 30, 120)
    yield Case("1,000 ports", "ports/?limit=1000", 30, 150)
    yield Case("the last 1,000 ports", f"ports/?limit=1000&offset={max(len(ids) * 32 - 1000, 0)}", 15)
    yield Case("1,000 cables", "links/?limit=1000", 15)
    yield Case("networks", "networks/", 15)
    yield Case("the fabric's file", f"fabrics/{fabric.pk}/file/", 3)
    file = import_module("provisioning.files.text").write(
        import_module("provisioning.files.exporting").describe(fabric)
    )
    yield Case("compare the file", "fabric-files/plan/", 3, body=lambda: {"file": file, "store_only": True})
    yield Case("create 1,000 ports", "ports/bulk/", 5, 1500, ports)
    yield Case("create 1,000 devices", "devices/bulk/", 3, body=devices)


def measure(case: Case, port: int, token: str, pids: list[int]) -> str:
    headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:

        def once() -> tuple[float, int]:
            body = json.dumps(case.body()).encode() if case.body else None
            began = time.perf_counter()
            connection.request("POST" if body else "GET", f"/api/v1/{case.path}", body, headers)
            reply = connection.getresponse()
            content = reply.read()
            assert reply.status < 300, content[:500]
            return time.perf_counter() - began, len(content)

        for _ in range(max(case.runs // 10, 1)):
            once()
        before = cpu_seconds(pids)
        seconds, sizes = zip(*(once() for _ in range(case.runs)), strict=True)
        cpu = (cpu_seconds(pids) - before) / case.runs
    figures = (
        f"{median(seconds) * 1000:>10.1f}{cpu * 1000:>10.1f}{case.goal_ms or '':>10}{sizes[0] / 1000:>10.0f}"
    )
    return f"{case.name:<24}{figures}"


@click.command()
@click.option("--devices", default=1000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(devices: int, seed: int) -> None:
    with portal.installed() as servers:
        # These need Django, which is only now set up.
        fabric = import_module("benchmarks.estate").build(devices, seed=seed)
        support = import_module("tests.support")
        token = import_module("core.tokens").create(support.person("benchmark", "admin"))[1]
        with import_module("django.db").connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
        port = free_port()
        options = [f"--bind=127.0.0.1:{port}", "--threads=8", "--log-level=warning", "--no-control-socket"]
        with running([sys.executable, "-m", "gunicorn", *options, "portal.wsgi"]) as web:
            wait_for("gunicorn", lambda: listens(port))
            click.echo(f"{'':<24}{'wall ms':>10}{'CPU ms':>10}{'goal ms':>10}{'kB':>10}")
            for case in cases(fabric):
                click.echo(measure(case, port, token, [web, *servers["PostgreSQL"]]))


if __name__ == "__main__":
    main()
