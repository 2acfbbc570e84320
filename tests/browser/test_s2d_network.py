"""Building four nodes' storage network by clicking, then adding a fifth that was racked carelessly."""

from dataclasses import replace

from playwright.sync_api import expect

from lab import s2d
from lab.platforms.windows.device import WindowsHost
from portal.commands.demo_fabrics import described
from tests.browser.steps import approve_and_apply, expect_status, follow, inspect, look, press
from tests.support import recable

NODES = [f"s2d-0{number}" for number in range(1, 5)]


def rack_fifth(lab, switches):
    """With crossed cables, another driver, and a switch port that was used before."""
    fifth = lab.add(WindowsHost, "s2d-05", card="connectx3_pro")
    recable(lab, fifth, [(switch, switch.data_ports[4]) for switch in reversed(switches)])
    for port in fifth.data_ports:
        fifth.machine.nics[port].card = replace(fifth.machine.nics[port].card, version="5.50.14740.0")
    switches[0].configure("interface ethernet 1/5 flowcontrol receive on force")
    return fifth


def start_wizard(page):
    page.goto("/fabrics/1/")
    follow(page, "Wizards")
    page.get_by_role("link", name="Storage Spaces Direct").click()


def build_four(operator, approver):
    start_wizard(operator)
    for name in NODES:
        operator.get_by_label(name).check()
    operator.get_by_label("Cluster name").fill("Rack 7")
    look(operator, "s2d-cluster")
    press(operator, "Next")
    look(operator, "s2d-design")
    press(operator, "Next")
    press(operator, "Next")
    expect(operator.get_by_role("row", name="10.71.2.14/24")).to_contain_text("sx1012-b")
    press(operator, "Preview the commands")
    approve_and_apply(operator, approver)


def enter_fifth(page):
    start_wizard(page)
    expect(page.get_by_label("Add to Rack 7, the same as the other nodes")).to_be_checked()
    page.get_by_label("s2d-05").check()
    inspect(page, "fifth-cluster")
    press(page, "Next")
    side_a, side_b = page.get_by_label("Address of s2d-05").all()
    side_a.fill("10.71.1.15")
    side_b.fill("10.71.2.11")
    press(page, "Next")
    expect(page.get_by_text("10.71.2.11 is in use on s2d-01")).to_be_visible()
    inspect(page, "fifth-addresses")
    side_b.fill("10.71.2.15")
    press(page, "Back")
    press(page, "Next")
    page.reload()
    expect(side_b).to_have_value("10.71.2.15")
    press(page, "Next")
    look(page, "fifth-review")
    page.get_by_role("button", name="Preview the commands").dblclick()


def test_a_fifth_node_joins_four_that_the_wizard_built_and_they_are_not_written_to(lab, serve, sign_in):
    devices = s2d.four_nodes(lab)
    fifth = rack_fifth(lab, switches := devices[:2])
    portal = serve(described.fabric("Rack 7", [*devices, fifth]))
    portal.api("PATCH", "fabrics/1/", {"soak_seconds": 0, "poll_interval_seconds": 30})
    operator, approver = sign_in(portal, "operator"), sign_in(portal, "approver")
    build_four(operator, approver)
    assert portal.api("GET", "changes/1/")["preview"]["acknowledgements"] == []
    assert (lab.devices["xs712t"].writes, lab.devices["sg500x"].writes) == ([], [])
    written = [lab.devices[name].writes for name in NODES]

    enter_fifth(operator)
    expect_status(operator, "Refused")
    expect(operator.get_by_text("Swap the cables of").first).to_be_visible()
    assert portal.api("GET", "changes/")["count"] == 2
    inspect(operator, "fifth-crossed")
    recable(lab, fifth, [(switch, switch.data_ports[4]) for switch in switches])
    press(operator, "Plan again")
    expect_status(operator, "Planned")
    inspect(operator, "fifth-planned")
    expect(operator.locator("li", has_text="Leaves")).to_contain_text("5.50.14740.0")
    expect(operator.get_by_text("Global pause is").first).to_be_visible()
    approve_and_apply(operator, approver)
    look(operator, "fifth-applied")
    assert [lab.devices[name].writes for name in NODES] == written

    for device in lab.devices.values():
        device.reboot()
    press(operator, "Check again")
    expect_status(operator, "No change")
    look(operator, "fifth-checked")
    follow(operator, "See the fabric's health.")
    follow(operator, "Plan a change")
    for button in ("Next", "Next", "Preview the commands"):
        press(operator, button)
    expect_status(operator, "No change")
    assert [len(lab.working_ports(lab.devices[name])) for name in (*NODES, fifth.name)] == [2] * 5

    operator.goto(f"/devices/{portal.api('GET', 'devices/?q=s2d-05')['results'][0]['id']}/")
    press(operator, "Capture replies")
    expect(operator.get_by_role("link", name="Download recording")).to_be_visible()
    portal.wait_for(
        "findings/?state=open", lambda found: [each["code"] for each in found["results"]] == ["versions"]
    )
