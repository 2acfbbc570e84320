"""How pages grow with a fabric: `python manage.py shell -c "from benchmarks import pages; pages.main()"`.

Run it on an empty database. Each size is built in a transaction that is rolled back.
"""

import time
from statistics import median
from typing import NamedTuple

from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks import estate
from core.models import Grant, User
from inventory.models import Fabric

RUNS = 9
SIZES = (10, 100, 1000)
# From 100 devices to 1,000.
MOST_GROWTH, MOST_GROWTH_OF_WHOLE_FABRIC = 2, 12
WHOLE_FABRIC = {"fabric", "heat map", "top ports"}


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


def measure(fabric: Fabric, runs: int = RUNS) -> dict[str, Cost]:
    client, costs = signed_in(), {}
    for name, url in addresses(fabric).items():
        estate.freshen(fabric)
        costs[name] = cost_of(client, url, runs)
    return costs


def main() -> None:
    costs = {}
    for size in SIZES:
        with transaction.atomic():
            costs[size] = measure(estate.build(size))
            transaction.set_rollback(True)
    print(f"{'devices':14}" + "".join(f"{size:>28,}" for size in SIZES) + "   growth")
    for name, largest in costs[1000].items():
        cells = ("{:9.1f} ms {:3} queries {:4} kB".format(*costs[size][name]) for size in SIZES)
        growth = largest.milliseconds / costs[100][name].milliseconds
        most = MOST_GROWTH_OF_WHOLE_FABRIC if name in WHOLE_FABRIC else MOST_GROWTH
        print(f"{name:14}{''.join(cells)} {growth:5.1f}{f'  over {most}' if growth > most else ''}")
