import pytest

from lab.session import Account

JUMBO = "Set-NetAdapterAdvancedProperty -Name p1 -RegistryKeyword '*JumboPacket' -RegistryValue"


def run(host, line):
    return host.run_script(line, Account(host.username))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("Set-NetQosEcn -Priority 3", "not recognized"),
        ("Enable-NetQosFlowControl -Prio 3", "parameter cannot be found"),
        ("Enable-NetQosFlowControl -Priority 8", "range"),
        ("Set-NetQosDcbxSetting -Willing $false", "NonInteractive"),
        ("Remove-NetQosPolicy -Name SMB", "NonInteractive"),
        ("New-NetQosTrafficClass -Name smb -Priority 1 -Algorithm ETS", "already exists"),
        ("New-NetQosTrafficClass -Name X -Priority 3 -Algorithm ETS", "already mapped"),
        ("New-NetQosTrafficClass -Name X -Priority 1 -BandwidthPercentage 48 -Algorithm ETS", "99%"),
        ("New-NetQosTrafficClass -Name X -Priority 1 -BandwidthPercentage 5 -Algorithm Strict", "must be 0"),
        ("Remove-NetQosTrafficClass -Name '`[Default`]'", "objects found"),
        (f"{JUMBO} 9999", "No matching"),
        ("Restart-NetAdapter -Name p1; Restart-NetAdapter -Name p2", "Unexpected token"),
    ],
)
def test_a_bad_line_is_refused_and_changes_nothing(add_host, line, reason):
    host = add_host(ready=True)
    before = host.running()
    status, text = run(host, line)
    assert (status, reason in text, host.running()) == (1, True, before)


def test_a_property_waits_for_a_restart_or_a_reboot_only_if_told_to(add_host):
    host = add_host(ready=True)
    run(host, f"{JUMBO} 1514 -NoRestart")
    assert host.port_view("p1").mtu == 9000
    host.reboot()
    assert host.port_view("p1").mtu == 1500
    run(host, f"{JUMBO} 4088")
    assert host.port_view("p1").mtu == 4074


@pytest.mark.parametrize(("card", "left"), [("connectx4", {"p2"}), ("connectx3_pro", set())])
def test_a_restart_takes_down_a_port_or_its_whole_card(lab, add_host, card, left):
    host, _ = add_host(ready=True, card=card), add_host("h2", ready=True)
    run(host, "Restart-NetAdapter -Name p1")
    assert (lab.working_ports(host), bool(lab.outages)) == (left, not left)


def test_unpinned_vnics_share_one_wire(lab, add_host):
    host = add_host(ready=True, vnics={"smb1": None, "smb2": None})
    assert [len(host.port_view(port).addresses) for port in ("p1", "p2")] == [2, 0]


def test_network_atc_puts_its_own_values_back(add_host):
    host = add_host(ready=True)
    host.add_intent("storage")
    run(host, "Disable-NetQosFlowControl -Priority 3")
    assert host.port_view("p1").pfc == set()
    host.remediate()
    assert host.port_view("p1").pfc == {3}
