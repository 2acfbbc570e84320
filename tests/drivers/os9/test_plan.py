import pytest

from drivers.errors import PermissionDenied, Rejected
from drivers.platforms.os9 import DRIVER
from lab.scenarios import single_sided
from lab.wire import Lossless, StoragePort
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.steps import Impact
from lossless.wanted import Wanted, wanted_for

ONE, TWO = "twentyFiveGigE 1/1", "twentyFiveGigE 1/2"


def wanted(preset):
    return wanted_for(PRESETS[preset], [Subnet(vlan=711)], switch=True)


def sent(plan):
    return [line for step in plan.steps for edit in step.edits for line in edit.do if line != "exit"]


@pytest.fixture
def switch(lab):
    return lab.add("os9", "switch", ports=4)


def test_a_factory_port_is_made_lossless(switch, connect):
    connection = connect(switch)
    plan = DRIVER.plan(connection.read(), {ONE: wanted("s2d")})
    name = sent(plan)[1].split()[1]
    assert sent(plan) == [
        "interface vlan 711",
        f"dcb-map {name}",
        "priority-group 0 bandwidth 48 pfc off",
        "priority-group 1 bandwidth 50 pfc on",
        "priority-group 2 bandwidth 2 pfc off",
        "priority-pgid 0 0 0 1 0 0 0 2",
        "dcb enable",
        "mtu 9216",
        f"dcb-map {name}",
        "service-class dynamic dot1p",
        "portmode hybrid",
        "switchport",
        f"tagged {ONE}",
        "write memory",
    ]
    assert [step.impact for step in plan.steps[2:4]] == [Impact.SWITCH_WIDE, Impact.LINK_FLAP]
    connection.apply(plan.steps)
    view = switch.port_view(ONE)
    assert (view.pfc, view.tagged_vlans, view.mtu, plan.limits) == ({3}, {711}, 9198, ())


def test_a_shared_map_is_copied_with_its_unrelated_groups(switch, connect):
    for port in (ONE, TWO):
        switch.set_up_storage(
            port, StoragePort(vlan=711, lossless=Lossless(cluster_priority=5, cluster_percent=10))
        )
    connection = connect(switch)
    connection.apply(DRIVER.plan(connection.read(), {ONE: Wanted(ets_percent={3: 70})}).steps)
    shares = [switch.advertised_dcbx(port).ets_percent for port in (ONE, TWO)]
    assert [(each[0], each[3], each[5]) for each in shares] == [(20, 70, 10), (40, 50, 10)]
    assert switch.port_view(ONE).pfc == {3}


def test_ecn_is_a_limit_and_the_rest_runs(switch, connect):
    plan = DRIVER.plan(connect(switch).read(), {ONE: wanted("nvme_rdma")})
    assert [limit.setting for limit in plan.limits] == ["ecn"]
    assert {"trust diffserv", "priority-group 2 strict-priority pfc off"} <= set(sent(plan))


def test_a_priority_without_a_queue_of_its_own_is_not_paused():
    state = DRIVER.inspect(f"! Version 9.9(0.0)\nstack-unit 0 provision S4810\ninterface {ONE}\nend")
    plan = DRIVER.plan(state, {ONE: Wanted(pfc_priorities=(5,), ets_percent={5: 50})})
    assert plan.steps == ()
    assert {limit.reason for limit in plan.limits} == {
        "Priority 5 shares its queue with others on this switch. Use priority 3 or 4."
    }


def test_a_bundle_gets_its_mtu_after_its_members(switch, connect):
    switch.configure("interface port-channel 9", f"channel-member {ONE},1/2")
    connection = connect(switch)
    connection.apply(DRIVER.plan(connection.read(), {ONE: wanted("s2d")}).steps)
    views = [switch.port_view(port) for port in (ONE, TWO)]
    assert [(view.mtu, view.pfc, view.tagged_vlans) for view in views] == [(9198, {3}, {711})] * 2


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ((f"interface {TWO}", "flowcontrol rx on tx off"), f"while {TWO} has link-level pause"),
        (
            (f"interface {ONE}", "switchport", "interface vlan 9", f"untagged {ONE}"),
            "needs `portmode hybrid`",
        ),
    ],
)
def test_what_os9_does_not_allow_is_refused(switch, connect, lines, reason):
    switch.configure(*lines)
    plan = DRIVER.plan(connect(switch).read(), {ONE: wanted("s2d")})
    assert (plan.steps, [reason in refusal for refusal in plan.refusals]) == ((), [True])


def test_pause_frames_are_counted_by_priority(lab, clock, connect):
    (switch,) = single_sided(lab, "os9", "linux", lossless=True).switches
    lab.set_load(0.9)
    clock.advance(120)
    connection = connect(switch)
    state = connection.read()
    counters = DRIVER.poll(connection.channel, state)
    assert counters.ports[ONE]["tx_pause.3"] == switch.counters(ONE)("tx_pfc", 3) > 0
    assert (counters.uptime_seconds, counters.problems) == (120, ())
    assert [each.system_name for each in state.port_by_name[ONE].neighbours] == ["h1"]
    assert [secret for secret in switch.secrets if secret in state.model_dump_json()] == []


def test_refusals_are_raised(switch, connect):
    with pytest.raises(Rejected, match="Invalid input"):
        DRIVER.send(connect(switch).channel, "show running-configuration")
    reader = connect(switch, username=switch.read_only_username, password=switch.read_only_password)
    with pytest.raises(PermissionDenied):
        DRIVER.send(reader.channel, "configure terminal")


def test_headroom_is_set_with_pfc_then_raised_but_never_lowered(switch, connect):
    connection, history = connect(switch), []
    for asked, kept in ((20, 35), (120, 120), (60, 120)):
        goal = {ONE: wanted("s2d").replace(headroom_bytes=asked * 1024)}
        plan = DRIVER.plan(connection.read(), goal)
        history.append((switch.running(), plan.steps))
        connection.apply(plan.steps)
        state = connection.read()
        assert [port.in_force.headroom_bytes for port in state.ports if port.name == ONE] == [kept * 1024]
        assert (plan.limits, DRIVER.plan(state, goal).steps) == ((), ())
    for before, steps in reversed(history):
        connection.undo(steps)
        assert switch.running() == before


def test_headroom_beyond_the_largest_buffer_is_a_limit(switch, connect):
    plan = DRIVER.plan(connect(switch).read(), {ONE: wanted("s2d").replace(headroom_bytes=7778 * 1024)})
    assert [limit.setting for limit in plan.limits] == ["headroom_bytes"]
    assert [line for line in sent(plan) if "buffer" in line] == []
