"""A worker that is killed, cut off from the database, or outlived by its lease."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from django import db
from django.conf import settings
from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from core import jobs
from core.leases import Holder
from core.models import AuditRecord, Job, Lease
from inventory import discovery
from inventory.models import Fabric
from tests.provisioning.rehearsal import WRITABLE, Rehearsal, fabric_with, notice_dead_worker
from tests.provisioning.site import sixty

pytestmark = pytest.mark.timeout(900)


def test_a_worker_that_lost_its_lease_sends_nothing_more(site):
    def expire():
        Lease.objects.update(expires_at=timezone.now())
        db.connections.close_all()

    fault = site.lab.devices["sw-a"].faults.call(expire, matching="bandwidth")
    change = site.approved(**sixty(site))
    site.post(change, "apply")
    jobs.run(Job.objects.get(kind="run_change", status="queued").pk)
    assert site.lab.commands[-1].line == fault.line
    notice_dead_worker()
    change = site.get(change)
    assert change["status"] == "interrupted"
    assert change["devices"][2]["condition"].startswith("Partly changed")
    assert fault.line in AuditRecord.objects.get(action="step.interrupted").detail
    assert site.post(site.plan(), "cancel").status_code == 200
    assert Fabric.objects.get().active_change == change["id"]


def test_with_the_database_away_no_line_is_sent_unrecorded(site, monkeypatch):
    def away(*_):
        raise db.OperationalError("the server closed the connection")

    change = site.approved(**sixty(site))
    site.post(change, "apply")
    job = Job.objects.get(kind="run_change", status="queued")
    with monkeypatch.context() as patch:
        switch = site.lab.devices["sw-a"]
        fault = switch.faults.call(
            lambda: patch.setattr(CursorWrapper, "_execute", away), matching="bandwidth"
        )
        with pytest.raises(db.OperationalError):
            jobs.run(job.pk)
    assert site.writes()[-1].line == fault.line
    notice_dead_worker()
    assert site.get(change)["status"] == "interrupted"
    assert site.do(change, "resume")["status"] == "applied"


def test_a_worker_lost_before_any_write_fails_the_change_and_frees_the_fabric(site):
    change = site.approved(**sixty(site))
    site.post(change, "apply")
    Job.objects.filter(kind="run_change", status="queued").update(status="running")
    notice_dead_worker()
    assert (site.get(change)["status"], Fabric.objects.get().active_change, site.share_of()) == (
        "failed",
        None,
        50,
    )


def test_a_device_that_another_fabrics_change_holds_is_not_written_to(site):
    change = site.approved(**sixty(site))
    assert Holder().acquire(discovery.write_lease(site.devices["sw-b"]))
    change = site.do(change, "apply")
    assert (change["status"], site.writes()) == ("refused", [])


def test_an_interrupted_change_keeps_its_devices_from_another_fabric(site, site_of):
    twin = site_of(site.built, name="twin")
    change = twin.approved(**sixty(twin))
    site.lab.devices["sw-a"].faults.drop()
    assert site.run(**sixty(site))["status"] == "interrupted"
    writes = len(site.writes())
    change = twin.do(change, "apply")
    assert (change["status"], len(site.writes())) == ("refused", writes)
    assert "another fabric" in change["message"]


def test_a_connection_lost_during_the_undo_leaves_it_interrupted_and_undoable(site):
    start, switch = site.configurations(), site.lab.devices["sw-a"]
    site.lab.devices["h1"].faults.reject()
    switch.faults.drop(matching="percent 50", after=True)
    change = site.run(**sixty(site))
    assert change["status"] == "interrupted"
    assert site.post(change, "resume").status_code == 409
    assert (site.do(change, "undo")["status"], site.configurations()) == ("rolled_back", start)


def test_an_undo_does_not_overwrite_what_somebody_set_since(site):
    site.lab.devices["h1"].faults.drop()
    change = site.run(**sixty(site))
    switch = site.lab.devices["sw-a"]
    switch.configure(
        "policy-map type queuing STORAGE_OUT",
        "class type queuing c-out-8q-q3",
        "bandwidth remaining percent 33",
    )
    edited = switch.running()
    change = site.do(change, "undo")
    assert (change["status"], switch.running()) == ("partly_applied", edited)
    assert "Somebody has changed sw-a" in change["message"]


@pytest.fixture
def real_worker(tmp_path):
    """Starts `dropless worker` on the test database, with a broker that no other test uses."""
    shutil.copy(settings.DATA_DIR / "keys.json", tmp_path)
    name = db.connection.settings_dict["NAME"]
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "portal.settings"}
    if db.connection.vendor == "sqlite":
        (tmp_path / "dropless.sqlite3").symlink_to(name)
    else:
        environment["DATABASE_URL"] = urlsplit(os.environ["DATABASE_URL"])._replace(path=name).geturl()
    if redis := os.environ.get("REDIS_URL"):
        number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) + 1
        environment["REDIS_URL"] = urlsplit(redis)._replace(path=str(number)).geturl()

    @contextmanager
    def running():
        command = [sys.executable, "-m", "portal", "worker", "--data-dir", str(tmp_path)]
        with subprocess.Popen(command, env=environment, cwd=settings.ROOT) as worker:
            try:
                yield worker
            finally:
                worker.kill()

    return running


def kill_during(rehearsal, number, real_worker):
    """Have a real worker run the change, and kill it as the device carries out a step's last edit."""
    site, change = rehearsal.site, rehearsal.approved()
    step = rehearsal.step(change, number)
    device = site.lab.devices[step.target.name]
    Fabric.objects.update(soak_seconds=0)
    site.post(change, "apply")
    # The message went to this process's broker, so the worker has to find the job for itself.
    Job.objects.update(announced_at=None)
    killed = []

    def kill_if_due():
        step.refresh_from_db()
        db.connections.close_all()
        if not killed and step.status == "running" and step.edits_applied == len(step.plan.edits):
            killed.append(time.monotonic())
            os.kill(worker.pid, signal.SIGKILL)

    device.faults.call(kill_if_due, after=True).forever = True
    with real_worker() as worker:
        assert worker.wait(120) == -signal.SIGKILL
    device.faults.clear()
    return change, killed[0]


def test_a_killed_worker_is_noticed_by_another_within_a_minute(lab, site_of, real_worker):
    rehearsal = Rehearsal(site_of(fabric_with(lab, "nxos")), "nxos")
    site = rehearsal.site
    change, killed_at = kill_during(rehearsal, rehearsal.step_numbers[0], real_worker)
    writes = len(site.writes())
    with real_worker():
        while change["status"] != "interrupted" or change["devices"][0]["condition"] == "Being read.":
            assert time.monotonic() - killed_at < 60
            time.sleep(0.5)
            change = site.get(change)
    assert len(site.writes()) == writes
    notice_dead_worker()
    rehearsal.check(change)
    rehearsal.recover(change, "resume")


@pytest.mark.parametrize(
    ("platform", "which"),
    [
        ("windows", slice(0, 1)),
        ("linux", slice(2, 3)),
        *(pytest.param(name, slice(None), marks=pytest.mark.full) for name in WRITABLE),
    ],
)
def test_kill_9_leaves_a_change_that_can_be_resumed_or_undone(lab, site_of, real_worker, platform, which):
    rehearsal = Rehearsal(site_of(fabric_with(lab, platform)), platform)
    assert rehearsal.step_numbers[which]
    for number in rehearsal.step_numbers[which]:
        change, _ = kill_during(rehearsal, number, real_worker)
        notice_dead_worker()
        change = rehearsal.site.get(change)
        assert change["status"] == "interrupted"
        rehearsal.check(change)
        rehearsal.recover(change, ("resume", "undo")[number % 2])
