"""Devices, their parts, and what was read from them."""

from typing import TYPE_CHECKING, Any

from django.db import models
from django.urls import reverse

from drivers.base import Driver
from drivers.registry import DRIVERS
from inventory.models.fabrics import Fabric
from inventory.validators import one_line

if TYPE_CHECKING:
    from inventory.models.logins import Endpoint
from lossless import state


def platform_choices() -> list[tuple[str, str]]:
    return sorted(((driver.platform, driver.label) for driver in DRIVERS.values()), key=lambda pair: pair[1])


class Device(models.Model):
    fabric = models.ForeignKey(Fabric, models.PROTECT, related_name="devices")
    name = models.CharField(max_length=100, validators=[one_line])
    platform = models.CharField(
        max_length=20,
        choices=platform_choices,
        blank=True,
        help_text="Left empty, it is detected at the first login.",
    )
    description = models.TextField(blank=True, max_length=2000)
    hostname = models.TextField(editable=False, default="")
    model = models.TextField(editable=False, default="")
    version = models.TextField(editable=False, default="")
    serial = models.TextField(editable=False, default="")
    # When the latest good read began.
    read_at = models.DateTimeField(null=True, editable=False)
    next_read_at = models.DateTimeField(null=True, editable=False, db_index=True)
    error = models.TextField(editable=False, default="")
    error_kind = models.CharField(max_length=20, editable=False, default="")

    class Meta:
        ordering = ["name", "id"]
        unique_together = [("fabric", "name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("device", args=[self.pk])

    @property
    def driver(self) -> Driver:
        return DRIVERS[self.platform]

    @property
    def role(self) -> str:
        return self.driver.role if self.platform else ""

    @property
    def endpoint(self) -> "Endpoint | None":
        """The first controller's. None for a device that is known only by its uploaded configuration."""
        return next(iter(self.endpoints.all()), None)


class CurrentState(models.Model):
    """Kept apart from the device's row because it is large, and lists do not need it."""

    device = models.OneToOneField(Device, models.CASCADE, primary_key=True, related_name="current")
    text = models.TextField()

    def __str__(self) -> str:
        return f"state of device {self.pk}"

    @property
    def state(self) -> state.State:
        return state.State.model_validate_json(self.text)


class Capture(models.Model):
    """The latest redacted recording of a device's replies."""

    device = models.OneToOneField(Device, models.CASCADE, primary_key=True, related_name="capture")
    at = models.DateTimeField()
    text = models.TextField()

    def __str__(self) -> str:
        return f"capture of device {self.pk}"


class StateRecord(models.Model):
    """A device as it was from one moment until its next record. These outlive the device."""

    fabric_id = models.BigIntegerField(db_index=True)
    device_id = models.BigIntegerField()
    device_name = models.CharField(max_length=100)
    at = models.DateTimeField()
    change_id = models.BigIntegerField(null=True, help_text="Empty unless a change did this.")
    text = models.TextField()

    class Meta:
        ordering = ["-at", "-id"]
        indexes = [models.Index(fields=["device_id", "-at"])]

    def __str__(self) -> str:
        return f"{self.device_name} at {self.at:%Y-%m-%d %H:%M:%S}"

    @property
    def state(self) -> state.State:
        return state.State.model_validate_json(self.text)

    @property
    def public_state(self) -> dict[str, Any]:
        return self.state.model_dump(mode="json", exclude={"native"})


class Adapter(models.Model):
    FABRIC_LOOKUP = "device__fabric_id"

    device = models.ForeignKey(Device, models.CASCADE, related_name="adapters")
    name = models.TextField()
    document = models.JSONField()

    class Meta:
        ordering = ["device_id", "id"]
        unique_together = [("device", "name")]

    def __str__(self) -> str:
        return self.name


class Port(models.Model):
    FABRIC_LOOKUP = "device__fabric_id"

    device = models.ForeignKey(Device, models.CASCADE, related_name="ports")
    name = models.TextField()
    position = models.PositiveIntegerField(help_text="Its place in the device's own order.")
    kind = models.CharField(max_length=12)
    mac = models.TextField(blank=True, db_index=True)
    # A port that vanishes keeps its row while a network lists it.
    present = models.BooleanField(default=True)
    document = models.JSONField()

    class Meta:
        ordering = ["device_id", "position"]
        unique_together = [("device", "name")]
        indexes = [models.Index(fields=["device", "position"])]

    def __str__(self) -> str:
        return f"{self.device} {self.name}"

    def get_absolute_url(self) -> str:
        return reverse("port", args=[self.pk])

    @property
    def state(self) -> state.Port:
        return state.Port.model_validate(self.document)
