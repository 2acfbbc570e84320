"""The portal's record of the settings that it sent to a device which cannot show them."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import F

from inventory.models import Device
from provisioning.models import Step


def last_sent(devices: Iterable[Device]) -> dict[int, dict[str, str]]:
    """By device id and port. Empty where a later line may or may not have replaced an earlier one."""
    by_device: dict[int, dict[str, str]] = defaultdict(dict)
    if not (devices := [each for each in devices if each.platform and each.driver.remembers_sent]):
        return by_device
    steps = (
        Step.objects.filter(target__device__in=devices, edits_applied__gt=0, document__has_key="sent_effect")
        .annotate(device_id=F("target__device"))
        .defer("transcript")
        .order_by("change__started_at", "change_id", "number")
    )
    for step in steps:
        if effect := step.plan.sent_effect:
            sent = by_device[step.device_id]
            if not step.in_doubt:
                sent[effect.port] = effect.after
            elif effect.port in sent:
                sent[effect.port] = ""
    return by_device
