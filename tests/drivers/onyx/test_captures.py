import ast
import json

import pytest
import yaml

from drivers.mellanox import cli, screens
from drivers.registry import DRIVERS
from lossless.state import Address, Ecn, Neighbour

DRIVER = DRIVERS["onyx"]
INTERFACES = "show interfaces ethernet | json-print"
PFC = "show dcb priority-flow-control | json-print"
HEADING = '## Running database "initial"\n'
PAUSING = "dcb priority-flow-control enable force\ndcb priority-flow-control priority 3 enable\n"
FROM_CONFIGURATION = "the running configuration gives the same, in one command for every port"


@pytest.fixture
def capture(captures):
    return lambda name: (captures / "onyx" / name).read_text()


@pytest.fixture
def answering(replay):
    return lambda replies: replay(lambda command, **_: replies.get(command, "% Unrecognized command"))


@pytest.fixture
def terminal(capture):
    """Each line typed in the raw recording, with the bytes that came back."""
    exchanges = yaml.safe_load(capture("3.9.2504_raw_terminal.yaml"))["commands"]
    return [
        (typed.strip(), reply.replace(r"\e", "\x1b").encode().decode("unicode_escape"))
        for exchange in exchanges
        for typed, reply in exchange.items()
    ]


def test_every_capture_is_accounted_for(account_for_captures):
    account_for_captures(
        "onyx",
        asserted=[
            "3.6.5000_show_version.json",
            "3.6.5000_show_version.txt",
            "3.6_show_dcb_pfc_port_table.json",
            "3.6_show_interfaces.json",
            "3.6_show_lldp_local.json",
            "3.6_show_running_config_pfc_mlag.txt",
            "3.7.1160_show_version.txt",
            "3.8_show_dcb_pfc_web_api.txt",
            "3.9.2504_raw_terminal.yaml",
            "prompts.yaml",
            "show_configuration_files_initial.txt",
            "show_congestion_control.json",
            "show_dcb_ets_interface.json",
            "show_interfaces.txt",
            "show_lldp_remote.json",
            "show_qos_interface.json",
            "show_running_config_ranges_trunk.txt",
        ],
        not_used={
            "3.6_show_interfaces_status.json": "`show interfaces ethernet` gives the same, and counters",
            "3.6_show_interfaces_switchport.json": FROM_CONFIGURATION,
            "3.6_show_lldp_interfaces.json": FROM_CONFIGURATION,
            "3.6_show_mlag.json": FROM_CONFIGURATION,
            "3.6_show_mlag_port_channel_summary.json": FROM_CONFIGURATION,
            "3.6_show_mlag_vip.json": FROM_CONFIGURATION,
            "3.6_show_port_channel_summary.json": FROM_CONFIGURATION,
            "3.6_show_protocols.json": FROM_CONFIGURATION,
            "3.6_show_vlan.json": FROM_CONFIGURATION,
            "show_traffic_pool.json": FROM_CONFIGURATION,
        },
    )


@pytest.mark.parametrize(
    ("name", "release", "uptime"),
    [
        ("3.6.5000_show_version.txt", "3.6.5000", 86_400 + 16 * 3600 + 31 * 60 + 43.856),
        ("3.6.5000_show_version.json", "3.6.5000", 2 * 86_400 + 13 * 3600 + 40 * 60 + 34.992),
        ("3.7.1160_show_version.txt", "3.7.1160", 86_400 + 9 * 3600 + 50 * 60 + 31),
    ],
)
def test_spectrum_is_onyx_whatever_it_calls_itself(capture, answering, name, release, uptime):
    channel = answering({"show version": capture(name)})
    state = DRIVER.read(channel)
    assert (DRIVER.recognises(channel), DRIVERS["mlnxos"].recognises(channel)) == (True, False)
    assert (state.version, DRIVER.poll(channel, state).uptime_seconds) == (release, pytest.approx(uptime))


def test_ports_and_counters_of_a_whole_switch(capture, answering):
    channel = answering({INTERFACES: capture("show_interfaces.txt")})
    state = DRIVER.read(channel)
    first, second = state.ports[:2]
    assert [port.name for port in state.ports] == [f"Eth1/{number}" for number in range(1, 33)]
    assert (first.mac, first.link_up, first.speed_mbps, first.fec) == (
        "7c:fe:90:f2:89:7c",
        True,
        100_000,
        "rs-fec",
    )
    assert (second.enabled, second.link_up, second.speed_mbps) == (True, False, None)
    zeros = ("rx_drops", "tx_drops", "rx_errors", "tx_errors", "crc_errors", "rx_pause", "link_flaps")
    assert DRIVER.poll(channel, state).ports["Eth1/1"] == {
        "rx_bytes": 124_992,
        "tx_bytes": 1_282_751,
        **dict.fromkeys(zeros, 0),
    }


def test_the_older_json(capture, answering):
    state = DRIVER.read(
        answering(
            {
                INTERFACES: capture("3.6_show_interfaces.json"),
                "show lldp local | json-print": capture("3.6_show_lldp_local.json"),
            }
        )
    )
    assert [(port.name, port.mac, port.link_up) for port in state.ports] == [
        ("Eth1/1", "7c:fe:90:f0:54:fc", False)
    ]
    assert state.chassis_id == "7c:fe:90:e5:ca:00"
    table = screens.by_port(screens.block_in(capture("3.6_show_dcb_pfc_port_table.json")))
    assert {name: row["PFC oper"] for name, row in table.items()} == dict.fromkeys(
        ("Eth1/1", "Eth1/1/2", "Po1", "Mpo2"), "Enabled"
    )


def test_pfc_is_judged_by_its_operational_state_and_not_by_auto(capture, answering):
    document = ast.literal_eval(capture("3.8_show_dcb_pfc_web_api.txt").strip())["results"][0]["data"]
    config = f"{HEADING}{PAUSING}dcb priority-flow-control priority 4 enable\ninterface ethernet 1/15-1/16"
    state = DRIVER.read(answering({"show running-config": config, PFC: json.dumps(document)}))
    assert {port.name: port.in_force.pfc_priorities for port in state.ports} == {
        "Eth1/15": (),
        "Eth1/16": (3, 4),
    }


def test_neighbours_on_breakout_lanes(capture, answering):
    replies = {
        "show running-config": f"{HEADING}lldp\ninterface ethernet 1/15 module-type qsfp-split-4 force",
        "show lldp remote | json-print": capture("show_lldp_remote.json"),
    }
    ports = DRIVER.read(answering(replies)).ports
    assert [(port.name, port.breakout_of) for port in ports] == [
        (f"Eth1/15/{n}", "Eth1/15") for n in (1, 2, 3, 4)
    ]
    assert ports[2].neighbours == (
        Neighbour(system_name="mgmt1.dc", chassis_id="00:aa:bb:cc:dd:ff", port_id="swp0"),
    )


def test_ecn_marks(capture, answering):
    replies = {
        INTERFACES: capture("show_interfaces.txt"),
        "show interfaces ethernet 1/1 congestion-control | json-print": capture(
            "show_congestion_control.json"
        ),
    }
    state = DRIVER.inspect("roce lossy\ninterface ethernet 1/1")
    assert DRIVER.poll(answering(replies), state).ports["Eth1/1"]["ecn_marks"] == 0


def test_the_default_maps_and_weights_are_those_that_a_switch_shows(capture):
    strict = "".join(f"interface ethernet 1/1 traffic-class {queue} dcb ets strict\n" for queue in (2, 3))
    settings = DRIVER.inspect(strict).ports[0].in_force
    qos = json.loads(capture("show_qos_interface.json"))[0]["Eth1/1"]
    rows = [row for (row,) in qos[1]["PCP(DEI); DSCP to switch-priority mapping"][0].values()]
    shown = {int(dscp): int(row["switch-priority"]) for row in rows for dscp in row["DSCP"].split()}
    assert {dscp: settings.dscp_map.get(dscp, 0) for dscp in range(64)} == shown
    classes = json.loads(capture("show_dcb_ets_interface.json"))[0]["Eth1/1"][2]["ETS per TC"][0]
    shares = {int(queue): int(row["W(%)"]) for queue, (row,) in classes.items() if row["S.Mode"] == "WRR"}
    # The switch adds what rounding leaves over to its first class.
    assert settings.ets_percent == shares | {0: shares[0] - 1}


def test_an_mlag_switch(capture):
    state = DRIVER.inspect(capture("3.6_show_running_config_pfc_mlag.txt"))
    ports = state.port_by_name
    assert (state.hostname, state.mlag_domain, state.problems) == ("ufm-switch16", "neo-mlag-vip-4094", ())
    assert list(ports) == ["Eth1/7", "Eth1/8", "Eth1/32", "Po1", "Mpo2"]
    assert (ports["Po1"].members, ports["Po1"].peer_link) == (("Eth1/7", "Eth1/8"), True)
    assert (ports["Mpo2"].members, ports["Mpo2"].mlag_id, ports["Mpo2"].enabled) == (("Eth1/32",), 2, True)
    assert ports["Eth1/32"].in_force.untagged_vlan == 101
    # PFC is on, with no priority to pause.
    assert ports["Po1"].in_force.pfc_priorities == ()
    assert state.gateways == (
        Address(cidr="10.0.0.254/24", vlan=101),
        Address(cidr="10.10.10.1/24", vlan=4094),
    )


def test_ranges_and_a_trunk(capture):
    state = DRIVER.inspect(capture("show_running_config_ranges_trunk.txt"))
    ports = state.port_by_name
    trunk = ports["Eth1/1"]
    assert (state.hostname, state.vlans, state.problems) == ("switch-c6b558", (1, 123, 1000), ())
    assert [port.speed_mbps for port in state.ports] == [1000] + [10_000] * 17
    assert (trunk.description, trunk.in_force.tagged_vlans, trunk.in_force.untagged_vlan) == (
        "TRUNK TO Dell7048",
        (123,),
        0,
    )
    assert (ports["Eth1/4"].enabled, ports["Eth1/16"].in_force.untagged_vlan) == (False, 1000)


def test_a_factory_configuration_names_no_port(capture):
    state = DRIVER.inspect(capture("show_configuration_files_initial.txt"))
    assert (state.hostname, state.ports, state.problems) == ("spider-144", (), ())


def test_a_raw_terminal_log_with_the_macro_the_pager_and_a_wrapped_line(terminal):
    state = DRIVER.inspect("".join(reply for _, reply in terminal))
    ports = state.port_by_name
    settings = ports["Eth1/1"].in_force
    assert (state.version, len(ports), ports["Eth1/15"].enabled, state.problems) == (
        "3.9.2504",
        32,
        False,
        (),
    )
    assert (settings.trust, settings.pfc_priorities, settings.ecn) == ("dscp", (), {3: Ecn()})
    assert (settings.ets_percent[3], settings.strict_priorities) == (50, (6,))


def test_every_real_prompt_is_one(capture):
    prompts = yaml.safe_load(capture("prompts.yaml"))
    listed = [prompt.rpartition("\r")[2] for prompt in (*prompts["pass"], *prompts["pass_with_expect"])]
    assert [bool(cli.DIALECT.prompt.fullmatch(prompt)) for prompt in listed] == [True] * 7


@pytest.mark.parametrize(
    "name", ["3.6_show_running_config_pfc_mlag.txt", "show_running_config_ranges_trunk.txt"]
)
def test_the_lab_boots_from_a_real_configuration(capture, lab, connect, name):
    live = connect(lab.add("onyx", "sw", config=capture(name))).read()
    ports = live.port_by_name
    assert live.problems == ()
    for port in DRIVER.inspect(capture(name)).ports:
        assert ports[port.name].in_force.replace(sends_dcbx=None) == port.in_force.replace(sends_dcbx=None)
