import pytest

from drivers.errors import PermissionDenied, Rejected
from drivers.platforms.sonic import DRIVER, reading
from drivers.registry import DRIVERS
from lab.scenarios import dual_sided
from lossless.steps import Impact
from tests.drivers.shell_switches import answering, lines, planned, want

HSET = "sudo sonic-db-cli CONFIG_DB HSET"


@pytest.fixture
def switch(lab, connect):
    return connect(lab.add("sonic", "leaf"))


def test_the_shared_dscp_map_is_edited_in_place_and_names_who_else_is_affected(switch):
    plan = planned(switch, {"Ethernet0": want("nvme_rdma")})
    (step,) = (step for step in plan.steps if step.title == "Edit DSCP_TO_TC_MAP AZURE")
    assert [(edit.do, edit.undo) for edit in step.edits] == [
        ((f"{HSET} 'DSCP_TO_TC_MAP|AZURE' 26 3",), (f"{HSET} 'DSCP_TO_TC_MAP|AZURE' 26 1",))
    ]
    assert [effect.port for effect in step.effects] == list(switch.device.data_ports)


def test_the_default_share_goes_to_the_class_that_unmarked_traffic_uses(switch):
    switch.apply(planned(switch, {"Ethernet0": want("nvme_rdma")}).steps)
    ports = switch.read().port_by_name
    assert ports["Ethernet0"].in_force.ets_percent == {0: 1, 1: 46, 2: 1, 3: 50, 4: 1, 5: 1}
    assert (ports["Ethernet0"].in_force.strict_priorities, ports["Ethernet4"].in_force.ets_percent[3]) == (
        (6,),
        15,
    )


def test_no_patch_is_used_so_no_port_flaps(switch):
    plan = planned(switch, {"Ethernet0": want("nvme_rdma")})
    assert {step.impact for step in plan.steps} == {Impact.NONE, Impact.BRIEF_LOSS}
    assert [
        line for line in lines(plan) if "patch" in line or "admin_status" in line or "reload" in line
    ] == []


@pytest.mark.parametrize(("buffers", "headroom"), [("traditional", 29_696), ("dynamic", None)])
def test_a_new_priority_gets_headroom_a_group_and_the_watchdog(lab, connect, buffers, headroom):
    switch = connect(lab.add("sonic", "leaf", buffers=buffers))
    device = switch.device
    device.configure("config pfcwd start --action alert --restoration-time 900 Ethernet0 300")
    start, wanted = device.running(), {"Ethernet0": want("dscp_46")}
    plan = planned(switch, wanted)
    switch.apply(plan.steps)
    view, keys = device.port_view("Ethernet0"), device.running()
    assert (view.pfc, view.watchdog, switch.read().ports[0].in_force.headroom_bytes) == ({5}, True, headroom)
    assert keys["BUFFER_QUEUE|Ethernet0|5"] == {"profile": "egress_lossless_profile"}
    assert keys["BUFFER_QUEUE|Ethernet0|6"] == {"profile": "egress_lossy_profile"}
    for untouched in ("PFC_WD|Ethernet0", "TC_TO_PRIORITY_GROUP_MAP|AZURE"):
        assert keys[untouched] == start[untouched]
    switch.undo(plan.steps)
    assert device.running() == start


def test_a_watchdog_that_misses_a_paused_priority_is_off_and_pfc_without_a_group_has_no_headroom(switch):
    switch.device.configure(
        "config pfcwd start --action drop --restoration-time 400 Ethernet0 400",
        "config interface pfc priority Ethernet0 5 on",
    )
    port = switch.read().ports[0]
    assert (port.in_force.pfc_priorities, port.in_force.watchdog, port.in_force.headroom_bytes) == (
        (3, 4, 5),
        False,
        0,
    )
    assert port.saved.pfc_priorities == (3, 4)


def test_a_cable_length_with_no_buffer_profile_is_a_limit(switch):
    switch.device.configure(f"{HSET} 'CABLE_LENGTH|AZURE' Ethernet0 7m")
    plan = planned(switch, {"Ethernet0": want("dscp_46")})
    assert [(limit.setting, "pg_profile_lookup.ini" in limit.reason) for limit in plan.limits] == [
        ("pfc_priorities", True)
    ]
    assert not any("pfc_enable" in line for line in lines(plan))


def test_global_pause_is_a_limit(switch):
    assert [limit.setting for limit in planned(switch, {"Ethernet0": want("global_pause")}).limits] == [
        "pause"
    ]


def test_ports_that_need_different_values_in_one_map_are_refused(switch):
    wanted = {"Ethernet0": want("nvme_rdma"), "Ethernet4": want("dscp_46", dscp_map={26: 5})}
    assert "share a map" in planned(switch, wanted).refusals[0]


@pytest.mark.parametrize(
    "line",
    [
        "sudo config interface pfc priority Ethernet999 3 on",
        "sudo config pfcwd start --action drop --restoration-time 400 Ethernet999 400",
    ],
)
def test_an_error_that_exits_zero_is_a_rejection(switch, line):
    assert switch.channel.run(line).status == 0
    with pytest.raises(Rejected, match="Ethernet999"):
        DRIVER.send(switch.channel, line)


def test_the_management_vlan_is_never_displaced(switch):
    switch.device.configure(
        "config vlan add 9",
        "config vlan member add -u 9 Ethernet0",
        f"{HSET} 'VLAN_INTERFACE|Vlan9|127.0.0.1/8' NULL NULL",
    )
    assert [port.name for port in switch.read().ports if port.carries_management] == ["Ethernet0", "eth0"]
    assert "management VLAN 9" in planned(switch, {"Ethernet0": want("tcp", tagged=False)}).refusals[0]


def test_a_member_takes_vlans_from_its_port_channel(switch):
    rows = (
        "PORTCHANNEL|PortChannel7",
        "PORTCHANNEL_MEMBER|PortChannel7|Ethernet4",
        "MCLAG_INTERFACE|1|PortChannel7",
        "MCLAG_DOMAIN|1",
    )
    switch.device.configure(*(f"{HSET} '{key}' NULL NULL" for key in rows))
    state = switch.read()
    lag = state.port_by_name["PortChannel7"]
    assert (state.mlag_domain, lag.kind, lag.members, lag.mlag_id) == ("1", "lag", ("Ethernet4",), 7)
    assert lines(planned(switch, {"Ethernet4": want("tcp")})) == [
        "sudo config vlan add 711",
        "sudo config vlan member add 711 PortChannel7",
        "sudo config save -y",
    ]


def test_an_unusual_name_from_the_switch_is_not_sent(switch):
    switch.device.configure(
        f"{HSET} 'DSCP_TO_TC_MAP|a b;c' 0 0", f"{HSET} 'PORT_QOS_MAP|Ethernet0' dscp_to_tc_map 'a b;c'"
    )
    assert "not safe to send" in planned(switch, {"Ethernet0": want("nvme_rdma")}).refusals[0]


def test_a_read_only_account_reads_no_secret_and_cannot_write(switch, connect):
    device = switch.device
    monitor = connect(device, username=device.read_only_username, password=device.read_only_password)
    assert [secret for secret in device.secrets if secret in monitor.read().model_dump_json()] == []
    with pytest.raises(PermissionDenied):
        DRIVER.send(monitor.channel, "sudo config vlan add 5")


@pytest.mark.parametrize(
    "command", [reading.VERSION, reading.RUNNING, reading.SAVED, reading.LINKS, reading.NEIGHBOURS]
)
def test_each_damaged_reply_is_a_problem_that_names_its_command(switch, replay, command):
    for damage in ("", '{"PORT": {"Eth', '{"a": 7}'):
        (problem,) = DRIVER.read(replay(answering(switch.channel, command, damage))).problems
        assert problem.startswith(f"`{command}`")


def test_a_working_fabric_shows_neighbours_and_pauses(lab, connect, clock):
    switch = connect(dual_sided(lab, "sonic", "linux", lossless=True).switches[0])
    lab.set_load(0.8)
    clock.advance(60)
    state = switch.read()
    totals = DRIVER.poll(switch.channel, state).ports["Ethernet0"]
    assert (state.ports[0].link_up, state.ports[0].neighbours[0].system_name, lab.drops()) == (True, "h1", 0)
    assert totals["tx_pause.3"] == switch.device.counters("Ethernet0")("tx_pfc", 3) > 0
    assert [name for name in ("sonic", "cumulus", "linux") if DRIVERS[name].recognises(switch.channel)] == [
        "sonic"
    ]


def test_a_broken_map_that_only_planning_needs_is_a_refusal(switch):
    switch.device.configure(f"{HSET} 'PORT_QOS_MAP|Ethernet0' pfc_to_queue_map GONE")
    assert planned(switch, {"Ethernet0": want("nvme_rdma")}).refusals == (
        "The configuration cannot be read: MAP_PFC_PRIORITY_TO_QUEUE has no 'GONE'. Correct it on the switch.",
    )


@pytest.mark.parametrize("preset", ["nvme_rdma", "dscp_46"])
def test_headroom_is_set_with_pfc_raised_but_never_lowered_and_undone(lab, connect, preset):
    switch = connect(lab.add("sonic", "leaf", buffers="dynamic"))
    start, steps = switch.device.running(), []
    for size in (100_000, 200_000):
        wanted = {"Ethernet0": want(preset, headroom_bytes=size)}
        plan = planned(switch, wanted)
        switch.apply(plan.steps)
        steps += plan.steps
        assert (plan.limits, switch.read().ports[0].in_force.headroom_bytes) == ((), size)
        assert planned(switch, wanted).steps == ()
    assert planned(switch, {"Ethernet0": want(preset, headroom_bytes=50_000)}).steps == ()
    keys, (group,) = switch.device.running(), want(preset).pfc_priorities
    profile = keys["BUFFER_PROFILE|" + keys[f"BUFFER_PG|Ethernet0|{group}"]["profile"]]
    assert (profile["xon"], profile["xoff"], profile["size"]) == ("19456", "200000", "219456")
    switch.undo(steps)
    assert switch.device.running() == start


def test_the_traditional_model_s_headroom_is_a_limit_only_when_it_is_too_small(switch):
    enough, short = (
        planned(switch, {"Ethernet0": want("nvme_rdma", headroom_bytes=size)}) for size in (20_000, 200_000)
    )
    assert (enough.limits, [each.setting for each in short.limits]) == ((), ["headroom_bytes"])
    assert short.steps == enough.steps
