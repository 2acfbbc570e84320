"""The main job by clicking: discover a fabric, find what is not lossless, fix it, and watch it."""

import re

from playwright.sync_api import expect

from lab import scenarios
from tests.browser.steps import approve_and_apply, expect_status, follow, look, press


def create_fabric(admin):
    admin.goto("/fabrics/")
    follow(admin, "Add fabric")
    admin.get_by_label("Name", exact=True).fill("Hall 1")
    admin.locator("main .primary").click()
    follow(admin, "Settings")
    admin.get_by_label("Allow changes to devices").check()
    admin.get_by_label("Soak time").fill("1")
    admin.get_by_label("Poll counters every").fill("2")
    admin.locator("main .primary").click()
    expect(admin.locator("h1")).to_contain_text("Hall 1")


def store_credential(page, device):
    page.goto("/credentials/add/")
    page.get_by_label("Name", exact=True).fill(device.platform)
    page.get_by_label("User name").fill(device.username)
    page.get_by_label("Password", exact=True).fill(device.password)
    page.locator("main .primary").click()


def add_device(page, device):
    page.goto("/devices/add/")
    page.get_by_label("Name", exact=True).fill(device.name)
    page.get_by_label("Platform").select_option(device.platform)
    page.get_by_label("Management address").fill(device.host)
    page.get_by_label("Credential").select_option(label=device.platform)
    page.get_by_label("Port", exact=True).fill(str(device.port))
    page.locator("main .primary").click()
    expect(page.get_by_role("button", name="Confirm key")).to_be_visible()
    assert device.logins == []
    press(page, "Confirm key")
    expect(page.get_by_text("Access works.")).to_be_visible()


def add_network(page, side):
    page.goto("/networks/add/")
    page.get_by_label("Name", exact=True).fill(f"Storage {side.name}")
    page.get_by_label("Side").fill(side.name)
    page.locator("[name=subnets_0_cidr]").fill(side.subnet)
    page.locator("[name=subnets_0_vlan]").fill(str(side.vlan))
    for address in side.addresses:
        page.get_by_label(address).check()
    page.locator("main .primary").click()
    expect(page.locator("h1")).to_contain_text(f"Storage {side.name}")


def test_an_operator_discovers_a_fabric_fixes_it_and_the_drops_stop(lab, serve, sign_in):
    built, portal = scenarios.demo_fabric(lab), serve()
    admin, operator, approver = (sign_in(portal, role) for role in ("admin", "operator", "approver"))
    create_fabric(admin)
    for device in {device.platform: device for device in built.devices}.values():
        store_credential(operator, device)
    for device in built.devices:
        add_device(operator, device)
    assert portal.api("GET", "links/")["count"] == 8

    operator.goto("/profiles/add/")
    operator.get_by_role("link", name=re.compile("Storage Spaces Direct")).click()
    operator.locator("[name=classes_0_percent]").fill("70")
    operator.locator("main .primary").click()
    expect(operator.get_by_text("Shares total 120%")).to_be_visible()
    operator.locator("[name=classes_0_percent]").fill("50")
    operator.locator("main .primary").click()
    for side in built.sides:
        add_network(operator, side)
    assert [command for command in lab.commands if command.kind == "write"] == []

    portal.wait_for("findings/?state=open", lambda found: found["count"] >= 5)
    operator.goto("/")
    expect(operator.get_by_text("leaf-a Ethernet1/1").first).to_be_visible()
    look(operator, "overview")
    follow(operator, "Hall 1")
    expect(operator.locator(".topology .cable.critical").first).to_be_attached()
    look(operator, "fabric")
    dropped = lab.drops()

    follow(operator, "Provision")
    look(operator, "wizard-scope")
    press(operator, "Next")
    operator.get_by_label("Use or edit Storage Spaces Direct").check()
    look(operator, "wizard-profile")
    press(operator, "Next")
    operator.get_by_label("PFC watchdog").check()
    press(operator, "Back")
    press(operator, "Next")
    expect(operator.get_by_label("PFC watchdog")).to_be_checked()
    look(operator, "wizard-design")
    press(operator, "Next")
    operator.get_by_label("Ticket").fill("CHG-1042")
    press(operator, "Preview the commands")
    expect_status(operator, "Planned")
    expect(operator.locator("pre", has_text="no priority-flow-control mode on")).to_be_visible()
    expect(operator.locator("#decide")).to_have_count(0)
    look(operator, "change-planned")
    assert lab.drops() > dropped
    approve_and_apply(operator, approver)
    look(operator, "change-applied")
    change_page, dropped = operator.url, lab.drops()

    portal.wait_for("findings/?state=open", lambda found: found["count"] == 0)
    follow(operator, "See the fabric's health.")
    follow(operator, "Provision")
    for button in ("Next", "Next", "Preview the commands"):
        press(operator, button)
    expect_status(operator, "No change")

    [port] = [
        each
        for each in portal.api("GET", "ports/?name=Ethernet1/1")["results"]
        if each["device_name"] == "leaf-a"
    ]
    operator.goto(f"/devices/ports/{port['id']}/")
    expect(operator.locator(".plot .scatterlayer .trace").first).to_be_attached()
    look(operator, "port")
    operator.goto(change_page)
    operator.locator("main").get_by_role("link", name="History").click()
    look(operator, "history")
    for who_or_what in ("operator", "approver", "Configure Ethernet1/1"):
        expect(operator.locator("main table").get_by_text(who_or_what).first).to_be_visible()
    assert (lab.drops(), lab.outages) == (dropped, [])
