"""Swapping a device for a spare, and ports that change their names."""

from django.db import models
from django.urls import reverse

from inventory.models.devices import Device, Port
from lossless import state


class Replacement(models.Model):
    """The spare takes over the device's row, so that its history, networks and cable plan stay."""

    FABRIC_LOOKUP = "device__fabric_id"

    device = models.ForeignKey(Device, models.CASCADE, related_name="replacements")
    reason = models.TextField()
    started_by = models.CharField(max_length=150)
    started_at = models.DateTimeField(auto_now_add=True)
    old_read_at = models.DateTimeField(help_text="When the old device was last read.")
    old_text = models.TextField()
    old_cables = models.JSONField(help_text="Each is a port, the far device and port, and a label.")
    confirmed_at = models.DateTimeField(null=True, help_text="When the spare was accepted.")
    change_id = models.BigIntegerField(null=True, help_text="The latest change planned for it.")
    ended_at = models.DateTimeField(null=True)
    completed = models.BooleanField(default=False, help_text="Whether it ended with every check passed.")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["device"], condition=models.Q(ended_at=None), name="one_open_replacement"
            )
        ]

    def __str__(self) -> str:
        return f"replacement of {self.device}"

    def get_absolute_url(self) -> str:
        return reverse("replacement", args=[self.pk])

    @property
    def fabric_id(self) -> int:
        return self.device.fabric_id

    @property
    def old_state(self) -> state.State:
        return state.State.model_validate_json(self.old_text)


class FormerName(models.Model):
    """Counter history is kept by port name, so this is what joins it across a rename."""

    FABRIC_LOOKUP = "port__device__fabric_id"

    port = models.ForeignKey(Port, models.CASCADE, related_name="former_names")
    name = models.TextField()
    until = models.DateTimeField()

    class Meta:
        ordering = ["until", "id"]

    def __str__(self) -> str:
        return self.name
