"""What joins two ports, and what is meant to."""

from django.db import models

from inventory.models.devices import Port
from inventory.models.fabrics import Fabric
from inventory.validators import one_line


class Link(models.Model):
    """A cable that paths are traced over: one that LLDP showed, or else a planned one.

    One that LLDP showed is kept while the link is down, until a port is seen elsewhere.
    """

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="links")
    a = models.OneToOneField(Port, models.CASCADE, related_name="link_as_a")
    b = models.OneToOneField(Port, models.CASCADE, related_name="link_as_b")
    observed = models.BooleanField(default=False, editable=False, help_text="Seen by LLDP, not just entered.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.a} to {self.b}"


class PlannedCable(models.Model):
    """Where a cable belongs, whatever LLDP shows. `a` is the port with the lower id, as in a link."""

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="planned_cables")
    a = models.OneToOneField(Port, models.CASCADE, related_name="plan_as_a")
    b = models.OneToOneField(Port, models.CASCADE, related_name="plan_as_b")
    label = models.CharField(
        max_length=100, blank=True, validators=[one_line], help_text="What is written on the cable."
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.a} to {self.b}"
