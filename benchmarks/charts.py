"""What a chart costs with retention full. Run it on an empty database:

    python manage.py shell -c "from benchmarks import charts; charts.main()"

The switch has 128 ports of 45 counters, half of which rise at random.
"""

import random
from datetime import datetime, timedelta
from itertools import cycle

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from benchmarks import estate, pages
from inventory.models import Device
from lossless.counters import Counter
from telemetry import packing, rollups
from telemetry.models import Sample

MOST_RATIO = 2
RANGES = {"1 hour": timedelta(hours=1), "24 hours": timedelta(days=1), "30 days": timedelta(days=30)}
BY_PRIORITY = (Counter.RX_BYTES, Counter.TX_BYTES, Counter.RX_PAUSE, Counter.TX_PAUSE, Counter.TX_DROPS)
WHOLE = (Counter.ECN_MARKS, Counter.RX_DROPS, Counter.CRC_ERRORS, Counter.LINK_FLAPS, Counter.TX_ERRORS)


def fill_retention(device: Device, now: datetime) -> None:
    """Thirteen hours of polls are rolled up as usual, and those rows repeated back to each period's limit."""
    chance, interval = random.Random(1), device.fabric.poll_interval_seconds
    names = [*(counter.on(priority) for counter in BY_PRIORITY for priority in range(8)), *WHOLE]
    columns = packing.Columns((port, names) for port in device.ports.values_list("name", flat=True))
    packing.store_layouts([columns])
    polls = cycle(
        packing.pack([place % 2 * chance.randrange(10**7) for place in range(columns.width)])
        for _ in range(23)
    )
    Sample.objects.filter(device=device).delete()
    step = timedelta(seconds=interval)
    same = {"device": device, "period": 0, "seconds": interval, "layout": columns.digest}
    count = timedelta(hours=13) // step
    Sample.objects.bulk_create(
        Sample(at=now - back * step, data=next(polls), **same) for back in range(count)
    )
    rollups.maintain()
    for period in rollups.PERIODS:
        rows = Sample.objects.filter(device=device, period=period).order_by("at")
        first, last, step = rows.first(), rows.last(), timedelta(seconds=period or interval)
        like = same | {"period": period, "seconds": last.seconds, "data": last.data}
        count = (first.at - rollups.kept_since(period)) // step
        older = (Sample(at=first.at - back * step, **like) for back in range(1, count))
        Sample.objects.bulk_create(older, batch_size=200)


def measure(interval: int) -> None:
    print(f"Polled every {interval} s")
    with transaction.atomic():
        fabric = estate.build(10)
        fabric.poll_interval_seconds = interval
        fabric.save()
        switch, now = fabric.devices.get(name="leaf-a01"), timezone.now()
        fill_retention(switch, now)
        client, costs = pages.signed_in(), {}
        # What the page asks for: each counter of the whole port.
        asked = {"counters": ",".join(Counter), "until": now.isoformat()}
        for label, span in RANGES.items():
            query = asked | {"since": (now - span).isoformat()}
            url = reverse("api:port-series", args=[switch.ports.first().pk], query=query)
            costs[label] = cost = pages.cost_of(client, url)
            print(f"{label:9}{cost.milliseconds:7.1f} ms {len(client.get(url).json()['times']):4} points")
        transaction.set_rollback(True)
    ratio = costs["30 days"].milliseconds / costs["1 hour"].milliseconds
    print(f"30 days cost {ratio:.2f} times 1 hour. Target: {MOST_RATIO}.")


def main() -> None:
    for interval in (15, 30):
        measure(interval)
