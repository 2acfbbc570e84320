"""Batches, bulk edit, tags, entered ports, unmanaged equipment and search."""

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.urls import reverse
from django.utils import timezone

from core.access import PORTAL
from core.errors import Conflict
from core.models import AuditRecord
from inventory import devices, discovery, ports, search
from inventory.forms.devices import BulkEditForm
from inventory.models import Device, Endpoint, Fabric, Link, Port, SearchText
from inventory.sheets.tasks import index_new_devices
from lossless.storage import Controller, Storage
from telemetry import health
from telemetry.models import Finding
from tests import estate as estates
from tests.inventory.sheets import CABLES, DEVICES, PORTS, add_login, load
from tests.support import person, run_jobs


@pytest.fixture
def stocked(fabric):
    add_login(fabric)
    load(fabric, DEVICES, PORTS, CABLES)
    return {device.name: device for device in fabric.devices.all()}


def test_a_batch_reports_every_row_and_saves_none(fabric, stocked):
    new = {"fabric": fabric, "name": "new", "platform": "eos"}
    rows = [(Device(), new), (Device(), new), (stocked["h1"], {"tags": ["a,b"], "site": "x" * 101})]
    with pytest.raises(ValidationError) as refusal:
        devices.save_many(PORTAL, rows)
    assert refusal.value.message_dict.keys() == {"1.name", "2.tags", "2.site"}
    assert Device.objects.count() == 3


def test_a_batch_needs_the_role_in_each_fabric(fabric, stocked):
    operator = person("olga", "operator", other := Fabric.objects.create(name="Other"))
    own = (Device(), {"fabric": other, "name": "new", "platform": "eos"})
    with pytest.raises(PermissionDenied):
        devices.save_many(operator, [own, (stocked["h1"], {"rack": "R9"})])
    with pytest.raises(PermissionDenied):
        ports.save(operator, Port(), {"device": stocked["h1"], "name": "p"})


def test_devices_are_removed_together_with_a_record_each_and_only_from_their_own_fabric(fabric, stocked):
    devices.delete_many(PORTAL, Fabric.objects.create(name="Other"), [stocked["sw-a"]])
    devices.delete_many(PORTAL, fabric, [stocked["h1"], stocked["pdu"]])
    assert (list(Device.objects.all()), Link.objects.count()) == ([stocked["sw-a"]], 0)
    assert list(
        AuditRecord.objects.filter(action="device.deleted").values_list("object_name", "device_id")
    ) == [(name, stocked[name].pk) for name in ("pdu", "h1")]


def test_bulk_edit_alters_the_ticked_devices_and_audits_each(stocked, browser):
    ticked = [stocked["sw-a"].pk, stocked["h1"].pk]
    values = {"devices": ticked, "site": "(none)", "add_tags": "Größe, S2D", "remove_tags": "CORE"}
    assert "Altered 2 of 2 devices" in browser.post(reverse("devices_edit"), values, follow=True).text
    assert list(Device.objects.values_list("site", "rack", "tags")) == [
        ("", "R1", ["Größe", "s2d"]),
        ("Zürich", "R2", []),
        ("", "R1", ["Größe", "S2D", "side a"]),
    ]
    record = AuditRecord.objects.get(action="device.updated", device_id=stocked["h1"].pk)
    assert (record.before, record.after) == (
        {"site": "Zürich", "tags": ["s2d"]},
        {"site": "", "tags": ["Größe", "s2d"]},
    )


def test_bulk_edit_of_a_long_list_applies_only_to_as_many_as_were_shown(stocked, browser, monkeypatch):
    monkeypatch.setattr(BulkEditForm, "MOST_LISTED", 1)
    url = reverse("devices_edit", query={"rack": "r1"})
    assert "Other devices match now" in browser.post(url, {"count": 3, "site": "B"}).text
    assert "h1: Cisco NX-OS is reached by ssh" in browser.post(url, {"count": 2, "platform": "nxos"}).text
    browser.post(url, {"count": 2, "site": "B"})
    assert list(Device.objects.values_list("site", flat=True)) == ["B", "Zürich", "B"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({"tag": "side a"}, ["sw-a"]),
        ({"tag": "side"}, []),
        ({"rack": "r2"}, ["pdu"]),
        ({"managed": "false"}, ["pdu"]),
    ],
)
def test_devices_are_filtered_by_where_and_what_they_are(stocked, api, query, names):
    assert [row["name"] for row in api.get("/api/v1/devices/", query).json()["results"]] == names


def test_an_unmanaged_device_is_never_contacted_and_can_become_managed(fabric, stocked, browser):
    url = reverse("device_edit", args=[stocked["sw-a"].pk])
    form = {"name": "sw-a", "address": "127.0.2.1", "credential": fabric.credentials.get().pk}
    page = browser.post(url, form | {"platform": "unmanaged switch"}, follow=True)
    switch = Device.objects.get(name="sw-a")
    assert "never contacts it" in page.text
    assert (switch.managed, switch.role, switch.noted_address, switch.endpoint) == (
        False,
        "switch",
        "127.0.2.1",
        None,
    )
    with pytest.raises(Conflict, match="never contacted"):
        devices.test_access(PORTAL, switch)
    with pytest.raises(Conflict, match="no platform"):
        discovery.upload_configuration(PORTAL, switch, "hostname x")
    devices.save_endpoint(PORTAL, switch, 1, {"address": "127.0.2.7", "credential": fabric.credentials.get()})
    assert not Endpoint.objects.filter(device=switch).exists()
    devices.save(PORTAL, switch, {"managed": True, "credential": fabric.credentials.get()})
    assert (switch.kind, switch.noted_address, switch.endpoint.address) == ("", "", "127.0.2.7")


def test_unmanaged_equipment_counts_only_where_storage_depends_on_it(db):
    estate = estates.build()
    fabric = estate.fabric

    def standing():
        run_jobs()
        found = Finding.objects.filter(device__name="old").values_list("severity", "summary")
        return health.of_fabrics([fabric])[fabric.pk].not_checked, list(found)

    unchecked, _ = standing()
    spare = Port.objects.filter(device__name="sw-a", kind="physical", link_as_a=None, link_as_b=None).last()
    header = "Device A,Port A,Device B,Port B\n"
    load(fabric, "Name,Managed,Role\nold,no,switch\n", f"{header}sw-a,{spare.name},old,1\n")
    assert standing() == (unchecked, [])
    Link.objects.filter(b=estates.port_of(estate.devices["h2"], "ens1f0np0")).delete()
    load(fabric, f"{header}h2,ens1f0np0,old,2\n")
    more, found = standing()
    assert found == [
        ("warning", "old is unmanaged, and storage traffic depends on it. It cannot be checked.")
    ]
    assert more > unchecked
    with pytest.raises(ValidationError, match="stays managed"):
        devices.save(PORTAL, estate.devices["sw-a"], {"managed": False})


def test_entered_ports_are_added_edited_and_removed_with_their_cable(stocked, browser):
    add = reverse("port_add", args=[stocked["pdu"].pk])
    assert "already has a port" in browser.post(add, {"name": "ETH0", "kind": "physical"}).text
    browser.post(add, {"name": "eth1", "kind": "physical", "mac": "0011.2233.44AA"})
    assert Port.objects.get(name="eth1").mac == "00:11:22:33:44:aa"
    port = Port.objects.get(name="eth0")
    edit = reverse("port_edit", args=[port.pk])
    assert "cable first" in browser.post(edit, {"name": "eth0", "kind": "lag"}).text
    assert "Ethernet1/48" in browser.post(edit, {"name": "lan", "kind": "physical"}, follow=True).text
    assert AuditRecord.objects.filter(action="port.updated").get().after == {"name": "lan"}
    browser.post(reverse("port_delete", args=[port.pk]))
    assert (Link.objects.count(), search.find(PORTAL, "lan")) == (1, [])


def test_a_port_that_was_read_cannot_be_edited_or_removed(stocked):
    Port.objects.update(entered=False)
    port = Port.objects.get(name="eth0")
    with pytest.raises(ValidationError, match="altered there"):
        ports.save(PORTAL, port, {"description": "x"})
    with pytest.raises(Conflict, match="reports this port"):
        ports.delete(PORTAL, port)


def found(text, actor=PORTAL):
    return [(str(hit.port or hit.device), hit.matched) for hit in search.find(actor, text)]


def test_a_mac_is_found_in_any_spelling_whole_or_in_part(stocked):
    whole = ["B8-CE-F6-01-02-03", "b8ce.f601.0203", "B8CEF6010203", "b8cef6-010203", "b8:ce:f6:1:2:3"]
    for text in (*whole, "0xb8cef6010203", "b8 ce f6 01 02 03", "f601.0203", "10203", "B8-CE-F"):
        assert found(text) == [("h1 SLOT 3 Port 1", "MAC")], text


def test_search_finds_each_kind_of_name_with_whole_ones_first(stocked, api, browser):
    storage = Storage(
        iqn="iqn.1991-05.com.microsoft:h1", controllers=(Controller(name="c", nqn="nqn.2014-08.x:y"),)
    )
    discovery.store(stocked["h1"], estates.lab_states()["h1"].replace(storage=storage), timezone.now())
    assert found("IQN.1991-05") == [("h1", "IQN")]
    assert found("nqn.2014-08.x:y") == [("h1", "NQN")]
    assert found("foc1") == [("sw-a", "Serial")]
    assert found("127.0.2.99") == [("pdu", "Address")]
    assert found("127.0.2.1")[:2] == [("sw-a", "Address"), ("h1", "Address")]
    assert found("%") == found("sw-a", person("otto", "admin", Fabric.objects.create(name="Other"))) == []
    [hit] = api.get("/api/v1/search/", {"q": "to h1"}).json()["results"]
    assert (hit["device_name"], hit["port_name"], hit["matched"]) == ("sw-a", "Ethernet1/1", "Description")
    assert api.get("/api/v1/search/", {"q": "foc1"}).json()["results"][0]["port"] is None
    assert "nqn.2014-08.x:y" in browser.get(reverse("search"), {"q": "nqn.2014"}).text
    SearchText.objects.all().delete()
    index_new_devices()
    assert found("IQN.1991-05") == [("h1", "IQN")]


@pytest.mark.parametrize("mark", ["\n", "\x85", "\x9b", "\u2028", "\u2029"])
def test_no_line_break_or_control_character_gets_into_a_name(fabric, mark):
    text = f"a{mark}b"
    with pytest.raises(ValidationError) as refusal:
        devices.save(PORTAL, Device(), {"fabric": fabric, "platform": "eos", "name": text, "tags": [text]})
    assert refusal.value.message_dict.keys() == {"name", "tags"}
