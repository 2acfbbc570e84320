"""Draws a device's ports as a row of squares, each as full as the port is hot."""

from collections import defaultdict
from collections.abc import Collection
from html import escape

from django.db.models import F, Max, Q, QuerySet
from django.urls import reverse
from django.utils.safestring import SafeString

from inventory.models import Device, Port
from telemetry.models import PortRates
from telemetry.rates import Measure


def hottest_first(devices: QuerySet[Device], measure: Measure, lately_polled: Q) -> QuerySet[Device]:
    """Each with its hottest port's value as `highest`, which is null unless its poll is current."""
    rows = devices.annotate(highest=Max(measure.value("ports__rates__"), filter=lately_polled))
    return rows.order_by(F("highest").desc(nulls_last=True), "name", "pk")


def legend(measure: Measure) -> list[tuple[str, str]]:
    """Each kind of square, as its class and meaning."""
    steps = [(f"h{level}", f"{measure.shown(step)} or more") for level, step in enumerate(measure.steps, 2)]
    others = [("absent", "Not reported"), ("down", "No link")]
    return [("h0", "None"), ("h1", f"Under {measure.shown(measure.steps[0])}"), *steps, *others]


def squares(device_ids: Collection[int], measure: Measure, gaps: Collection[int]) -> dict[int, SafeString]:
    """By device id. `gaps` are the devices whose latest poll left some rates unknown."""
    rates = PortRates.objects.filter(port__device__in=device_ids)
    values = dict(rates.values_list("pk", measure.value()))
    ports = Port.objects.filter(device__in=device_ids, kind="physical", present=True)
    # A page has thousands of squares, too many for a template or for reversing each address.
    before, _, after = reverse("port", args=[0]).rpartition("0")
    rows = defaultdict(list)
    down = set(ports.filter(document__link_up=False).values_list("pk", flat=True))
    for pk, device_id, name in ports.values_list("pk", "device", "name"):
        value = values.get(pk)
        if pk in down and not value:
            kind, text = "down", "no link"
        elif value is None:
            kind, text = "absent", "unknown" if device_id in gaps else "not reported"
        else:
            kind, text = f"h{measure.level(value)}", measure.shown(value)
        title = escape(f"{name}: {text}")
        rows[device_id].append(f'<a href="{before}{pk}{after}" class="{kind}" title="{title}"></a>')
    return {pk: SafeString(f'<div class="heat" data-roving>{"".join(row)}</div>') for pk, row in rows.items()}
