"""A pipeline's token, file and approval come from the browser, and `dropless` does the rest."""

import re

import pytest
from playwright.sync_api import expect

from lab import scenarios
from tests.automation.conftest import Pipeline
from tests.browser.accessibility import expect_accessible
from tests.browser.in_process import serve_here  # noqa: F401
from tests.browser.steps import expect_status, follow, look, press
from tests.provisioning.conftest import clock, lab, long_leases, site_of  # noqa: F401


@pytest.fixture
def site(lab, site_of):  # noqa: F811
    return site_of(scenarios.dual_sided(lab, "nxos", "linux", lossless=True), soak_seconds=0)


@pytest.fixture
def portal(site, serve_here):  # noqa: F811
    return serve_here()


def test_a_pipeline_applies_a_downloaded_design_once_approved(site, portal, sign_in, tmp_path):
    page, approver = sign_in(portal, "operator"), sign_in(portal, "approver")
    follow(page, "API tokens")
    follow(page, "New token")
    page.get_by_label("Name", exact=True).fill("CI")
    page.get_by_label("Allow writing").check()
    page.get_by_label("fabric", exact=True).check()
    press(page, "Create token")
    look(page, "automation-token")
    ci = Pipeline(portal.url, page.locator("pre").first.inner_text(), tmp_path / "fabric.yaml")
    follow(page, "Done")
    expect(page.get_by_role("row", name="CI operator Read and write fabric")).to_be_visible()

    follow(page, "Fabrics")
    follow(page, "fabric")
    with page.expect_download() as download:
        follow(page, "YAML")
    download.value.save_as(ci.file)
    ci.edit("priority: 3, percent: 50", "priority: 3, percent: 60")
    ci.edit("priority: 0, percent: 50", "priority: 0, percent: 40")
    assert ci.ask("plan")[1]["result"] == "changes"
    waiting = ci.run("apply", str(ci.file), "--key", "merge-1")
    assert (waiting.exit_code, site.writes()) == (6, [])

    follow(approver, "Overview")
    look(approver, "automation-overview")
    approver.get_by_role("link", name=re.compile(r"^Change \d")).first.click()
    look(approver, "automation-change")
    press(approver, "Approve this plan")
    expect_status(approver, "Approved")
    assert ci.ask("apply", "--key", "merge-1")[1]["result"] == "applied"
    expect_status(approver, "Applied")
    written = site.writes()
    assert (ci.ask("apply")[1]["result"], site.writes()) == ("no_change", written)
    expect_accessible(approver)
