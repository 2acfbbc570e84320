import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.os10 import DRIVER
from lossless.state import Ecn, Neighbour
from lossless.wanted import Wanted

REAL = "session_S5248F_10.5.3_roce.txt"
SWITCHED = "azure_local_S5248F_switched.cfg"
CONVERGED = "azure_local_S5248F_converged_vlt.cfg"
REPLIES = {
    "show version": "show_version.txt",
    "show system | display-xml": "show_system.xml",
    "show interface | display-xml": "show_interface_first_documents.xml",
    "show lldp neighbors | display-xml": "show_lldp_neighbors.xml",
    "show running-configuration": "show_running-configuration_10.3.txt",
}


@pytest.fixture
def text(captures):
    return lambda name: (captures / "os10" / name).read_text()


@pytest.fixture
def channel(text, replay):
    return replay(
        lambda command, **_: text(REPLIES[command]) if command in REPLIES else "% Error: Unrecognized"
    )


def test_every_capture_is_accounted_for(account_for_captures):
    account_for_captures(
        "os10",
        asserted=[REAL, SWITCHED, CONVERGED, *REPLIES.values()],
        not_used={
            "show_version.xml": "The text form has the same fields, and is what tells the platform.",
            "show_interface_status.xml": "`show interface` has these fields and the flow control in force.",
        },
    )


def test_a_real_roce_switch(text):
    state = DRIVER.inspect(text(REAL))
    assert (state.hostname, state.version, state.mlag_domain, state.problems) == (
        "rack2-Rack01-TOR-1",
        "10.5.3.2",
        "1",
        (),
    )
    ports = state.port_by_name
    lossless = [name for name, port in ports.items() if port.in_force.pfc_priorities == (3,)]
    assert lossless == [f"ethernet1/1/{number}" for number in (1, 2, 3, 4, 39, 40, 49, 50, 51, 52)]
    host = ports["ethernet1/1/1"].in_force
    assert host.ets_percent == {**dict.fromkeys(range(8), 48), 3: 50, 5: 2}
    assert (host.trust, host.pcp_map, host.sends_dcbx) == ("pcp", {3: 3, 5: 5}, True)
    assert (host.mtu, host.tagged_vlans, host.untagged_vlan) == (9184, (107,), 7)
    # The only policy that marks is attached nowhere, and the uplinks have PFC's mode but no policy.
    assert (host.ecn, ports["ethernet1/1/47:1"].in_force.pfc_priorities) == ({}, ())
    assert (ports["ethernet1/1/47:1"].breakout_of, ports["ethernet1/1/47:1"].routed) == (
        "ethernet1/1/47",
        True,
    )
    assert [name for name, port in ports.items() if port.peer_link] == lossless[-4:]


def test_another_port_gets_the_switchs_own_policies(text):
    wanted = Wanted(pfc_priorities=(3,), trust="pcp", pcp_map={3: 3, 5: 5}, ets_percent={3: 50, 5: 2})
    step, _ = DRIVER.plan(DRIVER.inspect(text(REAL)), {"ethernet1/1/5": wanted}).steps
    assert [edit.do[0] for edit in step.edits] == [
        "ets mode on",
        "qos-map traffic-class AZS_SERVICES_Que",
        "service-policy input type network-qos AZS_SERVICES_pfc",
        "service-policy output type queuing AZS_SERVICES_ets",
        "priority-flow-control mode on",
    ]


def test_a_typed_configuration_with_a_profile_named_ecn(text):
    ports = DRIVER.inspect(text(SWITCHED)).port_by_name
    host = ports["ethernet1/1/1"].in_force
    assert (host.pfc_priorities, host.ets_percent[3], host.ets_percent[7]) == ((3,), 50, 2)
    assert host.ecn == {3: Ecn(min_bytes=153_600, max_bytes=1_536_000, probability_percent=100)}
    assert (host.untagged_vlan, host.tagged_vlans) == (7, (6, 201, 301, 401, *range(501, 517), 711))
    assert ports["port-channel50"].members == ("ethernet1/1/39", "ethernet1/1/40")
    assert (ports["port-channel50"].in_force.pfc_priorities, ports["port-channel102"].mlag_id) == ((3,), 102)


def test_ranges_and_policies_that_are_never_attached(text):
    state = DRIVER.inspect(text(CONVERGED))
    physical = [port for port in state.ports if port.kind == "physical"]
    assert [(port.in_force.pfc_priorities, port.in_force.ets_percent) for port in physical] == [((), {})] * 56
    assert [port.in_force.untagged_vlan for port in physical[16:20]] == [7, 7, 2, 2]
    assert state.port_by_name["ethernet1/1/44"].carries_management
    assert "empty list of allowed VLANs" in state.problems[0]


def test_xml_replies_are_read(channel):
    assert DRIVER.recognises(channel)
    state = DRIVER.read(channel)
    assert (state.model, state.version, state.serial, state.chassis_id) == (
        "S6000-VM",
        "10.4.0E(R1)",
        None,
        "14:18:77:09:ae:00",
    )
    first = state.port_by_name["ethernet1/1/1"]
    assert (first.mac, first.link_up, first.speed_mbps, first.in_force.mtu) == (
        "14:18:77:09:ae:01",
        True,
        40_000,
        1500,
    )
    heard = state.port_by_name["mgmt1/1/1"].neighbours
    assert heard[0] == Neighbour(
        system_name="devops",
        chassis_id="00:50:56:be:92:2c",
        port_id="mgmt1/1/1",
        port_description="mgmt1/1/1",
    )
    assert (heard[3].port_id, heard[6].port_id) == ("TenGigabitEthernet 0/3", "00:50:56:be:cb:c0")
    counters = DRIVER.poll(channel, state)
    assert [totals["rx_bytes"] for totals in counters.ports.values()] == [884475, 6220575, 6396220, 919800, 0]
    assert counters.uptime_seconds == 6 * 86_400 + 33 * 60 + 35
    assert counters.problems == ("`show interface | display-xml` left out some ports.",)


@pytest.mark.parametrize("name", [REAL, REPLIES["show running-configuration"]])
def test_the_lab_boots_from_a_real_configuration(lab, connect, text, name):
    state = connect(lab.add("os10", "switch", config=text(name))).read()
    assert state.problems == ()
    assert [port.in_force for port in state.ports] == [
        port.in_force for port in DRIVER.inspect(text(name)).ports
    ]


def test_other_platforms_configurations_are_refused(captures):
    others = [path for name in ("os9", "nxos", "eos", "onyx") for path in (captures / name).iterdir()]
    for path in others:
        if "config" in path.name or path.suffix == ".cfg":
            with pytest.raises(UnreadableOutput):
                DRIVER.inspect(path.read_text(errors="replace"))
