import json

import pytest
import yaml

from drivers.errors import UnreadableOutput
from drivers.lldpd import parse_neighbours
from drivers.platforms.cumulus import DRIVER
from drivers.platforms.cumulus.tree import interface_names
from lossless.state import Ecn, Neighbour
from tests.drivers.shell_switches import lines, planned, want

MSN2010 = "msn2010_5.9.2_nv_config_show_raw_terminal.yaml"
COMMANDS = """\
nv set bridge domain br_default vlan 10,20-21
nv set interface swp1-2 bridge domain br_default vlan 20,99
nv set interface swp3 link breakout 2x
nv set interface swp3s0-1 qos pfc-watchdog state enable
nv set interface bond1 bond member swp3s0-1
nv set interface bond1 bond mlag id 4
nv set interface bond1 link mtu 9000
nv set interface bond1 bridge domain br_default access 10
nv set interface bond1 description 'to rack 4'
nv set qos roce state enabled
nv set qos pfc unused switch-priority 5
nv set qos egress-scheduler half traffic-class 0,3 bw-percent 40
nv set interface swp1-2 qos egress-scheduler profile half
nv unset interface swp1 qos
nv set system hostname leaf01
"""


def test_every_capture_is_accounted_for(account_for_captures):
    account_for_captures(
        "cumulus",
        asserted=[MSN2010, "vx_3.7.9_net_show_lldp.json"],
        not_used={
            "prompts.yaml": "Commands run without a terminal, so there is no prompt to match.",
            "vx_3.7.9_net_show_clag.json": "From before NVUE, whose configuration gives the MLAG.",
        },
    )


def test_a_real_configuration_has_its_ranges_merged(captures):
    raw = (captures / "cumulus" / MSN2010).read_text()
    state = DRIVER.inspect(raw)
    ports = state.port_by_name
    assert (state.hostname, state.problems) == ("spine1-nyc2", ())
    assert (state.model, state.version) == ("MSN2010", "5.9.2")
    assert list(ports) == [*(f"swp{number}" for number in range(1, 23)), "eth0"]
    assert (ports["swp18"].enabled, ports["swp18"].description) == (False, "UNUSED 25G PORTS")
    assert (ports["swp19"].enabled, ports["swp19"].description, ports["swp19"].routed) == (
        True,
        "100G Link to edge1",
        True,
    )
    settings = ports["swp19"].in_force
    assert (settings.mtu, settings.pfc_priorities, settings.trust, settings.ets_percent[3]) == (
        9216,
        (),
        "pcp",
        13,
    )
    assert "observium" not in state.model_dump_json()

    logged = yaml.safe_load(raw)["commands"]["nv config show --color off\n"]
    logged = logged.replace("\\e", "\x1b").replace("\\r", "\r").replace("\n", "\r\n")
    assert DRIVER.inspect("\ufeff" + logged) == state


def test_a_lab_switch_booted_from_it_is_made_lossless_and_put_back(captures, lab, connect):
    config = yaml.safe_load((captures / "cumulus" / MSN2010).read_text())["oxidized_output"]
    switch = connect(lab.add("cumulus", "spine", config=config))
    start, plan = switch.device.running(), planned(switch, {"swp19": want("nvme_rdma", tagged_vlans=None)})
    assert "nv set qos roce mode lossless" in lines(plan)
    switch.apply(plan.steps)
    assert switch.device.port_view("swp19").pfc == {3}
    switch.undo(plan.steps)
    assert switch.device.running() == start
    assert "is routed" in planned(switch, {"swp19": want("tcp")}).refusals[0]


def test_lldpd_json_gives_neighbours(captures):
    heard = parse_neighbours(json.loads((captures / "cumulus" / "vx_3.7.9_net_show_lldp.json").read_text()))
    assert heard["swp1"] == [
        Neighbour(
            system_name="spine01",
            chassis_id="44:39:39:00:00:01",
            port_id="swp1",
            port_description="swp1",
            management_address="10.0.0.21",
        )
    ]


def test_roce_is_read_as_its_effect_and_an_unattached_profile_has_none():
    settings = DRIVER.inspect(COMMANDS).port_by_name["swp1"].in_force
    assert (settings.pfc_priorities, settings.strict_priorities, settings.dscp_map[26]) == ((3,), (6,), 3)
    assert settings.ets_percent == dict.fromkeys((0, 1, 2, 3, 4, 5, 7), 50)
    assert settings.ecn[3] == Ecn(min_bytes=150_000, max_bytes=1_500_000, probability_percent=100)


def test_commands_give_bonds_lanes_vlans_and_profiles():
    ports = DRIVER.inspect(COMMANDS).port_by_name
    bond, lane, trunk = ports["bond1"], ports["swp3s1"], ports["swp2"].in_force
    assert list(ports) == ["bond1", "swp1", "swp2", "swp3s0", "swp3s1"]
    assert (bond.members, bond.mlag_id, bond.description) == (("swp3s0", "swp3s1"), 4, "to rack 4")
    assert (lane.breakout_of, lane.in_force.mtu, lane.in_force.untagged_vlan, lane.in_force.watchdog) == (
        "swp3",
        9000,
        10,
        True,
    )
    assert (trunk.tagged_vlans, trunk.untagged_vlan, trunk.ets_percent[3]) == ((20,), 1, 40)


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
@pytest.mark.parametrize(
    ("qos", "paused"),
    [
        ({"roce": {"enable": "on"}}, (3,)),
        ({"roce": {"enable": False, "mode": "lossless"}}, ()),
        ({"roce": {"mode": "lossy"}}, ()),
        ({"roce": {"mode": "lossy-multi-tc"}}, None),
        ({"roce": {}, "pfc": {"default-global": {"switch-priority": {"2,4": {}}}}}, (2, 4)),
        ({"pfc": {"default-global": {"switch-priority": {"3": {}}, "rx": "disable"}}}, ()),
        ({"pfc": {"default-global": {"switch-priority": {"9": {}}}}}, None),
    ],
)
def test_pfc_follows_the_mode_and_the_global_profile(dump, qos, paused):
    state = DRIVER.inspect(
        "cumulus@leaf:mgmt:~$ nv config show\n" + dump([{"set": {"interface": {"swp1": {}}, "qos": qos}}])
    )
    assert (state.ports[0].in_force.pfc_priorities, bool(state.problems)) == (paused, paused is None)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("eth0,swp9-10", "eth0 swp9 swp10"),
        ("vlan10,20", "vlan10 vlan20"),
        ("swp1-2s0-1", "swp1s0 swp1s1 swp2s0 swp2s1"),
        ("bond-01-02", "bond-01-02"),
    ],
)
def test_interface_ranges_are_written_out(text, names):
    assert interface_names(text) == tuple(names.split())


@pytest.mark.parametrize(
    "bad",
    ["", "Some prose.", "interface Ethernet1/1\n", '{"PORT": {}}', '[{"set": {"interface": {', "- set:\n    a: [\n",
     "nv set interface swp1-4000s0-9 type swp",
     "nv set bridge domain b vlan 1-4094\nnv set interface swp1-4000 type swp"],
)  # fmt: skip
def test_other_files_are_refused(bad):
    with pytest.raises(UnreadableOutput):
        DRIVER.inspect(bad)


def test_comments_and_tabs_leave_the_header_as_it_is():
    state = DRIVER.inspect("- header:\n\tmodel: VX  # lab\n- set:  # all\n    interface:\n      swp1: {}\n")
    assert (state.model, [port.name for port in state.ports]) == ("VX", ["swp1"])
