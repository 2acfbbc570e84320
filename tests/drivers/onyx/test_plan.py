import pytest

from drivers.registry import DRIVERS
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.steps import Impact
from lossless.wanted import Wanted, wanted_for

DRIVER = DRIVERS["onyx"]
PORT = "interface ethernet 1/1 "
NVME = wanted_for(PRESETS["nvme_rdma"], [Subnet(vlan=711, tagged=True)], switch=True)


def plan(config, wanted=NVME):
    return DRIVER.plan(DRIVER.inspect(f"no lldp\n{PORT}speed 100G force\n{config}"), {"Eth1/1": wanted})


def lines(made):
    return [line.removeprefix(PORT) for step in made.steps for edit in step.edits for line in edit.do]


def test_a_factory_switch_gets_the_explicit_profile():
    made = plan("")
    assert lines(made) == [
        "vlan 711",
        "exit",
        "dcb priority-flow-control priority 3 enable",
        "dcb priority-flow-control enable force",
        "mtu 9216 force",
        "dcb priority-flow-control mode on force",
        "pfc-wd",
        "traffic-class 6 dcb ets strict",
        *(f"traffic-class {queue} dcb ets wrr 1" for queue in (1, 2, 4, 5, 7)),
        "traffic-class 3 dcb ets wrr 50",
        "traffic-class 0 dcb ets wrr 45",
        "traffic-class 3 congestion-control ecn minimum-absolute 150 maximum-absolute 1500",
        "qos trust L3",
        "switchport mode hybrid",
        "switchport hybrid allowed-vlan add 711",
        "configuration write",
    ]
    assert [step.impact for step in made.steps] == [
        Impact.NONE,
        Impact.SWITCH_WIDE,
        Impact.LINK_FLAP,
        Impact.NONE,
    ]
    assert made.limits == ()


def test_the_lossless_macro_needs_only_what_it_leaves_out():
    assert lines(plan("roce lossless\nvlan 711")) == [
        "mtu 9216 force",
        "pfc-wd",
        "switchport mode hybrid",
        "switchport hybrid allowed-vlan add 711",
        "configuration write",
    ]


def test_an_interrupted_change_of_weights_is_finished_though_the_share_rounds_right():
    modes = {0: "wrr 49", 3: "wrr 50", **dict.fromkeys((1, 2, 4, 5, 6), "strict"), 7: "wrr 2"}
    config = "".join(f"{PORT}traffic-class {queue} dcb ets {mode}\n" for queue, mode in modes.items())
    assert lines(plan(config, Wanted(ets_percent={3: 50})))[0] == "traffic-class 0 dcb ets wrr 48"


def test_a_lossy_macro_is_not_overridden_and_pause_stays_on():
    made = plan(f"roce lossy\n{PORT}flowcontrol receive on force")
    assert [(limit.setting, "`roce lossy`" in limit.reason) for limit in made.limits] == [
        ("pfc_priorities", True),
        ("pause", True),
    ]
    assert [line for line in lines(made) if "flow" in line] == []


def test_a_priority_that_another_port_pauses_is_kept():
    made = plan(
        "dcb priority-flow-control enable force\ndcb priority-flow-control priority 4 enable\n"
        "interface port-channel 1 dcb priority-flow-control mode on force",
        NVME.replace(pfc_tolerated=(3, 4)),
    )
    shared = made.steps[1]
    assert [edit.undo for edit in shared.edits] == [("no dcb priority-flow-control priority 3 enable",)]
    assert [(effect.port, effect.after.pfc_priorities) for effect in shared.effects] == [("Po1", (3, 4))]


def test_a_member_is_changed_through_its_lag():
    made = plan(f"{PORT}mlag-channel-group 2 mode active", Wanted(mtu=9000))
    assert (lines(made)[0], made.steps[0].ports) == (
        "interface mlag-port-channel 2 mtu 9216 force",
        ("Mpo2", "Eth1/1"),
    )


def test_with_prefix_modes_off_a_new_vlan_has_no_mode_to_leave():
    assert plan("no cli default prefix-modes enable").steps[0].edits[0].do == ("vlan 711",)


def test_dcbx_is_advertised_by_turning_lldp_on():
    assert lines(plan("", Wanted(sends_dcbx=True))) == ["lldp", "configuration write"]


@pytest.mark.parametrize(
    ("config", "wanted", "setting"),
    [
        ("advanced buffer management force", NVME, "headroom_bytes"),
        ("advanced buffer management force", NVME.replace(headroom_bytes=102_400), "headroom_bytes"),
        ("", NVME.replace(headroom_bytes=102_400), "headroom_bytes"),
        (f"{PORT}switchport mode trunk", Wanted(untagged_vlan=711), "untagged_vlan"),
        ("", Wanted(ets_percent={3: 97}), "ets_percent"),
        ("", Wanted(mtu=9600), "mtu"),
    ],
)
def test_what_cannot_be_set_is_a_limit(config, wanted, setting):
    assert [limit.setting for limit in plan(config, wanted).limits] == [setting]


def test_a_routed_port_is_not_made_a_switched_one():
    assert plan(f"{PORT}no switchport force").refusals == (
        "Eth1/1 is routed, and making it a switched port would erase its addresses.",
    )
