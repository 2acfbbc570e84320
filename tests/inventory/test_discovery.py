from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django import db
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from core import jobs
from core.access import PORTAL
from core.models import AuditRecord, Job
from inventory import connections, devices, discovery, tasks
from inventory.models import Adapter, Device, Link, Port, StateRecord
from lab.scenarios import single_sided
from tests.support import enrol, run_jobs

CONFIGURATION = """version 10.4(5)
hostname spare
username admin password 5 hash-51f2
interface Ethernet1/1
  mtu 9216
"""


def rediscover(fabric):
    devices.discover_fabric(PORTAL, fabric)
    run_jobs()


def test_discovery_finds_cables_and_repeating_it_adds_nothing(fabric, lab):
    enrol(fabric, single_sided(lab, "nxos", ["windows", "linux"]).devices)
    assert sorted(map(str, Link.objects.all())) == [
        "sw-a Ethernet1/1 to h1 SLOT 3 Port 1",
        "sw-a Ethernet1/2 to h2 ens1f0np0",
    ]

    def ids():
        models = (Port, Adapter, Link, StateRecord, AuditRecord)
        return [sorted(model.objects.values_list("pk", flat=True)) for model in models]

    before = ids()
    rediscover(fabric)
    assert ids() == before
    assert [job.result for job in Job.objects.filter(kind="discover")] == [{"changed": False}] * 3


def test_reads_stored_together_keep_each_port_current_and_say_if_any_differed(fabric, lab, monkeypatch):
    rows = enrol(fabric, [lab.add("nxos", name, ports=2) for name in ("same", "mtu", "text")])
    lab.devices["mtu"].configure("interface Ethernet1/2", "mtu 9216")
    lab.devices["text"].configure("interface Ethernet1/2", "description findable")
    reads, now = [], timezone.now()
    for row in rows.values():
        with closing(connections.connect(row)) as channel:
            reads.append(discovery.Read.of(row, row.driver.read(channel)))
    monkeypatch.setattr(discovery, "_STORED_TOGETHER", 1)
    assert [discovery.store_many(reads, now, change_id=7) for _ in range(2)] == [True, False]
    assert set(Device.objects.values_list("read_at", flat=True)) == {now}
    for row, state, _ in reads:
        assert [port.document for port in row.ports.all()] == state.model_dump(mode="json")["ports"]
    assert sorted(StateRecord.objects.filter(change_id=7).values_list("device_name", flat=True)) == [
        "mtu",
        "text",
    ]
    assert Device.objects.get(search_text__text__contains="findable").name == "text"


def test_a_change_made_by_hand_is_recorded_and_the_past_outlives_the_device(fabric, switch, browser, api):
    device = enrol(fabric, [switch])["sw1"]
    earlier = timezone.now()
    switch.configure("interface Ethernet1/1", "mtu 4321")
    rediscover(fabric)
    record = AuditRecord.objects.get(action="device.changed_outside")
    assert (record.before["Ethernet1/1 MTU"], record.after["Ethernet1/1 MTU"]) == ("1500", "4321")
    assert "<ins>4321</ins>" in browser.get(reverse("audit_record", args=[record.pk])).text
    assert "Ethernet1/1 MTU" in browser.get("/").text
    assert [command for command in switch.commands if command.kind == "write"] == []
    then = api.get(f"/api/v1/devices/{device.pk}/state/", {"at": earlier.isoformat()}).json()["state"]
    assert next(port for port in then["ports"] if port["name"] == "Ethernet1/1")["in_force"]["mtu"] == 1500

    past = reverse("device_past", args=[device.pk])
    browser.post(reverse("device_delete", args=[device.pk]))
    assert not Device.objects.exists()
    assert ">4321<" in browser.get(past, {"ports": "all"}).text
    assert ">4321<" not in browser.get(past, {"ports": "all", "at": earlier.isoformat()}).text
    assert "had not been read by then" in browser.get(past, {"at": "2001-01-01T00:00"}).text


def test_a_hanging_device_delays_no_other(transactional_db, fabric, lab, browser):
    slow, quick = lab.add("nxos", "a-slow"), lab.add("nxos", "b-quick")
    enrol(fabric, [slow, quick])
    hang = slow.faults.hang(kind="read")
    progress = browser.post(reverse("fabric_discover", args=[fabric.pk])).url
    first, second = Job.objects.filter(kind="discover").order_by("id")

    def work(job):
        jobs.run(job.pk)
        db.connections.close_all()

    with ThreadPoolExecutor(2) as pool:
        pool.submit(work, first)
        try:
            assert hang.struck.wait(10)
            pool.submit(work, second).result(10)
            page = browser.get(progress).text
        finally:
            hang.abandon()
    assert "1 of 2 devices done." in page
    assert "data-live" in page
    page = browser.get(progress).text
    assert "2 of 2 devices done, 1 failed." in page
    assert "data-live" not in page


@pytest.fixture
def upload(fabric, browser):
    browser.post(reverse("device_add"), {"name": "spare", "platform": "nxos"})
    page = reverse("device_upload", args=[Device.objects.get().pk])
    return lambda content: browser.post(page, {"file": SimpleUploadedFile("saved.txt", content)}, follow=True)


def test_a_device_without_an_address_is_read_from_its_saved_configuration(upload):
    upload(CONFIGURATION.encode())
    assert Device.objects.get().hostname == "spare"
    assert Port.objects.get(name="Ethernet1/1").state.as_configured.mtu == 9216
    assert "hash-51f2" not in StateRecord.objects.get().text
    assert "Nothing has changed." in upload(CONFIGURATION.replace("\n", "\r\n").encode("utf-8-sig")).text


@pytest.mark.parametrize("content", [b"a shopping list", CONFIGURATION.encode("utf-16"), b"", b"\0" * 9])
def test_a_file_that_is_no_configuration_is_refused(upload, content):
    assert upload(content).context["form"].errors
    assert not StateRecord.objects.exists()


def test_a_device_needs_a_platform_or_an_address(fabric, browser):
    errors = browser.post(reverse("device_add"), {"name": "nothing"}).context["form"].errors
    assert (list(errors), Device.objects.count()) == (["platform"], 0)


def test_cables_are_found_once_after_a_burst_of_reads(fabric, lab, monkeypatch):
    monkeypatch.setattr(tasks, "FEW_READS", 0)
    enrol(fabric, single_sided(lab, "nxos", ["linux", "linux"]).devices)
    assert (Link.objects.count(), Job.objects.filter(kind="find_cables").count()) == (2, 1)


def test_a_switch_that_stops_answering_has_its_neighbours_read_at_once(fabric, lab):
    rows = enrol(fabric, single_sided(lab, "nxos", ["linux", "linux"]).devices)
    Device.objects.update(next_read_at=timezone.now() + timedelta(hours=1))
    lab.kill(lab.devices["sw-a"], power_off=True)
    devices.test_access(PORTAL, rows["sw-a"])
    run_jobs()
    tasks.read_due_devices()
    run_jobs()
    assert [port.state.link_up for port in Port.objects.filter(name="ens1f0np0")] == [False, False]
