from concurrent.futures import ThreadPoolExecutor

import pytest
from django import db
from django.urls import reverse

from core import jobs
from core.access import PORTAL
from core.models import AuditRecord, Lease
from inventory import credentials, devices
from inventory.models import Credential, Device
from tests.support import add_device, browser_for, enrol, person, run_jobs


def try_access(browser, device):
    browser.post(reverse("device_test", args=[device.pk]))
    run_jobs()
    return browser.get(device.get_absolute_url()).text


def confirm(browser, device, fingerprint=None):
    fingerprint = fingerprint or device.endpoints.get().presented
    reply = browser.post(reverse("device_confirm_key", args=[device.pk]), {"fingerprint": fingerprint})
    run_jobs()
    return reply


def test_adding_a_device_leads_through_its_key_to_its_platform_and_ports(fabric, switch, browser):
    login = {"name": "Login", "username": switch.username, "password": switch.password}
    browser.post(reverse("credential_add"), login)
    values = {"name": "sw1", "address": switch.host, "port": switch.port}
    page = browser.post(
        reverse("device_add"), values | {"credential": Credential.objects.get().pk}, follow=True
    )
    assert "Testing access" in page.text
    assert 'hx-trigger="every 1s"' in page.text
    run_jobs()
    device = Device.objects.get()
    assert "Confirm this device's key" in browser.get(device.get_absolute_url()).text
    confirm(browser, device, "SHA256:another")
    assert (switch.logins, device.endpoints.get().pin) == ([], "")
    confirm(browser, device)
    page = browser.get(device.get_absolute_url(), {"ports": "all"}).text
    assert "Access works" in page
    assert Device.objects.get().platform == "nxos"
    assert "Ethernet1/16" in page
    assert [command for command in switch.commands if command.kind == "write"] == []


def _use_an_account_without_sudo(lab, host):
    login = {"username": host.read_only_username, "password": host.read_only_password}
    credentials.save(PORTAL, Credential.objects.get(), login)


@pytest.mark.parametrize(
    ("kind", "title", "advice", "break_it"),
    [
        ("unreachable", "Unreachable.", "firewall", lambda lab, host: lab.kill(host)),
        ("identity", "has changed.", "own console", lambda lab, host: lab.change_host_key(host)),
        ("login", "Login rejected.", "Correct the", lambda lab, host: setattr(host, "password", "new")),
        ("permission", "Permission denied.", "a role that can", _use_an_account_without_sudo),
    ],
)
def test_a_failure_says_which_kind_it_is_and_what_to_do(
    fabric, lab, browser, api, kind, title, advice, break_it
):
    host = lab.add("linux", "h1")
    device = enrol(fabric, [host])["h1"]
    break_it(lab, host)
    page = try_access(browser, device)
    assert title in page
    assert advice in page
    assert "Access works" not in page
    [job] = api.get("/api/v1/jobs/", {"kind": "test_access", "limit": 1}).json()["results"]
    assert (job["status"], job["error_kind"]) == ("failed", kind)
    assert type(host).password not in f"{page}{job}{list(AuditRecord.objects.values())}"


def test_a_rejected_login_is_not_repeated_until_somebody_asks(fabric, switch, browser):
    device = enrol(fabric, [switch])["sw1"]
    switch.password, switch.logins = "rotated", []
    for _ in range(3):
        devices.discover(PORTAL, device)
        run_jobs()
    assert switch.logins == [("admin", False)]
    try_access(browser, device)
    assert switch.logins == [("admin", False)] * 2


def test_three_rejections_suspend_a_credential_everywhere_until_it_is_entered_again(fabric, lab, browser):
    switches = [lab.add("nxos", f"sw{number}") for number in range(4)]
    enrol(fabric, switches)
    for switch in switches:
        switch.password, switch.logins = "rotated", []
    devices.discover_fabric(PORTAL, fabric)
    run_jobs()
    assert [len(switch.logins) for switch in switches] == [1, 1, 1, 0]
    assert "Suspended" in browser.get(reverse("credentials")).text
    credential = Credential.objects.get()
    values = {"name": credential.name, "username": "admin", "password": "rotated"}
    browser.post(reverse("credential_edit", args=[credential.pk]), values)
    devices.discover_fabric(PORTAL, fabric)
    run_jobs()
    assert list(fabric.devices.values_list("error", flat=True)) == [""] * 4


def test_parallel_reads_after_a_rotation_stop_at_three_rejections(fabric, lab, transactional_db):
    switches = [lab.add("nxos", f"sw{number}", ports=2) for number in range(8)]
    enrol(fabric, switches)
    Lease.objects.all().delete()
    for switch in switches:
        switch.password, switch.logins = "rotated", []

    def work(job):
        jobs.run(job.pk)
        db.connections.close_all()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, devices.discover_fabric(PORTAL, fabric)))
    assert sum(len(switch.logins) for switch in switches) == 3


def test_a_changed_key_gets_no_credential_until_an_admin_confirms_it(fabric, lab, switch, browser):
    operator = person("operator", "operator", fabric)
    device, theirs = add_device(fabric, switch, actor=operator), browser_for(operator)
    assert "Confirm key" in try_access(theirs, device)
    confirm(theirs, device)
    first = device.endpoints.get().pin
    lab.change_host_key(switch)
    switch.logins = []
    assert "An admin of this fabric must confirm it." in try_access(theirs, device)
    assert (confirm(theirs, device).status_code, switch.logins) == (403, [])
    confirm(browser, device)
    assert switch.logins == [("admin", True)]
    record = AuditRecord.objects.filter(action="device.key_confirmed").first()
    assert (record.before, record.after) == ({"pin": first}, {"pin": device.endpoints.get().pin})


def test_an_operator_cannot_send_an_admins_credential_to_a_key_of_their_choosing(
    fabric, switch, admin, browser
):
    operator = person("operator", "operator", fabric)
    device, theirs = add_device(fabric, switch, actor=operator), browser_for(operator)
    try_access(theirs, device)
    confirm(theirs, device)
    login = {"fabric": fabric, "name": "Admin's", "username": "admin", "password": switch.password}
    devices.save(operator, device, {"credential": credentials.save(admin, Credential(), login)})
    switch.logins = []
    assert "An admin of this fabric must confirm it." in try_access(theirs, device)
    assert switch.logins == []
    assert "Confirm key" in browser.get(device.get_absolute_url()).text


def test_moving_a_device_clears_its_pin_but_renaming_it_does_not(fabric, switch, api):
    path = f"/api/v1/devices/{enrol(fabric, [switch])['sw1'].pk}/"
    assert api.patch(path, {"name": "renamed"}).json()["pinned_fingerprint"].startswith("SHA256:")
    assert api.patch(path, {"address": "127.0.0.2"}).json()["pinned_fingerprint"] == ""


def test_a_secret_left_empty_is_kept_and_a_pasted_key_loses_its_carriage_returns(fabric, browser):
    browser.post(reverse("credential_add"), {"name": "Login", "password": " spaces kept "})
    edit = reverse("credential_edit", args=[Credential.objects.get().pk])
    browser.post(edit, {"name": "Login", "password": "", "private_key": "first\r\nsecond\r\n"})
    assert credentials.secrets_of(Credential.objects.get()) == {
        "password": " spaces kept ",
        "private_key": "first\nsecond\n",
    }
