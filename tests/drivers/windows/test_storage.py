from ipaddress import ip_interface

import pytest

from drivers.errors import Rejected
from drivers.platforms.windows import DRIVER
from lossless.readback import net_moves, unmet
from lossless.storage import Login
from tests.drivers.windows.conftest import TARGET_IQN, lines

IQN = "iqn.1991-05.com.microsoft:h1"
PORTALS = ["10.0.0.100", "10.0.1.100"]


def test_a_bare_host_says_why_it_can_use_no_protocol(add_host, connect):
    storage = connect(add_host()).read().storage
    assert (storage.protocols, storage.iqn, storage.logins, storage.details) == ((), None, (), {})
    assert storage.unavailable == {
        "iser": "Windows has no iSER initiator.",
        "iscsi": "Start the service MSiSCSI, and set it to start automatically.",
        "nvme_rdma": "Windows needs the StarWind NVMe-oF initiator, which is not installed.",
        "nvme_tcp": "Windows needs the StarWind NVMe-oF initiator, which is not installed.",
    }


def test_initiators_and_multipathing_are_read(add_host, connect):
    host = add_host(initiators=("iscsi", "starwind"))
    host.machine.mpio.claims, host.machine.mpio.claims_iscsi = [("NVMe    ", "Array           ")], True
    storage = connect(host).read().storage
    assert (storage.protocols, storage.iqn) == (("nvme_rdma", "nvme_tcp", "iscsi"), IQN)
    assert "64 KiB" in storage.details.pop("StarWind NVMe-oF initiator")
    assert storage.details == {
        "MPIO path verification": "off",
        "MPIO claims iSCSI disks": "on",
        "MPIO claims": "NVMe Array",
    }


def test_path_verification_is_read_from_microsofts_example(add_host, read_edited, captures):
    line = (captures / "windows/Get-MPIOSetting.txt").read_text().splitlines()[0]
    host = add_host(initiators=("iscsi",))
    host.machine.mpio.verifies_paths = True
    state = read_edited(host, lambda document: document["mpio"].update(rows=[{"Line": line}]))
    assert state.storage.details["MPIO path verification"] == "off"


def test_without_mpio_or_a_readable_setting_nothing_is_connected(attached, connect, read_edited):
    host, goal = attached()
    state = read_edited(host, lambda document: document["mpio"].update(rows=[]))
    assert DRIVER.plan_storage(state, goal).refusals == (
        "This could not be read, so paths might not fail over: MPIO path verification.",
    )
    host.machine.mpio = None
    assert "Multipath-IO" in DRIVER.plan_storage(connect(host).read(), goal).refusals[0]


def test_iscsi_is_connected_survives_a_reboot_and_is_undone(lab, attached, connect):
    host, goal = attached()
    start, connection = host.running(), connect(host)
    steps = DRIVER.plan_storage(connection.read(), goal).steps
    source = ip_interface(host.machine.nics["p1"].address).ip
    ends = f"-TargetPortalAddress '10.0.0.100' -InitiatorPortalAddress '{source}'"
    assert lines(*steps)[:4] == [
        "Set-MPIOSetting -NewPathVerificationState Enabled",
        "Enable-MSDSMAutomaticClaim -BusType iSCSI -Confirm:$false",
        f"New-IscsiTargetPortal {ends}",
        f"Connect-IscsiTarget -NodeAddress '{TARGET_IQN}' {ends} -IsMultipathEnabled $true -IsPersistent $true",
    ]
    for done, line in enumerate(lines(*steps), 1):
        DRIVER.send(connection.channel, line)
        assert lines(*DRIVER.plan_storage(connection.read(), goal).steps) == lines(*steps)[done:]
    host.reboot()
    connection = connect(host)
    assert (unmet(connection.read(), net_moves(steps)), lab.live_paths(host)) == ([], PORTALS)
    connection.undo(steps)
    assert (host.running(), lab.live_paths(host)) == (start, [])


def test_a_login_that_a_reboot_would_lose_is_kept_and_a_dead_one_shows(lab, attached, connect):
    host, goal = attached()
    connection = connect(host)
    connection.apply(DRIVER.plan_storage(connection.read(), goal).steps)
    host.machine.lasting_logins = {each for each in host.machine.lasting_logins if each.address != PORTALS[0]}
    lab.unplug(host, "p2")
    state = connection.read()
    assert state.storage.logins == (
        Login(protocol="iscsi", address=PORTALS[0], live=True, survives_reboot=False),
        Login(protocol="iscsi", address=PORTALS[1], live=False, survives_reboot=True),
    )
    connection.apply(DRIVER.plan_storage(state, goal).steps)
    assert sorted(each.address for each in host.machine.lasting_logins) == PORTALS


def test_a_portal_that_cannot_be_reached_rejects_the_line(lab, attached, connect):
    host, goal = attached()
    connection = connect(host)
    lab.unplug(lab.devices["array"], "p1")
    with pytest.raises(Rejected, match="Connection Failed"):
        connection.apply(DRIVER.plan_storage(connection.read(), goal).steps)


def test_nvme_is_left_to_the_operator_once_and_its_limit_is_told(attached, connect):
    host, goal = attached("nvme_rdma")
    connection = connect(host)
    plan = DRIVER.plan_storage(connection.read(), goal)
    assert [(step.kind, step.can_read_back, lines(step)) for step in plan.steps] == [
        ("configure", True, ["Set-MPIOSetting -NewPathVerificationState Enabled"]),
        ("manual", False, []),
        ("reboot", False, []),
    ]
    assert all(address in plan.steps[1].instructions for address in PORTALS)
    connection.run(plan.steps[0])
    known = goal.replace(attachments=(goal.attachments[0].replace(is_new=False),))
    again = DRIVER.plan_storage(connection.read(), known)
    assert (again.steps, ["64 KiB" in limit.reason for limit in again.limits]) == ((), [True])
