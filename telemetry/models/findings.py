"""What the checks found, and what people said about it."""

import json
from datetime import datetime

from django.db import models
from django.db.models.functions import Cast
from django.urls import reverse
from django.utils import timezone

from inventory.models import Device, Fabric, Port
from lossless.checks.catalogue import CHECKS, Check
from lossless.findings import Severity


class FindingQuerySet(models.QuerySet["Finding"]):
    def open(self) -> "FindingQuerySet":
        return self.filter(state=Finding.State.OPEN)

    def unresolved(self) -> "FindingQuerySet":
        return self.filter(resolved_at=None)

    def affecting(self, device: Device) -> "FindingQuerySet":
        # SQLite cannot look inside a JSON list. It keeps names escaped, and PostgreSQL does not.
        escaped, plain = (json.dumps(device.name, ensure_ascii=escapes) for escapes in (True, False))
        rows = self.filter(fabric=device.fabric_id).alias(names=Cast("affected", models.TextField()))
        return rows.filter(models.Q(names__contains=escaped) | models.Q(names__contains=plain))

    def concerning(self, device: Device) -> "FindingQuerySet":
        """Its own, and those that affect it."""
        return self.affecting(device) | self.filter(device=device)

    def worst_first(self) -> "FindingQuerySet":
        ranks = (models.When(severity=severity.value, then=rank) for rank, severity in enumerate(Severity))
        return self.select_related("fabric", "device").order_by(models.Case(*ranks), "-opened_at", "id")


class Finding(models.Model):
    """One fault, from when it was first found until it was gone. If it returns, that is a new row."""

    class State(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        MAINTENANCE = "maintenance", "In maintenance"
        RESOLVED = "resolved"

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="findings")
    device = models.ForeignKey(Device, models.CASCADE, related_name="findings")
    port = models.ForeignKey(Port, models.SET_NULL, null=True, related_name="findings")
    port_name = models.TextField(blank=True, help_text="Empty when the finding concerns the whole device.")
    code = models.CharField(max_length=40)
    subject = models.TextField(blank=True, help_text="Tells apart findings of one code at one place.")
    severity = models.CharField(max_length=10, choices=[(each.value, each.title()) for each in Severity])
    state = models.CharField(max_length=12, choices=State, default=State.OPEN)
    summary = models.TextField()
    expected = models.TextField(blank=True)
    actual = models.TextField(blank=True)
    fix = models.TextField()
    affected = models.JSONField(default=list, help_text="Names of the hosts and targets that suffer.")
    fix_ports = models.JSONField(default=list, help_text="The [device name, port name] pairs to plan for.")
    read_at = models.DateTimeField(null=True, help_text="When the values were read.")
    unconfirmed = models.TextField(blank=True, help_text="Why the check could not run again, if so.")
    opened_at = models.DateTimeField()
    resolved_at = models.DateTimeField(null=True)
    acknowledged_by = models.CharField(max_length=150, blank=True)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_note = models.TextField(blank=True)
    accepted_by = models.CharField(max_length=150, blank=True)
    accepted_reason = models.TextField(blank=True)
    accepted_until = models.DateTimeField(null=True)

    objects = FindingQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["fabric", "state"])]

    def __str__(self) -> str:
        return f"{self.definition.title} on {self.place}"

    def get_absolute_url(self) -> str:
        return reverse("finding", args=[self.pk])

    @property
    def definition(self) -> Check:
        return CHECKS.get(self.code) or Check(self.code, self.code, "This check no longer exists.")

    @property
    def place(self) -> str:
        return f"{self.device} {self.port_name}".strip()

    def state_at(self, now: datetime, *, in_maintenance: bool) -> "Finding.State":
        if self.resolved_at:
            return self.State.RESOLVED
        if self.accepted_until and self.accepted_until > now:
            return self.State.ACCEPTED
        return self.State.MAINTENANCE if in_maintenance else self.State.OPEN


class Evaluation(models.Model):
    """A fabric's latest evaluation."""

    fabric = models.OneToOneField(Fabric, models.CASCADE, primary_key=True, related_name="evaluation")
    at = models.DateTimeField()
    # Faults that were seen and are not findings yet, as [key, when first seen].
    suspects = models.JSONField(default=list)
    # Counters from before this moment describe settings that have since been changed.
    settled_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"evaluation of fabric {self.pk}"


class DeviceResults(models.Model):
    """How each check ended on a device in the latest evaluation. Read it through `telemetry.health`."""

    FABRIC_LOOKUP = "device__fabric_id"

    device = models.OneToOneField(Device, models.CASCADE, primary_key=True, related_name="results")
    # Each code to [outcome, reason].
    outcomes = models.JSONField()
    passed = models.PositiveIntegerField()
    not_checked = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"check results of device {self.pk}"


class MaintenanceQuerySet(models.QuerySet["Maintenance"]):
    def current(self) -> "MaintenanceQuerySet":
        return self.filter(until__gt=timezone.now())


class Maintenance(models.Model):
    FABRIC_LOOKUP = "device__fabric_id"

    device = models.OneToOneField(Device, models.CASCADE, related_name="maintenance")
    reason = models.TextField()
    started_by = models.CharField(max_length=150)
    until = models.DateTimeField()

    objects = MaintenanceQuerySet.as_manager()

    class Meta:
        ordering = ["until", "id"]

    def __str__(self) -> str:
        return f"maintenance of {self.device}"
