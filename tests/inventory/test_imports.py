from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from core.access import PORTAL
from core.errors import Conflict
from core.models import AuditRecord, Grant, Job, Lease
from inventory import batches, devices, discovery
from inventory.models import Device, Endpoint, Fabric, Import, ImportContent, Port
from inventory.sheets import imports
from tests import estate as estates
from tests.inventory.sheets import (
    CABLES,
    DEVICES,
    PORTS,
    add_login,
    contents_of,
    errors,
    exported,
    files_of,
    load,
    outcomes,
    preview,
    workbook,
)
from tests.support import api_for, person, run_jobs


@pytest.fixture
def fabric(fabric):
    add_login(fabric)
    return fabric


@pytest.fixture
def by_job(monkeypatch):
    monkeypatch.setattr(imports, "MOST_ROWS_WITHOUT_A_JOB", 0)
    monkeypatch.setattr(imports, "MOST_UNPACKED_WITHOUT_A_JOB", 0)


def test_a_preview_alters_nothing_and_confirming_it_audits_each_object(fabric, admin):
    upload = preview(fabric, CABLES, DEVICES, PORTS, actor=admin)
    assert outcomes(upload) == {"devices": {"created": 3}, "ports": {"created": 4}, "cables": {"created": 2}}
    assert not Device.objects.exists()
    assert imports.confirm(admin, upload).status == "imported"
    found = contents_of(fabric)
    assert found["devices"]["sw-a"] == (
        ["nxos", True, "switch", "Zürich", "R1", ["core", "side a"], "", "FOC1", "Top of rack, left", ""],
        [(1, "127.0.2.1", 2222, "ssh", "Login", False)],
    )
    assert found["devices"]["pdu"] == (["", False, "other", "Zürich", "R2", [], "", "", "", "127.0.2.99"], [])
    assert found["ports"]["sw-a Ethernet1/1"] == ["physical", "00:1c:73:0a:0b:01", 100000, [], "to h1"]
    assert found["cables"] == {
        frozenset({"sw-a Ethernet1/1", "h1 SLOT 3 Port 1"}),
        frozenset({"sw-a Ethernet1/48", "pdu eth0"}),
    }
    records = AuditRecord.objects.filter(actor="root", fabric_id=fabric.pk).order_by("id")
    assert list(records.values_list("action", flat=True)) == [
        "import.uploaded",
        *["device.created"] * 3,
        *["endpoint.created"] * 2,
        *["port.created"] * 4,
        *["plannedcable.created"] * 2,
        "import.finished",
    ]
    assert records.filter(device_id=Device.objects.get(name="pdu").pk, object_type="port").count() == 1
    assert set(Job.objects.values_list("kind", flat=True)) == {"evaluate", "evaluate_added"}
    with pytest.raises(Conflict, match="is imported"):
        imports.confirm(admin, upload)


def test_importing_again_adds_nothing_whatever_the_case_of_the_names(fabric):
    load(fabric, DEVICES, PORTS, CABLES)
    before = contents_of(fabric)
    again = load(
        fabric, *(each.replace("sw-a", "SW-A").replace("Eth", "eth") for each in (DEVICES, PORTS, CABLES))
    )
    assert outcomes(again) == {
        "devices": {"unchanged": 3},
        "ports": {"unchanged": 2},
        "cables": {"unchanged": 2},
    }
    assert contents_of(fabric) == before


def test_every_error_is_listed_by_row_and_column_and_nothing_is_imported(fabric):
    sheet = (
        "Inventory\n"
        "Name,OS,IP address,Port,Credential,Tags\n"
        "good,nxos,127.0.2.1,,Login,\n"
        "\n"
        'bad,junos,not an address,70000,Login,a"b\n'
        "twin,nxos,127.0.2.1,,Login,\n"
        "good,eos,127.0.2.3,,Login,\n"
        ",eos,127.0.2.4,,Login,\n"
        "secret,eos,127.0.2.5,,hunter2,\n"
        "spilt,eos,127.0.2.6,,Login,a,b\n"
        "bare,,,,,\n"
    )
    upload = preview(fabric, sheet, confirm=True)
    assert {(row, column) for row, column, _ in errors(upload)} == {
        *((5, column) for column in ("OS", "IP address", "Port", "Tags")),
        (6, "IP address"),
        (7, "Name"),
        (8, "Name"),
        (9, "Credential"),
        (10, ""),
        (11, "OS"),
    }
    assert (6, "IP address", "good already has this address.") in errors(upload)
    assert not Device.objects.exists()


def test_bad_ports_and_cables_keep_good_devices_out_too(fabric):
    ports = "Device,Name,MAC,Kind,Speed\nnobody,p1,,,\nh1,p1,12:34,bus,100\nh1,team,,lag,\n"
    cables = CABLES + "sw-a,Ethernet1/1,h1,p9,\nh1,team,sw-a,e7,\nh1,p2,h1,p3,\n"
    found = errors(preview(fabric, DEVICES, ports, cables, confirm=True))
    assert sorted(each[:2] for each in found[:4]) == [(2, "Device"), (3, "Kind"), (3, "MAC"), (3, "Speed")]
    assert found[4:] == [
        (4, "Port A", "sw-a Ethernet1/1 is also given a cable to h1 SLOT 3 Port 1."),
        (5, "Port A", "A cable joins two physical ports."),
        (6, "Port B", "Choose a port of another device."),
    ]
    assert not Device.objects.exists()


def test_an_empty_cell_keeps_a_value_and_none_clears_it(fabric):
    load(fabric, DEVICES)
    load(fabric, "Name,Site,Rack,Tags,Address\nsw-a,,(none),(none),\nh1,,,,(none)\n")
    switch = Device.objects.get(name="sw-a")
    assert (switch.site, switch.rack, switch.tags, switch.endpoint.address) == ("Zürich", "", [], "127.0.2.1")
    assert Device.objects.get(name="h1").endpoint is None


def test_a_new_address_clears_the_pin_and_other_edits_do_not(fabric):
    load(fabric, DEVICES)
    Endpoint.objects.update(pin="SHA256:x", presented="SHA256:x", was_pinned=True)
    upload = load(fabric, "Name,Address,Rack\nsw-a,127.0.2.2,R1\nh1,127.0.2.11,R9\n")
    assert [line.message for line in imports.lines_of(upload)] == [
        "address 127.0.2.1 → 127.0.2.2; its key must be confirmed again",
        "rack R1 → R9",
    ]
    assert set(Endpoint.objects.values_list("device__name", "pin", "presented", "was_pinned")) == {
        ("sw-a", "", "", True),
        ("h1", "SHA256:x", "SHA256:x", True),
    }


def test_two_devices_can_swap_addresses(fabric):
    load(fabric, "Name,Address,Credential\na,127.0.2.1,Login\nb,127.0.2.2,Login\n")
    load(fabric, "Name,Address\na,127.0.2.2\nb,127.0.2.1\n")
    assert Device.objects.get(name="a").endpoint.address == "127.0.2.2"


def test_an_address_without_a_credential_is_noted_until_it_gets_one(fabric):
    sheet = "Name,Platform,Address\nsw,nxos,127.0.2.1/24\n"
    load(fabric, sheet)
    assert (Device.objects.get().noted_address, Endpoint.objects.count()) == ("127.0.2.1", 0)
    load(fabric, sheet, credential=fabric.credentials.get())
    assert (Device.objects.get().noted_address, Endpoint.objects.get().address) == ("", "127.0.2.1")


def test_a_moved_cable_shows_the_one_that_it_replaces(fabric):
    load(fabric, DEVICES, CABLES)
    upload = load(fabric, "Device A,Port A,Device B,Port B\nh1,SLOT 3 Port 1,sw-a,Ethernet1/48\n")
    assert outcomes(upload) == {"cables": {"created": 1, "removed": 2}}
    assert contents_of(fabric)["cables"] == {frozenset({"h1 SLOT 3 Port 1", "sw-a Ethernet1/48"})}


def test_no_secret_in_a_sheet_is_kept(fabric, by_job):
    rows = [["Name", "Platform", "SSH password"], ["sw", "nxos", "hunter2"]]
    upload = preview(fabric, workbook(Devices=rows))
    run_jobs()
    upload.refresh_from_db()
    assert "secrets never come from a sheet, so SSH password was not read" in upload.notes[0]
    assert ImportContent.objects.get().files == ""
    preview(fabric, "Name,Address,Credential\nsw,127.0.2.1,hunter2\n")
    run_jobs()
    stored = [list(model.objects.values()) for model in (Import, ImportContent, AuditRecord, Job)]
    assert "hunter2" not in str(stored)


def test_only_what_was_previewed_is_imported(fabric):
    upload = preview(fabric, DEVICES)
    load(fabric, "Name,Platform,Rack\nh1,windows,R7\n")
    imports.confirm(PORTAL, upload)
    assert (upload.status, Device.objects.count()) == ("ready", 1)
    assert "changed since the preview" in upload.error
    assert outcomes(upload) == {"devices": {"created": 2, "updated": 1}}
    assert imports.confirm(PORTAL, upload).status == "imported"


def test_an_edit_between_the_check_and_the_lock_is_noticed(fabric, monkeypatch):
    describe = imports._describe

    def meddle(*arguments):
        if not Device.objects.exists():
            devices.save(PORTAL, Device(), {"fabric": fabric, "name": "h1", "platform": "windows"})
        describe(*arguments)

    monkeypatch.setattr(imports, "_describe", meddle)
    assert outcomes(load(fabric, DEVICES)) == {"devices": {"created": 2, "updated": 1}}


def test_a_large_import_waits_for_a_change_in_any_fabric(fabric, monkeypatch):
    monkeypatch.setattr(batches, "MOST_DURING_A_CHANGE", 4)
    other = Fabric.objects.create(name="Other", active_change=7)
    upload = preview(fabric, DEVICES, confirm=True)
    assert (upload.status, Device.objects.count()) == ("ready", 0)
    assert "A change is under way" in upload.error
    load(fabric, "Name,Platform\nsmall,eos\n")
    Fabric.objects.filter(pk=other.pk).update(active_change=None)
    assert imports.confirm(PORTAL, upload).status == "imported"


def test_a_cable_refused_by_a_change_takes_its_devices_back_with_it(fabric):
    Fabric.objects.update(active_change=7)
    upload = preview(fabric, DEVICES, CABLES, confirm=True)
    assert (upload.status, upload.error[:24]) == ("ready", "Change 7 holds this fabr")
    assert (Device.objects.count(), AuditRecord.objects.filter(object_type="device").count()) == (0, 0)


def test_leases_outlast_an_import_that_kept_them_from_being_renewed(db):
    now = timezone.now()
    for name, seconds_ago in (("held", 10), ("lost before", 40)):
        Lease.objects.create(name=name, holder="x", expires_at=now - timedelta(seconds=seconds_ago))
    imports._keep_leases_alive(now - timedelta(seconds=30))
    alive = list(Lease.objects.filter(expires_at__gt=now).values_list("name", flat=True))
    assert alive == (["held"] if connection.vendor == "sqlite" else [])


def test_a_long_import_is_a_job_that_shows_its_progress(fabric, admin, browser, by_job):
    upload = preview(fabric, DEVICES, actor=admin)
    Import.objects.update(rows_checked=2)
    assert "Checked 2 of 3 rows" in browser.get(upload.get_absolute_url()).text
    run_jobs()
    assert imports.confirm(admin, upload).status == "importing"
    run_jobs()
    assert (Import.objects.get().status, Device.objects.count()) == ("imported", 3)
    assert AuditRecord.objects.filter(action="device.created", actor="root").count() == 3


def test_a_job_imports_nothing_for_somebody_who_has_lost_the_role(fabric, by_job):
    preview(fabric, DEVICES, actor=person("olga", "operator", fabric), confirm=True)
    Grant.objects.all().delete()
    run_jobs()
    assert (Import.objects.get().status, Device.objects.count()) == ("failed", 0)


def test_a_viewer_cannot_import_and_another_fabric_cannot_see_or_lend(fabric):
    viewer, other = person("vera", "viewer", fabric), Fabric.objects.create(name="Other")
    upload = preview(fabric, DEVICES)
    with pytest.raises(PermissionDenied):
        preview(fabric, DEVICES, actor=viewer)
    with pytest.raises(PermissionDenied):
        imports.confirm(viewer, upload)
    with pytest.raises(ValidationError, match="this fabric's credentials"):
        preview(other, DEVICES, credential=fabric.credentials.get())
    outsider = api_for(person("otto", "admin", other))
    for path in (f"imports/{upload.pk}/lines/", f"fabrics/{fabric.pk}/sheets/"):
        assert outsider.get(f"/api/v1/{path}").status_code == 404


def test_queries_do_not_grow_with_rows(fabric):
    def count(start, rows):
        names = [f"d{number}" for number in range(start, start + rows)]
        sheet = "Name,Address,Credential\n" + "".join(f"{name},{name}.example,Login\n" for name in names)
        cables = "Device A,Port A,Device B,Port B\n" + "".join(
            f"{name},p,{names[0]},{name}\n" for name in names[1:]
        )
        with CaptureQueriesContext(connection) as queries:
            load(fabric, sheet, cables)
        return len(queries)

    count(0, 2)
    assert count(10, 3) == count(20, 10)


def test_the_pages_lead_from_errors_to_an_import(fabric, browser):
    def upload(text):
        url = reverse("import_add", query={"fabric": fabric.pk})
        return browser.post(url, {"file": files_of(text)}, follow=True)

    assert "is a row of headers" in upload("a,b\n1,2\n").text
    wrong = upload(DEVICES.replace("2222", "<u>"))
    assert "1 error in 3 rows" in wrong.text
    listing = browser.get(wrong.request["PATH_INFO"], {"export": "csv"}).getvalue().decode("utf-8-sig")
    assert listing.splitlines()[1] == '2,Port,"Write a whole number above zero, in digits alone."'
    assert "<u>" not in upload(DEVICES.replace("pdu", "<u>")).text
    done = browser.post(reverse("import_confirm", args=[Import.objects.first().pk]), follow=True)
    assert ("Test access and discover" in done.text, Device.objects.count()) == (True, 3)


def test_the_api_previews_confirms_and_exports(fabric, api):
    body = {"fabric": fabric.pk, "file": files_of(DEVICES, CABLES)}
    upload = api.post("/api/v1/imports/", body, format="multipart").json()
    lines = api.get(f"/api/v1/imports/{upload['id']}/lines/").json()
    assert (upload["status"], lines["count"], lines["results"][0]["subject"]) == ("ready", 9, "Device sw-a")
    assert api.post(f"/api/v1/imports/{upload['id']}/confirm/").json()["status"] == "imported"
    reply = api.get(f"/api/v1/fabrics/{fabric.pk}/sheets/", {"table": "cables", "type": "csv"})
    assert (
        reply.getvalue().decode("utf-8-sig").splitlines()[1] == "sw-a,Ethernet1/1,h1,SLOT 3 Port 1,C-1,plan"
    )
    assert AuditRecord.objects.first().after == {"file": "dropless-main-cables.csv"}


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_an_export_imports_into_an_empty_fabric_as_an_equal_one(db, kind):
    first = estates.build().fabric
    awkward = '=cmd|a,\'+1,"two\nlines; ""quoted""",-5,@x,#1'
    load(
        first,
        f"Name,Site,Description,Rack,Tags,Serial,Managed\n{awkward},no\n",
        "Name,Platform,Address,Credential,Controller 2 address\narray,fseries,127.0.2.8,Login,127.0.2.9\n",
        "Device A,Port A,Device B,Port B,Label\narray,p1,=cmd|a,1/1,=1\n",
    )
    tables = ["inventory"] if kind == "xlsx" else ["devices", "ports", "cables"]
    files = [exported(first, table, kind) for table in tables]
    second = Fabric.objects.create(name="Empty")
    add_login(second)
    load(second, *files)
    assert contents_of(second) == contents_of(first)
    assert len(contents_of(second)["cables"]) == 5
    assert imports.lines_of(load(first, *files)) == []


@pytest.mark.parametrize("route", ["devices", "ports", "links"])
def test_the_export_of_a_list_imports_untouched(fabric, browser, route):
    load(fabric, DEVICES, PORTS, CABLES)
    upload = load(fabric, browser.get(reverse(route), {"export": "csv"}).getvalue())
    assert list(outcomes(upload).values()) == [{"unchanged": upload.rows}]


def test_entered_ports_become_the_discovered_ones_and_the_sheet_still_imports(fabric):
    ports = "Device,Name,Description\nsw-a,ethernet1/1,mine\nsw-a,Eth1/2,\nsw-a,Ethernet9/9,spare\n"
    load(fabric, DEVICES, ports)
    entered = list(Port.objects.values_list("pk", flat=True))
    discovery.store(Device.objects.get(name="sw-a"), estates.lab_states()["sw-a"], timezone.now())
    assert list(Port.objects.filter(pk__in=entered).order_by("pk").values_list("name", "entered")) == [
        ("Ethernet1/1", False),
        ("Ethernet1/2", False),
        ("Ethernet9/9", True),
    ]
    assert outcomes(load(fabric, DEVICES, ports)) == {"devices": {"unchanged": 3}, "ports": {"unchanged": 3}}
    typo = preview(fabric, "Device A,Port A,Device B,Port B\nsw-a,Ethernet1/111,h1,p\n")
    assert errors(typo) == [(2, "Port A", "sw-a reports no port “Ethernet1/111”.")]


def test_netbox_exports_import_as_they_are(fabric, captures):
    files = [
        (captures / "netbox" / f"{name}.csv").read_bytes() for name in ("devices", "interfaces", "cables")
    ]
    assert [outcomes(load(fabric, each)) for each in files] == [
        {"devices": {"created": 10}},
        {"ports": {"created": 13}},
        {"cables": {"created": 6}},
    ]
    found = contents_of(fabric)
    assert found["devices"]["r01-leaf01"] == (
        ["cumulus", True, "switch", "DC1", "R01", [], "SN3700", "SYN0000", "", ""],
        [],
    )
    assert found["devices"]["r01-srv01"][0][:3] == ["linux", True, "host"]
    assert found["ports"]["r01-leaf01 swp32"] == ["physical", None, 100_000, [], ""]
    assert frozenset({"r01-stor01 ens1f1np1", "r01-leaf02 swp18"}) in found["cables"]
    assert found["labels"] == ["R01-01A", "R01-01B", "R01-02A", "R01-02B", "R01-18A", "R01-18B"]
    assert imports.lines_of(load(fabric, *files)) == []


def test_the_rest_of_a_netbox_site_becomes_plain_records_or_is_skipped(fabric):
    equipment = (
        "Name,Role,Manufacturer,Type,IP Address,Platform\n"
        "sw,Leaf switch,Cisco,N9K,127.0.2.1/24,Cisco NX-OS 10\n"
        "edge,Router,Juniper,MX204,127.0.2.2/24,Junos\n"
        "pdu,PDU,APC,AP8959,127.0.2.3/24,\n"
        ",Blank panel,Generic,1U,,\n"
    )
    cables = "Termination A,Termination B,Type,Device A,Device B\nPSU1,1,Power,sw,pdu\nxe-0,Z,CAT6,edge,\n"
    upload = load(fabric, equipment, cables, credential=fabric.credentials.get())
    assert outcomes(upload) == {"devices": {"created": 3, "skipped": 1}, "cables": {"skipped": 2}}
    assert list(Device.objects.values_list("name", "platform", "kind", "endpoints__address")) == [
        ("edge", "", "switch", None),
        ("pdu", "", "other", None),
        ("sw", "nxos", "", "127.0.2.1"),
    ]
