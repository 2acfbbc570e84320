"""The parts that other pages include. The page checks that its viewer may see what it passes."""

from typing import Any

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from core.templatetags.pages import badge
from inventory.models import Device, Fabric, Port
from lossless.findings import Outcome
from telemetry import health, rates
from telemetry.health import Health
from telemetry.metrics import FIGURES
from telemetry.models import DeviceResults, Finding, Maintenance, Poll

register = template.Library()

_RANKINGS = {
    "Drops": ("drops",),
    "Pauses": ("rx_pause", "tx_pause"),
    "ECN marks": ("ecn_marks",),
    "Errors": ("errors",),
    "Throughput": ("rx_bytes", "tx_bytes"),
}
_RANGES = {"15 min": 900, "1 h": 3600, "6 h": 21_600, "24 h": 86_400, "7 d": 604_800, "30 d": 2_592_000}


def _scaled(value: float) -> tuple[str, str]:
    for prefix in ("", "k", "M", "G"):
        if value < 999.5:
            return f"{value:.3g}", prefix
        value /= 1000
    return f"{value:.3g}", "T"


@register.filter
def bit_rate(bytes_per_second: float | None) -> str:
    return "" if bytes_per_second is None else "{} {}b/s".format(*_scaled(bytes_per_second * 8))


@register.filter
def per_second(rate: float | None) -> str:
    return "" if rate is None else "{}{}/s".format(*_scaled(rate))


@register.simple_tag
def health_badge(of: Health) -> SafeString:
    counts = {"critical": of.critical, "warning": of.warning}
    label = ", ".join(f"{count} {severity}" for severity, count in counts.items() if count)
    if of.status == "healthy" and of.set_aside:
        return badge("neutral", f"{of.set_aside} set aside")
    return format_html('<span title="{}">{}</span>', of.doubt, badge(of.status, label))


@register.inclusion_tag("telemetry/fabric_health.html")
def fabric_health(fabric: Fabric) -> dict[str, Any]:
    return {"fabric": fabric, "health": health.of_fabrics([fabric])[fabric.pk]}


@register.inclusion_tag("telemetry/findings_table.html")
def findings_table(
    fabric: Fabric | None = None, device: Device | None = None, port: Port | None = None, limit: int = 10
) -> dict[str, Any]:
    device = port.device if port else device
    if device:
        place = {"port": port.pk} if port else {"device": device.pk}
        doubt = health.of_devices([device])[device.pk].doubt
    else:
        assert fabric is not None
        place, doubt = {"fabric": fabric.pk}, health.of_fabrics([fabric])[fabric.pk].doubt
    rows = Finding.objects.unresolved().filter(**place).worst_first()
    findings = list(rows[:limit])
    return {
        "findings": findings,
        "more": rows.count() - limit if len(findings) == limit else 0,
        "doubt": doubt,
        "all_url": reverse("findings", query=place),
    }


@register.inclusion_tag("telemetry/top_ports.html")
def top_ports(fabric: Fabric) -> dict[str, Any]:
    rankings = {title: list(rates.highest(fabric, *figures)) for title, figures in _RANKINGS.items()}
    polled = fabric.devices.exclude(endpoints=None).values_list("poll__at", flat=True)
    return {
        "rankings": {title: rows for title, rows in rankings.items() if rows},
        "quiet": [title for title, rows in rankings.items() if not rows],
        "latest": max(filter(None, polled), default=None),
        "silent": sum(rates.is_stale(at, fabric) for at in polled),
        "devices": len(polled),
    }


@register.inclusion_tag("telemetry/device_checks.html", takes_context=True)
def device_checks(context: Context, device: Device) -> dict[str, Any]:
    row = DeviceResults.objects.filter(device=device).first()
    results = health.results_of(row) if row else []
    return {
        "request": context["request"],
        "csrf_token": context.get("csrf_token"),
        "device": device,
        "health": health.of_devices([device])[device.pk],
        "unchecked": health.unchecked(results),
        "outcomes": {
            outcome.value: [result.title for result in results if result.outcome == outcome]
            for outcome in Outcome
        },
        "maintenance": Maintenance.objects.current().filter(device=device).first(),
        **_polling(device),
    }


def _polling(device: Device) -> dict[str, Any]:
    poll = Poll.objects.filter(device=device).defer("data").first()
    return {"poll": poll, "stale": rates.is_stale(poll.at if poll else None, device.fabric)}


@register.inclusion_tag("telemetry/device_rates.html")
def device_rates(device: Device) -> dict[str, Any]:
    """Ports without link are left out: a switch may have dozens."""
    rows = rates.with_ports().filter(port__device=device).exclude(port__document__link_up=False)
    figures = ((row, [getattr(row, name) for name in FIGURES]) for row in rows)
    return {
        "rows": [
            (row.port, [*map(bit_rate, values[:2]), *map(per_second, values[2:])])
            for row, values in figures
            if any(value is not None for value in values)
        ],
        **_polling(device),
    }


@register.inclusion_tag("telemetry/port_charts.html")
def port_charts(port: Port) -> dict[str, Any]:
    return {"port": port, "ranges": _RANGES, "interval": port.device.fabric.poll_interval_seconds}
