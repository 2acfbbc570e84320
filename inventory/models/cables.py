"""What joins two ports."""

from django.db import models

from inventory.models.devices import Port
from inventory.models.fabrics import Fabric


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
