"""What people entered of a device, as opposed to what was read from it."""

from typing import Any

from django import template
from django.db.models import Q

from inventory import cabling
from inventory.models import Device, Link

register = template.Library()

MOST_LISTED = 64


@register.inclusion_tag("inventory/entered_ports.html", takes_context=True)
def entered_ports(context: template.Context, device: Device) -> dict[str, Any]:
    ports = list(device.ports.filter(entered=True)[: MOST_LISTED + 1])
    far_ends = cabling.far_ends(Link.objects.filter(Q(a__in=ports) | Q(b__in=ports)))
    return {
        "request": context["request"],
        "device": device,
        "ports": [(port, far_ends.get(port.pk)) for port in ports[:MOST_LISTED]],
        "more": len(ports) > MOST_LISTED,
    }
