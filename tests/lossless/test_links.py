import pytest

from lossless.links import links_from_lldp
from lossless.state import Neighbour, Port, State

MAC = "0c:42:a1:00:00:01"
CABLE = [("Host 1 p1", "sw e1")]


def cables(*, on_switch=(), on_host=(), others=None):
    host_ports = (
        Port(name="p1", mac=MAC, description="Storage A", aliases=("slot 1",), neighbours=on_host),
        Port(name="p2", mac="0c:42:a1:00:00:02"),
        Port(name="bond0", kind="lag", mac=MAC),
    )
    switch_ports = (Port(name="e1", aliases=("Ethernet1/1",), neighbours=on_switch), Port(name="e2"))
    states = {
        "Host 1": State(platform="x", role="host", hostname="H1", ports=host_ports),
        "sw": State(
            platform="x",
            role="switch",
            hostname="tor.a.example",
            chassis_id="00:11:22:33:44:55",
            ports=switch_ports,
        ),
    }
    return [(str(link.a), str(link.b)) for link in links_from_lldp(states | (others or {}))]


@pytest.mark.parametrize(
    "heard",
    [
        Neighbour(port_id="0C42.A100.0001"),
        Neighbour(chassis_id="0C-42-A1-00-00-01"),
        Neighbour(chassis_id="0c:42:a1:00:00:02", port_id="p1"),
        Neighbour(chassis_id="h1", port_id="Slot 1"),
        Neighbour(system_name="h1.corp.example", port_id="7", port_description="storage a"),
        Neighbour(system_name="host 1", port_id="P1"),
    ],
)
def test_a_host_is_recognised_by_any_of_its_names(heard):
    assert cables(on_switch=(heard,)) == CABLE


@pytest.mark.parametrize(
    "heard",
    [
        Neighbour(system_name="TOR(FDO1234)", port_id="Ethernet1/1"),
        Neighbour(chassis_id="0011.2233.4455", port_id="e1"),
    ],
)
def test_a_cable_heard_only_by_the_host_counts(heard):
    assert cables(on_host=(heard,)) == CABLE


def test_two_speakers_and_both_ends_give_one_cable():
    speakers = (Neighbour(port_id=MAC), Neighbour(system_name="h1", port_id="p1"))
    assert cables(on_switch=speakers, on_host=(Neighbour(system_name="tor", port_id="e1"),)) == CABLE


def test_ends_that_disagree_give_no_cable():
    assert (
        cables(on_switch=(Neighbour(port_id=MAC),), on_host=(Neighbour(system_name="tor", port_id="e2"),))
        == []
    )


def test_a_name_that_two_devices_share_gives_no_cable():
    twin = {"twin": State(platform="x", role="host", hostname="h1", ports=(Port(name="p1"),))}
    assert cables(on_switch=(Neighbour(system_name="h1", port_id="p1"),), others=twin) == []


def test_a_chassis_mac_does_not_stand_in_for_a_port_that_is_not_known():
    assert cables(on_switch=(Neighbour(chassis_id=MAC, port_id="p9"),)) == []
