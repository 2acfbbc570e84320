"""Microsoft's rules for an RDMA host, broken one at a time on a lab host."""

import json
from dataclasses import replace

import pytest

from drivers.platforms.windows import DRIVER
from drivers.platforms.windows.queries import READ_SCRIPT
from lab.faults import Rejected
from lab.scenarios import connect as cable_up
from lab.session import Account

ONE, TWO = "SLOT 3 Port 1", "SLOT 3 Port 2"


@pytest.fixture
def build(lab):
    def build(card="connectx4", **tuning):
        host = lab.add("windows", "h1", card=card, vnics={"smb1": ONE, "smb2": TWO})
        cable_up(lab, [lab.add("nxos", name, ports=2) for name in ("a", "b")], [host])
        host.machine.tuning = replace(host.machine.tuning, **tuning)
        return host

    return build


@pytest.fixture
def read(replay):
    """Each keyword names a section, and gives values that replace those in all its rows."""

    def read(host, **altered):
        report = json.loads(host.run_script(READ_SCRIPT, Account(host.username))[1])
        for section, values in altered.items():
            report[section]["rows"] = [row | values for row in report[section]["rows"]]
        return DRIVER.read(replay(lambda *_, **__: json.dumps(report)))

    return read


def advice(state):
    return [f"{each.severity} {each.code} {each.subject}" for each in state.advisories]


@pytest.mark.parametrize(
    ("tuning", "expected"),
    [
        ({}, []),
        ({"load_balancing": "Dynamic"}, ["info teaming SET balancing"]),
        ({"packet_direct": True}, ["warning teaming SET PacketDirect"]),
        ({"left_bound_to_ip": {ONE}}, ["warning teaming bindings"]),
        ({"switch_wants_sr_iov": True, "sr_iov": {ONE}}, ["warning sr_iov SET"]),
        ({"switch_wants_sr_iov": True, "sr_iov": {ONE, TWO}}, []),
        ({"rsc": {ONE}}, []),
        ({"rsc": {ONE}, "card": "connectx3_pro"}, ["warning adapter_setup rsc"]),
        ({"firmware_mismatch": True}, ["warning adapter_setup firmware"]),
        ({"requires_signing": True}, []),
        ({"migrates_over": "SMB"}, ["warning smb live migration"]),
        ({"migrates_over": "SMB", "migration_bytes_per_second": 750 * 2**20}, []),
        ({"migrates_over": "SMB", "migration_bytes_per_second": 2 * 10**9}, ["warning smb live migration"]),
    ],
)
def test_each_setting_gives_its_own_advice(build, read, tuning, expected):
    state = read(build(**tuning))
    assert (advice(state), set(state.advised.values())) == (expected, {""})


@pytest.mark.parametrize(
    ("altered", "expected"),
    [
        ({"system": {"Version": "10.0.17763"}}, ["info smb security"]),
        ({"system": {"Version": "6.3.9600"}}, ["warning host_setup release", "info smb security"]),
        ({"computer": {"Model": "Virtual Machine"}}, ["warning host_setup virtual"]),
        ({"teams": {"TeamingMode": "Lacp"}}, ["warning teaming SET mode"]),
        ({"serverInterfaces": {"RdmaCapable": "False"}}, ["warning smb server"] * 2),
    ],
)
def test_what_the_host_says_of_itself(build, read, altered, expected):
    assert advice(read(build(requires_signing=True), **altered)) == expected


def test_driver_versions_are_compared_as_numbers(build, read):
    host = build()
    for port, version in ((ONE, "2.9.0.0"), (TWO, "10.1.0.0")):
        host.machine.nics[port].card = replace(host.machine.nics[port].card, version=version)
    state = read(host)
    assert advice(state) == ["warning adapter_setup driver", "warning teaming SET drivers"]
    assert state.advisories[0].ports == (ONE,)


def test_a_team_member_with_a_vlan_and_a_management_vnic_with_rdma(build, read):
    host = build()
    host.machine.nics[ONE].stored["VlanID"] = "101"
    host.machine.nics["vEthernet (smb2)"].default_route = True
    assert advice(read(host)) == ["warning teaming vlan", "info smb vEthernet (smb2) RDMA"]


def test_a_query_that_fails_is_a_doubt_and_no_problem_of_the_read(build, read):
    host = build(migrates_over="SMB")
    host.broken["Get-SmbBandwidthLimit"] = Rejected("Invalid class")
    state = read(host)
    assert (advice(state), state.problems) == ([], ())
    assert state.advised["smb"] == "Get-SmbBandwidthLimit could not be read."
