"""The attach wizard on the demo's F-Series fabric, and a reboot of everything afterwards."""

import re

from playwright.sync_api import expect

from portal.commands.demo_fabrics import fseries
from tests.browser.steps import approve_and_apply, follow, look, press

SIDES = {"A": ("192.0.2", "101", "s1p1"), "B": ("198.51.100", "102", "s3p1")}
PORTALS = ["192.0.2.81", "192.0.2.82", "198.51.100.81", "198.51.100.82"]


def test_a_linux_host_is_attached_and_its_paths_outlive_a_reboot(lab, serve, sign_in):
    portal = serve(fseries.build(lab))
    portal.api("PATCH", "fabrics/1/", {"soak_seconds": 0})
    page, approver = sign_in(portal, "operator"), sign_in(portal, "approver")
    page.goto("/fabrics/1/")
    look(page, "attach-fabric")
    follow(page, "Wizards")
    look(page, "attach-menu")
    page.get_by_role("link", name="Attach a host to a target").click()
    page.get_by_label("Host").select_option("render-01")
    press(page, "Next")
    page.get_by_label("NVMe/RDMA").check()
    look(page, "attach-protocol")
    press(page, "Next")

    page.get_by_label("RoCE with PFC by 802.1p").check()
    page.get_by_label("I/O queues").fill("8")
    page.get_by_label("QBSP release").fill("2.2")
    page.get_by_label("StorNext release").fill("7.2")
    for box in page.get_by_role("checkbox").all():
        box.check()
    press(page, "Next")
    expect(page.get_by_text("Release 2.2 is not supported.")).to_be_visible()
    look(page, "attach-design")
    page.get_by_label("QBSP release").fill("2.3.1")
    press(page, "Next")

    for side, (subnet, vlan, interface) in SIDES.items():
        group = page.get_by_role("group", name=f"Side {side}")
        group.get_by_label("Host address").fill(f"{subnet}.11/24")
        group.get_by_label("VLAN").fill(vlan)
        for number in (1, 2):
            page.get_by_label(f"Side of c{number}:{interface}").select_option(side)
            page.get_by_label(f"Address of c{number}:{interface}").fill(f"{subnet}.8{number}/24")
    look(page, "attach-paths")
    press(page, "Next")
    expect(page.get_by_role("heading", name="192.0.2.11 to 192.0.2.82, controller c2")).to_be_visible()
    look(page, "attach-review")
    press(page, "Preview the commands")
    approve_and_apply(page, approver, ending="Applied, unverified")
    look(page, "attach-change")

    host, before = lab.devices["render-01"], {name: each.running() for name, each in lab.devices.items()}
    assert (lab.live_paths(host), lab.outages) == (PORTALS, [])
    for device in lab.devices.values():
        device.reboot()
    assert {name: each.running() for name, each in lab.devices.items()} == before
    for job in portal.api("POST", "fabrics/1/discover/"):
        read = portal.wait_for(f"jobs/{job['id']}/", lambda job: job["finished_at"])
        assert read["status"] == "succeeded"
    assert lab.live_paths(host) == PORTALS
    lab.set_load(0.3)
    page.goto("/fabrics/1/")
    follow(page, "Attachments")
    for controller in ("c1", "c2"):
        expect(page.get_by_text(f"{controller}: 2 of 2 live")).to_be_visible()
    look(page, "attach-attachments")
    expect(page.get_by_text(re.compile(r"[MG]B/s on priority 3")).first).to_be_visible(timeout=30_000)
    look(page, "attach-attachments")
    change = portal.api("POST", "changes/", {"fabric": 1})
    again = portal.wait_for(f"changes/{change['id']}/", lambda change: change["status"] != "planning")
    assert again["status"] == "no_change"
