from datetime import timedelta

import pytest
from django.utils import timezone

from core import jobs
from core.leases import Holder, LeaseLost
from core.models import Job, Lease

pytestmark = pytest.mark.django_db


@pytest.fixture
def queue(monkeypatch):
    def queue(handle):
        monkeypatch.setitem(jobs._kinds, "trial", jobs.Kind(handle, jobs.DEFAULT_QUEUE, None))
        return jobs.enqueue("trial", fabric_id=1, subject_id=1)

    return queue


def expire_leases():
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=5))


def test_a_job_asked_for_twice_and_delivered_twice_runs_once(queue):
    runs = []
    job = queue(lambda job, _: runs.append(job.pk))
    assert jobs.enqueue("trial", fabric_id=1, subject_id=1) == job
    jobs.run(job.pk)
    jobs.run(job.pk)
    assert (runs, Job.objects.get().status) == ([job.pk], "succeeded")


def test_a_job_whose_worker_went_silent_ends_interrupted_whatever_it_does_later(queue):
    def stall(*_):
        expire_leases()
        jobs.sweep()

    jobs.run(queue(stall).pk)
    assert Job.objects.values_list("status", "error").get() == (
        "interrupted",
        "The worker stopped answering.",
    )


def test_a_job_that_cannot_be_closed_does_not_hold_up_the_sweep(queue, monkeypatch):
    monkeypatch.setitem(jobs._kinds, "awkward", jobs.Kind(None, jobs.DEFAULT_QUEUE, lambda _: 1 / 0))
    job = queue(None)
    jobs.enqueue("awkward", fabric_id=1, subject_id=1)
    Job.objects.update(status="running")
    jobs.sweep()
    assert Job.objects.get(status="interrupted") == job


def test_a_crash_keeps_its_message_out_of_the_job(queue):
    jobs.run(queue(lambda *_: int("a-secret")).pk)
    job = Job.objects.get()
    assert (job.status, "a-secret" in job.error) == ("interrupted", False)


def test_a_lease_has_one_holder_and_is_never_revived():
    first, second = Holder(), Holder()
    assert (first.acquire("x"), second.acquire("x")) == (True, False)
    expire_leases()
    with pytest.raises(LeaseLost):
        first.renew()
    assert second.acquire("x")
