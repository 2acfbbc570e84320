import pytest

from drivers.errors import Rejected
from drivers.platforms.cumulus import DRIVER, reading
from drivers.registry import DRIVERS
from lab.scenarios import dual_sided
from lossless.state import Ecn
from lossless.steps import Impact
from tests.drivers.shell_switches import answering, lines, planned, want

APPLY = "nv config apply -y"


@pytest.fixture
def switch(lab, connect):
    return connect(lab.add("cumulus", "leaf"))


def test_each_step_is_applied_under_a_timer_and_confirmed(switch):
    step = planned(switch, {"swp1": want("nvme_rdma")}).steps[0]
    assert [line.text for line in step.script()] == [
        "nv config detach",
        "nv set qos roce mode lossless",
        "nv config apply --confirm 5m --assume-no",
        "nv config apply --confirm-yes",
        "nv config save",
    ]
    assert (step.impact, set(step.ports)) == (Impact.SWITCH_WIDE, set(switch.device.data_ports))


def test_an_apply_that_is_not_confirmed_is_an_error_and_lapses(switch, clock):
    step = planned(switch, {"swp1": want("nvme_rdma")}).steps[0]
    switch.device.faults.ignore(matching="confirm-yes")
    with pytest.raises(Rejected):
        switch.run(step)
    assert switch.device.port_view("swp1").pfc == {3}
    clock.advance(301)
    assert switch.read().ports[0].in_force.pfc_priorities == ()


def test_files_edited_by_hand_are_not_overwritten(switch):
    switch.device.hand_edited, start = True, switch.device.running()
    step = planned(switch, {"swp1": want("s2d")}).steps[0]
    with pytest.raises(Rejected, match="WILL be overwritten"):
        switch.run(step)
    for line in step.abort:
        DRIVER.send(switch.channel, line)
    assert (switch.device.running(), switch.channel.run(reading.STAGED).text) == (start, "")


def test_somebody_s_staged_edits_are_neither_applied_nor_discarded(switch):
    switch.device.configure("nv set system hostname other")
    assert "staged" in planned(switch, {"swp1": want("s2d")}).refusals[0]


def test_thresholds_that_differ_only_by_rounding_are_not_drift(switch):
    switch.device.configure("nv set qos roce mode lossless", APPLY)

    def steps(low):
        ecn = {3: Ecn(min_bytes=low, max_bytes=1_500_160, probability_percent=100)}
        return planned(switch, {"swp1": want("nvme_rdma", ecn=ecn, watchdog=None, tagged_vlans=None)}).steps

    assert steps(153 * 1024) == steps(159_744) == ()
    assert [effect.changed for step in steps(300 * 1024) for effect in step.effects] == [("ecn",)]


def test_a_port_that_carries_every_vlan_is_given_no_list(switch):
    assert [line for line in lines(planned(switch, {"swp1": want("tcp")})) if "set" in line] == [
        "nv set bridge domain br_default vlan 711"
    ]


def test_802_1p_is_trusted_alone_and_only_on_the_ports_that_need_it(switch):
    switch.device.configure("nv set qos roce mode lossless", APPLY)
    switch.apply(planned(switch, {"swp1": want("s2d")}).steps)
    assert [switch.device.port_view(port).classify(pcp=3, dscp=0) for port in ("swp1", "swp2")] == [3, 0]


def test_a_named_profile_is_edited_in_place(switch):
    switch.device.configure(
        "nv set qos roce mode lossless", "nv set qos pfc site switch-priority 4", "nv set qos pfc site cable-length 5",
        "nv set interface swp1-2 qos pfc profile site", APPLY,
    )  # fmt: skip
    (step,) = (step for step in planned(switch, {"swp1": want("nvme_rdma")}).steps if "PFC" in step.title)
    assert step.edits[0].do == (
        "nv unset qos pfc site switch-priority 4",
        "nv set qos pfc site switch-priority 3",
    )
    assert (step.ports, step.impact) == (("swp1", "swp2"), Impact.BRIEF_LOSS)


def test_link_pause_beside_global_pfc_is_a_limit(switch):
    switch.device.configure("nv set qos roce mode lossless", APPLY)
    assert [each.setting for each in planned(switch, {"swp1": want("global_pause")}).limits] == [
        "pfc_priorities",
        "pause",
    ]


@pytest.mark.parametrize(
    ("version", "word", "limits"), [("5.5.1", "on", ["watchdog"]), ("5.15.0", "enabled", [])]
)
def test_spelling_and_features_follow_the_release(lab, connect, version, word, limits):
    switch = connect(lab.add("cumulus", "leaf", version=version))
    plan = planned(switch, {"swp1": want("nvme_rdma", sends_dcbx=True)})
    assert f"nv set interface swp1 lldp dcbx-pfc-tlv {word}" in lines(plan)
    assert [limit.setting for limit in plan.limits] == limits
    assert (plan.steps[-1].kind == "save") == (version == "5.5.1")
    switch.apply(plan.steps)
    switch.reboot()
    port = switch.read().ports[0]
    assert (port.in_force.sends_dcbx, port.link_up, port.mac) == (True, False, switch.device.mac("swp1"))


def test_an_mtu_changed_outside_nvue_is_in_force_and_explained(switch, replay):
    state = DRIVER.read(
        replay(answering(switch.channel, reading.INTERFACES, '{"swp1": {"link": {"mtu": 1500}}}'))
    )
    assert (state.ports[0].in_force.mtu, state.ports[0].configured.mtu) == (1500, 9216)
    assert [limit.setting for limit in DRIVER.plan(state, {"swp1": want("tcp", mtu=9000)}).limits] == ["mtu"]


def test_a_switch_that_nvue_does_not_manage_is_unknown_and_refused(switch, replay):
    state = DRIVER.read(replay(answering(switch.channel, reading.RUNNING, '[{"header": {}}]')))
    assert {port.in_force.pfc_priorities for port in state.ports} == {None}
    assert "overwrite" in DRIVER.plan(state, {"swp1": want("s2d")}).refusals[0]


@pytest.mark.parametrize("command", [reading.RUNNING, reading.SAVED, reading.INTERFACES])
def test_each_damaged_reply_is_a_problem_that_names_its_command(switch, replay, command):
    for damage in ("", '[{"set": {"int', '{"a": 7}'):
        (problem,) = DRIVER.read(replay(answering(switch.channel, command, damage))).problems
        assert problem.startswith(f"`{command}`")


def test_a_working_fabric_shows_neighbours_and_pauses_and_no_secret(lab, connect, clock):
    switch = connect(dual_sided(lab, "cumulus", "linux", lossless=True).switches[0])
    lab.set_load(0.8)
    clock.advance(60)
    state, counted = switch.read(), switch.device.counters("swp1")
    totals = DRIVER.poll(switch.channel, state).ports["swp1"]
    assert (state.ports[0].link_up, state.ports[0].neighbours[0].system_name, lab.drops()) == (True, "h1", 0)
    assert (totals["tx_pause.3"], totals["rx_bytes"]) == (counted("tx_pfc", 3), counted("rx_bytes"))
    assert totals["tx_pause.3"] > 0
    assert [secret for secret in switch.device.secrets if secret in state.model_dump_json()] == []
    assert [name for name in ("sonic", "cumulus", "linux") if DRIVERS[name].recognises(switch.channel)] == [
        "cumulus"
    ]


@pytest.mark.parametrize("preset", ["nvme_rdma", "dscp_46"])
def test_headroom_is_set_with_pfc_raised_but_never_lowered_and_undone(switch, preset):
    start, steps = switch.device.running(), []
    for size in (100_000, 200_000):
        wanted = {"swp1": want(preset, headroom_bytes=size)}
        plan = planned(switch, wanted)
        switch.apply(plan.steps)
        steps += plan.steps
        assert (plan.limits, switch.read().ports[0].in_force.headroom_bytes) == ((), size)
        assert planned(switch, wanted).steps == ()
    assert planned(switch, {"swp1": want(preset, headroom_bytes=50_000)}).steps == ()
    switch.undo(steps)
    assert switch.device.running() == start


def test_headroom_keeps_the_thresholds_of_a_named_profile(switch):
    fields = ("switch-priority 3", "port-buffer 50000", "xoff-threshold 30000")
    switch.device.configure(
        *(f"nv set qos pfc mine {each}" for each in fields),
        "nv set interface swp1 qos pfc profile mine",
        APPLY,
    )
    plan = planned(switch, {"swp1": want("nvme_rdma", headroom_bytes=100_000)})
    assert [line for line in lines(plan) if "qos pfc " in line] == ["nv set qos pfc mine port-buffer 130000"]
