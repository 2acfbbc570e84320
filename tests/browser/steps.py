"""What people do in more than one browser test."""

import os
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.accessibility import expect_accessible


def look(page, name):
    """Keep a screenshot, if SCREENSHOTS_DIR names a folder for them."""
    if folder := os.environ.get("SCREENSHOTS_DIR"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


def _click(page, role, name):
    page.get_by_role(role, name=name, exact=True).first.click()
    # A click returns once the next page has begun to arrive. Until it has loaded, its scripts have not
    # run, and Chromium may refuse to reload it.
    page.wait_for_load_state()


def press(page, name):
    _click(page, "button", name)


def follow(page, name):
    _click(page, "link", name)


def expect_status(page, status):
    expect(page.locator("h1 .badge")).to_have_text(status)
    # A change's page reloads itself when its status moves, and the heading arrives before the rest.
    page.wait_for_load_state()


def approve_and_apply(operator, approver, *, ending="Applied", typing=""):
    """From the operator's page of a change that is being planned, accepting whatever risks it asks for."""
    expect_status(operator, "Planned")
    approver.goto(operator.url)
    press(approver, "Approve this plan")
    expect_status(operator, "Approved")
    for risk in operator.locator("#decide input[name=acknowledge]").all():
        risk.check()
    if typing:
        operator.get_by_label(f"Type “{typing}”").fill(typing)
    press(operator, "Apply")
    expect_status(operator, ending)


def inspect(page, name):
    """Look at a page, and check that it is accessible where axe-core is at hand."""
    look(page, name)
    if "AXE_SCRIPT" in os.environ:
        expect_accessible(page)
