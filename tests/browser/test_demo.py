"""The demo as users run it, with a pause storm to trace at night, and a data folder's keys."""

import json
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from django.conf import settings
from playwright.sync_api import expect

from lab.device import LabDevice
from portal.commands import diagnose
from tests.browser.conftest import DROPLESS, Portal
from tests.browser.steps import expect_status, follow, inspect, look, press

STORM = "linux-02 ens1f0np0 is not taking its traffic and keeps leaf-a Ethernet1/4 paused."


@pytest.fixture
def demo(installation):
    folder = Path(installation["DROPLESS_DATA_DIR"])
    command = [*DROPLESS, "demo", "--data-dir", str(folder), "--port", "0"]
    with subprocess.Popen(
        command, env=installation, cwd=settings.ROOT, stdout=subprocess.PIPE, text=True
    ) as running:
        try:
            announced = running.stdout.readline()
            sign_ins = json.loads((folder / "demo.json").read_text())
            assert sign_ins["url"] in announced
            assert stat.S_IMODE((folder / "demo.json").stat().st_mode) == 0o600
            roles = {"admin", "operator", "approver", "viewer"}
            assert {*sign_ins["tokens"]} == {*sign_ins["passwords"]} == roles
            yield Portal(sign_ins["url"], sign_ins)
        finally:
            running.send_signal(signal.SIGTERM)
    assert running.returncode == 0


def wait_for_findings(portal, done):
    path = "findings/?state=open&fabric=1"
    portal.wait_for(
        path, lambda found: done([(each["code"], each["device_name"]) for each in found["results"]])
    )


def tour_to_a_clean_fabric(demo, operator):
    [fabric, *others] = sorted(demo.api("GET", "fabrics/")["results"], key=lambda each: each["id"])
    assert (fabric["name"], fabric["changes_enabled"]) == ("Demo fabric", True)
    assert demo.api("GET", "findings/?state=open&fabric=1")["count"] == 5
    demo.api("PATCH", "fabrics/1/", {"soak_seconds": 0, "poll_interval_seconds": 2})
    for other in others:
        demo.api(
            "PATCH", f"fabrics/{other['id']}/", {"poll_interval_seconds": 600, "read_interval_seconds": 600}
        )
    banner = operator.get_by_role("complementary", name="Demo tour")
    expect(banner).to_contain_text("step 1 of 6")
    follow(operator, "Tour and lab faults")
    follow(operator, "2. Plan the fix")
    for button in ("Next", "Next", "Preview the commands"):
        press(operator, button)
    expect_status(operator, "Planned")
    expect(banner).to_contain_text("step 3 of 6: Approve it")
    demo.api("POST", "changes/1/approve/", role="approver")
    expect(banner).to_contain_text("step 4 of 6: Apply it")
    press(operator, "Apply")
    expect_status(operator, "Applied")
    wait_for_findings(demo, lambda found: found == [])
    follow(operator, "Break the lab")


def see_what_was_checked(demo, viewer):
    demo.wait_for("fabrics/1/health/", lambda health: health["status"] == "healthy")
    viewer.goto("/fabrics/1/")
    expect(viewer.locator("dt:text-is('Health') + dd")).to_have_text("Healthy")
    viewer.get_by_role("link", name=re.compile(r"^\d+ passed$")).click()
    expect(viewer.get_by_role("row", name="Pause storm").first).to_be_visible()
    look(viewer, "slow-clean")


def see_that_silence_is_not_health(viewer):
    viewer.goto("/fabrics/1/")
    viewer.get_by_role("link", name=re.compile(r"^\d+ could not run$")).click()
    expect(viewer.get_by_role("row", name="leaf-b").first).to_contain_text("could not be read")
    look(viewer, "slow-unknown")


def test_a_pause_storm_is_traced_from_a_victim_s_address_to_its_port(demo, sign_in):
    operator, viewer = sign_in(demo, "operator"), sign_in(demo, "viewer")
    tour_to_a_clean_fabric(demo, operator)
    look(operator, "tour-clean")
    see_what_was_checked(demo, viewer)
    token = next(each["value"] for each in viewer.context.cookies() if each["name"] == "csrftoken")
    for page_path, status in (("pause_storm", 403), ("flood", 404)):
        reply = viewer.request.post(f"/demo/faults/{page_path}/inject/", headers={"X-CSRFToken": token})
        assert reply.status == status
    press(operator, "Inject pause storm")
    expect(operator.get_by_role("link", name=STORM)).to_be_visible()
    inspect(operator, "tour-storm")

    viewer.locator("#search").fill("192.0.2.12")
    viewer.keyboard.press("Enter")
    viewer.wait_for_url("**/search/?*")
    look(viewer, "slow-search")
    viewer.locator("main").get_by_role("link", name="win-02").first.click()
    expect(viewer.get_by_role("link", name=STORM)).to_be_visible()
    viewer.get_by_label("Breadcrumbs").get_by_text("win-02").click()
    expect(viewer.get_by_role("link", name=STORM)).to_be_visible()
    inspect(viewer, "slow-host")
    follow(viewer, "Follow Storage A hop by hop")
    expect(viewer.get_by_role("row", name="Lossless")).to_have_text(
        re.compile(r"^\s*Lossless(\s*yes){4}\s*$")
    )
    expect(viewer.get_by_role("row", name="By RDMA")).to_contain_text("b/s")
    inspect(viewer, "slow-path")
    viewer.get_by_role("link", name=STORM).click()
    expect(viewer.get_by_text("The back-pressure stalls linux-01, win-01 and win-02.")).to_be_visible()
    expect(viewer.locator("h3:text('Can side B take over?') + p")).to_contain_text("No fault found")
    inspect(viewer, "slow-finding")
    finding = viewer.url
    with viewer.expect_download() as download:
        follow(viewer, "Download evidence")
    evidence = download.value.path()
    assert LabDevice.password not in evidence.read_text()
    assert STORM in CliRunner().invoke(diagnose.command, [str(evidence)]).output
    follow(viewer, "The last hour, beside yesterday")
    expect(viewer.get_by_label("Same time yesterday")).to_be_checked()
    expect(viewer.locator(".plot .scatterlayer .trace").first).to_be_attached()
    expect(viewer.locator(".chart-events")).to_contain_text("leaf-a was changed by change 1")
    look(viewer, "slow-charts")

    viewer.goto(finding)
    expect(viewer.get_by_text("ask an admin for the responder role")).to_be_visible()
    [user] = demo.api("GET", "users/?q=viewer")["results"]
    demo.api("POST", "grants/", {"user": user["id"], "role": "responder", "fabric": 1})
    viewer.goto(finding)
    follow(viewer, "Acknowledge")
    viewer.get_by_label("Note").fill("Handed to the Linux team.")
    look(viewer, "slow-acknowledge")
    press(viewer, "Acknowledge")
    expect(viewer.get_by_text("Handed to the Linux team.")).to_be_visible()
    press(operator, "Reset the card")
    expect(operator.get_by_text("To do")).to_have_count(0)
    press(operator, "Inject dead switch")
    wait_for_findings(
        demo, lambda found: ("unreadable", "leaf-b") in found and "pause_storm" not in dict(found)
    )
    see_that_silence_is_not_health(viewer)
    assert demo.api("POST", "audit/verify/")["intact"]


@pytest.mark.full
@pytest.mark.timeout(600)
def test_each_other_fault_is_found_and_resolves_once_mended(demo, sign_in):
    operator = sign_in(demo, "operator")
    tour_to_a_clean_fabric(demo, operator)
    for fault, finding, remedy in (
        ("bad cable", ("link_errors", "leaf-b"), "Replace the cable"),
        ("dead switch", ("unreadable", "leaf-b"), "Restore the power"),
        ("drift", ("pfc", "leaf-a"), "Undo it at the console"),
    ):
        press(operator, f"Inject {fault}")
        wait_for_findings(demo, lambda found, finding=finding: finding in found)
        operator.reload()
        look(operator, f"tour-{fault.replace(' ', '-')}")
        press(operator, remedy)
        wait_for_findings(demo, lambda found: found == [])


def test_a_missing_or_wrong_key_is_an_error_that_overwrites_nothing(installation):
    def run(*arguments, typed=""):
        options = {"env": installation, "cwd": settings.ROOT, "capture_output": True, "text": True}
        return subprocess.run([*DROPLESS, *arguments], input=typed, start_new_session=True, **options)

    keys = Path(installation["DROPLESS_DATA_DIR"]) / "keys.json"
    assert "not a Dropless data folder" in run("audit", "verify").stderr
    assert not keys.parent.exists()
    assert run("create-admin", "root", typed="a-long-Password-9\n" * 2).returncode == 0
    assert {
        stat.S_IMODE(file.stat().st_mode) & 0o077 for file in keys.parent.iterdir() if file.stat().st_size
    } == {0}
    wrong = json.dumps(json.loads(keys.read_text()) | {"audit": "another"})
    keys.write_text(wrong)
    assert "does not hold this database's keys" in run("serve", "--port", "0").stderr
    assert keys.read_text() == wrong
