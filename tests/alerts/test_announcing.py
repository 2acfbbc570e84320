"""Which messages a destination gets as findings come and go."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core.access import PORTAL
from inventory.models import Fabric
from telemetry import triage
from telemetry.alerts import announcing, destinations
from telemetry.models import Announcement, Finding
from tests.alerts.receivers import add, deliver

OPENED = "Critical in Main: h1 is pausing."
RESOLVED = "Resolved in Main: h1 is pausing."


@pytest.fixture
def hook(db, web):
    return add(url=web.url)


@pytest.fixture
def heard(web):
    def titles():
        deliver()
        return [each.json["title"] for each in web.taken()]

    return titles


def alter(finding, **values):
    Finding.objects.filter(pk=finding.pk).update(**values)


def resolve(finding):
    alter(finding, state="resolved", resolved_at=timezone.now())


def tomorrow():
    return {"reason": "Known", "until": timezone.now() + timedelta(days=1)}


def test_a_fault_is_told_once_when_it_is_found_and_once_when_it_is_mended(rig, hook, web):
    rig.design.set("sw-a e1", pfc_priorities=())
    rig.read()
    finding = rig.fabric.findings.get()
    deliver()
    rig.evaluate()
    deliver()
    [opened] = (each.json for each in web.taken())
    assert (opened["type"], opened["title"]) == ("alert.opened", f"Critical in Written: {finding.summary}")
    assert opened["data"]["url"] == f"https://dropless.test/findings/{finding.pk}/"
    assert [each["summary"] for each in opened["data"]["findings"]] == [finding.summary]

    rig.design.set("sw-a e1", pfc_priorities=(3,))
    rig.clock.advance(60)
    rig.read()
    deliver()
    deliver()
    [ended] = (each.json for each in web.taken())
    assert (ended["type"], ended["data"]["alert"]) == ("alert.resolved", opened["data"]["alert"])
    assert not Announcement.objects.exists()


def test_findings_are_routed_by_fabric_and_severity(found, fabric, web):
    other = Fabric.objects.create(name="Other")
    routes = [{"severity": each} for each in ("critical", "warning", "info", "none")]
    rows = [add(url=web.url, **route) for route in [*routes, {"fabric": other}, {"enabled": False}]]
    found(code="pfc")
    found(code="ets", severity="warning")
    found(code="fec", severity="info")
    found(code="mtu", fabric=other)
    deliver()
    assert [sorted(each.data["code"] for each in row.deliveries.all()) for row in rows] == [
        ["mtu", "pfc"],
        ["ets", "mtu", "pfc"],
        ["ets", "fec", "mtu", "pfc"],
        [],
        ["mtu"],
        [],
    ]


def test_findings_of_one_cause_are_one_alert_that_ends_with_the_last(hook, found, heard):
    first, *rest = (found(f"h{number}", severity="warning") for number in range(1, 6))
    alter(rest[-1], severity="critical")
    found(code="mtu", summary="Wrong MTU.")
    assert heard() == [
        "Critical in Main: h5 is pausing. And 4 more like it.",
        "Critical in Main: Wrong MTU.",
    ]
    found("h9")
    assert heard() == ["Critical in Main: h9 is pausing."]
    for each in rest:
        resolve(each)
    assert heard() == ["Partly resolved in Main: h5 is pausing. And 3 more like it."]
    resolve(first)
    assert heard() == [RESOLVED]


def test_a_large_alert_lists_some_findings_and_counts_all(hook, found, web, monkeypatch):
    monkeypatch.setattr(announcing, "MOST_LISTED", 2)
    for number in range(3):
        found(port=f"p{number}")
    deliver()
    [data] = (each.json["data"] for each in web.taken())
    assert (data["count"], [each["port"] for each in data["findings"]]) == (3, ["p0", "p1"])


def test_worsening_is_told_and_easing_is_not(hook, found, heard):
    finding = found(severity="info")
    told = []
    for severity in ("info", "warning", "critical", "warning", "critical"):
        alter(finding, severity=severity)
        told.append([title.split(" in ")[0] for title in heard()])
    assert told == [[], ["Warning"], ["Now critical"], [], ["Now critical"]]
    alter(finding, severity="info")
    assert heard() == []
    resolve(finding)
    assert heard() == [RESOLVED]


def test_what_opens_in_maintenance_is_told_only_if_it_outlasts_it(hook, found, heard):
    lasting, passing, brief = found(), found(code="mtu"), found(code="pfc")
    triage.start_maintenance(PORTAL, lasting.device, **tomorrow())
    resolve(brief)
    assert heard() == []
    resolve(passing)
    assert heard() == []
    triage.end_maintenance(PORTAL, lasting.device)
    assert heard() == [OPENED]


def test_maintenance_that_runs_out_lets_a_finding_be_told(rig, hook, heard):
    triage.start_maintenance(PORTAL, rig.device("sw-a"), **tomorrow())
    rig.design.set("sw-a e1", pfc_priorities=())
    rig.read()
    assert heard() == []
    rig.clock.advance(86_401)
    rig.read()
    assert heard() == [f"Critical in Written: {rig.fabric.findings.get().summary}"]


def test_a_told_finding_is_silent_while_set_aside_and_then_told_again(hook, found, heard):
    finding = found(severity="warning")
    assert heard() == ["Warning in Main: h1 is pausing."]
    triage.start_maintenance(PORTAL, finding.device, **tomorrow())
    alter(finding, severity="critical")
    assert heard() == []
    triage.end_maintenance(PORTAL, finding.device)
    assert heard() == ["Still open in Main: h1 is pausing."]
    assert hook.deliveries.first().data["severity"] == "critical"
    assert heard() == []


def test_the_end_of_a_told_finding_is_told_even_while_it_is_set_aside(hook, found, heard):
    finding = found()
    assert heard() == [OPENED]
    triage.accept(PORTAL, finding, **tomorrow())
    assert heard() == []
    resolve(finding)
    assert heard() == [RESOLVED]


def test_an_accepted_finding_is_not_told(hook, found, heard):
    finding = found()
    triage.accept(PORTAL, finding, **tomorrow())
    assert heard() == []
    triage.reopen(PORTAL, finding)
    assert heard() == [OPENED]


def test_a_finding_that_came_and_went_while_no_worker_looked_is_still_told(hook, found, heard):
    resolve(found())
    assert heard() == [OPENED, RESOLVED]
    assert heard() == []


def test_a_new_or_resumed_destination_hears_the_present_and_not_the_past(found, web, heard):
    resolve(found("h0"))
    finding = found()
    hook = add(url=web.url)
    assert heard() == [OPENED]
    destinations.save(PORTAL, hook, {"enabled": False})
    resolve(found("h2"))
    resolve(finding)
    assert heard() == []
    destinations.save(PORTAL, hook, {"enabled": True})
    assert heard() == [RESOLVED]


def test_removing_a_device_ends_its_alerts(hook, found, heard):
    finding = found()
    assert heard() == [OPENED]
    finding.device.delete()
    assert heard() == [RESOLVED]
    assert hook.deliveries.first().data["findings"][0]["state"] == "removed"


def test_a_pass_with_no_news_takes_no_lock_and_as_many_queries_for_any_number_of_findings(
    hook, found, django_assert_num_queries
):
    for number in range(20):
        found(port=f"p{number}")
    announcing.announce()
    with django_assert_num_queries(6):
        announcing.announce()
