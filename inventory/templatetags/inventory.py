from typing import Any

from django import template
from django.utils.html import format_html_join

from core.templatetags.pages import badge
from inventory import cabling
from inventory.models import Device
from lossless.wording import describe

register = template.Library()

MOST_LISTED = 64


@register.simple_tag
def link_badge(link_up: bool | None, enabled: bool | None) -> str:
    """Most ports that are down are just unused, so it is left to the checks to raise an alarm."""
    if enabled is False:
        return badge("neutral", "Shut")
    return {True: badge("up"), False: badge("neutral", "Down"), None: badge("unknown")}[link_up]


@register.filter
def parts(value: str) -> str:
    """Let a value such as "3: 50%; 7: 2%" wrap between its entries before it wraps inside one."""
    return format_html_join(" ", '<span class="part">{}</span>', zip(value.replace("; ", ";\n").splitlines()))


@register.filter
def speed(mbps: int | None) -> str:
    if not mbps:
        return ""
    return f"{mbps / 1000:g} Gb/s" if mbps >= 1000 else f"{mbps} Mb/s"


@register.filter
def transports(names: tuple[str, ...] | None) -> str:
    return "unknown" if names is None else ", ".join(describe("transport", name) for name in names) or "none"


@register.inclusion_tag("inventory/entered_ports.html", takes_context=True)
def entered_ports(context: template.Context, device: Device) -> dict[str, Any]:
    ports = list(device.ports.filter(entered=True)[: MOST_LISTED + 1])
    far_ends = cabling.far_ends_of(ports) if ports else {}
    return {
        "request": context["request"],
        "device": device,
        "ports": [(port, far_ends.get(port.pk)) for port in ports[:MOST_LISTED]],
        "more": len(ports) > MOST_LISTED,
    }
