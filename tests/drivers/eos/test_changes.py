"""Plans, sessions and counters, against the lab."""

import pytest

from drivers.errors import NoReply, PermissionDenied, Rejected
from drivers.platforms.eos import DRIVER, cli, reading
from lab.scenarios import single_sided
from lab.wire import Lossless
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.steps import Evidence
from lossless.wanted import wanted_for

PROFILE = ("qos profile ROCE", "priority-flow-control on", "priority-flow-control priority 4 no-drop")


def wanted(preset="nvme_rdma", port="Ethernet1", tagged=True):
    return {port: wanted_for(PRESETS[preset], [Subnet(vlan=711, tagged=tagged)], switch=True)}


def lines(plan):
    return [line for step in plan.steps for edit in step.edits for line in edit.do]


@pytest.fixture
def switch(lab):
    return lab.add("eos", "leaf", ports=4)


@pytest.fixture
def plan_after(switch, connect):
    def plan_after(*typed, **options):
        switch.configure(*typed)
        return DRIVER.plan(connect(switch).read(), wanted(**options))

    return plan_after


@pytest.mark.parametrize("keyword", ["tx-queue", "uc-tx-queue"])
def test_a_port_is_changed_in_one_timed_session_with_the_chips_queue_keyword(lab, connect, keyword):
    connection = connect(lab.add("eos", "leaf", ports=2, queue_keyword=keyword))
    plan = DRIVER.plan(connection.read(), wanted())
    assert [line.text for line in plan.steps[-2].script()] == [
        "no configure session dropless",
        "configure session dropless",
        "interface Ethernet1",
        "qos trust dscp",
        "switchport trunk allowed vlan 1,711",
        "switchport mode trunk",
        "priority-flow-control priority 3 no-drop",
        "priority-flow-control on",
        *("interface Ethernet1", f"{keyword} 1", "no priority"),
        *("interface Ethernet1", f"{keyword} 3", "no priority"),
        *("interface Ethernet1", f"{keyword} 1", "bandwidth percent 50"),
        *("interface Ethernet1", f"{keyword} 3", "bandwidth percent 50"),
        "random-detect ecn minimum-threshold 150 kbytes maximum-threshold 1500 kbytes "
        "max-mark-probability 100 weight 0",
        "random-detect ecn count",
        "commit timer 00:02:00",
        "configure session dropless commit",
        "no configure session dropless",
    ]
    connection.apply(plan.steps)
    view = connection.device.port_view("Ethernet1")
    assert (view.pfc, view.ecn, view.watchdog, view.dscp_map[26], plan.limits) == ({3}, {3}, True, 3, ())


def test_an_unconfirmed_commit_blocks_planning_and_is_taken_back(switch, connect, clock):
    connection, start = connect(switch), switch.running()
    step = DRIVER.plan(connection.read(), wanted()).steps[0]
    connection.run(step.replace(closing=step.closing[:1]))
    assert switch.running() != start
    assert "commit timer of session dropless" in DRIVER.plan(connection.read(), wanted()).refusals[0]
    clock.advance(120)
    assert switch.running() == start


def test_an_abandoned_session_does_not_bring_back_an_old_configuration(switch, connect):
    first, second = connect(switch), connect(switch)
    step = DRIVER.plan(first.read(), wanted()).steps[0]
    first.run(step.replace(closing=()))
    switch.configure("vlan 20")
    second.run(step)
    assert second.read().vlans == (1, 20, 711)


def test_a_rejected_line_is_aborted_with_nothing_applied(switch, connect):
    connection, start = connect(switch), switch.running()
    step = DRIVER.plan(connection.read(), wanted()).steps[-2]
    switch.faults.reject(matching="bandwidth")
    with pytest.raises(Rejected, match="Unavailable command"):
        connection.run(step)
    for line in step.abort:
        DRIVER.send(connection.channel, line)
    assert (switch.running(), switch.sessions["dropless"].state) == (start, "aborted")


def test_a_profile_that_only_storage_uses_is_edited_in_place(plan_after):
    plan = plan_after(*PROFILE, "interface Ethernet1", "service-profile ROCE")
    edited = next(step for step in plan.steps if "ROCE" in step.title).edits[0].do
    assert edited[:4] == (
        "qos profile ROCE",
        "qos trust dscp",
        "priority-flow-control priority 3 no-drop",
        "no priority-flow-control priority 4",
    )


def test_a_profile_that_others_use_is_overridden_on_the_port(plan_after):
    plan = plan_after(*PROFILE, "interface Ethernet1-2", "service-profile ROCE")
    step = plan.steps[-2]
    assert "qos profile ROCE" not in lines(plan)
    assert "priority-flow-control priority 4 drop" in step.edits[0].do
    assert (step.ports, step.evidence) == (("Ethernet1",), Evidence.UNCONFIRMED)


def test_global_pause_under_an_inherited_pfc_is_a_limit(plan_after):
    plan = plan_after(*PROFILE, "interface Ethernet1-2", "service-profile ROCE", preset="global_pause")
    assert {limit.setting for limit in plan.limits} == {"pfc_priorities", "pause"}


def test_the_control_queue_gets_no_share(plan_after):
    plan = plan_after(preset="s2d")
    assert [(limit.setting, "queue 7" in limit.reason) for limit in plan.limits] == [("ets_percent", True)]
    assert ("tx-queue 7" in lines(plan), lines(plan).count("bandwidth percent 50")) == (False, 2)


def test_a_map_change_names_the_other_ports_and_restores_its_line(plan_after):
    old = "qos map dscp 26 to traffic-class 4 drop-precedence 2"
    step = plan_after(old, "interface Ethernet3", "no switchport").steps[1]
    assert (step.edits[0].do, step.edits[0].undo) == (("qos map dscp 26 to traffic-class 3",), (old,))
    assert step.ports == ("Ethernet1", "Ethernet3")


def test_notifications_move_above_the_round_robin_queues(plan_after):
    assert "qos map dscp 48 to traffic-class 7" in lines(
        plan_after("interface Ethernet1", "tx-queue 6", "no priority")
    )


def test_a_lag_takes_the_vlans_and_every_member_the_pfc(plan_after):
    sent = lines(plan_after("interface Ethernet1-2", "channel-group 5 mode active"))
    at = sent.index("interface Port-Channel5")
    assert sent[at + 3 : at + 5] == ["switchport mode trunk", "interface Ethernet1"]
    assert (sent.count("priority-flow-control on"), sent.count("switchport mode trunk")) == (2, 1)


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        (("interface Ethernet1", "no switchport"), "neither an access port nor a trunk"),
        (("vlan 711", "state suspend"), "is suspended"),
        (("interface Ethernet1", "service-profile GONE"), "could be read"),
        (("qos profile A;B", "interface Ethernet1", "service-profile A;B"), "will not send"),
        (("interface Vlan1", "ip address 127.0.0.1/8"), "management VLAN 1"),
    ],
)
def test_what_cannot_be_done_safely_is_refused(plan_after, typed, reason):
    plan = plan_after(*typed, tagged=False)
    assert (plan.steps, reason in plan.refusals[0]) == ((), True)


def test_a_file_that_shows_no_queue_keyword_gets_no_guessed_one():
    plan = DRIVER.plan(DRIVER.inspect("no aaa root\ninterface Ethernet1\n"), wanted())
    assert {limit.setting for limit in plan.limits} == {"ets_percent", "ecn"}


def test_unsaved_settings_are_seen_and_only_saved(switch, connect):
    connection = connect(switch)
    connection.apply(DRIVER.plan(connection.read(), wanted()).steps[:-1])
    state = connection.read()
    assert (state.ports[0].saved.pfc_priorities, lines(DRIVER.plan(state, wanted()))) == ((), [cli.SAVE])
    assert not [secret for secret in switch.secrets if secret in state.model_dump_json()]


def test_a_poll_matches_the_switch(lab, clock, connect):
    fabric = single_sided(lab, "eos", "windows", lossless=Lossless(ecn=(150, 1500, 7), watchdog=True))
    connection = connect(fabric.switches[0])
    state = connection.read()
    lab.set_load(0.9)
    clock.advance(30)
    lab.stick_receiver(fabric.hosts[0], fabric.hosts[0].data_ports[0])
    clock.advance(30)
    counters = DRIVER.poll(connection.channel, state)
    totals, truth = counters.ports["Ethernet1"], connection.device.counters("Ethernet1")
    assert (counters.uptime_seconds, counters.problems) == (60, ())
    assert totals["ecn_marks.3"] == truth("ecn_marks", 3) > 0
    assert totals["rx_pause"] == truth("rx_pfc") > 0
    assert totals["watchdog_events"] == truth("watchdog_events") > 0
    assert counters.ports["Ethernet9"]["watchdog_events"] == 0


@pytest.mark.parametrize("cut", [reading.RUNNING, reading.STARTUP, reading.LLDP, reading.SESSIONS])
def test_one_reply_cut_short_is_named(switch, connect, replay, cut):
    channel = connect(switch).channel
    state = DRIVER.read(replay(lambda line, **_: channel.run(line).text[: -20 if line == cut else None]))
    assert [problem.split("`")[1] for problem in state.problems] == [cut]
    assert (state.ports[0].in_force.mtu is None) == (cut == reading.RUNNING)


def test_the_enable_secret_is_used_and_an_operator_may_not_write(switch, connect):
    switch.enable_secret = switch.password
    connection = connect(switch, username=switch.read_only_username, password=switch.read_only_password)
    assert connection.read().problems == ()
    with pytest.raises(PermissionDenied):
        DRIVER.send(connection.channel, cli.OPENING[0])


def test_a_save_that_is_not_confirmed_is_a_failure(switch, connect):
    switch.faults.ignore()
    with pytest.raises(Rejected, match="did not confirm"):
        DRIVER.send(connect(switch).channel, cli.SAVE)


def test_a_line_whose_session_was_never_committed_is_not_recorded_as_done(switch, connect):
    connection = connect(switch)
    step = DRIVER.plan(connection.read(), wanted()).steps[0]
    switch.faults.drop(matching="^vlan", after=True)
    with pytest.raises(NoReply):
        connection.run(step)
    connect(switch).run(step)
    assert [each.outcome for each in switch.writes if each.line == "vlan 711"] == ["pending", "done"]


def test_headroom_is_a_limit_and_changes_no_step(switch, connect):
    state, usual = connect(switch).read(), wanted()
    plan = DRIVER.plan(state, {"Ethernet1": usual["Ethernet1"].replace(headroom_bytes=102_400)})
    assert plan.steps == DRIVER.plan(state, usual).steps
    assert [(each.setting, each.reason) for each in plan.limits] == [
        (
            "headroom_bytes",
            "EOS sizes headroom by itself, and Dropless knows no confirmed command to change it.",
        )
    ]
