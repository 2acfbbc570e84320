from datetime import timedelta

import pytest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from inventory import discovery
from inventory.models import Device, Fabric, Link
from portal.first_steps import next_step
from portal.topology.drawing import draw
from portal.topology.graph import Graph
from provisioning.models import Change
from telemetry.models import DeviceResults, Evaluation, Finding
from tests.estate import lab_states, port_of
from tests.support import browser_for, person


@pytest.fixture
def browser(db):
    return browser_for(person("root", "admin"))


def test_an_empty_portal_leads_to_the_first_step_those_who_can_take_it(browser):
    assert reverse("fabric_add") in browser.get("/").text
    assert "An admin can grant you a role" in browser_for(person("nobody")).get("/").text
    page = browser.post(reverse("fabric_add"), {"name": "Main"}, follow=True)
    assert (page.context["step"].name, Fabric.objects.get().changes_enabled) == ("Credential", False)
    assert "Storage health is not known" in browser.get("/").text


def test_a_device_that_is_added_from_the_adoption_wizard_leads_back_there_and_nowhere_else(estate, browser):
    wizard, login = reverse("adopt", args=[estate.fabric.pk]), estate.credential.pk

    def add(name, back):
        url = reverse("device_add", query={"fabric": estate.fabric.pk, "next": back})
        assert browser.get(url).context["form"]["credential"].value() == login
        return browser.post(url, {"name": name, "platform": "nxos", "credential": login}).get("Location")

    assert (add("one", wizard), add("one", wizard)) == (wizard, None)
    assert add("two", "//elsewhere.example/") == estate.fabric.devices.get(name="two").get_absolute_url()


def test_the_next_step_follows_what_the_fabric_lacks(estate):
    fabric, steps = estate.fabric, []
    assert next_step(fabric) is None
    for undo in (
        fabric.networks.all().delete,
        fabric.profiles.all().delete,
        lambda: fabric.devices.update(read_at=None),
        fabric.devices.all().delete,
    ):
        undo()
        steps.append(next_step(fabric).name)
    assert steps == ["Networks", "Profile", "Discovery", "Devices"]


def test_the_overview_is_green_only_while_every_check_has_lately_run(estate, browser):
    page = browser.get("/")
    assert "Storage is at risk" in page.text
    assert page.context["findings"][0].place == "sw-a Ethernet1/1"
    Finding.objects.all().delete()
    assert "Storage health is not known" in browser.get("/").text
    DeviceResults.objects.update(not_checked=0)
    assert "Storage is healthy" in browser.get("/").text
    Evaluation.objects.update(at=timezone.now() - timedelta(hours=1))
    assert "Storage health is not known" in browser.get("/").text


def test_the_overview_puts_a_change_that_needs_somebody_before_newer_ones(estate, browser):
    blank = {"fabric": estate.fabric, "base_revision": 1, "base_intent": {}, "intent": {}}
    for status in ("interrupted", "planned", *["applied"] * 5):
        Change.objects.create(status=status, **blank)
    shown = [change.status for change in browser.get("/").context["changes"]]
    assert shown == ["interrupted", "planned", "applied", "applied", "applied"]


def test_the_topology_marks_the_device_and_the_cable_at_fault(estate):
    drawing = draw(Graph.whole(estate.fabric))
    tiers = {node.label: node.y for node in drawing.nodes}
    assert tiers["sw-a"] == tiers["sw-b"] < tiers["h1"] == tiers["h2"]
    assert [node.label for node in drawing.nodes if node.status == "critical"] == ["sw-a"]
    assert [edge.status for edge in drawing.edges] == ["neutral"] * 3 + ["critical"]
    assert drawing.edges[-1].url == port_of(estate.devices["sw-a"], "Ethernet1/1").get_absolute_url()


def test_in_a_crowded_topology_hosts_that_are_alike_share_a_box(estate, browser):
    for number in range(5, 23):
        host = Device.objects.create(fabric=estate.fabric, name=f"n{number}", platform="linux")
        if number < 11:
            end = host.ports.create(name="eth0", position=0, kind="physical", document={})
            near = port_of(estate.devices["sw-b"], f"Ethernet1/{number}")
            Link.objects.create(fabric=estate.fabric, a=near, b=end)
    nodes = {node.label: node for node in draw(Graph.whole(estate.fabric)).nodes}
    assert set(nodes) == {"sw-a", "sw-b", "2 devices", "6 devices", "12 devices"}
    assert "n7" in browser.get(nodes["6 devices"].url).text


def test_a_port_shows_what_is_in_force_wanted_and_unsaved_and_vouches_for_no_old_read(estate, browser):
    switch, state = estate.devices["sw-a"], lab_states()["sw-a"]
    ports = tuple(port.replace(saved=port.in_force.replace(mtu=1500)) for port in state.ports)
    discovery.store(switch, state.replace(ports=ports), timezone.now())
    url = port_of(switch, "Ethernet1/1").get_absolute_url()
    page = browser.get(url)
    rows = {row.label: (row.in_force, row.wanted, row.verdict, row.saved) for row in page.context["settings"]}
    assert (rows["PFC"], rows["MTU"]) == (("off", "3", "fail", ""), ("9216", "9000", "pass", "1500"))
    assert "As wanted" in page.text
    assert "saved 1500" in browser.get(switch.get_absolute_url()).text
    Device.objects.update(read_at=timezone.now() - timedelta(days=1))
    assert "As wanted" not in browser.get(url).text


def test_search_finds_a_port_by_address_or_by_any_spelling_of_its_mac(estate, browser):
    port = port_of(estate.devices["h2"], "ens1f0np0")
    digits = port.mac.replace(":", "")
    for text in (
        "192.0.2.12",
        port.mac.upper().replace(":", "-"),
        f"{digits[:4]}.{digits[4:8]}.{digits[8:]}",
    ):
        assert [hit.port for hit in browser.get(reverse("search"), {"q": text}).context["ports"]] == [port]


def test_every_column_sorts_and_paging_keeps_the_filters(estate, browser):
    for route in ("fabrics", "devices", "links", "credentials", "profiles", "networks", "grants", "users"):
        for column in browser.get(reverse(route)).context["table"].columns:
            assert browser.get(reverse(route), {"sort": f"-{column.name}"}).status_code == 200
    Device.objects.bulk_create(Device(fabric=estate.fabric, name=f"n{number:02}") for number in range(52))
    query = {"q": "n", "sort": "-name"}
    assert "?q=n&amp;sort=-name&amp;page=2" in browser.get(reverse("devices"), query).text
    table = browser.get(reverse("devices"), query | {"page": 2}).context["table"]
    assert [row.record.name for row in table.paginated_rows] == ["n01", "n00"]


def test_devices_sort_by_their_worst_finding(estate, browser):
    table = browser.get(reverse("devices"), {"sort": "-health"}).context["table"]
    assert table.paginated_rows[0].record.name == "sw-a"


def test_error_pages_are_the_portals_own(browser):
    assert "There is nothing at this address." in browser.get("/nowhere/").text
    assert "needs the admin role" in browser_for(person("ann", "viewer")).get(reverse("user_add")).text
    # Django draws this one with no request.
    assert "Something went wrong" in render_to_string("500.html")


def test_the_profile_list_names_its_columns_for_the_design(estate, browser):
    headers = [column.header for column in browser.get(reverse("profiles")).context["table"].columns]
    assert headers == ["Name", "Transport", "Flow control", "Marking", "Storage class", "MTU", "Networks"]
