import json
import random

import pytest

from lab.session import Account
from lab.wire import Lossless
from tests.lab.bench import configured, fabric_of, typed

S2D = "show_running-config_n3132_6.0_s2d.txt"
QUEUE = ("policy-map type queuing Q", "class type queuing c-out-8q-q3")
MEMBER = ("interface e1/1", "channel-group 10 mode active")


def body(text):
    stamps = ("!Command", "!Time", "!Running")
    return "\n".join(line for line in text.splitlines() if not line.startswith(stamps)).strip()


@pytest.mark.parametrize("name", [S2D, "show_running-config_9300v_vpc.txt", "checkpoint_file_n9k_7.0.txt"])
def test_a_real_configuration_is_printed_back_intact(lab, captures, name):
    text = (captures / "nxos" / name).read_text()
    assert body(typed(lab.add("nxos", "real", config=text), "show running-config")) == body(text)


def test_the_s2d_switch_runs_what_its_configuration_says(lab, captures):
    switch = lab.add("nxos", "tor", config=(captures / "nxos" / S2D).read_text())
    view = switch.port_view("Ethernet1/3/1")
    assert (view.pfc, view.pcp_map, view.mtu, view.lossless_mtu) == ({3}, {3: 3}, 9216, 2240)
    assert (view.untagged_vlan, view.tagged_vlans, view.speed_mbps) == (12, {7, 8, 9, 10, 11}, 10_000)
    assert not switch.port_view("Ethernet1/11").enabled

    before = body(typed(switch, "show running-config"))
    for first, second in ((("class-default", 40), ("RDMA", 60)), (("RDMA", 50), ("class-default", 50))):
        for name, share in (first, second):
            lines = (f"class type queuing {name}", f"bandwidth percent {share}")
            assert configured(switch, "policy-map type queuing QOS_QUEUEING", *lines) == ""
    assert body(typed(switch, "show running-config")) == before


def test_a_script_with_ranges_boots_as_one_block_a_port(lab, captures):
    switch = lab.add("nxos", "tor", config=(captures / "nxos/azure_local_93180_switched.cfg").read_text())
    assert switch.data_ports == tuple(f"Ethernet1/{number}" for number in range(1, 55))
    assert switch.config.shares("Ethernet1/17") == {3: 50, 0: 48, 7: 2}


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["frobnicate"], "% Invalid command at '^' marker."),
        (["interface e1/1", "mtu 9217"], "% Invalid number"),
        (["interface e1/1", "mtu"], "% Incomplete command"),
        (["interface e1/1", "s"], "% Ambiguous command"),
        (["interface e1/99"], "Invalid range"),
        (["mtu 9216"], "% Invalid command"),
        (["interface e1/1", "service-policy type qos input NONE"], "not found"),
        (["policy-map type queuing Q", "class type queuing c-out-q3"], "not found"),
        ([*QUEUE, "priority level 1"], "highest"),
        ([*QUEUE, "ba r p 60", "class type queuing c-out-8q-q1", "ba r p 41"], "exceed 100"),
        ([*QUEUE, "system qos", "service-policy type queuing output Q", f"no {QUEUE[0]}"], "in use"),
        (["class-map C", "policy-map P", "class C", "no class-map type qos C"], "in use"),
        ([*MEMBER, "priority-flow-control mode on"], "member"),
        (["show vpc"], "% Invalid command"),
    ],
)
def test_a_bad_line_is_refused_and_changes_nothing(switch, lines, words):
    session = switch.open_session(Account("admin"))
    session.arrange("configure", *lines[:-1])
    before = switch.running()
    assert words in session.run(lines[-1])
    assert switch.running() == before


def test_link_level_pause_flaps_the_port_and_displaces_pfc(lab):
    switch = fabric_of(lab, lossless=Lossless()).switches[0]
    assert configured(switch, "interface e1/1", "flowcontrol send on") == ""
    assert (switch.port_view("Ethernet1/1").pfc, switch.counters("Ethernet1/1")("link_flaps")) == (set(), 1)


def test_the_read_only_account_cannot_configure(switch):
    assert typed(switch, "configure", account=switch.account("monitor")) == "% Permission denied for the role"


@pytest.mark.parametrize(
    "line",
    [
        "mtu 9216",
        "switchport mode trunk",
        "switchport access vlan 5",
        "switchport trunk native vlan 5",
        "switchport trunk allowed vlan 5-7",
        "priority-flow-control mode on send-tlv",
        "priority-flow-control watch-dog-interval on",
        "flowcontrol receive on",
        "shutdown",
    ],
)
def test_the_no_form_hides_a_port_setting_again(switch, line):
    before = set(switch.running())
    configured(switch, "interface e1/2", line)
    assert set(switch.running()) - before == {f"interface Ethernet1/2 > {line}"}
    configured(switch, "interface e1/2", f"no {line}")
    assert set(switch.running()) == before


def test_a_member_prints_some_of_its_port_channel_and_runs_all_of_it(switch):
    switch.configure("class-map C", "match cos 3", "policy-map P", "class C", "set qos-group 3", *MEMBER)
    switch.configure("interface po10", "mtu 9216", "service-policy type qos input P")
    shown = typed(switch, "show running-config interface e1/1")
    assert shown.endswith("interface Ethernet1/1\n  mtu 9216\n  channel-group 10 mode active\n")
    assert switch.port_view("Ethernet1/1").pcp_map == {3: 3}


def test_only_what_is_saved_survives_a_reload(switch):
    configured(switch, "vlan 10", "copy running-config startup-config", "vlan 20")
    typed(switch, "reload", "n")
    assert "vlan 1,10,20" in switch.running()
    assert "\nvlan 1,10\n" in typed(switch, "show startup-config")
    typed(switch, "reload", "y")
    assert "vlan 1,10" in switch.running()


def test_a_rollback_restores_a_checkpoint_of_which_there_are_ten_at_most(switch):
    before = switch.running()
    assert [typed(switch, f"checkpoint c{n}")[:5] for n in range(11)] == ["Done"] * 10 + ["ERROR"]
    configured(switch, "vlan 10", "rollback running-config checkpoint c0")
    assert switch.running() == before


def test_two_reads_differ_only_in_their_time_and_hold_secrets(switch):
    first, second = (typed(switch, "show running-config") for _ in range(2))
    assert (first != second, body(first)) == (True, body(second))
    assert all(secret in first for secret in switch.secrets)


def test_one_json_row_is_an_object_and_several_are_a_list(lab):
    switch = fabric_of(lab).switches[0]

    def neighbours():
        return json.loads(typed(switch, "show lldp neighbors | json"))["TABLE_nbor"]["ROW_nbor"]

    assert [(row["l_port_id"], row["chassis_id"]) for row in neighbours()] == [
        ("Eth1/1", "h1"),
        ("Eth1/2", "h2"),
    ]
    lab.unplug(switch, "Ethernet1/1")
    assert neighbours()["chassis_id"] == "h2"


def test_pfc_left_on_auto_stays_off_against_a_silent_peer(lab, clock):
    switch = fabric_of(lab, lossless=Lossless()).switches[0]
    switch.configure("interface e1/2", "priority-flow-control mode auto")
    lab.set_load(1)
    clock.advance(1)
    rows = typed(switch, "show interface e1/1-2 priority-flow-control").splitlines()[-2:]
    assert [" ".join(row.split()) for row in rows] == [
        "Ethernet1/1 On On (8) 4 4",
        "Ethernet1/2 Auto Off 0 0",
    ]


@pytest.mark.parametrize(
    ("command", "in_text", "in_json"),
    [
        ("show version", "NXOS: version 10.4(5)", '"nxos_ver_str": "10.4(5)"'),
        ("show inventory", "PID: N9K-C93180YC-FX3", '"productid": "N9K-C93180YC-FX3"'),
        ("show system uptime", "0 days, 0 hours, 1 minutes, 5 seconds", '"sys_up_secs": 5'),
        ("show interface", "MTU 9216 bytes", '"eth_mtu": "9216"'),
        ("show vlan brief", "Eth1/1, Eth1/2", '"vlanshowplist-ifidx": "Ethernet1/1,Ethernet1/2"'),
        ("show vpc", "peer link is down", '"peerlink-ifindex": "Po1"'),
        ("show lldp neighbors detail", "System Name: h1", '"sys_name": "h1"'),
        ("show interface priority-flow-control detail", "Total Tx PFC Frames: 260", '"tx_ppp_cos_3": 260'),
        ("show queuing interface e1/1, e1/2", "ECN Pkts |           13000|", '"eq-uc-stat-value": 13000'),
        ("show queuing", "Ingress Queuing for Ethernet1/16", '"if_name_str": "Ethernet1/16"'),
        ("show queuing pfc-queue detail", "watchdog: [Disabled]", '"q-shutdown": 0'),
        ("show running-config ipqos all", "default-8q-out-policy", "% Invalid"),
        ("show policy-map system type network-qos", "pause pfc-cos 3", "% Invalid"),
        ("show port-channel summary ; show hostname", "Po1(SD)", '{"hostname": "sw-a"}'),
    ],
)
def test_show_commands_report_the_state(lab, clock, command, in_text, in_json):
    switch = fabric_of(lab, lossless=Lossless(ecn=(150, 1500, 100))).switches[0]
    switch.configure("feature vpc", "vpc domain 1", "interface po1", "vpc peer-link")
    lab.set_load(1)
    clock.advance(65)
    assert in_text in typed(switch, command)
    assert in_json in typed(switch, f"{command} | json")


def test_scrambled_switches_differ_and_can_carry_storage_again(lab):
    fabric, seen = fabric_of(lab, lossless=Lossless()), set()
    for seed in range(15):
        for switch in fabric.switches:
            switch.scramble(random.Random(seed))
            assert switch.running() == switch.saved()
        seen.add(switch.running())
        fabric.set_up()
        assert lab.working_ports(fabric.hosts[0]) == {"p1", "p2"}
    assert (len(seen), lab.outages, lab.commands) == (15, [], [])
