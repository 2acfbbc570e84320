"""One dual-sided change on a given platform, and what the lab's own record must show after any run of it."""

from collections import Counter
from datetime import timedelta

from django.utils import timezone

from core import jobs
from core.models import Job, Lease
from drivers.registry import DRIVERS
from inventory.models import Fabric
from lab import platforms, scenarios
from provisioning.models import Step
from tests import support
from tests.provisioning.site import share

# A platform whose settings cannot be read has a rehearsal of its own.
WRITABLE = [
    name
    for name, driver in DRIVERS.items()
    if driver.can_write and "read_qos" in driver.evidence and name in platforms.names()
]


def fabric_with(lab, platform):
    switch, host = (platform, "linux") if DRIVERS[platform].role == "switch" else ("nxos", platform)
    return scenarios.dual_sided(lab, switch, host, lossless=True, mtu=1500)


def notice_dead_worker():
    """What the scheduler does once a silent worker's leases have run out."""
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    jobs.sweep()
    assert not Job.objects.filter(status="running")
    support.run_jobs()


class Rehearsal:
    """Runs the change once without a fault, and back again, to learn what right looks like."""

    expected_risks = []

    def __init__(self, site, platform):
        self.site, self.lab = site, site.lab
        site.settle()
        self.start = site.configurations()
        clean = site.do(self.approved(), "apply")
        assert clean["status"] == "applied", clean["message"]
        self.goal, self.forward = site.configurations(), self.edits_done()
        self.revert(clean)
        self.both_ways = self.edits_done()
        assert self.lab.outages == []
        # That run watched each wave. The faults strike while sending, so the others need not.
        Fabric.objects.update(soak_seconds=0)
        mine = {device.name for device in site.built.devices if device.platform == platform}
        self.step_numbers = [step["number"] for step in clean["steps"] if step["device_name"] in mine]

    def proposal(self):
        return self.site.intent(mtu=9000, **share(60))

    def approved(self):
        change = self.site.approved(intent=self.proposal())
        assert [each["code"] for each in change["preview"]["acknowledgements"]] == self.expected_risks
        assert {"Side A", "Side B"} <= {wave["title"] for wave in change["preview"]["waves"]}
        self._mark, self._saved_again = len(self.site.writes()), set()
        plans = [step.plan for step in Step.objects.filter(change=change["id"])]
        self._mode_lines = {line.text for plan in plans for line in plan.script() if line.edit is None}
        return change

    def step(self, change, number):
        return Step.objects.select_related("target").get(change=change["id"], number=number)

    def edits_done(self):
        """What the devices carried out since the change was approved, less what only changes mode."""
        done = Counter(
            (command.device, command.context, command.line)
            for command in self.site.writes()[self._mark :]
            if command.outcome == "done" and command.line not in self._mode_lines
        )
        for device, context, line in done:
            if (device, line) in self._saved_again and done[device, context, line] == 2:
                done[device, context, line] = 1
        return done

    def _expect_saves_again(self, change):
        """A read cannot tell which of a device's saves did not take, so all fail, and a resume sends each."""
        for step in Step.objects.filter(change=change["id"], status="failed", error__contains="It accepted"):
            if step.plan.kind == "save":
                self._saved_again |= {(step.target.name, line.text) for line in step.plan.script()}

    def revert(self, change):
        back = self.site.do(change, "revert")
        assert back["status"] == "planned", back["message"]
        back = self.site.do(self.site.do(back, "approve"), "apply")
        assert back["status"] == "applied", back["message"]
        assert self.site.configurations() == self.start

    def check(self, change):
        """No host lost both paths, nothing ran twice, and the status is true of the devices."""
        now, status = self.site.configurations(), change["status"]
        assert self.lab.outages == []
        if status == "applied":
            assert now == self.goal
            assert self.edits_done() == self.forward
        elif status == "rolled_back":
            assert now == self.start
        else:
            assert status in ("interrupted", "partly_applied"), change["message"]
        repeated = self.edits_done() - self.both_ways
        assert not repeated.keys() & self.forward.keys()
        for device in change["devices"]:
            name, condition = device["name"], device["condition"]
            (running, saved), (old, old_saved), (new, new_saved) = (
                now[name],
                self.start[name],
                self.goal[name],
            )
            if condition in ("Untouched.", "Restored."):
                assert (running, saved) == (old, old_saved), device
            elif condition == "As it was before the change.":
                assert running == old, device
            elif condition.startswith("Partly changed"):
                assert running not in (old, new), device
            elif condition == "Changed, but not yet in force.":
                assert running != new and (running, saved) != (old, old_saved), device
            elif condition == "Changed, but not known to be saved.":
                assert running != old, device
            else:
                assert condition in ("Changed.", "Changed, read back and saved."), device
                assert (running, saved) == (new, new_saved), device

    def clear_faults(self):
        for device in self.site.built.devices:
            device.faults.clear()

    def recover(self, change, verb):
        """Resume or undo whatever is unfinished, then return to the start."""
        self.clear_faults()
        if change["status"] in ("interrupted", "partly_applied"):
            if verb == "resume":
                self._expect_saves_again(change)
            change = self.site.do(change, verb)
            assert change["status"] == {"resume": "applied", "undo": "rolled_back"}[verb], change["message"]
            self.check(change)
        if change["status"] == "applied":
            self.revert(change)
        assert self.site.configurations() == self.start
