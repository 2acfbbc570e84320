from datetime import datetime

from django.db import models
from django.urls import reverse
from django.utils import timezone

from inventory.models import Device, Fabric, Network, Port
from lossless.checks.catalogue import CHECKS, Check
from lossless.findings import Severity


class FindingQuerySet(models.QuerySet["Finding"]):
    def open(self) -> "FindingQuerySet":
        return self.filter(state=Finding.State.OPEN)

    def unresolved(self) -> "FindingQuerySet":
        return self.filter(resolved_at=None)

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


# The poller writes the tables below in batches. They have no foreign key constraints, so that a device
# removed in mid-poll cannot fail the batch of all the others. Pruning removes what that leaves behind.


class Layout(models.Model):
    """Which counter each place of a packed row holds. Devices with the same ports share one."""

    digest = models.CharField(max_length=64, primary_key=True)
    # [port name, [counter names]], in the order of the row.
    ports = models.JSONField()

    def __str__(self) -> str:
        return self.digest


class Note(models.TextChoices):
    """Why some or all of a reading is a gap."""

    BASELINE = "baseline", "First reading"
    MISSED = "missed", "Polls missed"
    REBOOT = "reboot", "Rebooted, counters reset"
    RESET = "reset", "Counters reset"
    IMPOSSIBLE = "impossible", "Reading above line speed, discarded"


class Sample(models.Model):
    """How much all of a device's counters rose in one poll, or in one period of a roll-up."""

    device = models.ForeignKey(Device, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    period = models.PositiveIntegerField(help_text="In seconds. 0 for a single poll.")
    at = models.DateTimeField(help_text="The end of the time covered.")
    seconds = models.FloatField()
    layout = models.CharField(max_length=64)
    note = models.CharField(max_length=10, choices=Note, blank=True)
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["device", "period", "at"])]

    def __str__(self) -> str:
        return f"sample of device {self.device_id} at {self.at}"


class Poll(models.Model):
    """A device's latest reading, and why there is no later one."""

    FABRIC_LOOKUP = "device__fabric_id"

    device = models.OneToOneField(
        Device, models.CASCADE, primary_key=True, db_constraint=False, related_name="poll"
    )
    at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)
    layout = models.CharField(max_length=64, blank=True)
    note = models.CharField(max_length=10, choices=Note, blank=True)
    data = models.BinaryField(default=b"")
    problems = models.JSONField(default=list)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"latest poll of device {self.pk}"


class PortRates(models.Model):
    """A port's main rates per second at its device's latest poll. Null is not reported, or a gap."""

    FABRIC_LOOKUP = "port__device__fabric_id"

    port = models.OneToOneField(
        Port, models.CASCADE, primary_key=True, db_constraint=False, related_name="rates"
    )
    rx_bytes = models.FloatField(null=True)
    tx_bytes = models.FloatField(null=True)
    rx_pause = models.FloatField(null=True)
    tx_pause = models.FloatField(null=True)
    ecn_marks = models.FloatField(null=True)
    cnp = models.FloatField(null=True)
    drops = models.FloatField(null=True)
    errors = models.FloatField(null=True)

    def __str__(self) -> str:
        return f"rates of port {self.pk}"


class Reboot(models.Model):
    device = models.ForeignKey(Device, models.CASCADE, db_constraint=False, related_name="reboots")
    at = models.DateTimeField()

    class Meta:
        ordering = ["-at"]

    def __str__(self) -> str:
        return f"reboot of device {self.device_id} at {self.at}"


class Diagnostic(models.Model):
    """One test that somebody asked a host to run."""

    class Kind(models.TextChoices):
        PING = "ping", "Don't-fragment pings"
        BANDWIDTH = "bandwidth", "RDMA read bandwidth"
        LATENCY = "latency", "RDMA read latency"
        BUNDLE = "bundle", "Diagnostics bundle"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="diagnostics")
    kind = models.CharField(max_length=10, choices=Kind)
    source = models.ForeignKey(Device, models.CASCADE, related_name="+", help_text="The host that runs it.")
    destination = models.ForeignKey(Device, models.CASCADE, null=True, related_name="+")
    network = models.ForeignKey(Network, models.SET_NULL, null=True, related_name="+")
    seconds = models.PositiveSmallIntegerField(help_text="How long a bandwidth test reads.")
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    summary = models.TextField(blank=True)
    figures = models.JSONField(default=dict)
    transcript = models.TextField(blank=True)
    is_baseline = models.BooleanField(default=False)
    baseline_figures = models.JSONField(default=dict, help_text="Those of the baseline when this one ran.")
    requested_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        ends = f"from {self.source} to {self.destination}" if self.destination else f"of {self.source}"
        return f"{self.get_kind_display()} {ends}"

    def get_absolute_url(self) -> str:
        return reverse("diagnostic", args=[self.pk])

    @property
    def measures_rdma(self) -> bool:
        return self.kind in (self.Kind.BANDWIDTH, self.Kind.LATENCY)

    @property
    def can_be_baseline(self) -> bool:
        return self.measures_rdma and self.status == self.Status.SUCCEEDED and self.network_id is not None

    def same_test(self) -> models.QuerySet["Diagnostic"]:
        """Every run of this kind between these two ends in this network."""
        same = ("kind", "source_id", "destination_id", "network_id")
        return Diagnostic.objects.filter(**{name: getattr(self, name) for name in same})
