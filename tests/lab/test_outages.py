import pytest

from lab.network import RECOVERY_SECONDS
from lab.wire import Address, Lossless
from tests.lab.bench import configured, fabric_of, typed

NEW_SHARE = (
    "policy-map type queuing STORAGE_OUT",
    "class type queuing c-out-8q-q3",
    "bandwidth rem percent 40",
)


@pytest.fixture
def fabric(lab):
    from_the_start = fabric_of(lab, hosts=3, lossless=Lossless())
    assert [lab.working_ports(host) for host in from_the_start.hosts] == [{"p1", "p2"}] * 3
    return from_the_start


def test_changing_both_sides_together_is_an_outage(lab, fabric):
    for switch in fabric.switches:
        configured(switch, *NEW_SHARE)
    assert [(o.host, o.device, o.cause) for o in lab.outages] == [
        (host, "sw-b", "bandwidth rem percent 40") for host in ("h1", "h2", "h3")
    ]


@pytest.mark.parametrize("waits", [False, True])
def test_reading_back_or_waiting_between_sides_is_none(lab, clock, fabric, waits):
    for switch in fabric.switches:
        configured(switch, *NEW_SHARE)
        assert len(lab.working_ports(fabric.hosts[0])) == 1
        clock.advance(RECOVERY_SECONDS) if waits else typed(switch, "show running-config")
    assert lab.outages == []


def test_turning_pfc_off_disturbs_nothing(lab, fabric):
    for switch in fabric.switches:
        configured(switch, "interface e1/1-3", "priority-flow-control mode off")
    assert (lab.outages, lab.working_ports(fabric.hosts[0])) == ([], {"p1", "p2"})


@pytest.mark.parametrize("line", ["shutdown", "no mtu", "switchport trunk allowed vlan remove 101"])
def test_a_broken_side_stays_broken_after_a_read(lab, fabric, line):
    configured(fabric.switches[0], "interface e1/1", line, "show version")
    assert lab.outages == []
    lab.unplug(fabric.switches[1], "Ethernet1/1")
    assert [(outage.host, outage.cause) for outage in lab.outages] == [("h1", "Ethernet1/1 unplugged")]


def test_a_small_hop_is_fine_once_the_host_sends_small_frames(lab, fabric):
    fabric.hosts[0].change("p1", mtu=1500)
    fabric.switches[0].configure("interface e1/1", "no mtu")
    assert lab.working_ports(fabric.hosts[0]) == {"p1", "p2"}


def test_a_path_crosses_switches_only_on_a_cable_that_carries_its_vlan(lab, fabric):
    a, b = fabric.switches
    lab.cable(a, "Ethernet1/16", b, "Ethernet1/16")
    fabric.hosts[0].change("p2", addresses=(Address("192.0.2.99/24", 101),))
    b.configure("vlan 101", "interface e1/1", "switchport trunk allowed vlan 101")
    assert lab.working_ports(fabric.hosts[0]) == {"p1"}
    for switch in (a, b):
        switch.configure("interface e1/16", "switchport mode trunk", "mtu 9216")
    assert lab.working_ports(fabric.hosts[0]) == {"p1", "p2"}
