"""Counter history, and the latest rates."""

from django.db import models

from inventory.models import Device, Port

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
    holds_until = models.DateTimeField(
        null=True, help_text="When the next totals are due, if the device updates them only now and then."
    )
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
    load = models.FloatField(null=True, help_text="The busier direction's share of line speed, from 0 to 1.")

    def __str__(self) -> str:
        return f"rates of port {self.pk}"


class Reboot(models.Model):
    device = models.ForeignKey(Device, models.CASCADE, db_constraint=False, related_name="reboots")
    at = models.DateTimeField()

    class Meta:
        ordering = ["-at"]

    def __str__(self) -> str:
        return f"reboot of device {self.device_id} at {self.at}"
