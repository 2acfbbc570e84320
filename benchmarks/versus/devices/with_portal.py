"""Dropless's side of a whole change: planned, approved and applied through the API. Django must be set up."""

import time
from collections import defaultdict
from typing import Any

import requests

from benchmarks.rig import seeding
from benchmarks.rig.estate import Estate
from benchmarks.rig.processes import wait_for
from core import tokens
from core.models import Job
from inventory import discovery, fabrics, intents
from provisioning.models import Change, Status

_LOOK_EVERY_SECONDS = 0.02


class WholeChange:
    def __init__(self, estate: Estate) -> None:
        self._actor = seeding.admin()
        self._token = tokens.create(self._actor)[1]
        self.fabric = seeding.enter(self._actor, estate, interval=3600)
        settings = {"changes_enabled": True, "second_approver": False, "read_interval_seconds": 86_400}
        fabrics.save(self._actor, self.fabric, settings | {"soak_seconds": 0})
        self._before = intents.current(self.fabric)
        self._switches = list(self.fabric.devices.filter(platform="nxos"))
        self.proposal = {
            "fabric": self.fabric.pk,
            "intent": seeding.intent_of(estate, every_port=True).model_dump(mode="json"),
            "scope": {"devices": [each.pk for each in self._switches]},
        }

    def run(self, url: str) -> None:
        def post(path: str, body: object) -> Any:
            headers = {"Authorization": f"Token {self._token}"}
            reply = requests.post(f"{url}/api/v1/changes/{path}", json=body, headers=headers, timeout=120)
            if not reply.ok:
                raise RuntimeError(reply.text)
            return reply.json()

        self._id = post("", self.proposal)["id"]
        self._await(Status.PLANNING, Status.PLANNED)
        post(f"{self._id}/approve/", {})
        post(f"{self._id}/apply/", {})
        self._await(Status.RUNNING, Status.APPLIED)

    def _await(self, during: Status, expected: Status) -> None:
        """Looks in the database, so that looking often does not add to the portal's work."""
        change = Change.objects.filter(pk=self._id).values_list("status", "message")
        while (now := change.get())[0] == during:
            time.sleep(_LOOK_EVERY_SECONDS)
        if now[0] != expected:
            raise RuntimeError(f"The change ended as {now[0]}. {now[1]}")

    def settle(self) -> None:
        busy = Job.objects.filter(status__in=[Job.Status.QUEUED, Job.Status.RUNNING])
        wait_for("the jobs", lambda: not busy.exists())

    def forget(self) -> None:
        """Call once the lab is as it was at first."""
        intents.revise(self._actor, self.fabric, self._before)
        for switch in self._switches:
            discovery.discover(switch)
        self.settle()

    def scripts(self) -> dict[str, list[str]]:
        """By switch, the configuration that the last run sent."""
        scripts = defaultdict(list)
        for step in Change.objects.get(pk=self._id).shown_steps:
            if step.plan.kind == "configure":
                bare = step.plan.replace(opening=(), closing=())
                scripts[step.target.name] += [
                    line for line in bare.indented_script() if line.strip() != "exit"
                ]
        return scripts
