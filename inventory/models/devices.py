"""Devices, their parts, and what was read from them."""

import json
import re
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse

from core.errors import Conflict
from drivers.base import Driver
from drivers.registry import DRIVERS
from inventory.models.fabrics import Fabric
from inventory.validators import CONTROLS, host_name_or_address, one_line

if TYPE_CHECKING:
    from inventory.models.logins import Endpoint
from lossless import state

MOST_TAGS = 50
_TAG = re.compile(rf'[^{CONTROLS}\ud800-\udfff,"\\]{{1,100}}')
_UNTIL_READ = "It can be entered until the device has been read."


def platform_choices() -> list[tuple[str, str]]:
    return sorted(((driver.platform, driver.label) for driver in DRIVERS.values()), key=lambda pair: pair[1])


def platforms_of(*roles: str) -> list[str]:
    return [platform for platform, driver in DRIVERS.items() if driver.role in roles]


class TagsEncoder(json.JSONEncoder):
    """Leaves accents unescaped, so that SQLite can match a tag as text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.ensure_ascii = False


def valid_tags(tags: Any) -> None:
    if not isinstance(tags, list) or len(tags) > MOST_TAGS:
        raise ValidationError(f"Give a list of at most {MOST_TAGS} tags.")
    if not all(isinstance(tag, str) and _TAG.fullmatch(tag) for tag in tags):
        raise ValidationError("A tag has 1 to 100 characters, and no comma, double quote or backslash.")


class Device(models.Model):
    class Kind(models.TextChoices):
        SWITCH = "switch"
        HOST = "host"
        TARGET = "target"
        OTHER = "other"

    fabric = models.ForeignKey(Fabric, models.PROTECT, related_name="devices")
    name = models.CharField(max_length=100, validators=[one_line])
    platform = models.CharField(
        max_length=20,
        choices=platform_choices,
        blank=True,
        help_text="Left empty, it is detected at the first login.",
    )
    description = models.TextField(blank=True, max_length=2000)
    site = models.CharField(max_length=100, blank=True, default="", validators=[one_line])
    rack = models.CharField(max_length=100, blank=True, default="", validators=[one_line])
    tags = models.JSONField(default=list, blank=True, encoder=TagsEncoder, validators=[valid_tags])
    managed = models.BooleanField(
        default=True, help_text="False for a plain record, which is never contacted, read or changed."
    )
    kind = models.CharField(
        max_length=10, choices=Kind, blank=True, default="", help_text="What an unmanaged device is."
    )
    noted_address = models.CharField(
        max_length=253,
        blank=True,
        default="",
        validators=[host_name_or_address],
        help_text="A management address with no credential. It is never contacted.",
    )
    hostname = models.TextField(editable=False, default="")
    model = models.TextField(blank=True, default="", validators=[one_line], help_text=_UNTIL_READ)
    version = models.TextField(editable=False, default="")
    serial = models.TextField(blank=True, default="", validators=[one_line], help_text=_UNTIL_READ)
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
        if not self.platform:
            raise Conflict(f"{self} has no platform, so it cannot be read.")
        return DRIVERS[self.platform]

    @property
    def role(self) -> str:
        return self.driver.role if self.platform else self.kind

    @property
    def controllers(self) -> int:
        """How many management addresses it can have."""
        return self.driver.controllers if self.platform else 1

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


class SearchText(models.Model):
    """What a device's ports and storage can be found by. Scanning these is far quicker than their rows."""

    FABRIC_LOOKUP = "device__fabric_id"

    device = models.OneToOneField(Device, models.CASCADE, primary_key=True, related_name="search_text")
    text = models.TextField()
    # For each line, the id of its port (if any) and what it is.
    places = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"search text of device {self.pk}"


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
    entered = models.BooleanField(
        default=False, help_text="A person entered it, and the device has not reported it yet."
    )
    document = models.JSONField()

    class Meta:
        ordering = ["device_id", "position"]
        unique_together = [("device", "name")]
        # Rows are wide. These let the database count, join and order ports without reading them.
        indexes = [models.Index(fields=["device", "position", "id"]), models.Index(fields=["id", "device"])]

    def __str__(self) -> str:
        return f"{self.device} {self.name}"

    def get_absolute_url(self) -> str:
        return reverse("port", args=[self.pk])

    @property
    def fabric_id(self) -> int:
        return self.device.fabric_id

    @property
    def state(self) -> state.Port:
        return state.Port.model_validate(self.document)
