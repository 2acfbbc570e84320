"""The processes of an installation, on whichever host, and the fabrics that each worker serves."""

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

DEFAULT_GROUP = "default"
GROUP_NAME = r"\A[a-z0-9][a-z0-9-]*\Z"


class Process(models.Model):
    """Each process keeps its own row fresh."""

    token = models.CharField(max_length=32, unique=True)
    host = models.CharField(max_length=255)
    pid = models.BigIntegerField()
    roles = models.JSONField(help_text="Any of web, worker and scheduler.")
    groups = models.JSONField(help_text="The worker groups whose fabrics it serves.")
    version = models.CharField(max_length=40)
    newest_keys = models.CharField(max_length=64)
    started_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["host", "pid"]
        verbose_name_plural = "processes"

    def __str__(self) -> str:
        return f"{' and '.join(self.roles)} on {self.host}"


def own_groups() -> list[str]:
    """This process talks to a fabric's devices only if the fabric's `worker_group` is one of these."""
    groups: list[str] = settings.WORKER_GROUPS
    return groups


def live() -> models.QuerySet[Process]:
    return Process.objects.filter(expires_at__gt=Now())


def served_groups() -> set[str]:
    return {group for groups in live().values_list("groups", flat=True) for group in groups}
