import pytest

from lab.wire import Lossless
from tests.lab.bench import configured, fabric_of

E1, E2 = "Ethernet1/1", "Ethernet1/2"


@pytest.fixture
def fabric(lab):
    lab.set_load(0.8)
    return fabric_of(lab, lossless=Lossless(ecn=(150, 1500, 100)))


def test_a_lossless_path_pauses_marks_and_never_drops(lab, clock, fabric):
    clock.advance(10)
    port, nic = fabric.switches[0].counters(E1), fabric.hosts[0].counters("p1")
    assert lab.drops() == 0
    assert port("rx_bytes", 3) == nic("tx_bytes") == 25_000_000_000
    assert port("tx_pfc", 3) == nic("rx_pfc", 3) == 40
    assert port("ecn_marks", 3) == nic("cnp_sent") == nic("cnp_handled") == 2000


@pytest.mark.parametrize(
    ("fault", "fix", "priority"),
    [
        ("no priority-flow-control mode", "priority-flow-control mode on", 3),
        ("no service-policy type qos input STORAGE_IN", "service-policy type qos input STORAGE_IN", 0),
    ],
)
def test_a_lossy_hop_drops_until_it_is_fixed(lab, clock, fabric, fault, fix, priority):
    switch = fabric.switches[0]
    configured(switch, f"interface {E1}", fault)
    clock.advance(10)
    assert switch.counters(E2)("tx_drops", priority) > 0
    dropped = lab.drops()
    configured(switch, f"interface {E1}", fix)
    clock.advance(10)
    assert lab.drops() == dropped


def test_an_untagged_network_loses_its_priority(lab, clock):
    fabric = fabric_of(lab, lossless=Lossless(), tagged=False)
    lab.set_load(0.8)
    clock.advance(1)
    port = fabric.switches[0].counters(E2)
    assert (port("tx_bytes", 3), port("tx_drops", 0)) == (0, 40)


def test_global_pause_at_both_ends_is_lossless(lab, clock):
    fabric = fabric_of(lab)
    for side in fabric.sides:
        side.switch.configure("interface e1/1-2", "flowcontrol send on", "flowcontrol receive on")
        for host, end in zip(fabric.hosts, side.host_ports, strict=True):
            host.change(end.port, global_pause=True)
    lab.set_load(1)
    clock.advance(1)
    assert (lab.drops(), fabric.hosts[0].counters("p1")("rx_global_pause")) == (0, 4)


def test_a_light_load_drops_nothing_even_without_pfc(lab, clock):
    fabric_of(lab)
    lab.set_load(0.2)
    clock.advance(10)
    assert lab.drops() == 0


@pytest.mark.parametrize("watchdog", [False, True])
def test_a_stuck_receiver_pauses_the_sender_unless_a_watchdog_steps_in(lab, clock, watchdog):
    fabric = fabric_of(lab, lossless=Lossless(watchdog=watchdog))
    lab.set_load(0.8)
    lab.stick_receiver(fabric.hosts[1], "p1")
    clock.advance(1)
    port = fabric.switches[0].counters(E2)
    assert (port("rx_pfc", 3), port("watchdog_events")) == (30_000, int(watchdog))
    assert fabric.hosts[0].counters("p1")("rx_pfc") == (0 if watchdog else 30_000)


def test_a_small_no_drop_mtu_reaches_the_host_as_crc_errors(lab, clock, fabric):
    fabric.switches[0].configure(
        "policy-map type network-qos STORAGE_NQ", "class type net c-8q-nq3", "no mtu"
    )
    clock.advance(1)
    assert (fabric.hosts[0].counters("p1")("crc_errors"), lab.drops()) == (80, 0)


def test_a_small_port_and_a_bad_cable_show_where_they_are(lab, clock, fabric):
    a, b = fabric.switches
    a.configure(f"interface {E1}", "no mtu")
    lab.damage_cable(b, E2)
    clock.advance(1)
    assert [a.counters(port)("oversize") for port in (E1, E2)] == [160, 0]
    assert [b.counters(port)("crc_errors") for port in (E1, E2)] == [0, 80]


def test_only_a_reboot_lowers_counters(lab, clock, fabric):
    switch = fabric.switches[0]
    lab.add_drops(switch, E1, 7)
    clock.advance(5)
    lab.unplug(switch, E1)
    clock.advance(5)
    assert (switch.counters(E1)("tx_drops"), switch.counters(E1)("tx_pfc")) == (7, 20)
    switch.reboot()
    assert (switch.counters(E1)("tx_drops"), switch.uptime_seconds()) == (0, 0)
