import pytest

from drivers.errors import Unreachable, UnreadableOutput
from drivers.registry import DRIVERS
from lab.scenarios import dual_sided
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.steps import Evidence
from lossless.wanted import Wanted, wanted_for

DRIVER = DRIVERS["mlnxos"]
PORTS = "interface ethernet 1/1-1/2 speed 40G force\n"


def plan(preset):
    wanted = wanted_for(PRESETS[preset], [Subnet(vlan=711, tagged=True)], switch=True)
    return DRIVER.plan(DRIVER.inspect(PORTS), {"Eth1/1": wanted})


def test_eight_priorities_share_four_classes_and_no_ecn_is_claimed():
    settings = DRIVER.inspect(PORTS).ports[0].in_force
    assert list(settings.queue_map.values()) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert settings.ets_percent == dict.fromkeys(range(8), 25)
    assert (settings.ecn, settings.dscp_map, settings.watchdog) == ("unsupported",) * 3
    assert "ecn" not in DRIVER.evidence


def test_with_ets_off_every_class_is_strict():
    settings = DRIVER.inspect(f"{PORTS}no dcb ets enable").ports[0].in_force
    assert (settings.ets_percent, settings.strict_priorities) == ({}, tuple(range(8)))


def test_shares_are_switch_wide_and_labelled_unconfirmed():
    made = plan("s2d")
    _, pfc, shares, *_ = made.steps
    assert [edit.do for edit in shares.edits] == [("dcb ets tc bandwidth 47 50 1 2",)]
    assert (shares.ports, made.limits) == (("Eth1/1", "Eth1/2"), ())
    assert (pfc.evidence, shares.evidence) == (Evidence.UNCONFIRMED, Evidence.UNCONFIRMED)


def test_a_dscp_profile_is_explained_setting_by_setting():
    assert {limit.setting: limit.reason.split()[:3] for limit in plan("nvme_rdma").limits} == {
        "trust": ["SwitchX", "classifies", "by"],
        "dscp_map": ["SwitchX", "classifies", "by"],
        "ecn": ["SwitchX", "cannot", "mark"],
        "watchdog": ["SwitchX", "has", "no"],
    }


def test_two_priorities_of_one_class_are_moved_apart():
    made = DRIVER.plan(DRIVER.inspect(PORTS), {"Eth1/1": Wanted(ets_percent={4: 50, 5: 10})})
    assert [step.edits[0].do for step in made.steps[:2]] == [
        ("dcb ets tc bandwidth 39 10 50 1",),
        ("interface ethernet 1/1 vlan map-priority 5 traffic-class 1",),
    ]


def test_ports_that_need_different_shares_are_refused():
    wanted = {"Eth1/1": Wanted(ets_percent={3: 50}), "Eth1/2": Wanted(ets_percent={3: 60})}
    (refusal,) = DRIVER.plan(DRIVER.inspect(PORTS), wanted).refusals
    assert refusal.startswith("Eth1/1 and Eth1/2 share the switch's one ETS table")


def test_a_spectrum_configuration_names_its_platform():
    with pytest.raises(UnreadableOutput, match="platform onyx"):
        DRIVER.inspect("roce lossless")


def test_old_ssh_algorithms_must_be_allowed_for_the_device(lab, connect):
    switch = lab.add("mlnxos", "sx")
    with pytest.raises(Unreachable, match="only old SSH algorithms"):
        connect(switch, legacy_algorithms=False, pin="SHA256:any")
    assert connect(switch).read().model == "MSX1012B-2BFS"


def test_neighbours_and_pauses_are_read_as_text(lab, clock, connect):
    switch = dual_sided(lab, "mlnxos", "linux", lossless=True).switches[0]
    lab.set_load(0.8)
    clock.advance(100)
    connection = connect(switch)
    state = connection.read()
    counters = DRIVER.poll(connection.channel, state)
    assert (state.ports[0].neighbours[0].system_name, state.problems, counters.problems) == ("h1", (), ())
    assert counters.ports["Eth1/1"]["tx_pause.3"] == switch.counters("Eth1/1")("tx_pfc", 3) > 0
    assert "ecn_marks" not in counters.ports["Eth1/1"]
    assert [command.line for command in switch.commands if "json" in command.line] == []


def test_headroom_is_a_limit():
    made = DRIVER.plan(DRIVER.inspect(PORTS), {"Eth1/1": Wanted(headroom_bytes=102_400)})
    assert (made.steps, [limit.setting for limit in made.limits]) == ((), ["headroom_bytes"])
