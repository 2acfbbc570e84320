from datetime import timedelta

import pytest
from django.utils import timezone

from core import background, jobs, keys, leases
from core.heartbeat import Heartbeat
from core.models import Job, Lease
from core.processes import Process
from inventory.models import Fabric
from tests.support import api_for, browser_for, person

pytestmark = pytest.mark.django_db


@pytest.fixture
def east():
    return Fabric.objects.create(name="East", worker_group="east")


@pytest.fixture
def announced(monkeypatch):
    queues = []
    monkeypatch.setattr(jobs.current_app, "send_task", lambda *_, queue, **__: queues.append(queue))
    return queues


@pytest.fixture
def start_worker(settings, monkeypatch):
    monkeypatch.setattr(keys, "follow", lambda: None)
    monkeypatch.setattr("core.heartbeat.witness", lambda: None)

    def start(*groups):
        settings.WORKER_GROUPS = list(groups)
        Heartbeat("worker").beat()

    return start


def test_a_job_waits_for_a_worker_of_its_fabrics_group(east, announced, start_worker, monkeypatch):
    monkeypatch.setitem(jobs._kinds, "trial", jobs.Kind(lambda *_: None, jobs.CHANGES_QUEUE, None))
    job = jobs.enqueue("trial", fabric_id=east.pk, subject_id=1, not_before=timezone.now())
    start_worker("default")
    jobs.sweep()
    jobs.run(job.pk)
    assert (announced, Job.objects.get().status) == ([], "queued")
    start_worker("east", "west")
    jobs.sweep()
    jobs.run(job.pk)
    assert (announced, Job.objects.get().status) == (["changes.east"], "succeeded")
    assert jobs.queue_names(jobs.CHANGES_QUEUE, ["east", "west"]) == ["changes.east", "changes.west"]


def test_findings_are_worked_out_by_any_worker(east, announced, start_worker):
    job = jobs.enqueue("evaluate", fabric_id=east.pk, subject_id=east.pk, not_before=timezone.now())
    start_worker("default")
    jobs.sweep()
    jobs.run(job.pk)
    assert (announced, Job.objects.get().status) == (["anywhere"], "succeeded")


def test_a_fabric_without_a_worker_says_so_until_one_reports_in(east, start_worker):
    Fabric.objects.create(name="Hidden")
    viewer = person("viewer", "viewer", east)

    def shown():
        [row] = api_for(viewer).get("/api/v1/worker-groups/").json()["results"]
        browser = browser_for(viewer)
        fabric, workers = browser.get(east.get_absolute_url()).text, browser.get("/workers/").text
        assert "Hidden" not in workers
        return row["workers"], "No worker of the group" in fabric, "not read or changed" in workers

    start_worker("default")
    assert shown() == (0, True, True)
    start_worker("east")
    assert shown() == (1, False, False)
    Process.objects.update(expires_at=timezone.now() - timedelta(seconds=5))
    assert shown() == (0, True, True)


def test_only_an_admin_of_every_fabric_sees_hosts(east, start_worker):
    start_worker("east")
    Process.objects.update(host="host-71")
    for actor, sees in ((person("local", "admin", east), False), (person("root", "admin"), True)):
        replies = api_for(actor).get("/api/v1/processes/"), browser_for(actor).get("/workers/")
        assert ["host-71" in reply.text for reply in replies] == [sees, sees]


@pytest.mark.parametrize(
    ("role", "group", "status"), [("admin", "west-2", 200), ("admin", "a.b", 400), ("operator", "west", 403)]
)
def test_an_admin_assigns_a_fabric_to_a_group(east, role, group, status):
    reply = api_for(person("someone", role, east)).patch(
        f"/api/v1/fabrics/{east.pk}/", {"worker_group": group}
    )
    assert (reply.status_code, Fabric.objects.get().worker_group) == (
        status,
        group if status == 200 else "east",
    )


def test_a_second_scheduler_neither_repeats_a_chore_nor_overlaps_a_slow_one():
    runs = []

    def chore():
        runs.append(leases.live().count())
        # The period is over by now, as when a chore is slow.
        background.run_if_due(chore, 0)

    background.run_if_due(chore, 0)
    assert (runs, leases.live().count()) == ([1], 0)
    background.run_if_due(chore, 600)
    background.run_if_due(chore, 600)
    assert runs == [1, 1]
    assert Lease.objects.get().expires_at > timezone.now() + timedelta(seconds=400)
