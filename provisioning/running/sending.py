"""Sends one step, or its undo, a line at a time. Each line is recorded before it is sent."""

from contextlib import suppress
from typing import Any

from drivers.errors import DeviceError, PermissionDenied, Rejected
from drivers.redaction import redact
from provisioning.fleet import Fleet
from provisioning.models import Step
from provisioning.running.journal import Journal

LONGEST_REPLY_KEPT = 4000


class Sender:
    """A rejection is an answer. Any other `DeviceError` leaves the last line's outcome unknown."""

    def __init__(self, journal: Journal, fleet: Fleet, step: Step) -> None:
        self._journal, self._fleet, self._step = journal, fleet, step
        self._name = step.target.name
        self._transcript = step.transcript
        self._start = len(step.transcript)

    def forward(self, first_edit: int, *, doubted: bool) -> None:
        """Stop at the first rejected line, and leave the step `sent`, `failed` or `interrupted`.

        A `doubted` first edit may be in effect already, so its rejection proves nothing.
        """
        step = self._step
        applied, in_doubt = first_edit, False
        try:
            self._fleet.channel(self._name)
            for line in step.plan.script(range(first_edit, len(step.plan.edits))):
                applied, in_doubt = (applied, False) if line.edit is None else (line.edit + 1, True)
                tolerated = (Rejected,) if doubted and line.edit == first_edit else ()
                with suppress(*tolerated):
                    self._send(
                        line.text, status=Step.Status.RUNNING, edits_applied=applied, in_doubt=in_doubt
                    )
        except (Rejected, PermissionDenied) as error:
            self._abort()
            self._end(Step.Status.FAILED, error)
        except DeviceError as error:
            self._end(Step.Status.INTERRUPTED, error)
        else:
            self._end(Step.Status.SENT, None, edits_applied=len(step.plan.edits), in_doubt=False, error="")

    def backward(self) -> bool:
        """Undo as much as may have been applied. Returns False if the connection was lost.

        An undo line may be rejected because its edit never took, so this carries on with the next
        edit. Only the read afterwards says whether the device is restored.
        """
        step, count = self._step, self._step.edits_applied
        inverse = step.plan.inverse(count)
        self._transcript += "--- undo ---\n"
        first, rejection = 0, None
        while first <= count:
            reached = first - 1
            try:
                for line in inverse.script(range(first, count)):
                    reached = reached if line.edit is None else line.edit
                    # Progress counts only while nothing is rejected, or another try would skip that line.
                    left = count - max(reached, 0) if rejection is None else step.edits_applied
                    self._send(line.text, status=Step.Status.UNDOING, edits_applied=left, in_doubt=True)
                break
            except (Rejected, PermissionDenied) as error:
                rejection = rejection or error
                self._abort()
                # With no edit left, one more pass still sends the closing lines, such as a restart.
                first = max(reached, first) + 1
            except DeviceError as error:
                self._end(Step.Status.UNDOING, error)
                return False
        # No read can show this undo, so its acceptance is all that there is to go by.
        accepted = {"edits_applied": 0} if step.plan.sent_effect and not rejection else {}
        self._end(Step.Status.UNDOING, rejection, **accepted)
        return True

    def _send(self, line: str, **progress: Any) -> None:
        # Logging in can outlast the lease, so it comes before the record that proves the lease.
        channel = self._fleet.channel(self._name)
        self._transcript += f"> {line}\n"
        self._journal.mark(self._step, transcript=self._transcript, **progress)
        try:
            reply = self._fleet.devices[self._name].driver.send(channel, line)
        except Rejected as error:
            self._note(error.reply)
            raise
        except DeviceError as error:
            self._note(f"({error})")
            raise
        self._note(reply)

    def _note(self, reply: str) -> None:
        if reply := redact(reply).strip()[:LONGEST_REPLY_KEPT]:
            self._transcript += f"{reply}\n"

    def _abort(self) -> None:
        """Leave no candidate configuration behind, and no session in a mode that the next line would misread."""
        for line in self._step.plan.abort:
            with suppress(DeviceError):
                self._send(line)
        self._fleet.hang_up(self._name)

    def _end(self, status: Step.Status, problem: Exception | None, **progress: Any) -> None:
        if problem:
            self._fleet.hang_up(self._name)
            # Messages go on after it, and a device seldom ends its own with a full stop.
            progress["error"] = f"{redact(str(problem))[:LONGEST_REPLY_KEPT].rstrip().removesuffix('.')}."
        self._journal.mark_and_audit(
            self._step, status, since=self._start, transcript=self._transcript, **progress
        )
