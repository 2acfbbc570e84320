"""The quarterly audit, by somebody who can only look."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from lab import scenarios
from telemetry import triage
from tests.browser.accessibility import expect_accessible
from tests.browser.in_process import serve_here  # noqa: F401
from tests.browser.steps import follow, look, press
from tests.provisioning.conftest import clock, lab, long_leases, site_of  # noqa: F401
from tests.support import run_jobs


@pytest.fixture
def portal(lab, site_of, serve_here):  # noqa: F811
    """A quarter with one change, a retired host, and an unsaved edit by hand that was accepted."""
    built = scenarios.dual_sided(lab, "nxos", "linux", lossless=True)
    lab.devices["sw-a"].configure("interface Ethernet1/1", "no priority-flow-control mode on")
    site = site_of(built, soak_seconds=0)
    site.run(scope={"devices": [site.devices["sw-a"].pk]}, ticket="CHG-1", reason="Put PFC back")
    lab.devices["sw-b"].configure("interface Ethernet1/1", "no priority-flow-control mode on", save=False)
    site.operator.post(f"/api/v1/devices/{site.devices['sw-b'].pk}/discover/")
    site.operator.delete(f"/api/v1/devices/{site.devices['h2'].pk}/")
    run_jobs()
    finding, until = site.fabric.findings.open().get(code="pfc"), timezone.now() + timedelta(days=30)
    triage.accept(site.people["operator"], finding, reason="Under test by the vendor", until=until)
    run_jobs()
    return serve_here()


def test_an_auditor_finds_the_report_a_ports_past_and_a_retired_host(lab, portal, sign_in):  # noqa: F811
    commands, page = len(lab.commands), sign_in(portal, "viewer")
    follow(page, "fabric")
    follow(page, "Compliance")
    today = page.get_by_label("To", exact=True).input_value()
    page.get_by_label("From", exact=True).fill(today)
    press(page, "Show")
    look(page, "audit-report")
    for facts in (
        ("CHG-1", "fabric-operator", "fabric-approver", "Applied"),
        ("sw-b", "Ethernet1/1 PFC: 3 → off"),
        ("Under test by the vendor", "fabric-operator"),
    ):
        rows = page.get_by_role("row")
        for fact in facts:
            rows = rows.filter(has_text=fact)
        expect(rows).to_have_count(1)
    expect(page.locator("main form[method=post]")).to_have_count(0)
    with page.expect_download() as download:
        follow(page, "Printable report")
    printable = download.value.path().read_text()
    assert (today in download.value.suggested_filename, "CHG-1" in printable) == (True, True)
    assert not any(device.password in printable for device in lab.devices.values())
    report = page.url

    page.locator(".device-result", has=page.get_by_role("heading", name="sw-b")).get_by_role(
        "link", name="On another date"
    ).click()
    port = page.get_by_role("row", name="Ethernet1/1 ")
    pfc = port.get_by_role("cell").nth(3)
    expect(pfc).to_contain_text("off")
    follow(page, "Earlier state")
    expect(pfc).to_have_text("3")
    look(page, "audit-past")

    page.goto(report)
    page.locator("#retired-devices").get_by_role("link", name="h2").click()
    expect(page.get_by_role("heading", name="h2 as it was")).to_be_visible()
    follow(page, "Its history")
    look(page, "audit-retired")
    expect(page.get_by_role("row").nth(1)).to_contain_text("fabric-operator")
    assert len(lab.commands) == commands
    expect_accessible(page)
    page.goto(report)
    expect_accessible(page)
