"""Tests that somebody asked for."""

from django.db import models
from django.urls import reverse

from inventory.models import Device, Fabric, Network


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
