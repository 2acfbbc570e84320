import json

import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.sonic import DRIVER, polling, reading
from lossless.state import Address, Ecn
from tests.drivers.shell_switches import answering, lines, planned, want

Z9264 = "config_db_z9264f_bracket_refs.json"


@pytest.fixture
def text(captures):
    return lambda name: (captures / "sonic" / name).read_text()


def test_every_capture_is_accounted_for(account_for_captures):
    tables = [
        "doc_show_interfaces_counters.txt", "doc_show_queue_counters.txt", "show_pfc_counters.txt",
        "show_pfcwd_stats.txt", "show_queue_wredcounters.json", "show_queue_wredcounters.txt",
    ]  # fmt: skip
    views = [
        "doc_show_interfaces_portchannel.txt", "doc_show_mmu.txt", "doc_show_pfc_priority.txt",
        "show_pfcwd_config.txt", "doc_show_platform_summary.txt",
    ]  # fmt: skip
    account_for_captures(
        "sonic",
        asserted=[
            Z9264, "config_db_msn3800_flat_keys.json", "enterprise_vs_config_db_no_qos.json",
            "qos-arista7050.json", "qos-mellanox4600c-c64.json", "buffers-mellanox2410.json",
            "buffers-mellanox2410-dynamic.json", "counters_db.json", "doc_show_version.txt",
            "enterprise_vs_show_version.txt",
        ],
        not_used={
            **dict.fromkeys(tables, "Totals come from COUNTERS_DB, which `sonic-clear` does not reset."),
            **dict.fromkeys(views, "A view of what is read from CONFIG_DB."),
            **dict.fromkeys(["lldpctl.xml", "doc_show_lldp_neighbors.txt"], "Neighbours are read as JSON."),
            "msn2700_pg_profile_lookup.ini": "Only the switch reads it. The lab has its figures.",
        },
    )  # fmt: skip


def test_bracketed_references_are_followed(text):
    state = DRIVER.inspect(text(Z9264))
    port = state.port_by_name["Ethernet0"]
    assert (state.hostname, state.model, len(state.ports), state.problems) == (
        "sonic",
        "DellEMC-Z9264f-C64",
        66,
        (),
    )
    assert (port.aliases, port.speed_mbps, port.in_force.mtu) == (("hundredGigE1/1",), 100_000, 9100)
    assert port.in_force.pfc_priorities == (3, 4)
    assert port.in_force.ets_percent == {0: 14, 1: 14, 2: 14, 3: 15, 4: 15, 5: 14, 6: 14}
    assert port.in_force.ecn[3] == Ecn(min_bytes=1_048_576, max_bytes=2_097_152, probability_percent=5)
    assert port.in_force.headroom_bytes == 177_632


def test_a_lab_switch_boots_from_an_old_configuration_and_is_read_but_not_changed(text, lab, connect):
    connection = connect(lab.add("sonic", "old", config=text(Z9264)))
    assert connection.device.port_view("Ethernet0").pfc == {3, 4}
    assert connection.read().port_by_name["Ethernet0"].in_force.dscp_map[26] == 1
    assert "202205 and later" in planned(connection, {"Ethernet0": want("nvme_rdma")}).refusals[0]


def test_flat_keys_give_breakout_lanes_and_no_qos(text):
    ports = DRIVER.inspect(text("config_db_msn3800_flat_keys.json")).port_by_name
    lane = ports["Ethernet2"]
    assert (len(ports), ports["Ethernet70"].cable_metres) == (96, 40)
    assert (lane.breakout_of, lane.aliases, lane.description) == ("Port 0", ("etp1b",), "Servers0:eth0")
    assert (lane.in_force.pfc_priorities, lane.in_force.trust, lane.in_force.ets_percent) == ((), "none", {})


def test_a_switch_with_buffers_and_no_maps_is_made_lossless(text, lab, connect):
    device = lab.add("sonic", "bare", config=text("config_db_msn3800_flat_keys.json"))
    connection, start = connect(device), device.running()
    plan = planned(connection, {"Ethernet2": want("dscp_46")})
    assert "sudo config interface buffer priority-group lossless add Ethernet2 5" in lines(plan)
    connection.apply(plan.steps)
    view = device.port_view("Ethernet2")
    assert (view.dscp_map[46], view.pfc, view.ecn, view.watchdog, plan.limits) == (5, {5}, {5}, True, ())
    connection.undo(plan.steps)
    assert device.running() == start


def test_a_configuration_without_qos_has_vlans_and_gets_no_pfc(text):
    state = DRIVER.inspect(text("enterprise_vs_config_db_no_qos.json"))
    ports = state.port_by_name
    assert (state.hostname, state.vlans, ports["Ethernet4"].in_force.untagged_vlan) == (
        "ra01",
        (10, 100, 172, 192),
        100,
    )
    assert Address(cidr="100.64.1.1/10", vlan=100) in state.gateways
    assert (ports["Ethernet0"].routed, ports["eth0"].addresses) == (True, (Address(cidr="10.150.0.153/16"),))
    limits = {
        each.setting: each.reason for each in DRIVER.plan(state, {"Ethernet4": want("nvme_rdma")}).limits
    }
    assert limits.keys() == {"pfc_priorities", "watchdog"}
    assert "config qos reload" in limits["pfc_priorities"]


@pytest.mark.parametrize(
    ("name", "share", "cnp", "low"),
    [("qos-arista7050.json", 15, 6, 1_048_576), ("qos-mellanox4600c-c64.json", 13, 7, 2_000_000)],
)
def test_stock_maps_send_dscp_26_to_a_lossy_class(text, name, share, cnp, low):
    settings = DRIVER.inspect(text(name)).port_by_name["Ethernet4"].in_force
    assert (settings.dscp_map[26], settings.dscp_map[48], settings.pfc_priorities) == (1, cnp, (3, 4))
    assert (settings.ets_percent[3], settings.ecn[3].min_bytes, settings.mtu) == (share, low, None)


@pytest.mark.parametrize("name", ["buffers-mellanox2410.json", "buffers-mellanox2410-dynamic.json"])
def test_buffer_tables_alone_leave_pfc_unknown(text, name):
    state = DRIVER.inspect(text(name))
    assert (len(state.ports), {port.in_force.pfc_priorities for port in state.ports}) == (56, {None})


def test_only_community_sonic_is_recognised(text, replay):
    assert DRIVER.recognises(replay(lambda _: text("doc_show_version.txt")))
    assert not DRIVER.recognises(replay(lambda _: text("enterprise_vs_show_version.txt")))
    assert not DRIVER.recognises(replay(lambda _: "sh: 1: show: not found"))


def test_enterprise_sonic_is_not_changed(text, lab, connect, replay):
    channel = connect(lab.add("sonic", "leaf")).channel
    state = DRIVER.read(replay(answering(channel, reading.VERSION, text("enterprise_vs_show_version.txt"))))
    assert state.version == "SONiC-OS-3.1.2-Enterprise_Base"
    assert "Enterprise" in DRIVER.plan(state, {"Ethernet0": want("s2d")}).refusals[0]


def test_counters_are_found_through_the_name_maps(text, lab, connect, replay):
    connection = connect(lab.add("sonic", "leaf"))
    dump = {key: {"type": "hash", "value": row} for key, row in json.loads(text("counters_db.json")).items()}
    channel = replay(answering(connection.channel, polling.COUNTERS, json.dumps(dump)))
    channel = replay(answering(channel, polling.WATERMARKS, json.dumps(dump)))
    ports = DRIVER.poll(channel, connection.read()).ports
    assert ports.keys() == {"Ethernet0", "Ethernet4", "Ethernet8"}
    assert ports["Ethernet0"].items() >= {
        "rx_bytes": 800, "tx_bytes": 1000, "rx_drops": 100, "rx_errors": 10, "fec_uncorrected": 3,
        "rx_pause.3": 203, "tx_pause.3": 213, "rx_pause": 2628, "ecn_marks.3": 19, "tx_drops.4": 12,
        "watchdog_events.3": 1, "rx_drops.3": 803, "tx_bytes.3": 70, "fec_corrected": 130402,
        "rx_buffer_watermark.3": 103, "headroom_watermark.3": 103, "tx_buffer_watermark.3": 0,
        "rx_buffer_watermark": 107,
    }.items()  # fmt: skip
    assert "tx_drops" not in ports["Ethernet0"]


def test_a_terminal_log_reads_as_the_clean_file(text):
    clean = text("qos-arista7050.json")
    logged = f"\ufeff\x1b[?2004hadmin@sonic:~$ show runningconfiguration all\n{clean}\nadmin@sonic:~$ "
    assert DRIVER.inspect(
        logged.replace("\n", "\n--More--\r        \r", 9).replace("\n", " \r\n")
    ) == DRIVER.inspect(clean)


@pytest.mark.parametrize(
    "bad",
    [
        "",
        "Some prose.",
        "hostname leaf\n",
        '{"PORT": {"Ethernet0": {',
        '{"PORT": [1]}',
        '{"asic0": {"PORT": {}}}',
        '{"a":' * 9999,
    ],
)
def test_other_files_are_refused(bad):
    with pytest.raises(UnreadableOutput):
        DRIVER.inspect(bad)


def test_a_broken_reference_leaves_only_its_own_settings_unknown():
    state = DRIVER.inspect(
        json.dumps({"PORT_QOS_MAP": {"Ethernet0,Ethernet4": {"pfc_enable": "3", "dscp_to_tc_map": "GONE"}}})
    )
    assert [(port.in_force.pfc_priorities, port.in_force.dscp_map) for port in state.ports] == [
        ((3,), None)
    ] * 2
    assert state.problems == (
        "The file has a marking map of Ethernet0 that cannot be read: DSCP_TO_TC_MAP has no 'GONE'.",
    )
