"""Real output, with expected values read from it."""

import json

import pytest

from drivers.platforms.eos import DRIVER, polling, reading
from lossless.state import Address, Ecn, Neighbour

CONFIGURATIONS = [
    "show_running-config_all_7260CX_4.19.txt",
    "show_running-config_all_7260CX3_4.22.txt",
    "show_running-config_veos_mlag.txt",
    "avd_qos_pfc_ecn.cfg",
    "amd_7388_dcqcn_excerpt.cfg",
]
VIRTUAL = {
    reading.VERSION: "show_version_veos.json",
    reading.RUNNING: "show_running-config_veos_mlag.txt",
    reading.STARTUP: "show_running-config_veos_mlag.txt",
    reading.INTERFACES: "show_interfaces_veos.json",
    reading.LLDP: "show_lldp_neighbors_detail_veos.json",
}
OLD = {reading.VERSION: "show_version.json", reading.INTERFACES: "show_interfaces.json"}
COUNTERS = {
    reading.INTERFACES: "show_interfaces_lag_member.json",
    polling.PFC_FRAMES: "show_priority-flow-control_counters.json",
    polling.ECN_MARKS: "show_qos_interfaces_ecn_counters_queue.json",
    polling.QUEUES: "show_interfaces_counters_queue_detail.json",
}
VOQ = {polling.VOQ_DROPS: "show_interfaces_counters_queue_drops_voq.json"}
LLDP = "show_lldp_neighbors_detail.json"


@pytest.fixture
def text(captures):
    return lambda name: (captures / "eos" / name).read_text()


@pytest.fixture
def answering(text, replay):
    def answering(files, **texts):
        replies = {command: text(name) for command, name in files.items()} | texts
        return replay(lambda command, **_: replies.get(command, "% Invalid input"))

    return answering


def test_every_capture_is_accounted_for(account_for_captures):
    in_config = "The running configuration, which is read anyway, gives the same."
    replies = {name for files in (VIRTUAL, OLD, COUNTERS, VOQ) for name in files.values()}
    account_for_captures(
        "eos",
        asserted={*CONFIGURATIONS, *replies, LLDP, "show_version.txt"},
        not_used={
            "show_hostname.json": in_config,
            "show_vlan.json": in_config,
            "show_mlag.txt": in_config,
            "show_mlag_detail.json": in_config,
            "show_mlag_interfaces.json": in_config,
            "show_port-channel_summary.txt": in_config,
            "show_interfaces_counters_discards.json": "`show interfaces` has the same counters.",
        },
    )


def test_only_eos_is_recognised(answering):
    assert DRIVER.recognises(answering({"show version": "show_version.txt"}))
    assert not DRIVER.recognises(answering({}))


@pytest.mark.parametrize(
    ("name", "identity", "switched"),
    [
        (CONFIGURATIONS[0], ("DCS-7260CX-64", "4.19.1F"), "Ethernet1/2"),
        (CONFIGURATIONS[1], ("DCS-7260CX3-64E", "4.22.3M"), "Ethernet1/3"),
    ],
)
def test_a_listing_with_defaults_has_best_effort_in_queue_1(text, name, identity, switched):
    state = DRIVER.inspect(text(name))
    routed, plain = (state.port_by_name[each].in_force for each in ("Ethernet1/1", switched))
    assert (state.model, state.version) == identity
    assert (routed.mtu, routed.trust, routed.pfc_priorities, routed.ecn) == (9212, "dscp", (), {})
    assert (routed.ets_percent, routed.strict_priorities) == ({0: 1, 1: 69, 2: 20, 4: 10}, (5, 6, 7))
    assert (plain.mtu, plain.trust, plain.untagged_vlan, plain.ets_percent) == (9214, "pcp", 1, {})
    assert [problem.split(",")[0] for problem in state.problems] == ["`show running-config` has no `end`"]


def test_ports_inherit_their_profile(text):
    state = DRIVER.inspect(text("amd_7388_dcqcn_excerpt.cfg"))
    assert [(port.name, port.breakout_of) for port in state.ports] == [
        ("Ethernet2/5/1", "Ethernet2/5"),
        ("Ethernet2/5/5", "Ethernet2/5"),
    ]
    port = state.ports[0]
    assert (port.routed, port.speed_mbps, port.addresses) == (True, 200_000, (Address(cidr="1.1.122.14/31"),))
    settings = port.in_force
    assert (settings.pfc_priorities, settings.mtu, settings.dscp_map[26]) == ((3,), 9214, 3)
    assert (settings.ecn, state.problems) == ({3: Ecn(probability_percent=20)}, ())


def test_maps_profiles_and_lags_resolve_together(text):
    state = DRIVER.inspect(text("avd_qos_pfc_ecn.cfg"))
    ports = {port.name: port.in_force for port in state.ports}
    assert ports["Ethernet6"].queue_map == {0: 1, 1: 2, 2: 2, 3: 3, 4: 2, 5: 5, 6: 2, 7: 7}
    assert ports["Ethernet6"].ets_percent == ports["Ethernet3"].ets_percent == {3: 30}
    assert ports["Ethernet7"].ets_percent == {0: 80, 5: 19}
    assert ports["Ethernet1"].ecn[2] == Ecn(min_bytes=327_680, max_bytes=327_680, probability_percent=90)
    # A policy-map classifies, and the profile with PFC is attached to nothing.
    assert (ports["Ethernet1"].dscp_map, ports["Ethernet1"].pfc_priorities) == (None, ())
    assert (ports["Ethernet1"].watchdog, state.problems) == (True, ())


def test_a_live_read_finds_identity_lags_mlag_and_neighbours(answering):
    state = DRIVER.read(answering(VIRTUAL, **{reading.SESSIONS: '{"sessions": {}}'}))
    ports = state.port_by_name
    assert (state.hostname, state.model, state.version, state.serial) == ("leaf01", "vEOS", "4.23.5M", None)
    assert (state.chassis_id, state.mlag_domain, state.problems) == ("44:38:39:e3:19:2e", "mlag_leaf12", ())
    peer, lag = ports["Port-Channel1"], ports["Port-Channel3"]
    assert (peer.peer_link, peer.members) == (True, ("Ethernet5", "Ethernet6"))
    assert (peer.in_force.tagged_vlans, lag.mlag_id, lag.link_up) == ((10, 30, 4094), 3, True)
    assert ports["Ethernet3"].in_force.untagged_vlan == 10
    assert Address(cidr="172.16.1.254/24", vlan=10) in state.gateways
    assert ports["Ethernet2"].neighbours == (
        Neighbour(
            system_name="spine02",
            chassis_id="4438.39fa.7846",
            port_id="Ethernet1",
            management_address="10.0.0.22",
        ),
    )


def test_the_mtu_worked_out_from_the_configuration_is_the_one_the_switch_reports(text):
    reported = json.loads(text("show_interfaces_veos.json"))["interfaces"]
    ports = [
        port for port in DRIVER.inspect(text(VIRTUAL[reading.RUNNING])).ports if port.kind != "management"
    ]
    assert len(ports) == 9
    assert [port.in_force.mtu for port in ports] == [reported[port.name]["mtu"] for port in ports]


def test_neighbours_may_name_a_port_by_address_or_in_quotes(answering):
    config = "no aaa root\ninterface Ethernet1/1-2\ninterface Ethernet27/1\nend"
    state = DRIVER.read(answering({reading.LLDP: LLDP}, **{reading.RUNNING: config}))
    heard = [[(each.port_id, each.management_address) for each in port.neighbours] for port in state.ports]
    assert heard == [[("1ce7.1003.5413", "10.0.0.1")], [], [("et-0/0/20", "10.0.0.1")]]


def test_an_old_release_gives_port_counters_but_no_uptime(answering):
    state = DRIVER.read(answering(OLD))
    counters = DRIVER.poll(answering(OLD), state)
    assert (state.version, state.ports[1].mac) == ("4.15.5M", "08:00:27:10:c4:8f")
    totals = counters.ports["Ethernet2"]
    assert (totals["rx_bytes"], totals["tx_bytes"], counters.uptime_seconds) == (180591, 16386, None)
    assert "rx_pause" not in totals


def test_queue_counters_are_filed_by_priority(text, answering):
    ports = DRIVER.poll(answering(COUNTERS), DRIVER.inspect(text("amd_7388_dcqcn_excerpt.cfg"))).ports
    assert ports["Ethernet10/20/1"] == {"ecn_marks": 2, "ecn_marks.0": 2, "ecn_marks.1": 0, "ecn_marks.2": 0}
    assert ports["Ethernet10/28/1"] == {"ecn_marks": 0, "ecn_marks.0": 0, "ecn_marks.2": 0}
    assert ports["Ethernet3/2/1"] == {"rx_pause": 0, "tx_pause": 2}
    # Its four drops are of multicast.
    assert ports["Ethernet2"] == {"tx_drops.0": 0, "tx_drops.1": 0}
    assert (ports["Ethernet1"]["link_flaps"], "crc_errors" in ports["Port-Channel1"]) == (1, False)


def test_a_chip_with_virtual_output_queues_is_asked_in_its_own_way(text, answering):
    counters = DRIVER.poll(answering(VOQ), DRIVER.inspect(text("amd_7388_dcqcn_excerpt.cfg")))
    assert counters.ports["Ethernet48"] == {"tx_drops.0": 0, "tx_drops.1": 0}
    assert not [problem for problem in counters.problems if "counters queue d" in problem]


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_the_lab_boots_from_it_and_agrees_with_the_driver(text, lab, connect, name):
    switch = lab.add("eos", "real", config=text(name))
    live, offline = connect(switch).read(), DRIVER.inspect(text(name)).port_by_name
    assert live.problems == ()
    for port in switch.data_ports:
        settings, view = live.port_by_name[port].in_force, switch.port_view(port)
        assert settings.ets_percent == offline[port].in_force.ets_percent
        assert (set(settings.pfc_priorities), set(settings.ecn)) == (view.pfc, view.ecn)
        assert set(settings.tagged_vlans) == view.tagged_vlans
