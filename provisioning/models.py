from collections import defaultdict
from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse

from inventory import intents
from inventory.models import Device, Fabric
from lossless import readback, steps
from lossless.goals import Goal
from lossless.state import State
from lossless.steps import DevicePlan
from lossless.wording import describe, some
from provisioning.preview import Preview


class Status(models.TextChoices):
    PLANNING = "planning"
    NO_CHANGE = "no_change", "No change"
    PLANNED = "planned"
    APPROVED = "approved"
    SCHEDULED = "scheduled"
    RUNNING = "running"
    WAITING = "waiting"
    APPLIED = "applied"
    APPLIED_UNVERIFIED = "applied_unverified", "Applied, unverified"
    # Nothing was written.
    REFUSED = "refused"
    STALE = "stale"
    CANCELLED = "cancelled"
    FAILED = "failed"
    # Something was.
    ROLLED_BACK = "rolled_back", "Rolled back"
    PARTLY_APPLIED = "partly_applied", "Partly applied"
    INTERRUPTED = "interrupted"


# A change keeps other changes out of its fabric while it is in one of these.
HOLDING = (Status.RUNNING, Status.WAITING, Status.INTERRUPTED)
NOT_STARTED = (Status.PLANNING, Status.PLANNED, Status.APPROVED, Status.SCHEDULED)
UNFINISHED = (Status.WAITING, Status.INTERRUPTED, Status.PARTLY_APPLIED)
REVERTIBLE = (Status.APPLIED, Status.APPLIED_UNVERIFIED, Status.PARTLY_APPLIED)


class Change(models.Model):
    """People are kept by name, so that a change outlives their accounts."""

    BULKY = ("base_intent", "intent", "preview_document")

    fabric = models.ForeignKey(Fabric, models.CASCADE, related_name="changes")
    status = models.CharField(max_length=20, choices=Status, default=Status.PLANNING, db_index=True)
    message = models.TextField(blank=True, help_text="Why it has this status, or what it is doing now.")
    reason = models.TextField(blank=True, max_length=2000)
    ticket = models.CharField(max_length=200, blank=True)
    author = models.CharField(max_length=150)
    reverts = models.ForeignKey("self", models.SET_NULL, null=True, related_name="reverted_by")

    # Both intents are packed as revisions are.
    base_revision = models.PositiveIntegerField()
    base_intent = models.JSONField()
    intent = models.JSONField()
    own_revision = models.PositiveIntegerField(
        null=True, help_text="The current revision once it had started."
    )
    scope = models.JSONField(default=dict)
    preview_document = models.JSONField(default=dict)
    digest = models.CharField(max_length=64, blank=True, help_text="Identifies the exact plan.")

    approver = models.CharField(max_length=150, blank=True)
    approved_at = models.DateTimeField(null=True)
    approved_digest = models.CharField(max_length=64, blank=True)
    approval_reason = models.TextField(blank=True)
    acknowledged = models.JSONField(default=list)

    applied_by = models.CharField(max_length=150, blank=True)
    window_start = models.DateTimeField(null=True)
    window_end = models.DateTimeField(null=True)
    undoing = models.BooleanField(default=False)
    cancel_requested = models.BooleanField(default=False)
    waves_done = models.PositiveIntegerField(default=0)
    written = models.BooleanField(default=False, help_text="Whether any line may have reached a device.")
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Change {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("change", args=[self.pk])

    @cached_property
    def shown_targets(self) -> list["Target"]:
        return list(self.targets.defer(*Target.BULKY))

    @cached_property
    def shown_steps(self) -> list["Step"]:
        return list(self.steps.select_related("target").defer(*(f"target__{name}" for name in Target.BULKY)))

    @property
    def proposed_intent(self) -> dict[str, Any]:
        return intents.unpack(self.fabric, self.intent).model_dump(mode="json")

    @property
    def preview(self) -> Preview:
        return Preview.model_validate(self.preview_document)


class Target(models.Model):
    """One device's part in a change."""

    BULKY = ("before_text", "latest_text", "goal_document")

    change = models.ForeignKey(Change, models.CASCADE, related_name="targets")
    device = models.ForeignKey(Device, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=100)
    # Null when the steps are another change's, turned round, and so did not come from the planner.
    goal_document = models.JSONField(null=True)
    # The device as planned against, and as this change last read it.
    before_text = models.TextField()
    latest_text = models.TextField()
    edited_by_others = models.BooleanField(default=False)
    condition = models.TextField(
        blank=True, help_text="The device as read after the change stopped, in words."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def goal(self) -> Goal | None:
        return None if self.goal_document is None else Goal.model_validate(self.goal_document)

    def replanned(self, state: State) -> DevicePlan | None:
        """What the planner would do from a state, if the steps came from it."""
        if self.device is None or self.goal is None:
            return None
        if gone := self.goal.ports.keys() - state.port_by_name.keys():
            return DevicePlan(refusals=(f"It no longer reports {some(gone)}.",))
        return self.device.driver.plan_goal(state, self.goal)

    def is_same_device(self, state: State) -> bool:
        """Whether a read is of the hardware and version that the steps were written for."""
        return (state.serial, state.version) == (self.before.serial, self.before.version)

    @cached_property
    def before(self) -> State:
        return State.model_validate_json(self.before_text)

    @property
    def latest(self) -> State:
        return State.model_validate_json(self.latest_text)


class Step(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        WAITING = "waiting"
        SENT = "sent"
        VERIFIED = "verified"
        UNVERIFIED = "unverified"
        FAILED = "failed"
        INTERRUPTED = "interrupted"
        UNDOING = "undoing"
        UNDONE = "undone"
        UNDO_FAILED = "undo_failed", "Undo failed"

    change = models.ForeignKey(Change, models.CASCADE, related_name="steps")
    target = models.ForeignKey(Target, models.CASCADE, related_name="steps")
    number = models.PositiveIntegerField()
    wave = models.PositiveIntegerField()
    stage = models.PositiveIntegerField()
    document = models.JSONField()
    status = models.CharField(max_length=12, choices=Status, default=Status.PENDING)
    # How many of its edits may be in effect. Written before each line is sent.
    edits_applied = models.PositiveIntegerField(default=0)
    # Whether the last of those was sent, or undone, without a good reply.
    in_doubt = models.BooleanField(default=False)
    # The device's configuration digest before this step's wave, which an undo has to get back to.
    digest_before = models.CharField(max_length=64, blank=True)
    transcript = models.TextField(blank=True)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["change_id", "number"]

    def __str__(self) -> str:
        return f"Step {self.number} on {self.target.name}: {self.plan.title}"

    @cached_property
    def plan(self) -> steps.Step:
        return steps.Step.model_validate(self.document)

    @property
    def touched(self) -> bool:
        """Whether any of it may be in effect on the device."""
        return self.status not in (self.Status.PENDING, self.Status.UNDONE)

    @property
    def complete(self) -> bool:
        return self.status in (self.Status.SENT, self.Status.VERIFIED, self.Status.UNVERIFIED)

    @property
    def before(self) -> dict[str, str]:
        return self._described[0]

    @property
    def after(self) -> dict[str, str]:
        return self._described[1]

    @cached_property
    def _described(self) -> tuple[dict[str, str], dict[str, str]]:
        """Each setting's two values in words. Ports on which it moves alike share an entry."""
        ports = defaultdict(list)
        for (port, setting), move in readback.moves_of(self.plan).items():
            ports[readback.label_of(setting), *(describe(setting, value) for value in move)].append(port)
        labelled = {
            f"{label} on {some(names, 3)}" if any(names) else label: values
            for (label, *values), names in ports.items()
        }
        return {key: each[0] for key, each in labelled.items()}, {
            key: each[1] for key, each in labelled.items()
        }

    @property
    def closing_sent(self) -> bool:
        """Whether the last line that was sent was the step's last."""
        sent = [line for line in self.transcript.splitlines() if line.startswith("> ")]
        return sent[-1:] == [f"> {line}" for line in self.plan.closing[-1:]]

    @property
    def commands(self) -> list[str]:
        return self.plan.indented_script()

    @property
    def undo_commands(self) -> list[str]:
        return self.plan.inverse().indented_script() if self.plan.can_undo else []


class ProvenRelease(models.Model):
    """A platform version on which a write has been verified. Any other gets a canary first."""

    platform = models.CharField(max_length=20)
    version = models.TextField()

    class Meta:
        unique_together = [("platform", "version")]

    def __str__(self) -> str:
        return f"{self.platform} {self.version}"


class IdempotencyKey(models.Model):
    user = models.ForeignKey("core.User", models.CASCADE, related_name="+")
    key = models.CharField(max_length=200)
    request_digest = models.CharField(max_length=64)
    change = models.ForeignKey(Change, models.CASCADE, related_name="+")

    class Meta:
        unique_together = [("user", "key")]

    def __str__(self) -> str:
        return self.key
