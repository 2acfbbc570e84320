"""What an account's owner sees, under the content security policy."""

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import expect_accessible
from tests.browser.steps import follow, look, press
from tests.core.test_sign_in import code_of


@pytest.mark.full
def test_an_admin_enrols_an_authenticator_and_signs_in_with_a_recovery_code(serve, sign_in):
    portal = serve()
    page, password = sign_in(portal, "admin"), portal.passwords["admin"]

    def check(name):
        expect_accessible(page)
        look(page, name)

    page.goto("/account/")
    follow(page, "Set up an authenticator app")
    assert (
        page.get_by_alt_text("QR code").evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    )
    check("second-factor")
    page.get_by_label("Current password").fill(password)
    page.get_by_label("Code").fill(code_of(page.locator("pre").inner_text().strip()))
    press(page, "Turn on")
    expect(page.get_by_role("heading", name="Your recovery codes")).to_be_visible()
    recovery = page.locator("pre").inner_text().split()
    press(page, "Sign out")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")
    page.get_by_label("Code").fill(recovery[0])
    check("code")
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.goto("/account/")
    expect(page.get_by_text("9 recovery codes left")).to_be_visible()

    fabric = portal.api("POST", "fabrics/", {"name": "Main"})["id"]
    login = portal.api("POST", "credentials/", {"fabric": fabric, "name": "Hop", "password": "x"})["id"]
    jump = {"fabric": fabric, "name": "bastion", "address": "127.0.0.1", "credential": login}
    portal.api("POST", "jump-hosts/", jump)
    for path in ("account", "users", "tokens", "tokens/add", "credentials/add", "credentials/jump-hosts"):
        page.goto(f"/{path}/")
        check(path.replace("/", "-"))
