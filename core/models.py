"""Accounts, grants, jobs, leases and the audit log.

Fabrics belong to a higher app, so rows here name theirs by a plain id. That also lets audit
records outlive what they describe.
"""

from typing import Any, NoReturn

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from core import encryption


class User(AbstractUser):
    # The issuer and subject by which the identity provider knows this user. None for a local account.
    provider_identity = models.TextField(null=True, unique=True, editable=False)  # noqa: DJ001

    @property
    def is_local(self) -> bool:
        return self.provider_identity is None


@encryption.sealed("secret")
class SecondFactor(models.Model):
    """A local account's authenticator app."""

    user = models.OneToOneField(User, models.CASCADE, related_name="second_factor")
    secret = models.TextField()
    last_step = models.BigIntegerField(help_text="The period of the latest code used, which is then spent.")
    recovery_digests = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"second factor of {self.user}"


class Guess(models.Model):
    """A password or code that was wrong, or is still being checked."""

    kind = models.CharField(max_length=10)
    account = models.CharField(max_length=64, db_index=True, help_text="A keyed hash of the name given.")
    origin = models.CharField(max_length=50, db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"guess from {self.origin}"


class Token(models.Model):
    """Acts as its user, within its own limits."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=128, unique=True)
    writes = models.BooleanField(default=True)
    fabric_ids = models.JSONField(null=True, blank=True, help_text="Empty for every fabric.")
    created = models.DateTimeField(default=timezone.now)
    expiry = models.DateTimeField(null=True, blank=True)
    made_with = models.ForeignKey(
        "self", models.SET_NULL, null=True, editable=False, related_name="offspring"
    )

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name or f"token {self.pk}"

    @property
    def expired(self) -> bool:
        return self.expiry is not None and self.expiry <= timezone.now()


class Role(models.TextChoices):
    VIEWER = "viewer"
    RESPONDER = "responder"
    OPERATOR = "operator"
    APPROVER = "approver"
    ADMIN = "admin"


class Grant(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="grants")
    role = models.CharField(max_length=10, choices=Role)
    fabric_id = models.BigIntegerField(null=True, blank=True, help_text="Empty for every fabric.")
    from_provider = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"


class Lease(models.Model):
    name = models.CharField(max_length=400, primary_key=True)
    holder = models.CharField(max_length=32, db_index=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Job(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        INTERRUPTED = "interrupted"

    kind = models.CharField(max_length=40)
    fabric_id = models.BigIntegerField(db_index=True)
    subject_id = models.BigIntegerField(help_text="The device, change or fabric that the job is about.")
    requested_by = models.CharField(max_length=150, blank=True, help_text="Empty for scheduled work.")
    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    error_kind = models.CharField(max_length=20, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    not_before = models.DateTimeField()
    announced_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["status"]), models.Index(fields=["kind", "subject_id"])]

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"

    @property
    def finished(self) -> bool:
        return self.status not in (self.Status.QUEUED, self.Status.RUNNING)


def _append_only(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("Audit records can only be appended.")


class AuditQuerySet(models.QuerySet["AuditRecord"]):
    update = delete = _append_only


# PostgreSQL refuses a long value in an index. SQLite uses one only if the query has the same literals.
START_OF_OBJECT_NAME = models.Func("object_name", template="SUBSTR(%(expressions)s, 1, 200)")


class AuditRecord(models.Model):
    # For the actions whose own names would not tell a reader what happened.
    TITLES = {
        "device.changed_outside": "Changed outside the portal",
        "intent.revised": "Design edited",
        "link.discovered": "Cable discovered",
        "link.created": "Cable added",
        "link.deleted": "Cable removed",
        "jumphost.created": "Jump host added",
        "jumphost.updated": "Jump host edited",
        "jumphost.deleted": "Jump host removed",
        "jumphost.login_rejected": "Jump host rejected the login",
        "grant.created": "Role granted",
        "grant.deleted": "Role revoked",
    }

    id = models.BigIntegerField(primary_key=True, help_text="Consecutive, from 1.")
    at = models.DateTimeField(db_index=True)
    actor = models.CharField(max_length=150, db_index=True)
    address = models.CharField(max_length=45, blank=True)
    action = models.CharField(max_length=60, db_index=True)
    fabric_id = models.BigIntegerField(null=True)
    device_id = models.BigIntegerField(null=True, db_index=True)
    change_id = models.BigIntegerField(null=True, db_index=True)
    object_type = models.CharField(max_length=40, blank=True)
    object_id = models.BigIntegerField(null=True)
    object_name = models.TextField(blank=True)
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)
    detail = models.TextField(blank=True, help_text="A message, or a transcript of commands and replies.")
    previous_mac = models.CharField(max_length=64, blank=True)
    mac = models.CharField(max_length=64)

    objects = AuditQuerySet.as_manager()
    save = delete = _append_only

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["fabric_id", "-id"]),
            models.Index(fields=["object_type", "-id"]),
            models.Index(START_OF_OBJECT_NAME, "id", name="core_audit_by_object_name"),
        ]

    def __str__(self) -> str:
        return f"audit record {self.pk}"

    @property
    def title(self) -> str:
        return self.TITLES.get(self.action) or self.action.replace(".", " ").replace("_", " ").capitalize()


class AuditHead(models.Model):
    """The one row that says where the chain ends. Locking it puts audited actions in order."""

    last_id = models.BigIntegerField(default=0)
    mac = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return f"audit head at {self.last_id}"
