"""A fabric's intent."""

from django.db import models
from django.urls import reverse

from inventory.models.devices import Port
from inventory.models.fabrics import Fabric
from lossless import intent, profile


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
