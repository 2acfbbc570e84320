"""Devices that are managed together."""

from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse

from core.processes import DEFAULT_GROUP, GROUP_NAME, served_groups
from inventory.validators import between, one_line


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
    worker_group = models.CharField(
        max_length=40,
        default=DEFAULT_GROUP,
        validators=[RegexValidator(GROUP_NAME, "Use lower-case letters, digits and hyphens.")],
        help_text="Only workers of this group talk to the fabric's devices.",
    )
    # Two changes could each take one side down, so a fabric runs one at a time.
    active_change = models.BigIntegerField(null=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("fabric", args=[self.pk])

    @property
    def is_unserved(self) -> bool:
        return self.worker_group not in served_groups()
