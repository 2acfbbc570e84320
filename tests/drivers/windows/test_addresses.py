"""Addresses, team mappings and the switches that SMB Direct depends on."""

import pytest

from drivers.platforms.windows import DRIVER
from lossless.readback import net_moves, unmet
from lossless.state import Address
from lossless.steps import Impact
from tests.drivers.windows.conftest import lines

SMB1, SMB2 = "vEthernet (smb1)", "vEthernet (smb2)"


def on_711(cidr):
    return (Address(cidr=cidr, vlan=711),)


@pytest.fixture
def there_and_back(connect):
    """Applies a plan and undoes it, reading back each way, and returns its steps."""

    def there_and_back(host, wanted):
        start, connection = host.running(), connect(host)
        steps = DRIVER.plan(connection.read(), wanted).steps
        connection.apply(steps)
        state = connection.read()
        assert (unmet(state, net_moves(steps)), DRIVER.plan(state, wanted).steps) == ([], ())
        assert host.running() == host.saved()
        connection.undo(steps)
        assert unmet(connection.read(), net_moves(step.inverse() for step in steps[::-1])) == []
        assert host.running() == start
        return steps

    return there_and_back


def test_a_first_address_turns_dhcp_off_and_its_undo_turns_it_on(add_host, there_and_back, want):
    step = there_and_back(add_host(), want("p1", addresses=on_711("10.0.0.9/24")))[-1]
    assert lines(step)[-3:] == [
        "Set-NetIPInterface -InterfaceAlias 'p1' -AddressFamily IPv4 -Dhcp Disabled",
        "New-NetIPAddress -InterfaceAlias 'p1' -IPAddress '10.0.0.9' -PrefixLength 24",
        "Restart-NetAdapter -Name 'p1' -Confirm:$false",
    ]


def test_a_further_address_disturbs_nothing_and_follows_a_new_vlan(add_host, there_and_back, want):
    host = add_host(ready=True)
    (step,) = there_and_back(host, want("p1", addresses=on_711("10.5.0.9/24")))
    (moved,) = there_and_back(host, want("p1", tagged_vlans=(20,)))[0].address_effects
    assert (step.impact, moved.after) == (Impact.NONE, (Address(cidr="10.0.0.2/24", vlan=20),))


def test_an_address_replaces_only_those_of_its_subnet(add_host, there_and_back, want):
    host = add_host(ready=True)
    nic = host.machine.nics["p1"]
    nic.address, nic.further_addresses = "10.0.0.2/16", ["fd00::2/64"]
    wanted = want("p1", addresses=on_711("10.0.0.2/24"))
    step = there_and_back(host, wanted)[-1]
    assert (step.impact, lines(step)) == (
        Impact.BRIEF_LOSS,
        [
            "Remove-NetIPAddress -InterfaceAlias 'p1' -IPAddress '10.0.0.2' -Confirm:$false",
            "New-NetIPAddress -InterfaceAlias 'p1' -IPAddress '10.0.0.2' -PrefixLength 24",
        ],
    )


@pytest.mark.parametrize(
    ("changes", "address", "reason"),
    [
        ({"default_route": True}, on_711("10.0.0.9/24"), "it carries management"),
        ({"dhcp": True}, on_711("10.0.0.9/24"), "it has from DHCP"),
        ({}, on_711("127.0.0.9/24"), "in the management subnet on Management"),
        ({}, on_711("10.0.1.2/24"), "p2 already has 10.0.1.2"),
        ({}, (Address(cidr="10.0.0.9/24"),), "has to be untagged"),
    ],
)
def test_an_unsafe_address_is_refused(add_host, plan_for, want, changes, address, reason):
    host = add_host(ready=True)
    for name, value in changes.items():
        setattr(host.machine.nics["p1"], name, value)
    (refusal,) = plan_for(host, want("p1", addresses=address)).refusals
    assert reason in refusal


def test_a_port_under_a_virtual_switch_gets_no_address(add_host, plan_for, want):
    host = add_host(ready=True, vnics={"smb1": "p1", "smb2": "p2"})
    (refusal,) = plan_for(host, want("p1", addresses=on_711("10.9.0.9/24"))).refusals
    assert "under a virtual switch" in refusal


def test_unpinned_vnics_are_mapped_one_at_a_time(add_host, there_and_back, want):
    host = add_host(ready=True, vnics={"smb1": None, "smb2": None})
    wanted = want(SMB1, SMB2)
    wanted = {SMB1: wanted[SMB1].replace(pinned_to="p1"), SMB2: wanted[SMB2].replace(pinned_to="p2")}
    steps = there_and_back(host, wanted)
    assert [(step.ports, step.impact) for step in steps] == [
        ((SMB1,), Impact.BRIEF_LOSS),
        ((SMB2,), Impact.BRIEF_LOSS),
    ]
    assert lines(steps[1], steps[1].inverse()) == [
        "Set-VMNetworkAdapterTeamMapping -ManagementOS -VMNetworkAdapterName 'smb2' -PhysicalNetAdapterName 'p2'",
        "Remove-VMNetworkAdapterTeamMapping -ManagementOS -Name 'smb2'",
    ]


def test_smb_direct_that_is_off_for_the_host_shows_on_every_port_and_is_turned_on(
    add_host, connect, there_and_back, want
):
    host = add_host(ready=True)
    host.machine.network_direct = host.machine.multichannel["Client"] = False
    state = connect(host).read()
    assert [port.in_force.transport for port in state.ports] == ["none"] * 3
    assert (
        state.storage.details["SMB Direct"]
        == "off, because these are: NetworkDirect, SMB client Multichannel"
    )
    assert lines(*there_and_back(host, want("p1", "p2"))) == [
        "Set-NetOffloadGlobalSetting -NetworkDirect Enabled",
        "Set-SmbClientConfiguration -EnableMultiChannel $true -Force",
    ]
