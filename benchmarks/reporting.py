"""What a scrape, portal health, the alerts and a compliance report cost as a fabric grows.

On an empty database: `python manage.py shell -c "from benchmarks import reporting; reporting.main()"`.
Times are the median processor time, which with SQLite includes the database's.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

from django.db import transaction
from django.test import Client

from benchmarks import estate
from benchmarks.pages import SIZES, signed_in
from core.access import PORTAL
from inventory.models import Fabric
from telemetry.alerts import announcing, destinations, sending
from telemetry.models import Delivery, Destination

RUNS = 3


def fetch(client: Client, path: str, **headers: str) -> int:
    reply = client.get(path, headers=headers)
    assert reply.status_code == 200, path
    return len(reply.getvalue())


def cases(fabric: Fabric) -> dict[str, Callable[[], int | None]]:
    get, report = partial(fetch, signed_in()), f"/api/v1/compliance/{fabric.pk}/"
    destinations.save(PORTAL, Destination(), {"name": "unused", "kind": "syslog", "host": "127.0.0.1"})
    announcing.announce()
    Delivery.objects.all().delete()
    return {
        "metrics": partial(get, "/metrics"),
        "metrics, gzip": partial(get, "/metrics", **{"Accept-Encoding": "gzip"}),
        "metrics, no ports": partial(get, "/metrics?ports=false"),
        "portal health page": partial(get, "/portal-health/"),
        "alerts, after an evaluation": announcing.announce,
        "alerts, idle": sending.Dispatcher().step,
        "compliance page": partial(get, f"/fabrics/{fabric.pk}/compliance/"),
        "compliance API": partial(get, report),
        **{f"compliance {kind}": partial(get, f"{report}download/?type={kind}") for kind in ("html", "xlsx")},
    }


def main() -> None:
    for devices in SIZES:
        with transaction.atomic():
            fabric = estate.build(devices)
            for name, work in cases(fabric).items():
                times = []
                for _ in range(RUNS):
                    estate.freshen(fabric)
                    start = time.process_time()
                    size = work()
                    times.append(time.process_time() - start)
                print(
                    f"{devices:5} devices  {name:28} {median(times) * 1000:7.1f} ms {(size or 0) / 1000:8.0f} kB"
                )
            transaction.set_rollback(True)
