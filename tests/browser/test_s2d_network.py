from playwright.sync_api import expect

from portal.commands.demo_fabrics import s2d
from tests.browser.steps import approve_and_apply, follow, look, press

NODES = [f"s2d-0{number}" for number in range(1, 5)]


def test_the_wizard_builds_four_nodes_a_network_that_survives_a_reboot(lab, serve, sign_in):
    portal = serve(s2d.build(lab))
    portal.api("PATCH", "fabrics/1/", {"soak_seconds": 0})
    operator, approver = sign_in(portal, "operator"), sign_in(portal, "approver")
    operator.goto("/fabrics/1/")
    follow(operator, "Wizards")
    operator.get_by_role("link", name="Storage Spaces Direct").click()
    for name in NODES:
        operator.get_by_label(name).check()
    operator.get_by_label("Cluster name").fill("Rack 7")
    look(operator, "s2d-cluster")
    press(operator, "Next")
    look(operator, "s2d-design")
    press(operator, "Next")
    last = operator.get_by_label("Address of s2d-04, side B")
    last.fill("10.71.2.11/24")
    press(operator, "Next")
    expect(operator.get_by_text("10.71.2.11 is in use on s2d-01")).to_be_visible()
    look(operator, "s2d-addresses")
    last.fill("10.71.2.14/24")
    press(operator, "Next")
    expect(operator.get_by_role("row", name="10.71.2.14/24")).to_contain_text("sx1012-b")
    look(operator, "s2d-review")
    press(operator, "Preview the commands")
    approve_and_apply(operator, approver)
    look(operator, "s2d-applied")
    assert portal.api("GET", "changes/1/")["preview"]["acknowledgements"] == []

    for device in lab.devices.values():
        device.reboot()
    change = portal.api("POST", "changes/", {"fabric": 1})
    again = portal.wait_for(f"changes/{change['id']}/", lambda each: each["status"] != "planning")
    assert again["status"] == "no_change", again["message"]
    assert [len(lab.working_ports(lab.devices[name])) for name in NODES] == [2] * 4
    assert (lab.devices["xs712t"].writes, lab.devices["sg500x"].writes) == ([], [])
    operator.goto(f"/devices/{portal.api('GET', 'devices/?q=s2d-01')['results'][0]['id']}/")
    press(operator, "Capture replies")
    expect(operator.get_by_role("link", name="Download recording")).to_be_visible()
    look(operator, "device-recording")
    portal.wait_for("findings/?state=open", lambda found: found["count"] == 0)
