"""Fails a dual-sided change at its steps in every way. The lab's record, not the portal's, is the judge."""

import threading
from collections import Counter

import pytest
from django import db

from core import jobs
from core.models import Job
from lossless import waves
from lossless.exposure import Exposure, Prover
from provisioning.running.sending import Sender
from tests import support
from tests.provisioning.rehearsal import WRITABLE, Rehearsal, fabric_with, notice_dead_worker
from tests.provisioning.site import share

pytestmark = pytest.mark.timeout(900)


class WorkerDied(BaseException):
    """Nothing catches this, so nothing tidies up, as when a process is killed."""


def rejected_line(device, channel, send):
    device.faults.reject()
    send()


def accepted_but_ignored(device, channel, send):
    device.faults.ignore()
    send()


def dropped_before_it_ran(device, channel, send):
    device.faults.drop()
    send()


def dropped_after_it_ran(device, channel, send):
    device.faults.drop(after=True)
    send()


def hang(device, channel, send):
    fault, run = device.faults.hang(), channel.run
    channel.run = lambda command, patience=1: run(command, patience=0.01)
    try:
        send()
    finally:
        assert fault.struck.wait(20)


def rejected_undo(device, channel, send):
    device.faults.reject(forever=True)
    send()


def duplicate_delivery(device, channel, send):
    def deliver_again():
        for job in Job.objects.filter(kind="run_change"):
            jobs.run(job.pk)
        db.connections.close_all()

    second_worker = threading.Thread(target=deliver_again)
    second_worker.start()
    second_worker.join()
    send()


def worker_death(device, channel, send):
    send()
    raise WorkerDied


# What each fault may end as. A save that fails leaves the settings in force, and an undo has
# nothing to be refused when nothing had been done.
OUTCOMES = {
    rejected_line: {"configure": {"rolled_back"}, "save": {"partly_applied"}},
    accepted_but_ignored: {"configure": {"rolled_back"}, "save": {"partly_applied", "applied"}},
    dropped_before_it_ran: {"configure": {"interrupted"}, "save": {"interrupted"}},
    dropped_after_it_ran: {"configure": {"interrupted"}, "save": {"interrupted"}},
    hang: {"configure": {"interrupted"}, "save": {"interrupted"}},
    rejected_undo: {"configure": {"partly_applied", "rolled_back"}, "save": {"partly_applied"}},
    duplicate_delivery: {"configure": {"applied"}, "save": {"applied"}},
    worker_death: {"configure": {"interrupted"}, "save": {"interrupted"}},
}


def strike(rehearsal, monkeypatch, fault, number, verb):
    """Run the change with the fault at the last edit of one step, check the lab, and recover."""
    site, change = rehearsal.site, rehearsal.approved()
    step = rehearsal.step(change, number)
    device, struck, send = site.lab.devices[step.target.name], [], Sender._send

    def sabotaged(sender, line, **progress):
        due = sender._step.pk == step.pk and line == step.plan.edits[-1].do[-1]
        if due and not struck and progress.get("edits_applied") == len(step.plan.edits):
            struck.append(line)
            return fault(device, sender._fleet.channel(device.name), lambda: send(sender, line, **progress))
        return send(sender, line, **progress)

    with monkeypatch.context() as patch:
        patch.setattr(Sender, "_send", sabotaged)
        assert site.post(change, "apply").status_code == 202
        try:
            support.run_jobs()
        except WorkerDied:
            notice_dead_worker()
    change = site.get(change)
    where = f"{fault.__name__} at {step}: {change['message']}"
    assert struck, where
    assert change["status"] in OUTCOMES[fault][step.plan.kind], where
    try:
        rehearsal.check(change)
        rehearsal.recover(change, "undo" if fault is rejected_undo else verb)
    except AssertionError as error:
        error.add_note(where)
        raise
    return change["status"]


@pytest.mark.parametrize("fault", OUTCOMES)
@pytest.mark.parametrize(
    "platform", [name if name == "nxos" else pytest.param(name, marks=pytest.mark.full) for name in WRITABLE]
)
def test_every_step_survives(lab, site_of, monkeypatch, request, platform, fault):
    rehearsal = Rehearsal(site_of(fabric_with(lab, platform)), platform)
    statuses = Counter()
    for number in rehearsal.step_numbers:
        verbs = ("resume", "undo") if request.config.getoption("--full") else [("resume", "undo")[number % 2]]
        statuses.update(strike(rehearsal, monkeypatch, fault, number, verb) for verb in verbs)
    if fault is rejected_undo:
        assert statuses["partly_applied"]


@pytest.mark.parametrize("platform", [name for name in WRITABLE if name != "nxos"])
def test_each_fault_once(lab, site_of, monkeypatch, platform):
    rehearsal = Rehearsal(site_of(fabric_with(lab, platform)), platform)
    numbers = rehearsal.step_numbers
    for index, fault in enumerate(OUTCOMES):
        strike(rehearsal, monkeypatch, fault, numbers[index % len(numbers)], ("resume", "undo")[index % 2])


@pytest.mark.parametrize("platform", WRITABLE)
def test_control_both_sides_together_is_an_outage(lab, site_of, monkeypatch, platform):
    """Without this, a lab that never recorded an outage would pass the whole matrix."""
    site = site_of(fabric_with(lab, platform))
    monkeypatch.setattr(waves._Arranger, "_group", lambda self, each: waves._Group("side", "both"))
    monkeypatch.setattr(Prover, "exposure", lambda self, stages: Exposure())
    change = site.run(intent=site.intent(mtu=9000, **share(60)))
    assert change["status"] == "applied"
    assert {outage.host for outage in lab.outages} == {"h1", "h2"}
