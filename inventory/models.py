from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse

from core.models import User
from drivers.base import Driver
from drivers.registry import DRIVERS
from lossless import intent, profile, state

one_line = RegexValidator(r"[\x00-\x1f\x7f]", "Control characters are not allowed.", inverse_match=True)
host_name_or_address = RegexValidator(
    r"\A[A-Za-z0-9:]([A-Za-z0-9._:-]*[A-Za-z0-9])?\Z", "Enter a host name or an IP address, without a port."
)


def between(low: int, high: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(low), MaxValueValidator(high)]


def platform_choices() -> list[tuple[str, str]]:
    return sorted(((driver.platform, driver.label) for driver in DRIVERS.values()), key=lambda pair: pair[1])


class Fabric(models.Model):
    FABRIC_LOOKUP = "pk"

    name = models.CharField(max_length=100, unique=True, validators=[one_line])
    description = models.TextField(blank=True, max_length=2000)
    changes_enabled = models.BooleanField(
        default=False, help_text="While off, nothing is written to any device."
    )
    second_approver = models.BooleanField(
        default=True, help_text="Somebody other than its author approves a change."
    )
    soak_seconds = models.PositiveIntegerField(
        default=60,
        validators=between(0, 3600),
        help_text="How long drops and paths are watched after each wave.",
    )
    read_interval_seconds = models.PositiveIntegerField(
        default=300, validators=between(10, 86_400), help_text="How often settings are read, to notice drift."
    )
    poll_interval_seconds = models.PositiveIntegerField(
        default=30, validators=between(2, 3600), help_text="How often counters are read."
    )
    # Two changes could each take one side down, so a fabric runs one at a time.
    active_change = models.BigIntegerField(null=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("fabric", args=[self.pk])


class Credential(models.Model):
    MAX_REJECTIONS = 3

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="credentials")
    name = models.CharField(max_length=100, validators=[one_line])
    username = models.CharField(max_length=200, blank=True, validators=[one_line])
    secrets = models.TextField(editable=False)
    stored_by = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    rejections = models.PositiveIntegerField(default=0, editable=False)
    # Whether the latest login with it succeeded.
    proven = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["name", "id"]
        unique_together = [("fabric", "name")]

    def __str__(self) -> str:
        return self.name

    @property
    def suspended(self) -> bool:
        return self.rejections >= self.MAX_REJECTIONS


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


class Endpoint(models.Model):
    class Protocol(models.TextChoices):
        SSH = "ssh", "SSH"
        WINRM_HTTPS = "winrm_https", "WinRM over HTTPS"
        WINRM_HTTP = "winrm_http", "WinRM over HTTP, encrypted by NTLM"
        SNMP = "snmp", "SNMP"

    FABRIC_LOOKUP = "device__fabric_id"
    DEFAULT_PORTS = {"ssh": 22, "winrm_https": 5986, "winrm_http": 5985, "snmp": 161}

    device = models.ForeignKey(Device, models.CASCADE, related_name="endpoints")
    controller = models.PositiveSmallIntegerField(default=1, editable=False)
    protocol = models.CharField(max_length=12, choices=Protocol)
    address = models.CharField(max_length=253, validators=[host_name_or_address])
    port = models.PositiveIntegerField(validators=between(1, 65_535))
    credential = models.ForeignKey(Credential, models.PROTECT, related_name="endpoints")
    legacy_algorithms = models.BooleanField(
        default=False, help_text="Allow SHA-1 in SSH, for this device only."
    )
    pin = models.CharField(max_length=200, editable=False, default="")
    presented = models.CharField(max_length=200, editable=False, default="")
    was_pinned = models.BooleanField(default=False, editable=False)
    # A pin that no admin confirmed is good only for credentials that this user stored.
    pin_limited_to = models.BigIntegerField(null=True, editable=False)
    login_rejected = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["controller", "id"]
        unique_together = [("device", "controller")]

    def __str__(self) -> str:
        return f"{self.device} at {self.address}:{self.port}"

    @property
    def fabric_id(self) -> int:
        return self.device.fabric_id

    @property
    def key_waits(self) -> bool:
        return bool(self.presented) and (self.presented != self.pin or self.pin_limited_to is not None)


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


class Link(models.Model):
    """A cable. One that LLDP showed is kept while the link is down, until a port is seen elsewhere."""

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="links")
    a = models.OneToOneField(Port, models.CASCADE, related_name="link_as_a")
    b = models.OneToOneField(Port, models.CASCADE, related_name="link_as_b")
    observed = models.BooleanField(default=False, editable=False, help_text="Seen by LLDP, not just entered.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.a} to {self.b}"


class Revision(models.Model):
    """One immutable version of a fabric's intent. The newest is the current one."""

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    # An intent whose members name their devices by id, so that renaming a device alters no revision.
    document = models.JSONField()
    author = models.CharField(max_length=150)
    change_id = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        unique_together = [("fabric", "number")]

    def __str__(self) -> str:
        return f"revision {self.number}"


class Profile(models.Model):
    """A profile of the current revision, given an id. Only `inventory.intents` writes these rows."""

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="profiles")
    name = models.CharField(max_length=100)
    version = models.PositiveIntegerField(default=1)
    document = models.JSONField()

    class Meta:
        ordering = ["name", "id"]
        unique_together = [("fabric", "name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("profile", args=[self.pk])

    @property
    def design(self) -> profile.Profile:
        return profile.Profile.model_validate(self.document)


class Network(models.Model):
    """A network of the current revision, given an id. Only `inventory.intents` writes these rows."""

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="networks")
    name = models.CharField(max_length=100)
    side = models.CharField(max_length=100, default="A")
    purpose = models.CharField(
        max_length=20,
        choices=[("host_attach", "Host attach"), ("clustering", "Clustering")],
        default="host_attach",
    )
    profile = models.ForeignKey(Profile, models.CASCADE, related_name="networks")
    subnets = models.JSONField(default=list, blank=True)
    ports = models.ManyToManyField(Port, related_name="networks", blank=True)

    class Meta:
        ordering = ["name", "id"]
        unique_together = [("fabric", "name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("network", args=[self.pk])

    @property
    def subnet_designs(self) -> list[intent.Subnet]:
        return [intent.Subnet.model_validate(subnet) for subnet in self.subnets]
