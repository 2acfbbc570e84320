"""Requests that arrive together. Only PostgreSQL lets their transactions overlap."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django import db

from core.models import Job
from tests import support
from tests.provisioning.site import share, sixty


def together(*requests):
    def send(request):
        try:
            return request()
        finally:
            db.connections.close_all()

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(send, requests))


def test_of_simultaneous_requests_only_one_starts_or_resumes_a_change(site):
    site.lab.devices["sw-b"].faults.drop()
    changes = [site.approved(**sixty(site)), site.approved(intent=site.intent(**share(55)))]
    replies = together(*(partial(site.post, change, "apply") for change in changes * 2))
    assert sorted(reply.status_code for reply in replies) == [202, 409, 409, 409]
    [change] = [reply.json() for reply in replies if reply.status_code == 202]
    support.run_jobs()
    replies = together(*(partial(site.post, change, verb) for verb in ("resume", "undo") * 2))
    assert sorted(reply.status_code for reply in replies) == [202, 409, 409, 409]
    assert Job.objects.filter(kind="run_change", status="queued").count() == 1


def test_simultaneous_requests_with_one_key_make_one_change(site):
    post = partial(
        site.operator.post, "/api/v1/changes/", {"fabric": site.fabric.pk}, headers={"Idempotency-Key": "k"}
    )
    assert len({reply.json()["id"] for reply in together(*[post] * 4)}) == 1
