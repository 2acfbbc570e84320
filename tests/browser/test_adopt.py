"""Adopting a running Storage Spaces Direct fabric by clicking, with a spreadsheet and read-only logins."""

import re
from dataclasses import replace

from playwright.sync_api import expect

from lab import scenarios
from lab.faults import Rejected
from lab.platforms.windows.machine import Cluster
from lab.wire import Lossless, StoragePort
from tests.browser.steps import follow, look, press

DESIGN = Lossless(priority=4)


def running_cluster(lab):
    """Four nodes under Network ATC. n3 gives storage too small a share, and n2 has a broken provider."""
    cluster = Cluster(nodes=dict.fromkeys(("n1", "n2", "n3", "n4"), "Up"))
    vnics = {"SMB1": "SLOT 3 Port 1", "SMB2": "SLOT 3 Port 2"}
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    nodes = [lab.add("windows", name, cluster=cluster, vnics=vnics) for name in cluster.nodes]
    built = scenarios.connect(lab, switches, nodes, lossless=DESIGN)
    starved = StoragePort(vlan=101, lossless=replace(DESIGN, share_percent=20), address="192.0.2.13/24")
    nodes[2].set_up_storage("SLOT 3 Port 1", starved)
    for node in nodes:
        node.add_intent("storage")
    nodes[1].broken["Get-NetAdapterHardwareInfo"] = Rejected("Invalid class")
    return built


def upload(page, rows):
    follow(page, "Import a sheet")
    text = "\ufeffHost name;IP address;Port;Platform;Credential\r\n" + "".join(
        f"{';'.join(row)}\r\n" for row in rows
    )
    page.get_by_label("Files").set_input_files(
        {"name": "hall.csv", "mimeType": "text/csv", "buffer": text.encode()}
    )
    press(page, "Preview")


def open_wizard(page):
    follow(page, "Fabrics")
    follow(page, "Hall")
    follow(page, "Adopt what is running")


def row(page, device):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=device, exact=True))


def test_a_running_cluster_is_adopted_with_reads_alone(lab, serve, sign_in):
    built, stranger = running_cluster(lab), lab.add("linux", "backup-01")
    lab.cable(built.switches[0], "Ethernet1/9", stranger, stranger.data_ports[0])
    built.switches[0].configure("interface Ethernet1/9", "no shutdown")
    page = sign_in(serve(), "operator")
    follow(page, "Add a fabric")
    page.get_by_label("Name", exact=True).fill("Hall")
    page.locator("main .primary").click()
    follow(page, "Adopt what is running")
    follow(page, "Add credential")
    page.get_by_label("Name", exact=True).fill("Monitor")
    page.get_by_label("User name").fill(stranger.read_only_username)
    page.get_by_label("Password", exact=True).fill(stranger.read_only_password)
    page.locator("main .primary").click()

    rows = [[each.name, each.host, str(each.port), each.platform, "Monitor"] for each in built.devices]
    open_wizard(page)
    upload(
        page, [[*rows[0][:3], "nexsus", "Monitor"], [rows[1][0], "not an address", *rows[1][2:]], *rows[2:]]
    )
    expect(page.get_by_text("2 errors in 6 rows. Nothing was imported.")).to_be_visible()
    open_wizard(page)
    upload(page, rows)
    press(page, "Import")
    expect(page.get_by_role("link", name="See the devices")).to_be_visible()
    open_wizard(page)
    upload(page, rows)
    expect(page.get_by_text("There is nothing to alter")).to_be_visible()

    (_, off), (refusing, denying, *_) = built.switches, built.hosts
    lab.kill(off)
    refusing.read_only_password, denying.only_admins_get_a_shell = "rotated", True
    open_wizard(page)
    press(page, "Test access and read")
    expect(page.get_by_role("button", name="Confirm the ticked keys")).to_be_visible()
    expect(row(page, "sw-b")).to_contain_text("Unreachable")
    expect(row(page, "sw-a")).to_contain_text("Key not confirmed")
    look(page, "adopt-keys")
    assert [each.logins for each in built.devices] == [[]] * 6
    press(page, "Confirm the ticked keys")
    expect(row(page, "n1")).to_contain_text("Login rejected")
    expect(row(page, "n2")).to_contain_text("Permission denied")
    expect(page.get_by_text("3 of 6 read")).to_be_visible()
    look(page, "adopt-failures")
    lab.revive(off)
    refusing.read_only_password, denying.only_admins_get_a_shell = stranger.read_only_password, False
    press(page, "Test access and read")
    press(page, "Confirm the ticked keys")
    expect(page.get_by_text("6 of 6 read")).to_be_visible()

    follow(page, "Next")
    expect(page.get_by_label("Address of backup-01")).to_have_value(stranger.host)
    expect(page.get_by_label("Add backup-01")).not_to_be_checked()
    look(page, "adopt-neighbours")
    follow(page, "Next")
    look(page, "adopt-design")
    main = page.locator("main")
    for found in (
        r"Storage priority\s*4 ",
        r"Storage share\s*50% ETS",
        "VLAN 101, tagged",
        r"Side\s*B · Its cables lead to sw-b",
    ):
        expect(main).to_contain_text(re.compile(found))
    expect(main).to_contain_text("n1 vEthernet (SMB1)")
    expect(main).to_contain_text("Network ATC owns the settings of n1, n2, n3, n4.")
    expect(page.locator("#unread")).to_contain_text(re.compile("n2: .*Get-NetAdapterHardwareInfo"))
    expect(page.locator("#odd-ones tbody tr")).to_have_text([re.compile("n3.*20%")] * 2)
    press(page, "Accept as intended")

    expect(page.get_by_role("link", name=re.compile("n3 .*20%")).first).to_be_visible()
    look(page, "adopt-findings")
    page.get_by_role("navigation", name="This fabric").get_by_role("link", name="Cables").click()
    follow(page, "Against the plan")
    expect(page.get_by_role("cell", name="As planned")).to_have_count(8)
    look(page, "adopt-cables")
    assert {command.kind for command in lab.commands} - {"session"} == {"read"}
    assert {user for each in built.devices for user, _ in each.logins} == {stranger.read_only_username}
    assert (stranger.logins, stranger.commands) == ([], [])
