"""The HyperSwap wizard on its demo fabric."""

from playwright.sync_api import expect

from portal.commands.demo_fabrics import hyperswap
from tests.browser.steps import approve_and_apply, expect_status, follow, look, press


def go_on_after(page, words):
    expect(page.get_by_role("status").filter(has_text=words)).to_be_visible()
    expect_status(page, "Waiting")
    press(page, "It is done: continue")


def test_hyperswap_is_built_and_survives_a_reboot(lab, serve, sign_in):
    portal = serve(hyperswap.build(lab))
    system, candidate, host = (lab.devices[name] for name in ("flash-1", "flash-2", "esx-01"))
    portal.api("PATCH", "fabrics/1/", {"soak_seconds": 0})
    assert portal.api("GET", "findings/?state=open")["results"] == []
    page = sign_in(portal, "operator")

    page.goto("/fabrics/1/")
    follow(page, "Wizards")
    page.get_by_role("link", name="Build FlashSystem HyperSwap").click()
    look(page, "hyperswap-enclosures")
    press(page, "Next")
    for index, (vlan, address) in enumerate((("205", "10.10.5.11/24"), ("206", "192.0.2.201/24"))):
        page.get_by_label("VLAN").nth(index).fill(vlan)
        page.get_by_label("Node addresses").nth(index).fill(address)
    press(page, "Next")
    expect(page.get_by_role("group", name="Link 2")).to_contain_text("Storage A uses 192.0.2.0/24")
    look(page, "hyperswap-links")
    page.get_by_label("Node addresses").nth(1).fill("10.10.6.11/24")
    press(page, "Next")
    page.get_by_label("esx-02").check()
    look(page, "hyperswap-sites")
    press(page, "Next")
    look(page, "hyperswap-review")
    press(page, "Preview the commands")

    typed = f"add enclosure {candidate.serial}"
    approve_and_apply(page, sign_in(portal, "approver"), ending="Waiting", typing=typed)
    look(page, "hyperswap-change")
    change = page.url
    page.goto("/fabrics/1/")
    follow(page, "HyperSwap")
    expect(page.get_by_text("Connected", exact=True)).to_have_count(24)
    look(page, "hyperswap-matrix")
    page.goto(change)
    go_on_after(page, "Check the links")
    go_on_after(page, "Wait for the new canisters")
    expect(page.get_by_role("status").filter(has_text="Run the IP quorum")).to_be_visible()
    system.start_quorum_application()
    go_on_after(page, "Run the IP quorum")
    expect_status(page, "Applied")
    assert lab.outages == []

    built = {name: device.running() for name, device in lab.devices.items()}
    for device in lab.devices.values():
        device.reboot()
    planned = portal.api("POST", "changes/", {"fabric": 1}, role="operator")
    again = portal.wait_for(f"changes/{planned['id']}/", lambda each: each["status"] != "planning")
    assert again["status"] == "no_change"
    assert {name: device.running() for name, device in lab.devices.items()} == built
    assert len(lab.live_paths(host)) == 4
    (progress,) = portal.api("GET", "wizards/hyperswap/progress/?fabric=1")
    assert [each["reached"] for each in progress["milestones"]] == [True] * 5
    assert [each.site for each in system.system.hosts.values()] == [1, 2]
