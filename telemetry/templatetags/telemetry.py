"""The parts that other pages include. The page checks that its viewer may see what it passes."""

from html import escape
from operator import itemgetter
from typing import Any

from django import template
from django.db.models import F
from django.template import Context
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from core.listing import Listing
from core.templatetags.pages import badge
from inventory.models import Device, Fabric, Port
from lossless.findings import Outcome
from lossless.wording import natural
from telemetry import health, rates, units
from telemetry.health import Health
from telemetry.metrics import FIGURES
from telemetry.models import Finding, PortRates
from telemetry.models.findings import FindingQuerySet
from telemetry.rates import MEASURES, Activity

register = template.Library()

_RANGES = {"15 min": 900, "1 h": 3600, "6 h": 21_600, "24 h": 86_400, "7 d": 604_800, "30 d": 2_592_000}
_RATE_LABELS = {
    "load": "Load",
    "rx_bytes": "In",
    "tx_bytes": "Out",
    "rx_pause": "Pauses in",
    "tx_pause": "Pauses out",
    "ecn_marks": "ECN marks",
    "cnp": "CNPs",
    "drops": "Drops",
    "errors": "Errors",
}
_DOING = {
    "pauses": "Ports pausing",
    "drops": "Ports dropping",
    "ecn_marks": "Ports marking",
    "errors": "Ports with errors",
}
MOST_RANKED = 5

register.filter(units.percent)


@register.simple_tag
def health_badge(of: Health) -> SafeString:
    counts = {"critical": of.critical, "warning": of.warning}
    label = ", ".join(f"{count} {severity}" for severity, count in counts.items() if count)
    if of.status == "healthy" and of.set_aside:
        return badge("neutral", f"{of.set_aside} set aside")
    return format_html('<span title="{}">{}</span>', of.doubt, badge(of.status, label))


@register.inclusion_tag("telemetry/fabric_health.html")
def fabric_health(fabric: Fabric, of: Health) -> dict[str, Any]:
    return {"fabric": fabric, "health": of}


@register.inclusion_tag("telemetry/findings_table.html")
def findings_table(of: Health, place: Fabric | Device | Port, limit: int = 10) -> dict[str, Any]:
    """`of` is the fabric's health, or else as felt by the device."""
    where = {str(place._meta.model_name): place.pk}
    rows = Finding.objects.unresolved().filter(**where)
    findings = list(_worst(rows)[:limit]) if of.has_findings else []
    return {
        "elsewhere": _worst(_elsewhere(of, place))[:limit] if of.elsewhere else (),
        "affecting_url": isinstance(place, Device)
        and of.elsewhere > limit
        and reverse("findings", query={"affects": place.pk}),
        "findings": findings,
        "more": rows.count() - limit if len(findings) == limit else 0,
        "doubt": of.doubt,
        "all_url": reverse("findings", query=where),
    }


def _worst(findings: FindingQuerySet) -> FindingQuerySet:
    return findings.worst_first().select_related(None)


def _elsewhere(of: Health, place: object) -> FindingQuerySet:
    """Other devices' findings that affect a host, or that affect it in the networks of one of its ports."""
    rows = Finding.objects.filter(pk__in=of.elsewhere_ids)
    if isinstance(place, Port):
        return rows.filter(port__in=Port.objects.filter(networks__ports=place))
    return rows


@register.inclusion_tag("telemetry/activity.html")
def fabric_activity(fabric: Fabric, activity: Activity) -> dict[str, Any]:
    return {
        "fabric": fabric,
        "activity": activity,
        "traffic": units.bit_rate(activity.tx_bytes),
        "tallies": [(name, label, activity.ports[name]) for name, label in _DOING.items()],
    }


@register.inclusion_tag("telemetry/top_ports.html")
def top_ports(fabric: Fabric, activity: Activity) -> dict[str, Any]:
    current = rates.current([fabric])
    tops = {
        name: list(rates.ranked(current, measure).values_list("pk", "value")[:MOST_RANKED])
        for name, measure in MEASURES.items()
        if activity.ports[name].showing
    }
    ports = Port.objects.select_related("device").defer("document").annotate(at=F("device__poll__at"))
    found = ports.in_bulk([pk for top in tops.values() for pk, _ in top])
    return {
        "fabric": fabric,
        "activity": activity,
        "rankings": [
            (name, MEASURES[name].label, [(found.get(pk), MEASURES[name].shown(value)) for pk, value in top])
            for name, top in tops.items()
        ],
    }


@register.inclusion_tag("telemetry/device_checks.html", takes_context=True)
def device_checks(context: Context, device: Device, of: Health) -> dict[str, Any]:
    results = health.results_of(device.results) if hasattr(device, "results") else []
    maintenance = getattr(device, "maintenance", None)
    return {
        "request": context["request"],
        "csrf_token": context.get("csrf_token"),
        "device": device,
        "health": of,
        "unchecked": health.unchecked(results),
        "outcomes": {
            outcome.value: [result.title for result in results if result.outcome == outcome]
            for outcome in Outcome
        },
        "maintenance": maintenance if maintenance and maintenance.until > timezone.now() else None,
        **_polling(device),
    }


def _polling(device: Device) -> dict[str, Any]:
    poll = getattr(device, "poll", None)
    return {
        "poll": poll,
        "stale": rates.is_stale((poll.holds_until or poll.at) if poll else None, device.fabric),
    }


@register.inclusion_tag("telemetry/device_rates.html", takes_context=True)
def device_rates(context: Context, device: Device) -> dict[str, Any]:
    """Ports without link are left out: a switch may have dozens."""
    rows = PortRates.objects.filter(port__device=device).exclude(port__document__link_up=False)
    names, polling = ("load", *FIGURES), _polling(device)
    missing = "unknown" if polling["poll"] and polling["poll"].note else "not reported"

    def cells(values: list[float | None]) -> SafeString:
        texts = (units.figure(name, value) for name, value in zip(names, values, strict=True))
        return SafeString(
            "".join(
                f"<td>{escape(text)}</td>" if text else f'<td class="muted">{missing}</td>' for text in texts
            )
        )

    found = rows.order_by("port__position").values_list("pk", "port__name", *names)
    reporting = [row for row in found if row[2:].count(None) < len(names)]
    figures = {_RATE_LABELS[name]: itemgetter(place) for place, name in enumerate(names, 2)}
    columns: dict[str, Any] = {"Port": lambda row: natural(row[1]), **figures}
    listing = Listing(context["request"], "counters", reporting, columns, highest_first=list(figures))
    shown = [(pk, name, cells(values)) for pk, name, *values in listing.page]
    return polling | {"listing": listing, "rows": shown}


@register.inclusion_tag("telemetry/charts.html")
def charts(kind: str, fabric: Fabric, series_url: str) -> dict[str, Any]:
    """`kind` is "port" or "path"."""
    return {"kind": kind, "url": series_url, "ranges": _RANGES, "interval": fabric.poll_interval_seconds}
