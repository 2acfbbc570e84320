import pytest

from drivers.errors import Rejected
from drivers.platforms.os10 import DRIVER
from lab.scenarios import single_sided
from lab.wire import Lossless, StoragePort
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.steps import Evidence
from lossless.wanted import Wanted, wanted_for

ONE, TWO = "ethernet1/1/1", "ethernet1/1/2"
NVME = wanted_for(PRESETS["nvme_rdma"], [Subnet(vlan=711)], switch=True)


@pytest.fixture
def switch(lab):
    return lab.add("os10", "switch", ports=4)


def test_a_factory_port_is_made_lossless_but_for_the_watchdog(switch, connect):
    connection = connect(switch)
    plan = DRIVER.plan(connection.read(), {ONE: NVME})
    assert [(limit.setting, limit.reason) for limit in plan.limits] == [
        ("watchdog", "No PFC watchdog command is known for OS10.")
    ]
    assert plan.steps[1].evidence is Evidence.UNCONFIRMED
    connection.apply(plan.steps)
    view = switch.port_view(ONE)
    assert (view.pfc, view.ecn, view.dscp_map, view.mtu) == ({3}, {3}, {26: 3, 48: 6}, 9184)
    assert (view.tagged_vlans, view.untagged_vlan) == ({711}, 1)


def test_a_shared_policy_is_copied_with_its_unrelated_classes(switch, connect):
    design = Lossless(cluster_priority=5, cluster_percent=10, ecn=(150, 1500, 100))
    for port in (ONE, TWO):
        switch.set_up_storage(port, StoragePort(vlan=711, lossless=design))
    connection = connect(switch)
    connection.apply(
        DRIVER.plan(connection.read(), {ONE: Wanted(ets_percent={3: 70}, sends_dcbx=True)}).steps
    )
    shares = [switch.advertised_dcbx(port).ets_percent for port in (ONE, TWO)]
    assert [(each[0], each[3], each[5]) for each in shares] == [(20, 70, 10), (40, 50, 10)]
    assert switch.port_view(ONE).ecn == {3}


def test_a_bundle_gets_the_vlans_and_its_members_the_qos(switch, connect):
    switch.configure("interface port-channel9", f"interface range {ONE}-1/1/2", "channel-group 9 mode active")
    connection = connect(switch)
    plan = DRIVER.plan(connection.read(), {ONE: NVME})
    connection.apply(plan.steps)
    assert plan.steps[2].ports == ("port-channel9", ONE, TWO)
    views = [switch.port_view(port) for port in (ONE, TWO)]
    assert [(view.mtu, view.pfc, view.tagged_vlans) for view in views] == [(9184, {3}, {711})] * 2


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("no switchport", "is routed"),
        ("switchport access vlan 5", "management VLAN 5"),
        ("mtu many", "could not be read"),
        ("trust-map dot1p a;b", "characters that Dropless will not send"),
    ],
)
def test_unsafe_changes_are_refused(lines, reason):
    text = f"interface vlan5\n description mgmt\n ip address 192.0.2.1/24\ninterface {ONE}\n {lines}\n"
    plan = DRIVER.plan(DRIVER.inspect(text), {ONE: Wanted(untagged_vlan=711, trust="pcp", pcp_map={3: 3})})
    assert (plan.steps, [reason in refusal for refusal in plan.refusals]) == ((), [True])


def test_a_listing_that_stops_before_the_last_port_is_not_believed(switch, connect, replay):
    run = connect(switch).channel.run

    def cut(command, **options):
        text = run(command, **options).text
        return text.partition("interface ethernet1/1/4")[0] if "running" in command else text

    state = DRIVER.read(replay(cut))
    assert [port.in_force.pfc_priorities for port in state.ports] == [None] * 4
    assert state.problems == (
        "`show running-configuration` gave a reply that is empty, cut short or not a configuration.",
    )


def test_queues_are_counted_and_pfc_frames_are_absent_rather_than_zero(lab, clock, connect):
    (switch,) = single_sided(lab, "os10", "linux", lossless=True).switches
    lab.set_load(0.9)
    clock.advance(120)
    connection = connect(switch)
    state = connection.read()
    counters = DRIVER.poll(connection.channel, state)
    assert counters.ports[ONE]["tx_bytes.3"] == switch.counters(ONE)("tx_bytes", 3) > 0
    assert [name for name in counters.ports[ONE] if "pause" in name] == []
    assert (counters.uptime_seconds, counters.problems) == (120, ())
    assert [secret for secret in switch.secrets if secret in state.model_dump_json()] == []


@pytest.mark.parametrize("line", ["priority-flow-control priority 3 no-drop", "trust dscp", "dcb-map ROCE"])
def test_commands_of_other_platforms_are_rejected(switch, connect, line):
    channel = connect(switch).channel
    for opening in ("configure terminal", f"interface {ONE}"):
        DRIVER.send(channel, opening)
    with pytest.raises(Rejected, match="% Error"):
        DRIVER.send(channel, line)


@pytest.mark.parametrize("mode", ["priority-flow-control mode on", "no priority-flow-control"])
def test_a_small_buffer_is_raised_with_its_thresholds_kept(switch, connect, mode):
    switch.configure(
        *("class-map type network-qos C", "match qos-group 3", "exit"),
        *("policy-map type network-qos P", "class C", "pfc-cos 3"),
        *("pause buffer-size 45 pause-threshold 25 resume-threshold 10", "exit", "exit"),
        *(f"interface {ONE}", "flowcontrol receive off", "service-policy input type network-qos P", mode),
    )
    connection, before = connect(switch), switch.running()
    goal = {ONE: Wanted(pfc_priorities=(3,), headroom_bytes=120 * 1024)}
    plan = DRIVER.plan(connection.read(), goal)
    connection.apply(plan.steps)
    state = connection.read()
    assert [port.in_force.headroom_bytes for port in state.ports if port.name == ONE] == [120 * 1024]
    assert "pause buffer-size 145 pause-threshold 25 resume-threshold 10" in str(switch.running())
    assert (plan.limits, DRIVER.plan(state, goal).steps) == ((), ())
    assert DRIVER.plan(state, {ONE: goal[ONE].replace(headroom_bytes=1024)}).steps == ()
    second = DRIVER.plan(state, {ONE: goal[ONE].replace(pfc_priorities=(3, 4))})
    assert [limit.setting for limit in second.limits] == ["headroom_bytes"]
    connection.undo(plan.steps)
    assert switch.running() == before


def test_headroom_is_a_limit_where_the_switch_picks_the_thresholds(switch, connect):
    state = connect(switch).read()
    plan = DRIVER.plan(state, {ONE: NVME.replace(headroom_bytes=120 * 1024)})
    assert [limit.setting for limit in plan.limits] == ["watchdog", "headroom_bytes"]
    assert plan.steps == DRIVER.plan(state, {ONE: NVME}).steps
