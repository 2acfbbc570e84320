"""Replacing a dead switch by clicking, while storage runs on the other side."""

import re

from playwright.sync_api import expect

from portal.commands.demo_fabrics import described
from tests.browser.steps import approve_and_apply, expect_status, follow, look, press
from tests.provisioning.spares import PORTALS, Rack

LOAD = 0.1
LINE_BYTES_PER_SECOND = 25e9 / 8


def check(page, title):
    return page.get_by_role("row", name=re.compile(f"^{title}"))


def open_device(page, name):
    follow(page, "Devices")
    follow(page, name)


def go_up(page, name):
    page.get_by_role("navigation", name="Breadcrumbs").get_by_role("link", name=name).click()


def open_replacement(page):
    open_device(page, "sw-a")
    follow(page, "Replace")


def test_a_dead_switch_is_replaced_and_every_path_returns(lab, serve, sign_in):
    rack = Rack(lab)
    portal = serve(described.fabric("Hall", rack.devices))
    lab.set_load(LOAD)
    portal.api("PATCH", "fabrics/1/", {"soak_seconds": 0})
    admin, approver = (sign_in(portal, role) for role in ("admin", "approver"))
    follow(admin, "Hall")
    follow(admin, "Adopt what is running")
    follow(admin, "Design")
    press(admin, "Accept as intended")

    rack.die()
    press(admin, "Discover all")
    expect(admin.get_by_text("5 of 5 devices done, 1 failed.")).to_be_visible()
    portal.wait_for("findings/?state=open&code=unreadable&severity=critical", lambda found: found["count"])
    open_device(admin, "sw-a")
    admin.get_by_role("link", name=re.compile("Its storage links are down")).click()
    for host in ("h1", "h2"):
        expect(admin.locator("main").get_by_role("link", name=host, exact=True)).to_be_visible()
    look(admin, "replace-finding")
    follow(admin, "h1")
    follow(admin, "Plan a change")
    press(admin, "Next")
    admin.get_by_label("Use or edit RoCE v2").check()
    press(admin, "Next")
    admin.get_by_label("MTU").fill("4200")
    press(admin, "Next")
    press(admin, "Preview the commands")
    expect_status(admin, "Refused")
    expect(admin.get_by_text("would lose the last working path").first).to_be_visible()

    open_replacement(admin)
    admin.get_by_label("Reason").fill("Power supply failed")
    press(admin, "Start the replacement")
    expect(admin.get_by_text("In maintenance until")).to_be_visible()
    follow(admin, "Cables and settings to print")
    expect(admin.get_by_role("row", name="Ethernet1/2 h2 ens1f0np0 LLDP")).to_be_visible()
    expect(admin.locator("dl")).to_contain_text(re.compile(r"Tagged VLANs\s*101"))
    look(admin, "replace-sheet")

    go_up(admin, "Replacement")
    follow(admin, "Look for the spare")
    admin.get_by_label("Port", exact=True).fill(str(rack.spare.port))
    press(admin, "Look for the spare")
    expect(admin.get_by_text("presents a new key, which is refused")).to_be_visible()
    look(admin, "replace-key")
    assert rack.spare.logins == []
    rack.cable_spare(crossed=True)
    press(admin, "Confirm the replacement")
    expect(admin.get_by_role("row", name="Version 10.4(5) 10.5(3)")).to_be_visible()
    for left in ("Logins, keys and AAA", "Routing protocols", "VLANs outside the storage networks: 20"):
        expect(admin.get_by_text(left)).to_be_visible()

    press(admin, "Plan its storage settings")
    approve_and_apply(admin, approver)
    open_replacement(admin)
    press(admin, "Check again")
    expect(check(admin, "Cabled as before")).to_contain_text(
        "Swap these two: the cables in sw-a Ethernet1/1 and sw-a Ethernet1/2."
    )
    expect(check(admin, "PFC running")).to_contain_text("Pass")
    expect(check(admin, "Every path back")).to_contain_text("h2 has 1 of 2 NVMe/RDMA paths to t1.")
    expect(check(admin, "Every path back")).not_to_contain_text("h1")
    look(admin, "replace-checks")

    rack.cable_spare()
    press(admin, "Plan to reconnect the hosts")
    approve_and_apply(admin, approver)
    open_replacement(admin)
    press(admin, "Check again")
    press(admin, "Finish")
    expect(admin.get_by_text("Replaced; every check passed.")).to_be_visible()
    go_up(admin, "sw-a")
    follow(admin, "All history")
    expect(admin.locator("main table")).to_contain_text("Device discovered")
    look(admin, "replace-history")

    [port] = portal.api("GET", "ports/?device=1&name=Ethernet1/1")["results"]
    series = portal.api("GET", f"ports/{port['id']}/series/")
    assert max(filter(None, series["counters"]["rx_bytes"]["rates"])) < 3 * LOAD * LINE_BYTES_PER_SECOND
    assert rack.live_paths() == [PORTALS, PORTALS]
    assert rack.spare.writes and rack.spare.saved() == rack.spare.running()
    assert (rack.side_b.writes, lab.outages) == ([], [])
