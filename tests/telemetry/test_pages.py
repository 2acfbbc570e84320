import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from inventory.models import Device, Fabric
from tests.support import api_for, browser_for, person

UNTIL = {"reason": "Waiting for a window.", "until": "2027-03-02T00:00"}


@pytest.fixture
def browser(rig):
    return browser_for(person("olive", "operator", rig.fabric))


def words(html):
    return " ".join(strip_tags(html).split())


def test_the_list_shows_open_findings_unless_asked_for_others(browser, rig, finding):
    def shown(query):
        return finding.summary in browser.get(f"/findings/{query}").text

    assert [shown(query) for query in ("", "?sort=-severity", "?sort=fabric", "?state=resolved")] == [
        True
    ] * 3 + [False]
    rig.design.set("sw-a e1", pfc_priorities=(3,))
    rig.read()
    assert [shown(query) for query in ("", "?state=", "?state=resolved", "?state=x")] == [
        False,
        True,
        True,
        False,
    ]
    assert "checks could not run" in browser.get("/findings/").text


def test_the_finding_page_explains_and_offers_actions_only_to_those_who_may(browser, rig, finding):
    page = words(browser.get(finding.get_absolute_url()).text)
    for expected in (
        "Expected3 Actualoff",
        "Affects h1",
        finding.fix,
        "sw-a was changed outside the portal",
        "Accept",
    ):
        assert expected in page
    viewer = browser_for(person("vic", "viewer", rig.fabric))
    assert not re.search("Acknowledge<|Accept|Plan a fix", viewer.get(finding.get_absolute_url()).text)


def test_a_finding_says_whether_the_other_side_can_take_over(browser, rig, finding):
    def verdict():
        return words(browser.get(finding.get_absolute_url()).text).partition("Can side B take over? ")[2]

    def by_api():
        [side] = browser.get(f"/api/v1/findings/{finding.pk}/other-sides/").json()
        return (
            side["side"],
            side["verdict"],
            side["lacking"],
            [each["device_name"] for each in side["faults"]],
        )

    assert verdict().startswith("No fault found")
    assert by_api() == ("B", "no_fault_found", [], [])
    rig.design.set("sw-b e1", pfc_priorities=())
    rig.read()
    assert verdict().startswith("It has faults too")
    assert rig.fabric.findings.get(device__name="sw-b").summary in verdict()
    assert by_api() == ("B", "has_faults", [], ["sw-b"])
    rig.fabric.networks.get(name="B").ports.remove(rig.port("h1 p2"))
    rig.fabric.findings.update(affected=["h1", "h2"])
    assert verdict().startswith("Not for all It has no port of h1.")
    assert by_api() == ("B", "not_for_all", ["h1"], ["sw-b"])


def test_a_responder_can_acknowledge_but_neither_accept_nor_withdraw_an_acceptance(browser, rig, finding):
    responder, viewer = (person(role, role, rig.fabric) for role in ("responder", "viewer"))
    api, path = api_for(responder), f"/api/v1/findings/{finding.pk}"
    assert "ask an admin for the responder role" in browser_for(viewer).get(finding.get_absolute_url()).text
    assert api.post(f"{path}/acknowledge/", {"note": "Mine."}).json()["acknowledged_by"] == "responder"
    assert api.post(f"{path}/reopen/").json()["acknowledged_by"] == ""
    assert api.post(f"{path}/accept/", UNTIL).status_code == 403
    browser.post(reverse("finding_accept", args=[finding.pk]), UNTIL)
    assert (api.post(f"{path}/reopen/").status_code, rig.fabric.findings.get().state) == (403, "accepted")


@pytest.mark.parametrize("name", ["h1", 'hôte "1" 100%'])
def test_a_host_s_page_shows_the_faults_elsewhere_that_affect_it(browser, rig, finding, name):
    victim, spared = rig.device("h1"), rig.device("h2")
    Device.objects.filter(pk=victim.pk).update(name=name)
    rig.fabric.findings.update(affected=[name, "h22"])
    link = f'href="{finding.get_absolute_url()}"'
    assert [link in browser.get(each.get_absolute_url()).text for each in (victim, spared)] == [True, False]
    counts = [
        browser.get("/api/v1/findings/", {"affects": pk}).json()["count"]
        for pk in (finding.device_id, victim.pk, spared.pk, 0)
    ]
    assert counts == [1, 1, 0, 0]
    page = browser.get("/devices/?sort=-health")
    assert re.findall("1 critical|Affected by 1", page.text) == ["1 critical", "Affected by 1"]
    rows = page.context["table"].paginated_rows
    listed = [(row.record.name, row.record.health.critical) for row in rows]
    assert listed == [("sw-a", 1), (name, 1), ("h2", 0), ("sw-b", 0)]


def test_only_a_finding_that_a_change_can_fix_leads_to_the_wizard(browser, rig, finding):
    wizard = f'href="{reverse("wizard", args=[rig.fabric.pk])}?finding={finding.pk}"'
    assert wizard in browser.get(finding.get_absolute_url()).text
    rig.poll(), rig.poll({"h2 p2": {"crc_errors": 3000}})
    damaged_cable = rig.fabric.findings.get(code="link_errors")
    assert "Plan a fix" not in browser.get(damaged_cable.get_absolute_url()).text


def test_an_acceptance_is_refused_beside_its_field_and_then_taken(browser, finding):
    url = reverse("finding_accept", args=[finding.pk])
    assert list(browser.post(url, UNTIL | {"until": "2020-01-01T00:00"}).context["form"].errors) == ["until"]
    assert UNTIL["reason"] in browser.post(url, UNTIL, follow=True).text


def test_pages_and_buttons_keep_to_roles_and_fabrics(browser, rig, finding):
    viewer = browser_for(person("vic", "viewer", rig.fabric))
    stranger = browser_for(person("sam", "admin", Fabric.objects.create(name="Elsewhere")))
    assert finding.summary not in stranger.get("/findings/").text
    for name, pk in {
        "finding": finding.pk,
        "unchecked": rig.fabric.pk,
        "path": rig.fabric.networks.first().pk,
    }.items():
        assert [each.get(reverse(name, args=[pk])).status_code for each in (viewer, stranger)] == [200, 404]
    for name in (
        "finding_acknowledge",
        "finding_accept",
        "finding_reopen",
        "maintenance_start",
        "maintenance_end",
    ):
        url = reverse(name, args=[finding.pk if "finding" in name else finding.device_id])
        assert [each.post(url, UNTIL).status_code for each in (viewer, stranger, browser)] == [403, 404, 302]


def test_the_path_page_marks_only_what_disagrees(browser, rig, finding):
    url = reverse("path", args=[rig.fabric.networks.get(name="A").pk])
    marked = re.findall(r'<td class="wrong">(.*?)<span', browser.get(url).text, re.DOTALL)
    assert [words(cell) for cell in marked] == ["no", "off"]
    host = rig.device("h2").pk
    assert "Path from h2 to h1" in browser.get(url, {"source": host}).text
    assert "two different ends" in browser.get(url, {"source": host, "destination": host}).text
    assert "Select a valid choice" in browser.get(url, {"source": "x"}).text


def test_a_device_s_name_stays_text(browser, rig):
    Device.objects.filter(name="h1").update(name="<b>h1")
    rig.evaluate()
    pages = [
        reverse("path", args=[rig.fabric.networks.first().pk]),
        reverse("unchecked", args=[rig.fabric.pk]),
    ]
    for page in (browser.get(url).text for url in pages):
        assert ("&lt;b&gt;h1" in page, "<b>h1" in page) == (True, False)


def test_pages_show_current_rates_and_never_old_ones(browser, rig):
    def pages():
        return [words(browser.get(each.get_absolute_url()).text) for each in (rig.device("h1"), rig.fabric)]

    rig.poll(), rig.poll({"h1 p1": {"rx_bytes": 45 * 10**9}})
    host, fabric = pages()
    assert "p1 not reported12 Gb/s0 b/snot reported" in host
    assert ("No findings." in host, "Passed" in host, "Health Healthy" in fabric) == (True,) * 3
    rig.clock.advance(200)
    host, fabric = pages()
    assert ("12 Gb/s" in host, "Passed" in host, "does not prove health" in host) == (False, False, True)
    assert "No device has recent counters." in fabric
