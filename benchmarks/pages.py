"""The main pages of an estate, a browser to fetch them with, and what one costs."""

import time
from statistics import median
from typing import NamedTuple

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from core.models import Grant, User
from inventory.models import Fabric

RUNS = 9


class Cost(NamedTuple):
    milliseconds: float
    queries: int
    kilobytes: int


def addresses(fabric: Fabric) -> dict[str, str]:
    hosts = fabric.devices.filter(name__startswith="host")
    host, switch = hosts.first(), fabric.devices.get(name="leaf-a01")
    network, port = fabric.networks.first(), switch.ports.first()
    ends = {"source": host.pk, "destination": hosts.last().pk}
    return {
        "overview": reverse("overview"),
        "fabric": fabric.get_absolute_url(),
        "heat map": reverse("heat_map"),
        "top ports": reverse("top_ports"),
        "devices": reverse("devices"),
        "switch": switch.get_absolute_url(),
        "host": host.get_absolute_url(),
        "around a host": reverse("device_topology", args=[host.pk]),
        "port": port.get_absolute_url(),
        "path": reverse("path", args=[network.pk], query=ends),
        "findings": reverse("findings"),
        "finding": fabric.findings.order_by("code", "pk").first().get_absolute_url(),
        "unchecked": reverse("unchecked", args=[fabric.pk]),
        "fabrics": reverse("fabrics"),
        "cables": reverse("links"),
        "networks": reverse("networks"),
        "network": network.get_absolute_url(),
        "history": reverse("audit"),
    }


def signed_in() -> Client:
    user, _ = User.objects.get_or_create(username="benchmark")
    Grant.objects.get_or_create(user=user, role="operator", fabric_id=None)
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    return client


def cost_of(client: Client, url: str, runs: int = RUNS) -> Cost:
    """The median processor time, which with SQLite includes the database's."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        client.get(url)
        times.append(time.process_time() - start)
    with CaptureQueriesContext(connection) as queries:
        reply = client.get(url)
    assert reply.status_code == 200, f"{url} answered {reply.status_code}"
    return Cost(median(times) * 1000, len(queries), len(reply.content) // 1000)
