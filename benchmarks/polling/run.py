"""One run: enter the estate, let polling settle, hang some devices, measure, and report."""

import math
import random
import time
from collections import Counter
from datetime import datetime, timedelta
from statistics import mean

from django.db import connection
from django.db.models import Count
from django.utils import timezone

from benchmarks.polling import history
from benchmarks.polling.storms import Storms, receiving_alerts
from benchmarks.polling.usage import LAB, Usage
from benchmarks.rig import portal, seeding
from benchmarks.rig.estate import Estate, Size
from benchmarks.rig.processes import wait_for
from core import tokens
from core.models import Job
from inventory.models import Endpoint, Fabric
from telemetry.models import Note, Poll
from telemetry.poller import MOST_DEVICES

HANGING_SHARE = 0.05
NOTE_EVERY_SECONDS = 5
# Memory is flat if the last third of the run takes no more than this over the middle third.
FLAT = 0.03


class Goals:
    def __init__(self) -> None:
        self.met = True

    def judge(self, met: bool, figure: str, goal: str) -> None:
        self.met &= met
        print(f"{'met' if met else 'MISSED':7}{figure} (goal: {goal})", flush=True)


def say(text: str) -> None:
    print(f"{'':7}{text}", flush=True)


def run(
    size: Size,
    estate: Estate,
    servers: dict[str, list[int]],
    *,
    seconds: int,
    interval: int,
    every_port: bool,
) -> bool:
    began, goals, admin = time.monotonic(), Goals(), seeding.admin()
    fabric = seeding.enter(admin, estate, interval=interval, every_port=every_port)
    platforms = Counter(each.platform for each in estate.devices)
    members = fabric.networks.aggregate(ports=Count("ports"))["ports"]
    say(
        ", ".join(f"{count} {platform}" for platform, count in platforms.items()) + f" on {connection.vendor}"
    )
    say(f"{size.ports:,} ports, {members:,} of them in {len(estate.sides)} networks")
    say(f"Read in {time.monotonic() - began:.0f} s")

    chance, ids = random.Random(size.seed), dict(fabric.devices.values_list("name", "pk"))
    hanging = chance.sample(sorted(ids), round(len(ids) * HANGING_SHARE))
    answering = [pk for name, pk in ids.items() if name not in hanging]
    workers = math.ceil(size.devices / MOST_DEVICES)
    with receiving_alerts(admin) as alerts, portal.serving(workers=workers) as served:
        rated = Poll.objects.exclude(at=None).exclude(note=Note.BASELINE)
        wait_for("a rate from every device", lambda: rated.count() == len(ids), 240)
        say(f"Polling after {time.monotonic() - began:.0f} s")
        say(f"Measuring for {seconds} s, with {len(hanging)} devices hanging")
        for name in hanging:
            estate.hang(name)
        storms = Storms(estate, hanging, alerts, seconds=seconds, interval=interval, chance=chance)
        since, before = timezone.now(), history.stored()
        usage = Usage({"portal": served.pids, **servers, LAB: estate.pids})
        while (elapsed := (timezone.now() - since).total_seconds()) < seconds + 2:
            storms.start_due(elapsed)
            time.sleep(NOTE_EVERY_SECONDS)
            usage.note()

        share, longest = history.on_time(answering, since, seconds // interval, interval)
        goals.judge(share >= 0.99, f"{share:.2%} of polls on time, longest wait {longest:.1f} s", "99%")
        _report_usage(goals, usage)
        grown, samples = (now - then for now, then in zip(history.stored(), before, strict=True))
        goals.judge(
            grown / samples <= 120, f"{grown / samples:.0f} bytes a port-sample, with roll-ups", "120"
        )
        say("{:.0%} of the counters moved, and a port has {:.0f} values".format(*history.moving_share()))
        delays = storms.delays()
        told = ", ".join("never" if delay == math.inf else f"{delay:.1f} s" for delay in delays)
        goals.judge(max(delays) <= 2 * interval, f"Pause storms alerted after {told}", f"{2 * interval} s")
        _report_work(fabric, since)
    _report_charts(goals, fabric, answering, tokens.create(admin)[1])
    return goals.met


def _report_usage(goals: Goals, usage: Usage) -> None:
    goals.judge(usage.own_cores <= 1, f"{usage.own_cores:.2f} cores without the lab", "1")
    say(", ".join(f"{name} {cores:.2f}" for name, cores in usage.cores.items()))
    most = max(usage.own_megabytes)
    goals.judge(most <= 2000, f"{mean(usage.own_megabytes):,.0f} MB on average, {most:,.0f} at most", "2,000")
    say(", ".join(f"{name} {mean(readings):,.0f}" for name, readings in usage.megabytes.items()))
    _, middle, last = thirds = usage.thirds()
    by_thirds = ", ".join(f"{each:,.0f}" for each in thirds)
    goals.judge(last <= middle * (1 + FLAT), f"{by_thirds} MB in each third", f"the last within {FLAT:.0%}")


def _report_work(fabric: Fabric, since: datetime) -> None:
    done = Job.objects.filter(started_at__gte=since).exclude(finished_at=None)
    for kind, label in (("discover", "drift reads"), ("evaluate", "evaluations")):
        spans = done.filter(kind=kind, status=Job.Status.SUCCEEDED).values_list("started_at", "finished_at")
        times = [(end - start).total_seconds() for start, end in spans if start and end]
        failed = done.filter(kind=kind).count() - len(times)
        say(f"{len(times)} {label} of {mean(times or [0]):.2f} s each, and {failed} that failed")
    codes = Counter(fabric.findings.open().values_list("code", flat=True))
    say("Open findings: " + ", ".join(f"{count} {code}" for code, count in codes.most_common()))


def _report_charts(goals: Goals, fabric: Fabric, answering: list[int], token: str) -> None:
    switch = fabric.devices.filter(platform="nxos", pk__in=answering)[0]
    # With no addresses nothing is polled, so the two charts are timed alike.
    Endpoint.objects.all().delete()
    sizes = history.fill_retention(switch.pk, fabric.poll_interval_seconds)
    say(
        "Packed bytes a port: "
        + ", ".join(f"{n:.0f} for {period or 'a poll'}" for period, n in sizes.items())
    )
    port = switch.ports.filter(kind="physical")[0]
    with portal.serving() as served:
        hour, month = history.chart_seconds(served.url, token, port, timedelta(hours=1), timedelta(days=30))
    figure = f"A 30-day chart takes {month * 1000:.0f} ms, and a 1-hour one {hour * 1000:.0f} ms"
    goals.judge(month <= 2 * hour, figure, "twice")
