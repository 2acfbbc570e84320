import pytest

from drivers.platforms.nxos import DRIVER
from lab.wire import Lossless, StoragePort
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.state import State
from lossless.steps import DevicePlan, Impact, undo_order
from lossless.wanted import Wanted, wanted_for

ONE, TWO = "Ethernet1/1", "Ethernet1/2"
S2D, NVME = (wanted_for(PRESETS[key], [Subnet(vlan=711)], switch=True) for key in ("s2d", "nvme_rdma"))


@pytest.fixture
def switch(lab):
    return lab.add("nxos", "sw1", ports=4)


@pytest.fixture
def lossless(switch):
    switch.set_up_storage(ONE, StoragePort(vlan=711, lossless=Lossless(cluster_priority=7)))
    return switch


@pytest.fixture
def plan_for(connect, switch):
    return lambda wanted: DRIVER.plan(connect(switch).read(), wanted)


def lines(step):
    return [line.text for line in step.script()]


def test_a_factory_switch_gets_policies_of_its_own_before_its_ports(plan_for):
    steps = plan_for({ONE: NVME}).steps
    everything = tuple(f"Ethernet1/{number}" for number in range(1, 5))
    assert [(step.title, step.impact, step.ports) for step in steps] == [
        ("Create VLAN 711", Impact.NONE, (ONE,)),
        ("Set the no-drop classes and their MTU", Impact.SWITCH_WIDE, everything),
        ("Set shares and ECN in DROPLESS_OUT", Impact.SWITCH_WIDE, everything),
        ("Classify storage traffic in DROPLESS_IN", Impact.NONE, (ONE,)),
        ("Turn on the PFC watchdog", Impact.NONE, (ONE,)),
        ("Configure Ethernet1/1", Impact.LINK_FLAP, (ONE,)),
        ("Save the configuration", Impact.NONE, (ONE,)),
    ]
    assert lines(steps[5]) == [
        "configure terminal",
        "interface Ethernet1/1",
        "mtu 9216",
        "priority-flow-control mode on",
        "priority-flow-control watch-dog-interval on",
        "service-policy type qos input DROPLESS_IN",
        "switchport trunk allowed vlan 1,711",
        "switchport mode trunk",
        "exit",
        "end",
    ]


def test_a_port_only_fix_disturbs_nothing_else(lossless, plan_for):
    lossless.configure(f"interface {ONE}", "priority-flow-control mode off")
    fix, save = plan_for({ONE: S2D}).steps
    assert [(edit.do, edit.undo) for edit in fix.edits] == [
        (("priority-flow-control mode on",), ("priority-flow-control mode off",))
    ]
    assert (fix.impact, fix.ports, save.kind) == (Impact.NONE, (ONE,), "save")


def test_a_new_port_joins_the_policy_that_its_neighbours_use(lossless, plan_for):
    port, _ = plan_for({TWO: S2D}).steps
    assert "service-policy type qos input STORAGE_IN" in lines(port)


def test_shares_shrink_before_others_grow(lossless, plan_for):
    step, _ = plan_for({ONE: S2D.replace(ets_percent={3: 60, 7: 30})}).steps
    assert [(edit.enter[1].split()[-1], *edit.do) for edit in step.edits] == [
        ("c-out-8q-q-default", "bandwidth remaining percent 10"),
        ("c-out-8q-q3", "bandwidth remaining percent 60"),
        ("c-out-8q-q7", "bandwidth remaining percent 30"),
    ]


def test_a_change_interrupted_before_the_default_class_grew_is_finished(lossless, connect):
    connection, wanted = connect(lossless), {ONE: S2D.replace(ets_percent={3: 40, 7: 2})}
    step, _ = DRIVER.plan(connection.read(), wanted).steps
    connection.run(step, [0])
    rest, _ = DRIVER.plan(connection.read(), wanted).steps
    assert [edit.do for edit in rest.edits] == [("bandwidth remaining percent 58",)]


def test_a_class_that_holds_other_traffic_too_is_left_alone(switch, connect):
    switch.configure(
        *(
            "class-map type qos match-any VIDEO",
            "match dscp 24-31",
            "policy-map type qos CAMPUS",
            "class VIDEO",
        ),
        *("set qos-group 2", f"interface {ONE}", "service-policy type qos input CAMPUS"),
    )
    connection = connect(switch)
    connection.apply(DRIVER.plan(connection.read(), {ONE: NVME}).steps)
    assert connection.read().ports[0].in_force.dscp_map == dict.fromkeys(range(24, 32), 2) | {26: 3, 48: 7}


def test_a_member_is_configured_through_its_port_channel(lossless, plan_for):
    lossless.configure("interface Ethernet1/3-4", "channel-group 5 mode active")
    step, _ = plan_for({"Ethernet1/3": S2D}).steps
    assert {edit.enter for edit in step.edits} == {("interface port-channel5",)}
    assert (
        set(step.ports)
        == {each.port for each in step.effects}
        == {"port-channel5", "Ethernet1/3", "Ethernet1/4"}
    )


def test_settings_in_force_but_not_saved_need_only_a_save(lossless, plan_for):
    lossless.configure(f"interface {ONE}", "no mtu")
    lossless.configure(f"interface {ONE}", "mtu 9216", save=False)
    (step,) = plan_for({ONE: S2D}).steps
    assert lines(step) == lines(step.inverse()) == ["copy running-config startup-config"]


def test_two_networks_with_different_priorities_share_a_switch(switch, connect):
    both = {"pfc_tolerated": (3, 5)}
    other = wanted_for(PRESETS["dscp_46"], (), switch=True).replace(ets_percent={5: 30}, **both)
    connection = connect(switch)
    plan = DRIVER.plan(connection.read(), {ONE: NVME.replace(**both), TWO: other})
    connection.apply(plan.steps)
    settings = connection.read().ports[1].in_force
    assert (plan.limits, settings.pfc_priorities) == ((), (3, 5))
    assert settings.ets_percent == {0: 20, 1: 0, 2: 0, 3: 50, 4: 0, 5: 30, 6: 0}


def test_no_strict_queue_for_cnp_is_a_limit(plan_for):
    (limit,) = plan_for({ONE: NVME.replace(ets_percent={3: 50, 7: 2})}).limits
    assert (limit.port, limit.setting) == (ONE, "dscp_map")
    assert "strict queue" in limit.reason


MANAGED = """
feature lldp
vlan 7,711
ntp source-interface vlan7
vlan 9
  shutdown
policy-map type qos A;reload
  class class-default
interface Ethernet1/1
  switchport access vlan 7
interface Ethernet1/2
interface Ethernet1/3
  no switchport
interface Ethernet1/4
  service-policy type qos input A;reload
interface Ethernet1/5
  service-policy type queuing output MISSING
version 10.3(1)
"""


@pytest.mark.parametrize(
    ("wanted", "reason"),
    [
        ({ONE: S2D, TWO: S2D.replace(ets_percent={3: 60})}, "share a queuing policy"),
        ({ONE: S2D, TWO: S2D.replace(pfc_priorities=(4,))}, "one set of no-drop classes"),
        ({ONE: S2D, TWO: S2D.replace(ets_percent={4: 50})}, "total 102%"),
        ({ONE: Wanted(untagged_vlan=711)}, "management VLAN 7"),
        ({ONE: Wanted(tagged_vlans=(7,))}, "management VLAN 7"),
        ({TWO: Wanted(tagged_vlans=(9,))}, "VLAN 9 is shut down"),
        ({TWO: Wanted(tagged_vlans=(4000,))}, "reserves VLAN 4000"),
        ({"Ethernet1/3": S2D}, "is routed"),
        ({"Ethernet1/4": S2D}, "will not send"),
        ({"Ethernet1/5": S2D}, "MISSING could not be read"),
        ({"mgmt0": S2D}, "not a data port"),
    ],
)
def test_refusals_give_their_reason_and_no_steps(wanted, reason):
    plan = DRIVER.plan(DRIVER.inspect(MANAGED), wanted)
    assert (plan.steps, [reason in each for each in plan.refusals]) == ((), [True])


def test_an_access_port_keeps_its_management_vlan_when_it_becomes_a_trunk():
    step, _ = DRIVER.plan(DRIVER.inspect(MANAGED), {ONE: Wanted(tagged_vlans=(711,))}).steps
    assert [effect.changed for effect in step.effects] == [("tagged_vlans",)]


def test_a_switch_that_was_not_read_is_refused():
    (reason,) = DRIVER.plan(State(platform="nxos", role="switch"), {ONE: S2D}).refusals
    assert "could not be read" in reason


def size_buffer(switch, queue):
    switch.configure(
        "policy-map type queuing BUFFERS",
        f"class type queuing c-in-q{queue}",
        "pause buffer-size 101920 pause-threshold 46800 resume-threshold 34320",
    )
    switch.configure("system qos", "service-policy type queuing input BUFFERS")


def test_headroom_grows_above_the_pause_threshold_as_a_port_becomes_lossless(switch, connect):
    size_buffer(switch, 3)
    connection, wanted = connect(switch), {ONE: NVME.replace(headroom_bytes=102_400)}

    def run(steps):
        for step in steps:
            for line in lines(step):
                DRIVER.send(connection.channel, line)
        return connection.read()

    before = connection.read()
    plan = DRIVER.plan(before, wanted)
    step = next(each for each in plan.steps if each.title == "Raise the headroom in BUFFERS")
    assert [edit.do for edit in step.edits] == [
        ("pause buffer-size 149200 pause-threshold 46800 resume-threshold 34320",)
    ]
    assert {(each.before.headroom_bytes, each.after.headroom_bytes) for each in step.effects} == {
        (55_120, 102_400)
    }
    after = run(plan.steps)
    assert after.port_by_name[ONE].in_force.headroom_bytes == 102_400
    assert DRIVER.plan(after, wanted) == DevicePlan()
    assert DRIVER.plan(after, {ONE: NVME.replace(headroom_bytes=20_480)}) == DevicePlan()
    assert run(each.inverse() for each in undo_order(plan.steps)).native == before.native


def test_automatic_headroom_is_a_limit_even_if_another_class_is_sized(switch, plan_for):
    size_buffer(switch, 4)
    plan = plan_for({ONE: NVME.replace(headroom_bytes=20_480)})
    assert plan.steps == plan_for({ONE: NVME}).steps
    assert [(each.port, each.setting) for each in plan.limits] == [(ONE, "headroom_bytes")]
