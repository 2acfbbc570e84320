"""The comparison's rows. The goals apply at 1,000 devices."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.versus.comparison import Options
from benchmarks.versus.measuring import Figures, Side, alternate
from benchmarks.versus.netbox import reads, writes
from benchmarks.versus.netbox.ours import Dropless
from benchmarks.versus.netbox.site import Servers, Site, new_servers
from benchmarks.versus.netbox.theirs import NAME, NetBox, first_migration
from benchmarks.versus.table import Goal, Row
from portal import gunicorn_config

GOALS_AT = 1000
READING, WRITING, STARTING, IDLING = Goal(10, 10), Goal(20, 20), Goal(20, 20), Goal(memory=3)
IDLE_SECONDS = 1
OUR_THREADS, THEIR_THREADS = gunicorn_config.threads, 3


def compare(options: Options) -> Iterator[Row]:
    first_migration()
    if "start" in options.parts:
        yield _first_start(options)
    if set(options.parts) - {"start"}:
        for size in options.sizes:
            for row in _at_size(size, options):
                yield row if size == GOALS_AT else row._replace(goal=Goal())


def _empty(stack: ExitStack) -> tuple[Path, Servers]:
    return Path(stack.enter_context(TemporaryDirectory(prefix="portal-"))), stack.enter_context(new_servers())


def _first_start(options: Options) -> Row:
    """Tables, an administrator, every process, signing in and the first page. The servers are running."""

    def side(kind: type[Dropless] | type[NetBox], stack: ExitStack) -> Side:
        pids: list[int] = []
        installation: Any = None

        def prepare() -> None:
            nonlocal installation
            installation = kind(*_empty(stack))
            pids[:] = installation.servers.pids
            if kind is NetBox:
                installation.restore_migrated()

        def work() -> None:
            installation.create_admin()
            stack.enter_context(installation.serving())

        return Side(name=kind.__name__, prepare=prepare, work=work, check=lambda _: stack.close(), pids=pids)

    with ExitStack() as stack:
        sides = [side(kind, stack) for kind in (Dropless, NetBox)]
        ours, theirs = alternate(sides, runs=options.runs or 1, warm_ups=0)
    migration = first_migration()
    theirs = theirs._replace(
        wall_seconds=theirs.wall_seconds + migration.wall_seconds,
        cpu_seconds=theirs.cpu_seconds + migration.cpu_seconds,
        memory_bytes=max(theirs.memory_bytes, migration.memory_bytes),
    )
    return Row("Empty folder to first page", 0, NAME, ours, theirs, STARTING)


def _at_size(size: int, options: Options) -> Iterator[Row]:
    with ExitStack() as stack:
        dropless, netbox = Dropless(*_empty(stack)), NetBox(*_empty(stack))
        dropless.create_admin()
        built = dropless.build(size, options.seed)
        estate = built["estate"]
        netbox.load(estate)
        dropless.servers.tidy()
        netbox.servers.tidy()
        ours, theirs = stack.enter_context(dropless.serving()), stack.enter_context(netbox.serving())
        ours.api.headers["Authorization"] = f"Token {built['token']}"
        theirs.api.headers["Authorization"] = netbox.authorization(theirs)
        _require_same(ours, theirs, estate)
        for site in (ours, theirs):
            site.wake("/")
            site.finish_jobs()

        def row(work: str, sides: list[Side], goal: Goal, runs: int, warm_ups: int = 0) -> Row:
            return Row(
                work, size, NAME, *alternate(sides, runs=options.runs or runs, warm_ups=warm_ups), goal
            )

        if "idle" in options.parts:
            idle = alternate([_idle(ours), _idle(theirs)], runs=options.runs or 1, warm_ups=0)
            yield Row("Idle", size, NAME, *(Figures(0, 0, each.memory_bytes) for each in idle), IDLING)
        for part, listing in (("rest", reads.of_api), ("pages", reads.of_pages)):
            for read in listing(estate) if part in options.parts else ():
                yield from _reading(read, ours, theirs, size, options.runs or read.runs)
        if "writes" in options.parts:
            for work, rows, sides in (
                ("Create {:,} ports", size, lambda rows: writes.create_ports(ours, theirs, estate, rows)),
                (
                    "Import {:,} devices from CSV",
                    size // 5,
                    lambda rows: writes.import_devices(ours, theirs, built["fabric"], rows),
                ),
            ):
                # A small one first, for the code to be loaded.
                alternate(sides(2), runs=1, warm_ups=0)
                # At 1,000, a round of the two writes takes NetBox over a minute.
                yield row(work.format(rows), sides(rows), WRITING, 3 if size < 1000 else 1)


def _require_same(ours: Site, theirs: Site, estate: dict[str, Any]) -> None:
    for kind, *names in (("devices",) * 3, ("ports", "ports", "interfaces"), ("cables", "links", "cables")):
        for site, root, name in zip((ours, theirs), ("v1", "dcim"), names, strict=True):
            count = site.api.get(f"/api/{root}/{name}/?limit=1").json()["count"]
            assert count == len(estate[kind]), f"{site.name} has {count} {kind}, not {len(estate[kind])}"


def _idle(site: Site) -> Side:
    return Side(name=site.name, work=lambda: time.sleep(IDLE_SECONDS), check=lambda _: 0, pids=site.pids)


def _reading(read: reads.Read, ours: Site, theirs: Site, size: int, runs: int) -> Iterator[Row]:
    paths = [read.theirs, *[f"{read.theirs}&brief=1"] * read.brief]
    sides = [read.side(ours, read.ours), *(read.side(theirs, path) for path in paths)]
    # Requests take turns on a process's threads, each with a database connection that starts cold.
    for side, threads in zip(sides, (OUR_THREADS, THEIR_THREADS, 1), strict=False):
        for _ in range(threads):
            side.work()
    own, full, *brief = alternate(sides, runs=runs, warm_ups=0)
    yield Row(read.work, size, NAME, own, full, READING)
    for figures in brief:
        yield Row(f"{read.work}, NetBox's brief", size, NAME, own, figures)
