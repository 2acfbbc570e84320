import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from core.models import AuditRecord
from drivers import recording
from inventory.models import Capture, Device, Fabric
from portal.commands import capture, inspect
from tests.support import api_for, browser_for, enrol, person, run_jobs


@pytest.fixture
def switch(lab):
    return lab.add("nxos", "leaf")


@pytest.fixture
def device(db, switch):
    return enrol(Fabric.objects.create(name="Site"), [switch])["leaf"]


def audited():
    return list(
        AuditRecord.objects.filter(action__startswith="device.capture")
        .order_by("id")
        .values_list("actor", "action")
    )


def test_an_operator_captures_and_downloads(device, switch):
    api, url = api_for(person("olga", "operator", device.fabric)), f"/api/v1/devices/{device.pk}/capture/"
    assert api.get(url).status_code == 404
    started = api.post(url)
    run_jobs()
    job, download = api.get(f"/api/v1/jobs/{started.json()['id']}/").json(), api.get(url)
    replayed = recording.parse(download.text)
    assert (started.status_code, job["result"]) == (202, {"commands": len(replayed.exchanges), "notes": []})
    assert download["Content-Disposition"] == 'attachment; filename="leaf.recording.txt"'
    assert (replayed.read(), switch.writes) == (device.current.state, [])
    assert audited() == [
        ("olga", "device.capture_requested"),
        ("(portal)", "device.captured"),
        ("olga", "device.capture_downloaded"),
    ]


def test_the_devices_page_captures_and_offers_the_recording_to_operators_only(device):
    operator, viewer = (browser_for(person(role, role, device.fabric)) for role in ("operator", "viewer"))
    page = device.get_absolute_url()
    assert "Capturing" in operator.post(f"{page}capture/", follow=True).text
    run_jobs()
    assert ["Download recording" in each.get(page).text for each in (operator, viewer)] == [True, False]
    assert operator.get(f"{page}recording/").text == Capture.objects.get().text
    assert viewer.get(f"{page}recording/").status_code == 403


def test_nobody_else_may_do_either(device):
    Capture.objects.create(device=device, at=device.read_at, text="private")
    url, elsewhere = f"/api/v1/devices/{device.pk}/capture/", Fabric.objects.create(name="Other")
    for role, fabric, status in (
        ("viewer", None, 403),
        ("approver", None, 403),
        ("operator", elsewhere, 404),
    ):
        api = api_for(person(role, role, fabric))
        assert (api.post(url).status_code, api.get(url).status_code) == (status, status)
    assert audited() == []


def test_a_device_with_no_address_cannot_be_captured(db):
    device = Device.objects.create(fabric=Fabric.objects.create(name="Site"), name="far", platform="nxos")
    assert (
        api_for(person("olga", "operator")).post(f"/api/v1/devices/{device.pk}/capture/").status_code == 409
    )


def test_the_command_writes_a_private_file_that_replays_with_no_database(device, tmp_path, monkeypatch):
    project, file = Path.cwd(), tmp_path / "leaf.recording.txt"
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(capture.command, ["leaf"]).exit_code == 0
    assert (file.stat().st_mode & 0o777, audited()) == (0o600, [("(portal)", "device.captured")])
    shown = json.loads(
        subprocess.check_output(
            [sys.executable, "-m", "portal", "inspect", "--json", file], cwd=project, env={}
        )
    )
    state = device.current.state
    assert (shown["serial"], [port["name"] for port in shown["ports"]]) == (
        state.serial,
        list(state.port_by_name),
    )
    assert shown["counters"]["Ethernet1/1"]["rx_bytes"] == 0

    again = CliRunner().invoke(capture.command, ["leaf"])
    assert (again.exit_code, "File exists" in again.stderr) == (2, True)
    other = CliRunner().invoke(inspect.command, ["--platform", "linux", str(file)])
    assert (other.exit_code, "a recording of nxos, not of linux" in other.stderr) == (2, True)


def test_the_command_says_what_stopped_it(device, lab, switch):
    Device.objects.create(fabric=Fabric.objects.create(name="Other"), name="leaf", platform="nxos")
    lab.kill(switch)
    for arguments, status, words in (
        (["spine"], 2, "no device named 'spine'"),
        (["leaf"], 2, "--fabric: Other, Site."),
        (["leaf", "--fabric", "Other"], 1, "has no address"),
        (["leaf", "--fabric", "Site"], 1, "Could not connect"),
    ):
        result = CliRunner().invoke(capture.command, arguments)
        assert (result.exit_code, words in result.stderr) == (status, True), result.stderr
