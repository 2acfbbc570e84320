"""Planned cables against those that LLDP shows, ports that are renamed, and the paged pages about them."""

import re

import pytest
from django.urls import reverse
from django.utils import timezone

from core.access import PORTAL
from core.models import AuditRecord
from inventory import cable_plan, discovery, intents, parts
from inventory.models import Device, Fabric, Link, PlannedCable, Port
from inventory.snapshots import snapshot_of
from lossless.checks import evaluate
from lossless.renames import renames
from lossless.state import Port as Reported
from telemetry.models import Finding
from tests import estate as estates
from tests.support import api_for, person, run_jobs

PLAN = "/api/v1/planned-cables/"


def port(place):
    device, name = place.split(" ", 1)
    return Port.objects.get(device__name=device, name=name)


def pair(a, b):
    return {"a": port(a).pk, "b": port(b).pk}


def statuses(api):
    return sorted(each["status"] for each in api.get(PLAN).json()["results"])


def read_again(device, edit):
    """Store a read in which each port is as `edit` makes it."""
    state = Device.objects.get(name=device).current.state
    edited = state.replace(ports=tuple(filter(None, map(edit, state.ports))))
    discovery.store(Device.objects.get(name=device), edited, timezone.now())
    run_jobs()


@pytest.fixture
def estate(db):
    return estates.build()


@pytest.fixture
def cables(estate):
    """By switch port, the host port that it is cabled to."""
    ends = (sorted(map(str, (link.a, link.b)), reverse=True) for link in Link.objects.all())
    return dict(ends)


def test_a_plan_is_compared_with_lldp_and_says_which_two_to_swap(estate, cables, api, browser):
    one, two = cables["sw-a Ethernet1/1"], cables["sw-a Ethernet1/2"]
    plan = [
        pair("sw-a Ethernet1/1", two),
        pair("sw-a Ethernet1/2", one),
        pair("sw-b Ethernet1/1", cables["sw-b Ethernet1/1"]) | {"label": "=C17"},
        pair("sw-a Ethernet1/9", "sw-b Ethernet1/9"),
    ]
    body = {"fabric": estate.fabric.pk, "cables": plan}
    assert [api.post(f"{PLAN}bulk/", body).json() for _ in range(2)] == [
        {"created": 4, "updated": 0, "unchanged": 0, "removed": 0},
        {"created": 0, "updated": 0, "unchanged": 4, "removed": 0},
    ]
    assert AuditRecord.objects.filter(action="plannedcable.created").count() == 4
    assert statuses(api) == ["as_planned", "differs", "differs", "unconfirmed"]
    swap = "Swap these two: the cables in sw-a Ethernet1/1 and sw-a Ethernet1/2."
    wrong = api.get(PLAN, {"status": "differs"}).json()["results"]
    assert [(each["a_seen"], each["fix"]) for each in wrong] == [(one, swap), (two, swap)]
    page = browser.get(reverse("planned_cables")).text
    assert (page.count(swap), "LLDP shows 1 cable that the plan does not mention" in page) == (2, True)
    run_jobs()
    assert Finding.objects.get(code="cable_plan").fix.startswith(swap)

    browser.post(reverse("planned_cable_accept", args=[wrong[0]["id"]]))
    browser.post(reverse("cables_accept", args=[estate.fabric.pk]))
    assert statuses(api) == ["as_planned"] * 4 + ["unconfirmed"]
    assert "cable_plan" not in {each.code for each in evaluate(snapshot_of(estate.fabric)).findings}


def test_an_unseen_planned_cable_carries_paths_only_while_it_is_planned(estate, api, browser):
    browser.post(reverse("planned_cable_add"), pair("sw-a Ethernet1/9", "sw-b Ethernet1/9"))
    assert [str(each) for each in Link.objects.filter(observed=False)] == [str(PlannedCable.objects.get())]
    moved = api.post(PLAN, pair("sw-b Ethernet1/8", "sw-a Ethernet1/9")).json()
    assert [str(each.b) for each in Link.objects.filter(observed=False)] == ["sw-b Ethernet1/8"]
    assert api.delete(f"{PLAN}{moved['id']}/").status_code == 204
    assert (Link.objects.count(), PlannedCable.objects.count()) == (4, 0)


def test_a_faulty_plan_is_refused_whole_by_row_and_field(estate, api):
    good = pair("sw-a Ethernet1/9", "sw-b Ethernet1/9")
    cables = [
        good,
        pair("sw-a Ethernet1/9", "sw-b Ethernet1/8"),
        pair("sw-a Ethernet1/7", "sw-a Ethernet1/6"),
    ]
    body = {"fabric": estate.fabric.pk, "cables": cables}
    assert api.post(f"{PLAN}bulk/", body).json()["fields"] == {
        "1.a": ["sw-a Ethernet1/9 is also given a cable to sw-b Ethernet1/9."],
        "2.b": ["Choose a port of another device."],
    }
    assert api_for(person("guest", "viewer")).post(PLAN, good).status_code == 403
    Fabric.objects.update(active_change=7)
    assert api.post(PLAN, good).status_code == 409
    assert not PlannedCable.objects.exists()


def ports(*described):
    return [Reported(name=name, mac=mac, **(rest[0] if rest else {})) for name, mac, *rest in described]


BOND = ("bond0", "aa", {"kind": "lag", "members": ("eth0", "eth1")})


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param([("eth0", "aa")], [("ens1", "aa")], {"eth0": "ens1"}, id="by-mac"),
        pytest.param(
            [("a", "aa"), ("b", "bb")], [("a", "bb"), ("b", "aa")], {"a": "b", "b": "a"}, id="traded"
        ),
        pytest.param(
            [("eth 1", None)],
            [("Ethernet1", "aa", {"aliases": ("Eth1",)})],
            {"eth 1": "Ethernet1"},
            id="alias",
        ),
        pytest.param([("a", "aa")], [("a", "bb")], {}, id="new-card"),
        pytest.param([("a", "aa"), ("b", "aa")], [("c", "aa"), ("d", "aa")], {}, id="shared-mac"),
        pytest.param([("a", "aa"), ("b", "bb")], [("b", "aa")], {}, id="onto-a-lost-port"),
        pytest.param([("a", "aa")], [("v", "aa", {"kind": "vnic"})], {}, id="other-kind"),
        pytest.param(
            [("eth0", "aa"), ("eth1", "bb"), BOND], [("eth0", "bb"), ("eth1", "aa"), BOND], {}, id="failover"
        ),
    ],
)
def test_a_port_is_recognised_only_beyond_doubt(before, after, expected):
    assert renames(ports(*before), ports(*after)) == expected


def test_a_renamed_port_keeps_its_id_network_and_cables(estate, cables, api):
    old = port(cables["sw-a Ethernet1/1"])
    cable_plan.accept(PORTAL, estate.fabric, Link.objects.all())
    open_before, earlier = Finding.objects.unresolved().count(), timezone.now()
    read_again(
        old.device.name, lambda each: each.replace(name="Storage A") if each.name == old.name else each
    )
    new = port(f"{old.device} Storage A")
    assert (new.pk, list(new.networks.all())) == (old.pk, [estate.network])
    members = {ref for _, ref in intents.current(estate.fabric).memberships()}
    assert ((old.device.name, "Storage A") in members, (old.device.name, old.name) in members) == (
        True,
        False,
    )
    assert (statuses(api), Finding.objects.unresolved().count()) == (["as_planned"] * 4, open_before)
    assert [parts.name_over_time(new)(at) for at in (earlier, timezone.now())] == [old.name, "Storage A"]
    record = AuditRecord.objects.get(action="port.renamed")
    assert (record.device_id, record.before, record.after) == (
        old.device_id,
        {"name": old.name},
        {"name": "Storage A"},
    )


def test_two_ports_can_trade_names(estate, cables):
    one, other = port(cables["sw-a Ethernet1/1"]), port(cables["sw-b Ethernet1/1"])
    traded = {one.name: other.name, other.name: one.name}
    read_again(one.device.name, lambda each: each.replace(name=traded.get(each.name, each.name)))
    assert [Port.objects.get(pk=each.pk).name for each in (one, other)] == [other.name, one.name]
    assert estate.network.ports.filter(device=one.device).get().pk == one.pk


def test_an_operator_says_what_a_port_that_cannot_be_recognised_has_become(estate, api, browser):
    old = port("sw-a Ethernet1/1")
    lane = {"name": "Ethernet1/1/1", "mac": "02:00:00:00:00:09", "aliases": ()}
    read_again("sw-a", lambda each: each.replace(**lane) if each.name == old.name else each)
    assert Finding.objects.unresolved().filter(code="port_missing").count() == 1
    page = reverse("port_identify", args=[old.pk])
    assert page in browser.get(estate.network.get_absolute_url()).text
    in_use = {"port": old.pk, "successor": port("sw-a Ethernet1/2").pk}
    assert list(api.post("/api/v1/port-renames/", in_use).json()["fields"]) == ["successor"]
    browser.post(page, {"successor": port("sw-a Ethernet1/1/1").pk})
    run_jobs()
    assert port("sw-a Ethernet1/1/1").pk == old.pk
    assert not Finding.objects.unresolved().filter(code="port_missing").exists()
    assert [each["former_name"] for each in api.get("/api/v1/port-renames/").json()["results"]] == [old.name]


def test_the_port_picker_keeps_what_was_chosen_on_other_pages(estate, browser):
    devices = Device.objects.bulk_create(Device(fabric=estate.fabric, name=f"a{n:02}") for n in range(60))
    added = Port.objects.bulk_create(
        Port(device=each, name="p", position=0, kind="physical", document=Reported(name="p").model_dump())
        for each in devices
    )
    edit, before = reverse("network_edit", args=[estate.network.pk]), set(estate.network.ports.all())
    first = browser.get(edit).text
    assert first.count('name="ports"') == 12

    def elsewhere(text):
        return {"ports_elsewhere": re.search(r'name="ports_elsewhere" value="([^"]*)"', text)[1]}

    found = browser.post(edit, {"browse": 1, "find": "A59", "ports": [added[0].pk]} | elsewhere(first)).text
    assert re.findall(r'name="ports" value="(\d+)"', found) == [str(added[59].pk)]
    fields = {"name": "A", "side": "A", "purpose": "host_attach", "profile": estate.profile.pk}
    fields |= {"subnets_0_cidr": "192.0.2.0/24", "subnets_0_vlan": 101}
    assert browser.post(edit, fields | {"ports": [added[59].pk]} | elsewhere(found)).status_code == 302
    assert set(estate.network.ports.all()) == before | {added[0], added[59]}

    estate.network.ports.add(*added)
    pages = [
        browser.get(estate.network.get_absolute_url(), asked) for asked in ({}, {"page": 2}, {"q": "a0"})
    ]
    assert [len(page.context["members"]) for page in pages] == [50, 10 + len(before), 10]
