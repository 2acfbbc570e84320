"""The quarterly audit of a lab fabric, done by somebody who can only look."""

import io
import json
import re
from dataclasses import replace
from datetime import timedelta
from html import unescape

import pytest
from django.urls import reverse
from django.utils import timezone
from openpyxl import load_workbook

from core.access import PORTAL
from core.models import AuditRecord
from inventory import devices
from inventory.models import Device, StateRecord
from lab import scenarios
from lossless.checks.catalogue import CHECKS
from telemetry import triage
from tests.provisioning.conftest import clock, lab, long_leases, site_of  # noqa: F401
from tests.provisioning.site import share, sixty
from tests.support import api_for, browser_for, person, run_jobs


def read_again(site):
    devices.discover_fabric(PORTAL, site.fabric)
    run_jobs()


@pytest.fixture
def quarter(lab, site_of):  # noqa: F811
    """One change applied and one rolled back, edits by hand, odd firmware and a retired host."""
    built = scenarios.dual_sided(lab, "nxos", "linux", hosts=4, lossless=True)
    for nic in lab.devices["h3"].kernel.nics.values():
        nic.card = replace(nic.card, firmware="16.1.1 (MT_0000000008)")
    site = site_of(built)
    site.before = timezone.now()
    site.run(**sixty(site), ticket="CHG-1", reason="More for storage")
    lab.devices["sw-a"].faults.reject()
    site.run(intent=site.intent(**share(70)), ticket="CHG-2", reason="=1+1 <u>")
    lab.devices["sw-b"].configure("interface Ethernet1/2", "no priority-flow-control mode on")
    lab.devices["sw-a"].configure("interface Ethernet1/1", "no priority-flow-control mode on")
    lab.devices["sw-a"].configure("interface Ethernet1/1", "priority-flow-control mode on", save=False)
    devices.delete(site.people["operator"], site.devices["h4"])
    read_again(site)
    site.expiry = (timezone.now() + timedelta(days=30)).replace(microsecond=0)
    odd = site.fabric.findings.open().filter(code="versions").first()
    triage.accept(site.people["operator"], odd, reason="Upgrade is booked", until=site.expiry)
    return site


def test_an_auditor_gets_it_all_from_one_report_with_no_device_login(quarter):
    site, auditor = quarter, person("auditor", "viewer", quarter.fabric)
    api, browser = api_for(auditor), browser_for(auditor)
    commands = len(site.lab.commands)
    report = api.get(f"/api/v1/compliance/{site.fabric.pk}/").json()

    # 1. Every check on every device, with the evidence.
    assert (report["generated_by"], report["until"]) == ("auditor", str(timezone.localdate()))
    by_name = {each["name"]: each for each in report["devices"]}
    assert list(by_name) == ["h1", "h2", "h3", "sw-a", "sw-b"]
    for each in by_name.values():
        assert sorted(code for codes in each["outcomes"].values() for code in codes) == sorted(CHECKS)
    good, edited = by_name["sw-a"], by_name["sw-b"]
    assert ("pfc" in good["outcomes"]["pass"], "smb" in good["outcomes"]["not_applicable"]) == (True, True)
    assert good["evidence"]["link_errors"] == "sw-a has no recent counters."
    assert edited["evidence"]["pfc"] == site.fabric.findings.open().get(code="pfc").summary
    assert [port["settings"]["PFC"] for port in edited["ports"][:3]] == ["3", "off", "3"]

    # 2. Each change, the failed one and the one made by hand too.
    columns = ("ticket", "requester", "approver", "status")
    assert [[each[name] for name in columns] for each in report["changes"][:2]] == [
        ["CHG-2", "fabric-operator", "fabric-approver", "rolled_back"],
        ["CHG-1", "fabric-operator", "fabric-approver", "applied"],
    ]
    [by_hand] = report["outside_changes"]
    assert (by_hand["subject"], "Ethernet1/2 PFC: 3 → off" in by_hand["alterations"]) == ("sw-b", True)

    # 3. A port on an earlier date. Reading an unchanged device adds nothing.
    then = api.get(f"/api/v1/devices/{edited['id']}/state/", {"at": site.before.isoformat()}).json()
    [port] = (each["in_force"] for each in then["state"]["ports"] if each["name"] == "Ethernet1/2")
    assert (port["pfc_priorities"], port["ets_percent"]["3"]) == ([3], 50)
    page = browser.get(reverse("compliance", args=[site.fabric.pk])).text
    assert reverse("device_past", args=[edited["id"]]) in page
    assert "<div>Ethernet1/2 PFC: 3 → off</div>" in page

    # 4. Unsaved settings, firmware outliers and exceptions.
    assert [(each["code"], each["device"]) for each in report["unsaved"]] == [("unsaved", "sw-a")]
    assert [
        (each["part"], each["version"][:6], each["devices"]) for each in report["versions"] if each["outlier"]
    ] == [("firmware", "16.1.1", ["h3"])]
    assert [
        (each["reason"], each["owner"], each["until"], each["in_force"]) for each in report["exceptions"]
    ] == [("Upgrade is booked", "fabric-operator", f"{site.expiry:%Y-%m-%dT%H:%M:%S}Z", True)]

    # 5. Each of the page's downloads has the facts and no secret.
    links = [unescape(link) for link in re.findall(r'href="([^"]+)" download', page)]
    workbook, document, printable = (browser.get(link).getvalue() for link in links)
    cells = [cell for sheet in load_workbook(io.BytesIO(workbook)) for row in sheet for cell in row]
    assert json.loads(document)["devices"] == report["devices"]
    assert not any(cell.data_type == "f" for cell in cells)
    assert not re.search(r"<u>|<script|<link|src=|href=", printable.decode())
    for text in (page, document.decode(), printable.decode(), str([cell.value for cell in cells])):
        assert all(fact in text for fact in ("CHG-2", "Upgrade is booked", "16.1.1", "Ethernet1/2 PFC", "h4"))
        assert not any(device.password in text for device in site.built.devices)
    assert AuditRecord.objects.filter(actor="auditor", action="table.exported").count() == 3

    # No device was touched, nothing could be altered, and the retired host's past is still there.
    assert len(site.lab.commands) == commands
    assert api.post("/api/v1/changes/", {"fabric": site.fabric.pk}).status_code == 403
    assert api.delete(f"/api/v1/devices/{good['id']}/").status_code == 403
    [retired] = report["retired"]
    past = reverse("device_past", args=[retired["id"]])
    assert (retired["name"], past in page, "h4 as it was" in browser.get(past).text) == ("h4", True, True)
    states = StateRecord.objects.count()
    read_again(site)
    assert (StateRecord.objects.count(), Device.objects.count()) == (states, 5)
