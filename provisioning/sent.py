"""The portal's record of the settings that it sent to a device which cannot show them."""

from inventory.models import Device
from provisioning.models import Step


def last_sent(device: Device) -> dict[str, str]:
    """By port. Empty where a later line may or may not have replaced an earlier one."""
    steps = (
        Step.objects.filter(target__device=device, edits_applied__gt=0, document__has_key="sent_effect")
        .defer("transcript")
        .order_by("change__started_at", "change_id", "number")
    )
    sent: dict[str, str] = {}
    for step in steps:
        if effect := step.plan.sent_effect:
            if not step.in_doubt:
                sent[effect.port] = effect.after
            elif effect.port in sent:
                sent[effect.port] = ""
    return sent
