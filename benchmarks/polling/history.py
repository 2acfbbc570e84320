"""What the stored samples say of a run, and what charts of them cost."""

import time
from datetime import datetime, timedelta
from itertools import cycle
from statistics import median

import requests
from django.db import connection
from django.utils import timezone

from inventory.models import Port
from lossless.counters import is_gauge
from telemetry import packing, rollups
from telemetry.models import Poll, Sample

# A poll is on time if it is read no later than this after the one before, in intervals.
ON_TIME = 1.1
CHART_RUNS = 15


def on_time(devices: list[int], since: datetime, turns: int, interval: int) -> tuple[float, float]:
    """The share of the polls due in so many turns that were on time, and the longest wait in seconds."""
    until = since + timedelta(seconds=turns * interval)
    polls = Sample.objects.filter(period=0, device__in=devices, at__gt=since, at__lte=until)
    waits = list(polls.values_list("seconds", "note"))
    good = sum(seconds <= interval * ON_TIME and not note for seconds, note in waits)
    return good / max(len(waits), len(devices) * turns), max(seconds for seconds, _ in waits)


def moving_share() -> tuple[float, float]:
    """The share of counters that rose in the latest polls, and how many counters and gauges a port has."""
    rose = counters = values = ports = 0
    for poll in Poll.objects.exclude(at=None):
        columns = packing.columns_of(poll.layout)
        names = (name for each in columns.names.values() for name in each)
        rises = [
            rise for name, rise in zip(names, packing.unpack(poll.data), strict=True) if not is_gauge(name)
        ]
        rose, counters = rose + sum(rise > 0 for rise in rises), counters + len(rises)
        values, ports = values + columns.width, ports + len(columns.names)
    return rose / counters, values / ports


def stored() -> tuple[int, int]:
    """The bytes of all samples with their roll-ups and indexes, and the port-samples polled."""
    table = Sample._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_total_relation_size(%s)", [table])
        else:
            own = "SELECT name FROM sqlite_schema WHERE tbl_name = %s"
            cursor.execute(f"SELECT sum(pgsize) FROM dbstat WHERE name IN ({own})", [table])
        [size] = cursor.fetchone()
    layouts = Sample.objects.filter(period=0).values_list("layout", flat=True)
    return size, sum(len(packing.columns_of(layout).names) for layout in layouts)


def fill_retention(device_id: int, interval: int) -> dict[int, float]:
    """Give one device all the history that is kept, from copies of its polls.

    Returns the packed bytes of a row for each port, by period.
    """
    own = Sample.objects.filter(device=device_id)
    parts = list(own.filter(period=0, note=""))
    ports = len(packing.columns_of(parts[0].layout).names)
    sizes, finer, now = {}, interval, timezone.now()
    own.delete()
    for period in rollups.PERIODS:
        step = period or interval
        last = rollups.end_of_period(now, step) - timedelta(seconds=step)
        if period:
            parts = [
                rollups.merge([part for part, _ in zip(cycle(parts), range(step // finer))], period, last)
            ]
        count = int((last - rollups.kept_since(period)).total_seconds() // step)
        rows = (
            Sample(
                device_id=device_id,
                period=period,
                at=last - timedelta(seconds=step * number),
                seconds=step,
                layout=part.layout,
                data=part.data,
            )
            for number, part in zip(range(count), cycle(parts))
        )
        Sample.objects.bulk_create(rows, batch_size=500)
        sizes[period], finer = len(parts[0].data) / ports, step
    return sizes


def chart_seconds(url: str, token: str, port: Port, *spans: timedelta) -> list[float]:
    """The median time that the API takes over every counter of a port, for each span. They take turns."""
    times: dict[timedelta, list[float]] = {span: [] for span in spans}
    with requests.Session() as session:
        session.trust_env, session.headers["Authorization"] = False, f"Token {token}"
        for span in spans * CHART_RUNS:
            since, began = timezone.now() - span, time.perf_counter()
            reply = session.get(f"{url}/api/v1/ports/{port.pk}/series/", params={"since": since.isoformat()})
            times[span].append(time.perf_counter() - began)
            reply.raise_for_status()
    return [median(each) for each in times.values()]
