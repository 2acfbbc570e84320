"""Pages that load only what they show must show what the whole fabric would."""

import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from benchmarks import estate, pages
from benchmarks.wide.filling import attach_every_host
from core import paging
from core.access import PORTAL
from inventory import discovery, intents, snapshots
from inventory.forms import links, menus, networks
from inventory.models import Port
from lossless.state import Neighbour
from provisioning.wizards.replace import actions, progress
from tests.support import api_for, person


@pytest.fixture
def fabric(db):
    return estate.build(10)


def offered(reply, name):
    """The labels in a menu of devices, each with whether it is chosen."""
    menu = reply.text.partition(f'<div id="id_{name}_menu">')[2].partition("</div>")[0]
    return [
        (label, bool(on)) for on, label in re.findall(r'value="[^"]+"( checked| selected)?> ?([^<]+)<', menu)
    ]


def test_a_menu_lists_a_few_devices_and_keeps_the_ticked_ones_through_a_search(fabric, monkeypatch):
    monkeypatch.setattr(menus, "MOST_LISTED", 2)
    client, leaf = pages.signed_in(), fabric.devices.get(name="leaf-b01")
    reply = client.get(reverse("wizard", args=[fabric.pk]), {"device": leaf.pk}, follow=True)
    assert offered(reply, "scope-devices") == [("leaf-b01", True), ("host-0001", False), ("host-0002", False)]
    assert "There are more." in reply.text
    query = {"find_scope-devices": " T-0008", "scope-devices": [leaf.pk, "x", 10**30]}
    reply = client.get(reply.request["PATH_INFO"], query)
    assert offered(reply, "scope-devices") == [("leaf-b01", True), ("host-0008", False)]
    assert "There are more." not in reply.text


def test_a_search_in_a_menu_of_one_choice_leaves_only_what_matches(fabric, monkeypatch):
    monkeypatch.setattr(menus, "MOST_LISTED", 1)
    client, url = pages.signed_in(), reverse("path_test", args=[fabric.networks.first().pk])
    asked = {"destination": fabric.devices.get(name="host-0007").pk}
    assert offered(client.get(url, asked), "destination") == [("host-0007", True), ("host-0001", False)]
    for text, found in (("5", [("host-0005", False)]), ("leaf\0", [])):
        assert offered(client.get(url, asked | {"find_destination": text}), "destination") == found


def test_attachments_are_paged_and_load_no_other_host(fabric, monkeypatch):
    attach_every_host(fabric)
    api, url = api_for(person("root", "admin")), "/api/v1/attachments/"
    whole = api.get(url).json()["results"]
    assert [len(each["controllers"][0]["paths"]) for each in whole] == [8] * 7

    loaded, part_of = [], snapshots.part_of
    monkeypatch.setattr(snapshots, "part_of", lambda *a, **k: loaded.append(part_of(*a, **k)) or loaded[-1])
    page = api.get(url, {"limit": 1, "offset": 2}).json()
    assert (page["count"], page["results"]) == (7, whole[2:3])
    assert [list(each.states) for each in loaded] == [[whole[2]["host"], "host-0008", "leaf-a01", "leaf-b01"]]

    reply = pages.signed_in().get(reverse("attachments", args=[fabric.pk]), {"q": "HOST-0003"})
    assert [each.attachment.name for each in reply.context["attachments"]] == ["host-0003 to host-0008"]


def test_a_replacement_follows_a_cable_to_a_device_that_the_old_one_had_none_to(fabric, monkeypatch):
    host, other = fabric.devices.get(name="host-0001"), fabric.devices.get(name="host-0002")
    replacement = actions.start(PORTAL, host, reason="Dead", until=timezone.now() + timedelta(hours=1))
    replacement.confirmed_at = timezone.now()
    fabric.devices.update(read_at=timezone.now())
    state = host.current.state
    moved = state.ports[0].replace(neighbours=(Neighbour(port_id=other.current.state.ports[0].mac),))
    discovery.store(host, state.replace(ports=(moved, *state.ports[1:])), timezone.now())
    part = progress.of(replacement)
    assert "ens1f0 was on leaf-a01 Ethernet1/1 and is on host-0002 ens1f0." in part.verdicts[0].details[0]
    monkeypatch.setattr(progress, "_surroundings", lambda *_: snapshots.snapshot_of(fabric))
    assert part == progress.of(replacement)


def test_deep_pages_hold_the_same_rows_as_shallow_ones(fabric, monkeypatch):
    api, client = api_for(person("root", "admin")), pages.signed_in()
    monkeypatch.setattr(paging, "SHALLOW", 0)
    ids = list(Port.objects.order_by("-mac").values_list("pk", flat=True))
    for offset in (7, 317, 320):
        page = api.get("/api/v1/ports/", {"ordering": "-mac", "offset": offset, "limit": 5}).json()
        assert (page["count"], [each["id"] for each in page["results"]]) == (320, ids[offset : offset + 5])
    table = client.get(reverse("ports"), {"sort": "-mac", "page": 7}).context["table"]
    assert [row.record.pk for row in table.page] == ids[300:]


def test_many_subnets_are_edited_as_lines(fabric, monkeypatch):
    monkeypatch.setattr(networks, "MOST_SUBNET_ROWS", 0)
    client, network = pages.signed_in(), fabric.networks.get(name="A")
    url = reverse("network_edit", args=[network.pk])
    assert client.get(url).context["form"]["subnet_lines"].value() == "10.0.0.0/24 101"
    ports = " ".join(str(port.pk) for port in network.ports.all())
    values = {"name": "A", "side": "A", "purpose": "host_attach", "profile": network.profile_id}

    def send(lines):
        reply = client.post(url, values | {"ports_elsewhere": ports, "subnet_lines": lines})
        return reply.context["form"].errors if reply.status_code == 200 else {}

    for line, why in (
        ("10.0.1.0/24 101 102", "Give one subnet and one VLAN, as in 192.0.2.0/24 101."),
        ("10.0.1.0/24 5000", "Input should be less than or equal to 4094"),
        ("10.0.1.7/24", "value is not a valid IPv4 or IPv6 network"),
    ):
        assert send(f"10.0.0.0/24 101\r\n\r\n{line}") == {"subnet_lines": [f"Line 3, “{line}”: {why}"]}
    assert send("10.0.0.0/24\t101 \r\n\r\n102, Tagged, 10.0.1.0/24\n") == {}
    subnets = intents.current(fabric).networks[0].subnets
    assert [(str(each.cidr), each.tag) for each in subnets] == [("10.0.0.0/24", 101), ("10.0.1.0/24", 102)]


def test_a_cable_form_says_when_a_search_would_find_more_ports(fabric, monkeypatch):
    monkeypatch.setattr(links, "MOST_DEVICES", 2)
    reply = pages.signed_in().get(reverse("link_add"), {"fabric": fabric.pk, "find_b": "leaf-b"})
    form = reply.context["form"]
    assert [len(form.fields[end].widget.choices) - 1 for end in "ab"] == [0, 96]
    assert reply.text.count("There are more. Search for the device") == 1
