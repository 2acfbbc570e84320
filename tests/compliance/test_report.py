"""The report's period, its unknowns, and who may have it."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from core.access import PORTAL
from inventory.models import Device, Fabric
from lossless.checks.catalogue import CHECKS
from portal.compliance import results, views
from telemetry import health, triage
from tests.support import api_for, browser_for, person
from tests.telemetry.conftest import clock, finding, rig  # noqa: F401

DAY = 86_400


@pytest.fixture
def auditor(rig):  # noqa: F811
    return person("auditor", "viewer", rig.fabric)


@pytest.fixture
def report(auditor, rig):  # noqa: F811
    return lambda **query: api_for(auditor).get(f"/api/v1/compliance/{rig.fabric.pk}/", query).json()


@pytest.fixture
def written(rig):  # noqa: F811
    return rig


def test_old_or_missing_results_are_not_checked_and_never_passed(written, report):
    Device.objects.create(fabric=written.fabric, name="new")
    [new] = (each for each in report()["devices"] if each["name"] == "new")
    assert (new["outcomes"]["not_checked"], set(new["evidence"].values())) == (
        list(CHECKS),
        {results.NO_RESULT},
    )
    written.clock.advance(181)
    stale = report()
    assert (stale["status"], stale["doubt"]) == ("unknown", health.STALE)
    assert {(each["passed"], each["not_checked"]) for each in stale["checks"]} == {(0, 5)}


def test_the_period_includes_both_its_days_and_nothing_else(written, report):
    for priorities in ((), (3,), (4,)):
        written.clock.advance(DAY)
        written.design.set("sw-a e1", pfc_priorities=priorities)
        written.read()

    def days(**period):
        return [each["at"][:10] for each in report(**period)["outside_changes"]]

    assert days() == ["2027-03-04", "2027-03-03", "2027-03-02"]
    assert days(since="2027-03-03", until="2027-03-03") == ["2027-03-03"]
    assert days(until="2027-03-01") == []


def test_exceptions_that_ended_are_listed_for_the_period_that_they_covered(written, finding, report):  # noqa: F811
    now = timezone.now() + timedelta(microseconds=123_456)
    triage.accept(PORTAL, finding, reason="First", until=now + timedelta(days=2))
    written.clock.advance(5 * DAY)
    triage.accept(PORTAL, finding, reason="Second", until=now + timedelta(days=9))
    triage.start_maintenance(PORTAL, finding.device, reason="Rack move", until=now + timedelta(days=9))

    def listed(**period):
        return [(each["reason"], each["in_force"]) for each in report(**period)["exceptions"]]

    assert listed(since="2027-03-02") == [("Second", True), ("Rack move", True), ("First", False)]
    assert listed(since="2027-03-04") == [("Second", True), ("Rack move", True)]


def test_a_bad_period_is_named_and_another_fabric_is_not_found(written, auditor, report):
    browser, page = browser_for(auditor), reverse("compliance", args=[written.fabric.pk])
    for period, field, message in (
        ({"since": "2027-03-02", "until": "2027-03-01"}, "since", "The period cannot start after it ends."),
        ({"until": "9999-12-31"}, "until", "Enter a year from 1970 to 9998."),
    ):
        assert report(**period)["fields"] == {field: [message]}
        assert message in browser.get(page, period).text
    other = Fabric.objects.create(name="Other").pk
    paths = (
        reverse("compliance", args=[other]),
        f"/api/v1/compliance/{other}/",
        f"/api/v1/compliance/{other}/download/",
    )
    assert [browser.get(path).status_code for path in paths] == [404] * 3


def test_the_page_is_paged_and_its_queries_do_not_grow(written, auditor, monkeypatch):
    monkeypatch.setattr(views, "DEVICES_A_PAGE", 3)
    browser, page = browser_for(auditor), reverse("compliance", args=[written.fabric.pk])

    def shown(number):
        with CaptureQueriesContext(connection) as queries:
            context = browser.get(page, {"page": number}).context
        return [each.name for each in context["report"].devices], len(queries)

    shown(1)
    _, few = shown(1)
    Device.objects.bulk_create(Device(fabric=written.fabric, name=f"z{number}") for number in range(9))
    assert shown(2) == (["sw-b", "z0", "z1"], few)
