"""Uploaded spreadsheets on their way in."""

from django.db import models
from django.urls import reverse

from core import encryption
from inventory.models.fabrics import Fabric
from inventory.models.logins import Credential


class Import(models.Model):
    """Files that are checked and previewed, and then imported whole or not at all."""

    class Status(models.TextChoices):
        CHECKING = "checking"
        INVALID = "invalid"
        READY = "ready"
        IMPORTING = "importing"
        IMPORTED = "imported"
        FAILED = "failed"

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="imports")
    name = models.TextField(help_text="The names of the files.")
    author = models.CharField(max_length=150)
    credential = models.ForeignKey(
        Credential,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="For devices that have an address and no credential.",
    )
    status = models.CharField(max_length=10, choices=Status, default=Status.CHECKING)
    created_at = models.DateTimeField(auto_now_add=True)
    rows = models.PositiveIntegerField(default=0)
    rows_checked = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True, help_text="Why nothing was imported, where no row is to blame.")
    counts = models.JSONField(default=dict)
    notes = models.JSONField(default=list)
    # What the preview showed. The import is refused if it would now do anything else.
    digest = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.pk])

    @property
    def busy(self) -> bool:
        return self.status in (self.Status.CHECKING, self.Status.IMPORTING)


@encryption.sealed("files")
class ImportContent(models.Model):
    """The large parts of an import, which lists and progress reports do not need."""

    upload = models.OneToOneField(Import, models.CASCADE, primary_key=True, related_name="content")
    # Encrypted, since a sheet may have a column of passwords, and dropped as soon as they are read.
    files = models.TextField(blank=True)
    # The cells of the columns that are imported.
    tables = models.JSONField(default=list)
    # The preview: each problem, or else each alteration.
    lines = models.JSONField(default=list)
    # Whoever asked for the work that a job is to do.
    user_id = models.BigIntegerField(null=True)
    address = models.CharField(max_length=45, blank=True)

    def __str__(self) -> str:
        return f"content of import {self.pk}"
