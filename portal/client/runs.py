"""Takes a fabric's file through planning, approval and its run, and says how that ended."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import click

from portal.client.connection import Declined, Portal
from portal.commands.files import printable


class Result(IntEnum):
    """Each value is an exit code. 1 is left for a portal that cannot be used."""

    NO_CHANGE = 0
    INVALID = 2
    CHANGES = 3
    REFUSED = 4
    PARTLY_APPLIED = 5
    WAITING = 6
    ROLLED_BACK = 7
    UNVERIFIED = 8


_BY_STATUS = {
    "applied": Result.CHANGES,
    "applied_unverified": Result.UNVERIFIED,
    "rolled_back": Result.ROLLED_BACK,
    "partly_applied": Result.PARTLY_APPLIED,
    "interrupted": Result.PARTLY_APPLIED,
    **dict.fromkeys(("refused", "stale", "cancelled", "failed"), Result.REFUSED),
}
_DONE_STEPS = ("sent", "verified", "unverified")


@dataclass
class Run:
    portal: Portal
    timeout_seconds: float
    # The portal's answer to the file, with the change as last seen.
    answer: dict[str, Any] = field(default_factory=dict)
    message: str = ""
    errors: dict[str, list[str]] = field(default_factory=dict)
    _began: float = field(default_factory=time.monotonic)
    _said: str = ""

    @property
    def change(self) -> Any:
        return self.answer.get("change")

    def plan(self, request: dict[str, Any]) -> Result:
        try:
            self.answer = self.portal.post("fabric-files/plan/", request)
        except Declined as error:
            return self._declined(error)
        differs = Result.CHANGES if self.answer["differences"] else Result.NO_CHANGE
        if not self.change:
            return Result.REFUSED if self.answer["unread"] and differs == Result.NO_CHANGE else differs
        status = self._follow(["planning"])
        return {"no_change": differs, "planned": Result.CHANGES}.get(status, self._by_status())

    def apply(self, request: dict[str, Any], *, key: str, acknowledge: Collection[str], wait: bool) -> Result:
        try:
            self.answer = self.portal.post("fabric-files/apply/", request, key)
            result = self._carry_out(acknowledge, wait)
        except Declined as error:
            result = self._declined(error)
        return Result.PARTLY_APPLIED if result == Result.REFUSED and self.answer.get("stored") else result

    def _carry_out(self, acknowledge: Collection[str], wait: bool) -> Result:
        differs = Result.CHANGES if self.answer["differences"] else Result.NO_CHANGE
        if not self.change:
            return Result.REFUSED if self.answer["unread"] else differs
        if self._follow(["planning"]) == "no_change":
            if any(each["kind"] == "intent" for each in self.answer["differences"]):
                self._act("apply")
            return differs
        if self.change["status"] == "planned" and not self.answer["second_approver"]:
            self._act("approve", digest=self.change["digest"])
        if self._follow(["planned"] if wait else []) == "approved":
            asked = {each["code"] for each in self.change["preview"]["acknowledgements"]}
            self._act("apply", acknowledge=sorted(asked.intersection(acknowledge)))
        self._follow(["running", "scheduled", "waiting"] if wait else ["running"])
        return self._by_status()

    def _act(self, verb: str, **body: Any) -> None:
        before = self.change["status"]
        try:
            self.answer["change"] = self.portal.post(f"changes/{self.change['id']}/{verb}/", body)
        except Declined as error:
            # A second pipeline with the same file may just have done it.
            if error.code != "conflict" or self._refresh() == before:
                raise

    def _refresh(self) -> str:
        self.answer["change"] = self.portal.get(f"changes/{self.change['id']}/")
        return str(self.change["status"])

    def _follow(self, statuses: Collection[str]) -> str:
        """Show progress for as long as the change has one of these, or until time is up."""
        pause = 0.05
        while self.change["status"] in statuses and time.monotonic() - self._began < self.timeout_seconds:
            self._show_progress()
            time.sleep(pause)
            pause = min(pause * 1.3, 2)
            self._refresh()
        return str(self.change["status"])

    def _show_progress(self) -> None:
        change = self.change
        done = sum(step["status"] in _DONE_STEPS for step in change["steps"])
        doing = {
            "planning": "reading the devices",
            "planned": f"waiting for approval at {self.portal.url}/changes/{change['id']}/",
        }.get(change["status"], f"{change['status']}, {done} of {len(change['steps'])} steps done")
        line = f"Change {change['id']}: {doing}. {change['message']}".rstrip()
        if line != self._said:
            self._said = line
            click.echo(printable(line), err=True)

    def _by_status(self) -> Result:
        self.message = self.change["message"]
        return _BY_STATUS.get(self.change["status"], Result.WAITING)

    def _declined(self, error: Declined) -> Result:
        if error.code not in ("invalid", "forbidden", "conflict"):
            raise error
        self.message, self.errors = error.message, error.fields
        return Result.INVALID if error.code == "invalid" and not self.answer else Result.REFUSED
