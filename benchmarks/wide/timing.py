"""Times the cases in this process, and adds what PostgreSQL spent on them."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from statistics import median

import click
import psutil
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks import estate
from benchmarks.versus.measuring import processor_seconds
from benchmarks.wide import filling
from benchmarks.wide.cases import Case, Cases
from benchmarks.wide.figures import FAILED, Cost, Costs
from inventory.models import Fabric
from tests.estate import undone

LEAST_RUNS, MOST_RUNS = 3, 5
# A case is repeated until it has had this much, and its first run is left out unless that was long.
ENOUGH_MS, LONG_MS = 100, 10_000
FRESH_SECONDS = 15


def pages(only: str, whole_log: bool = False) -> Costs:
    rows = filling.kept()
    fabric, costs, freshened = rows[Fabric], {}, -FRESH_SECONDS
    known = Cases(rows)
    cases = [case for case in (known.whole_log() if whole_log else known.all()) if re.search(only, case.name)]
    if any("series" in case.name for case in cases):
        filling.fill_charts(fabric)
    # So that all of the database's work is done by this connection's process, where it can be counted.
    connection.cursor().execute("SET max_parallel_workers_per_gather = 0")
    database = [psutil.Process(connection.connection.info.backend_pid)]
    for case in cases:
        if time.monotonic() > freshened + FRESH_SECONDS:
            estate.freshen(fabric)
            freshened = time.monotonic()
        try:
            with _given(case):
                costs[case.name] = _cost(case, database)
        except AssertionError as error:
            click.echo(f"FAILED {case.name}: {error}", err=True)
            costs[case.name] = FAILED
        click.echo(f"{case.name:44}{costs[case.name].milliseconds:10,.1f} ms", err=True)
    return costs


@contextmanager
def _given(case: Case) -> Iterator[None]:
    with undone() if case.given else nullcontext():
        if case.given:
            case.given()
        yield


def _cost(case: Case, database: list[psutil.Process]) -> Cost:
    with CaptureQueriesContext(connection) as queries:
        first = _once(case, database)
    count = len(queries)
    if first.milliseconds > LONG_MS:
        return first._replace(queries=count)
    runs = [_once(case, database) for _ in range(LEAST_RUNS)]
    while len(runs) < MOST_RUNS and sum(run.milliseconds for run in runs) < ENOUGH_MS:
        runs.append(_once(case, database))
    return Cost(*map(median, zip(*runs, strict=True)))._replace(queries=count)


def _once(case: Case, database: list[psutil.Process]) -> Cost:
    with undone() if case.writes else nullcontext():
        theirs, ours = processor_seconds(database), time.process_time()
        size = case.work()
        ours, theirs = time.process_time() - ours, processor_seconds(database) - theirs
    return Cost((ours + theirs) * 1000, theirs * 1000, kilobytes=(size or 0) / 1000)
