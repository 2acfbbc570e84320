"""Where alerts go, and what became of each."""

import uuid

from django.db import models
from django.urls import reverse

from core import encryption
from inventory.models import Fabric
from inventory.validators import between, host_name_or_address, one_line
from telemetry.models.findings import Finding


@encryption.sealed("secrets")
class Destination(models.Model):
    class Kind(models.TextChoices):
        EMAIL = "email"
        SLACK = "slack"
        TEAMS = "teams", "Microsoft Teams"
        PAGERDUTY = "pagerduty", "PagerDuty"
        SYSLOG = "syslog"
        WEBHOOK = "webhook"

    class Threshold(models.TextChoices):
        CRITICAL = "critical", "Critical only"
        WARNING = "warning", "Warning and critical"
        INFO = "info", "All"
        NONE = "none", "None"

    class Transport(models.TextChoices):
        STARTTLS = "starttls", "STARTTLS"
        TLS = "tls", "TLS"
        TCP = "tcp", "TCP, unencrypted"
        UDP = "udp", "UDP, unencrypted"

    name = models.CharField(max_length=100, validators=[one_line])
    kind = models.CharField(max_length=10, choices=Kind)
    fabric = models.ForeignKey(
        Fabric, models.CASCADE, null=True, blank=True, related_name="+", help_text="Null for every fabric."
    )
    severity = models.CharField(
        max_length=10,
        choices=Threshold,
        default=Threshold.WARNING,
        help_text="The mildest severity of finding that is sent.",
    )
    changes = models.BooleanField(default=False, help_text="Also send each new status of a change.")
    enabled = models.BooleanField(default=True, help_text="While off, nothing is sent.")
    portal_url = models.CharField(
        max_length=200,
        blank=True,
        validators=[one_line],
        help_text="Where readers reach this portal. Left empty, messages have no link.",
    )
    host = models.CharField(max_length=253, blank=True, validators=[host_name_or_address])
    port = models.PositiveIntegerField(null=True, blank=True, validators=between(1, 65_535))
    transport = models.CharField(max_length=10, choices=Transport, blank=True)
    username = models.CharField(max_length=200, blank=True, validators=[one_line])
    sender = models.EmailField(blank=True)
    recipients = models.CharField(
        max_length=2000, blank=True, validators=[one_line], help_text="Separated by commas."
    )
    secrets = models.TextField(editable=False)
    # Findings above this id have not been looked at, so even a resolved one is news.
    seen_finding = models.BigIntegerField(default=0, editable=False)

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("destination", args=[self.pk])

    @property
    def addresses(self) -> list[str]:
        return self.recipients.replace(",", " ").replace(";", " ").split()


class Announcement(models.Model):
    """A finding that a destination has been told of, until it is told of the end."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="announcements")
    # No constraint: when a device is removed with its findings, their end must still be told.
    finding = models.ForeignKey(Finding, models.DO_NOTHING, db_constraint=False, related_name="+")
    alert = models.UUIDField(db_index=True, help_text="Shared by the findings that were told together.")
    severity = models.CharField(max_length=10)
    silenced = models.BooleanField(default=False, help_text="Since accepted, or put in maintenance.")
    document = models.JSONField()

    class Meta:
        unique_together = [("destination", "finding")]

    def __str__(self) -> str:
        return f"finding {self.finding_id} at destination {self.destination_id}"


class Delivery(models.Model):
    """One message for one destination. The pending ones are its queue, and the rest its log."""

    class Event(models.TextChoices):
        OPENED = "alert.opened", "Opened"
        WORSENED = "alert.worsened", "Worsened"
        RESUMED = "alert.resumed", "Still open"
        PARTLY_RESOLVED = "alert.partly_resolved", "Partly resolved"
        RESOLVED = "alert.resolved", "Resolved"
        CHANGE = "change.status", "Change"
        TEST = "test", "Test"

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    FABRIC_LOOKUP = "destination__fabric_id"

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    message_id = models.UUIDField(default=uuid.uuid4, help_text="The same in every attempt.")
    event = models.CharField(max_length=24, choices=Event)
    title = models.TextField()
    data = models.JSONField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True, help_text="What went wrong in the latest attempt.")
    created_at = models.DateTimeField()
    next_attempt_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["status", "destination"])]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"delivery {self.pk}"
