"""Where a device is reached, and with what."""

from django.core.validators import RegexValidator
from django.db import models

from core import encryption
from core.models import User
from inventory.models.devices import Device
from inventory.models.fabrics import Fabric
from inventory.validators import between, host_name_or_address, one_line


@encryption.sealed("secrets")
class Credential(models.Model):
    MAX_REJECTIONS = 3

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="credentials")
    name = models.CharField(max_length=100, validators=[one_line])
    username = models.CharField(max_length=200, blank=True, validators=[one_line])
    secrets = models.TextField(editable=False)
    references = models.JSONField(default=dict, blank=True)
    kerberos = models.BooleanField(default=False, help_text="For WinRM, use Kerberos in place of NTLM.")
    jump_host = models.ForeignKey(
        "JumpHost", models.RESTRICT, null=True, blank=True, related_name="credentials"
    )
    stored_by = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    rejections = models.PositiveIntegerField(default=0, editable=False)
    # Whether the latest login with it succeeded.
    proven = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["name", "id"]
        unique_together = [("fabric", "name")]

    def __str__(self) -> str:
        return self.name

    @property
    def suspended(self) -> bool:
        return self.rejections >= self.MAX_REJECTIONS


class JumpHost(models.Model):
    # What an endpoint has fields for.
    protocol, controller, legacy_algorithms, pin_limited_to = "ssh", 1, False, None

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="jump_hosts")
    name = models.CharField(max_length=100, validators=[one_line])
    address = models.CharField(max_length=253, validators=[host_name_or_address])
    port = models.PositiveIntegerField(default=22, validators=between(1, 65_535))
    credential = models.ForeignKey(Credential, models.RESTRICT, related_name="jump_hosts")
    pin = models.CharField(
        max_length=50,
        blank=True,
        validators=[
            RegexValidator(r"\ASHA256:[A-Za-z0-9+/]{43}\Z", "Enter SHA256: and the 43 characters after it.")
        ],
    )
    presented = models.CharField(max_length=200, editable=False, blank=True)
    login_rejected = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["name", "id"]
        unique_together = [("fabric", "name")]

    def __str__(self) -> str:
        return self.name


class Endpoint(models.Model):
    class Protocol(models.TextChoices):
        SSH = "ssh", "SSH"
        WINRM_HTTPS = "winrm_https", "WinRM over HTTPS"
        WINRM_HTTP = "winrm_http", "WinRM over HTTP, with encrypted messages"
        SNMP = "snmp", "SNMP"

    FABRIC_LOOKUP = "device__fabric_id"
    DEFAULT_PORTS = {"ssh": 22, "winrm_https": 5986, "winrm_http": 5985, "snmp": 161}

    device = models.ForeignKey(Device, models.CASCADE, related_name="endpoints")
    controller = models.PositiveSmallIntegerField(default=1, editable=False)
    protocol = models.CharField(max_length=12, choices=Protocol)
    address = models.CharField(max_length=253, validators=[host_name_or_address])
    port = models.PositiveIntegerField(validators=between(1, 65_535))
    credential = models.ForeignKey(Credential, models.PROTECT, related_name="endpoints")
    legacy_algorithms = models.BooleanField(
        default=False, help_text="Allow SHA-1 in SSH, for this device only."
    )
    pin = models.CharField(max_length=200, editable=False, default="")
    presented = models.CharField(max_length=200, editable=False, default="")
    was_pinned = models.BooleanField(default=False, editable=False)
    # A pin that no admin confirmed is good only for credentials that this user stored.
    pin_limited_to = models.BigIntegerField(null=True, editable=False)
    login_rejected = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["controller", "id"]
        unique_together = [("device", "controller")]

    def __str__(self) -> str:
        return f"{self.device} at {self.address}:{self.port}"

    @property
    def fabric_id(self) -> int:
        return self.device.fabric_id

    @property
    def key_waits(self) -> bool:
        return bool(self.presented) and (self.presented != self.pin or self.pin_limited_to is not None)
