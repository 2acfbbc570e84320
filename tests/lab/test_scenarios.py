import pytest

from lab import platforms
from lab.scenarios import demo_fabric, dual_sided, single_sided


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("host_platform", ["linux", "windows"])
def test_every_path_of_a_new_fabric_works_and_only_a_lossy_one_drops(lab, clock, host_platform, lossless):
    fabric = dual_sided(lab, "nxos", host_platform, hosts=3, lossless=lossless)
    lab.set_load(0.8)
    clock.advance(10)
    assert all(lab.working_ports(host) == set(host.data_ports) for host in fabric.hosts)
    assert [(side.vlan, side.addresses[2]) for side in fabric.sides] == [
        (101, "192.0.2.13/24"),
        (102, "198.51.100.13/24"),
    ]
    assert (lab.drops() == 0) == lossless


def test_rebooting_the_only_switch_is_an_outage(lab):
    single_sided(lab, "nxos", "linux").switches[0].reboot()
    assert [(outage.host, outage.cause) for outage in lab.outages] == [("h1", "reboot"), ("h2", "reboot")]


@pytest.mark.parametrize("name", platforms.names())
def test_a_platform_is_found_under_its_own_name(name):
    assert platforms.device_class(name).platform == name


def test_the_demo_fabric_drops_on_both_sides_while_every_path_works(lab, clock):
    fabric = demo_fabric(lab)
    clock.advance(10)
    assert all(lab.working_ports(host) == set(host.data_ports) for host in fabric.hosts)
    assert all(switch.counters("Ethernet1/2")("tx_drops") > 0 for switch in fabric.switches)
    without_pfc = [
        end
        for side in fabric.sides
        for end in side.members
        if not lab.devices[end.device].port_view(end.port).pfc
    ]
    assert without_pfc == [("leaf-a", "Ethernet1/1"), ("linux-01", "ens1f0np0"), ("win-02", "SLOT 3 Port 2")]


def test_without_its_faults_the_demo_fabric_drops_nothing(lab, clock):
    fabric = demo_fabric(lab, faults=False)
    clock.advance(10)
    assert (lab.drops(), fabric.switches[0].counters("Ethernet1/1")("ecn_marks", 3)) == (0, 2000)
