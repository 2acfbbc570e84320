"""What the portal's history adds to a finding about a setting: when it was lost, and after what."""

from datetime import UTC, datetime, timedelta
from functools import cached_property

from django.db.models import Max

from core.models import AuditRecord
from inventory.models import Fabric
from lossless.checks.faults import CODE_OF_SETTING
from telemetry.models import Reboot

_ABOUT_SETTINGS = {*CODE_OF_SETTING.values(), "drift", "untagged", "mlag"}


class Origins:
    """For one evaluation."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._changes: dict[tuple[int, datetime], str] = {}

    def of(self, code: str, device_id: int, opened_at: datetime) -> str:
        """A sentence for the finding's summary, or nothing."""
        if code == "other_owner":
            if (device_id, opened_at) not in self._changes:
                self._changes[device_id, opened_at] = _reversion(device_id, opened_at)
            return self._changes[device_id, opened_at]
        if code in _ABOUT_SETTINGS:
            # A reboot is noticed at the next poll, which asks for a read.
            soon_after = timedelta(seconds=max(600, 3 * self._fabric.poll_interval_seconds))
            for booted in self._reboots.get(device_id, ()):
                if booted <= opened_at <= booted + soon_after:
                    return f"It began after the reboot at {booted.astimezone(UTC):%Y-%m-%d %H:%M} UTC."
        return ""

    @cached_property
    def _reboots(self) -> dict[int, list[datetime]]:
        reboots: dict[int, list[datetime]] = {}
        for device_id, at in Reboot.objects.filter(device__fabric=self._fabric).values_list("device", "at"):
            reboots.setdefault(device_id, []).append(at)
        return reboots


def _reversion(device_id: int, opened_at: datetime) -> str:
    records = AuditRecord.objects.filter(device_id=device_id, at__lte=opened_at)
    change = records.filter(action="device.changed").order_by("-pk").only("change_id").first()
    outside = records.filter(action="device.changed_outside").aggregate(last=Max("pk"))["last"]
    if change and outside and outside > change.pk:
        return f"The settings have reverted since the last change, number {change.change_id}."
    return ""
