"""Fails a dual-sided change at its steps in every way. The lab's record, not the portal's, is the judge."""

import threading
from collections import Counter
from itertools import cycle, product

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


# After these a change carries on or can be resumed, so that one run can meet one at each of its steps.
INTERRUPTING = (dropped_before_it_ran, dropped_after_it_ran, hang, worker_death)
PASSING = (*INTERRUPTING, duplicate_delivery)
STOPPING = [fault for fault in OUTCOMES if fault not in PASSING]


def strike(rehearsal, monkeypatch, faults, verb):
    """Run the change with each fault at the last edit of its step, checking the lab whenever it stops.

    It is resumed while faults remain, and then recovered by `verb`.
    """
    site, change = rehearsal.site, rehearsal.approved()
    steps = {number: rehearsal.step(change, number) for number in faults}
    waiting, struck, send = dict(faults), [], Sender._send

    def sabotaged(sender, line, **progress):
        step = steps.get(sender._step.number)
        due = step and step.number in waiting and line == step.plan.edits[-1].do[-1]
        if due and progress.get("edits_applied") == len(step.plan.edits):
            device, fault = site.lab.devices[step.target.name], waiting.pop(step.number)
            struck.append((fault, step))
            return fault(device, sender._fleet.channel(device.name), lambda: send(sender, line, **progress))
        return send(sender, line, **progress)

    action = "apply"
    while waiting:
        with monkeypatch.context() as patch:
            patch.setattr(Sender, "_send", sabotaged)
            assert site.post(change, action).status_code == 202
            try:
                support.run_jobs()
            except WorkerDied:
                notice_dead_worker()
        change = site.get(change)
        assert struck, f"Steps {list(waiting)} were not reached: {change['message']}"
        fault, step = next((each for each in struck if each[0] in INTERRUPTING), struck[0])
        try:
            assert change["status"] in OUTCOMES[fault][step.plan.kind]
            rehearsal.check(change)
            if not waiting:
                rehearsal.recover(change, "undo" if fault is rejected_undo else verb)
        except AssertionError as error:
            error.add_note(f"{fault.__name__} at {step}: {change['message']}")
            raise
        rehearsal.clear_faults()
        struck.clear()
        action = "resume"
    return change["status"]


@pytest.mark.full
@pytest.mark.parametrize("fault", STOPPING)
@pytest.mark.parametrize("platform", WRITABLE)
def test_every_step_survives_failing(lab, site_of, monkeypatch, platform, fault):
    rehearsal = Rehearsal(site_of(fabric_with(lab, platform)), platform)
    cases = product(rehearsal.step_numbers, ("resume", "undo"))
    statuses = Counter(strike(rehearsal, monkeypatch, {number: fault}, verb) for number, verb in cases)
    if fault is rejected_undo:
        assert statuses["partly_applied"]


def test_each_step_survives_one_way_of_failing(lab, site_of, monkeypatch):
    rehearsal = Rehearsal(site_of(fabric_with(lab, "nxos")), "nxos")
    cases = zip(rehearsal.step_numbers, cycle(STOPPING), cycle(("resume", "undo")))
    statuses = {strike(rehearsal, monkeypatch, {number: fault}, verb) for number, fault, verb in cases}
    assert {"rolled_back", "partly_applied"} <= statuses


def test_a_change_that_is_interrupted_at_every_step_still_arrives(lab, site_of, monkeypatch):
    rehearsal = Rehearsal(site_of(fabric_with(lab, "nxos")), "nxos")
    for fault in PASSING:
        strike(rehearsal, monkeypatch, dict.fromkeys(rehearsal.step_numbers, fault), "resume")
    for number, fault in zip(rehearsal.step_numbers, cycle(INTERRUPTING)):
        strike(rehearsal, monkeypatch, {number: fault}, "undo")


@pytest.mark.full
@pytest.mark.parametrize("fault", PASSING)
@pytest.mark.parametrize("platform", WRITABLE)
def test_every_step_is_resumed_or_undone_after_one_interruption(lab, site_of, monkeypatch, platform, fault):
    rehearsal = Rehearsal(site_of(fabric_with(lab, platform)), platform)
    for number, verb in product(rehearsal.step_numbers, ("resume", "undo")):
        strike(rehearsal, monkeypatch, {number: fault}, verb)


@pytest.mark.parametrize("platform", [name for name in WRITABLE if name != "nxos"])
def test_each_fault_once(lab, site_of, monkeypatch, platform):
    rehearsal = Rehearsal(site_of(fabric_with(lab, platform)), platform)
    numbers = cycle(rehearsal.step_numbers)
    at_once = min(3, len(rehearsal.step_numbers))
    runs = [[fault] for fault in STOPPING]
    runs += [PASSING[first : first + at_once] for first in range(0, len(PASSING), at_once)]
    for faults, verb in zip(runs, cycle(("resume", "undo"))):
        strike(rehearsal, monkeypatch, {next(numbers): fault for fault in faults}, verb)


@pytest.mark.parametrize("platform", WRITABLE)
def test_control_both_sides_together_is_an_outage(lab, site_of, monkeypatch, platform):
    """Without this, a lab that never recorded an outage would pass the whole matrix."""
    site = site_of(fabric_with(lab, platform))
    monkeypatch.setattr(waves._Arranger, "_group", lambda self, each: waves._Group("side", "both"))
    monkeypatch.setattr(Prover, "exposure", lambda self, stages: Exposure())
    change = site.run(intent=site.intent(mtu=9000, **share(60)))
    assert change["status"] == "applied"
    assert {outage.host for outage in lab.outages} == {"h1", "h2"}
