"""People browse through the real web server while a worker polls the lab."""

import os
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from statistics import median, quantiles

import requests
from django.conf import settings
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from benchmarks.polling import history
from benchmarks.polling.usage import LAB, Usage
from benchmarks.rig import portal, seeding, servers
from benchmarks.rig.estate import Size, simulated
from benchmarks.rig.processes import wait_for
from core.models import Grant, User
from inventory.models import Fabric, Port
from telemetry.models import Note, Poll
from telemetry.poller import MOST_DEVICES

INTERVAL = 15
# The least and most seconds that a person spends on a page.
READING = (1, 3)


def run(server_pid: int, size: Size, people: int, seconds: int) -> list[str]:
    with simulated(size) as lab, servers.redis() as redis:
        os.environ["REDIS_URL"] = redis.url
        fabric = seeding.enter(seeding.admin(), lab, interval=INTERVAL)
        pages, devices = _pages(fabric), list(fabric.devices.values_list("pk", flat=True))
        sessions = [_session(number, fabric) for number in range(people)]
        with portal.serving(workers=-(-size.devices // MOST_DEVICES)) as served:
            rated = Poll.objects.exclude(at=None).exclude(note=Note.BASELINE)
            wait_for("a rate from every device", lambda: rated.count() == len(devices), 240)
            # The first request for each page loads its code and templates.
            for first, *_ in pages.values():
                sessions[0].get(served.url + first, headers={"Connection": "close"})
            since = timezone.now()
            usage = Usage(
                {"portal": served.pids, "PostgreSQL": [server_pid], "Redis": [redis.pid], LAB: lab.pids}
            )
            until, chances = time.monotonic() + seconds, (random.Random(size.seed + n) for n in range(people))
            with ThreadPoolExecutor(people) as pool:
                visits = [
                    pool.submit(list, _browse(session, served.url, pages, until, chance))
                    for session, chance in zip(sessions, chances, strict=True)
                ]
            usage.note()
            share, longest = history.on_time(devices, since, seconds // INTERVAL, INTERVAL)
    waits = defaultdict(list)
    for name, wait in (each for visit in visits for each in visit.result()):
        waits[name].append(wait)
        waits["all"].append(wait)
    return [
        f"\n{people} people for {timedelta(seconds=seconds)}, with {size.devices:,} devices polled every {INTERVAL} s",
        f"{'Wall ms':20}{'requests':>10}{'median':>10}{'95%':>10}{'longest':>10}",
        *(_line(name, waits[name]) for name in (*pages, "all") if len(waits[name]) > 1),
        f"{share:.1%} of polls were on time, and the longest wait was {longest:.1f} s.",
        "Cores: " + ", ".join(f"{name} {cores:.2f}" for name, cores in usage.cores.items()),
    ]


def _pages(fabric: Fabric) -> dict[str, list[str]]:
    ports = list(Port.objects.filter(networks__fabric=fabric).values_list("pk", flat=True))
    devices = list(fabric.devices.all())
    return {
        **{
            route: [reverse(route)]
            for route in ("overview", "devices", "findings", "heat_map", "top_ports", "audit")
        },
        "fabric": [fabric.get_absolute_url()],
        "device": [device.get_absolute_url() for device in devices],
        "search": [reverse("search", query={"q": device.name}) for device in devices],
        "port": [reverse("port", args=[pk]) for pk in ports],
        "port-series": [reverse("api:port-series", args=[pk]) for pk in ports],
    }


def _session(number: int, fabric: Fabric) -> requests.Session:
    user, client, session = User.objects.create(username=f"user{number}"), Client(), requests.Session()
    Grant.objects.create(user=user, role="operator", fabric_id=fabric.pk)
    client.force_login(user)
    session.trust_env = False
    session.cookies[settings.SESSION_COOKIE_NAME] = client.cookies[settings.SESSION_COOKIE_NAME].value
    return session


def _browse(
    session: requests.Session, url: str, pages: dict[str, list[str]], until: float, chance: random.Random
) -> Iterator[tuple[str, float]]:
    with session:
        while time.monotonic() < until:
            time.sleep(chance.uniform(*READING))
            name = chance.choice(list(pages))
            began = time.perf_counter()
            # A new connection, since the server may close an idle one just as it is used again.
            reply = session.get(
                url + chance.choice(pages[name]), headers={"Connection": "close"}, allow_redirects=False
            )
            assert reply.status_code == 200, f"{reply.url} answered {reply.status_code}"
            yield name, (time.perf_counter() - began) * 1000


def _line(name: str, waits: list[float]) -> str:
    slow = quantiles(waits, n=20, method="inclusive")[-1]
    return f"{name:20}{len(waits):10}{median(waits):10.0f}{slow:10.0f}{max(waits):10.0f}"
