"""The attach wizard between a Linux host and an F-Series, and a reboot of everything afterwards."""

import re

from playwright.sync_api import expect

from lab.network import RECOVERY_SECONDS
from portal.commands.demo_fabrics import described
from telemetry.poller import Poller
from tests.browser.accessibility import expect_accessible
from tests.browser.in_process import aside, serve_here  # noqa: F401
from tests.browser.steps import approve_and_apply, follow, look, press
from tests.provisioning.attaching import PORTALS, Built
from tests.provisioning.conftest import clock, lab, long_leases  # noqa: F401

SIDES = {"A": ("192.0.2", "101", "s1p1"), "B": ("198.51.100", "102", "s3p1")}


def poll_twice(clock):  # noqa: F811
    poller = Poller(clock=clock)
    poller.refresh()
    for _ in range(2):
        clock.advance(5)
        for watch in poller.watches.values():
            if polled := watch.take_turn():
                poller.deliver(polled)
        poller.store()
    for watch in poller.watches.values():
        watch.disconnect()


def test_a_linux_host_is_attached_and_its_paths_outlive_a_reboot(lab, clock, serve_here, sign_in):  # noqa: F811
    portal = serve_here(described.fabric("F-Series", Built(lab).devices))
    page, approver = sign_in(portal, "operator"), sign_in(portal, "approver")
    follow(page, "F-Series")
    fabric = page.url
    look(page, "attach-fabric")
    follow(page, "Wizards")
    look(page, "attach-menu")
    page.get_by_role("link", name="Attach a host to a target").click()
    page.get_by_label("Host").select_option("h1")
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

    host, before = lab.devices["h1"], {name: each.running() for name, each in lab.devices.items()}
    assert (lab.live_paths(host), lab.outages) == (PORTALS, [])
    for device in lab.devices.values():
        device.reboot()
    assert {name: each.running() for name, each in lab.devices.items()} == before
    clock.advance(RECOVERY_SECONDS)
    assert lab.live_paths(host) == PORTALS
    lab.set_load(0.3)
    page.goto(fabric)
    follow(page, "Attachments")
    press(page, "Read again")
    expect(page.get_by_text("4 of 4 devices done")).to_be_visible()
    follow(page, "Go to the fabric")
    aside(poll_twice, clock)
    follow(page, "Attachments")
    look(page, "attach-attachments")
    for controller in ("c1", "c2"):
        expect(page.get_by_text(f"{controller}: 2 of 2 live")).to_be_visible()
    expect(page.get_by_text(re.compile(r"[MG]b/s on priority 3")).first).to_be_visible()
    [row] = portal.api("GET", "fabrics/")["results"]
    change = portal.api("POST", "changes/", {"fabric": row["id"]})
    again = portal.wait_for(f"changes/{change['id']}/", lambda change: change["status"] != "planning")
    assert again["status"] == "no_change"
    expect_accessible(page)
