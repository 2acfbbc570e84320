import random
from contextlib import closing
from dataclasses import replace

import pytest

from drivers.errors import PermissionDenied, Rejected
from drivers.mellanox import cli
from drivers.redaction import redact
from drivers.registry import DRIVERS
from drivers.transports.ssh_cli import CliChannel
from lab.scenarios import dual_sided
from lab.wire import Lossless
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.wanted import Wanted, wanted_for


@pytest.fixture
def switch(lab):
    return lab.add("onyx", "leaf", split=(16,))


def test_both_json_generations_give_the_same_state(lab, connect):
    states = []
    for prefix, release in (("old", "3.6.5000"), ("new", "3.8.2204")):
        switch, peer = lab.add("onyx", prefix, release=release), lab.add("nxos", f"{prefix}-peer")
        lab.cable(switch, "Eth1/1", peer, "Ethernet1/1")
        switch.configure(
            "dcb priority-flow-control enable force",
            "dcb priority-flow-control priority 3 enable",
            "interface ethernet 1/1 dcb priority-flow-control mode on force",
        )
        states.append(connect(switch).read())
    for state in states:
        port = state.ports[0]
        assert (state.problems, port.speed_mbps, port.in_force.pfc_priorities) == ((), 100_000, (3,))
        assert port.neighbours[0].port_id == "Ethernet1/1"


def test_terminal_codes_and_the_pager_change_nothing(switch, connect, access_to):
    unpaged = connect(switch).read()
    with closing(CliChannel(access_to(switch), replace(cli.DIALECT, setup=()))) as paged:
        assert DRIVERS["onyx"].read(paged) == unpaged
    assert (unpaged.model, unpaged.port_by_name["Eth1/16/4"].breakout_of) == ("MSN2100-CB2F", "Eth1/16")


def test_a_question_is_declined_and_the_session_goes_on(switch, connect):
    connection, before = connect(switch), switch.running()
    connection.driver.send(connection.channel, "configure terminal")
    with pytest.raises(Rejected, match="to confirm"):
        connection.driver.send(connection.channel, "dcb priority-flow-control enable")
    assert (switch.running(), connection.read().problems) == (before, ())


def test_a_read_only_account_reads_and_a_spare_exit_does_not_log_it_out(switch, connect):
    connection = connect(switch, username=switch.read_only_username, password=switch.read_only_password)
    with pytest.raises(PermissionDenied):
        connection.driver.send(connection.channel, "configure terminal")
    connection.driver.send(connection.channel, "exit")
    assert connection.read().hostname == "leaf"


@pytest.mark.parametrize("line", ["dcb ecn enable", "interface ethernet 1/1 mtu 9000", "vlan 4095"])
def test_the_lab_refuses_what_a_switch_would(switch, connect, line):
    connection = connect(switch)
    connection.driver.send(connection.channel, "configure terminal")
    with pytest.raises(Rejected, match="% "):
        connection.driver.send(connection.channel, line)


def test_secrets_stay_out_of_the_state_and_of_transcripts(switch, connect):
    kept = connect(switch).read().model_dump_json() + redact(switch.running())
    assert [secret in switch.running() and secret not in kept for secret in switch.secrets] == [True] * 3


def test_an_unsaved_setting_is_seen_and_saved(switch, connect):
    switch.configure("interface ethernet 1/1 mtu 9216 force", save=False)
    connection = connect(switch)
    state = connection.read()
    assert (state.ports[0].in_force.mtu, state.ports[0].after_reboot.mtu) == (9216, 1500)
    assert [step.kind for step in connection.driver.plan(state, {"Eth1/1": Wanted(mtu=9000)}).steps] == [
        "save"
    ]


def test_the_vlan_that_dropless_connects_through_is_left_alone(lab, connect):
    connection = connect(lab.add("onyx", "leaf", config="interface vlan 1 ip address 127.0.0.1/8 primary"))
    state = connection.read()
    (refusal,) = connection.driver.plan(state, {"Eth1/1": Wanted(untagged_vlan=711)}).refusals
    assert (state.ports[0].carries_management, "management VLAN 1" in refusal) == (True, True)


@pytest.mark.parametrize("paused", [3, 4])
def test_counters_follow_the_traffic(lab, clock, connect, paused):
    design = Lossless(ecn=(150, 1500, 100))
    switch = dual_sided(lab, "onyx", "linux", lossless=design).switches[0]
    switch.configure(
        "no dcb priority-flow-control priority 3 enable",
        f"dcb priority-flow-control priority {paused} enable",
    )
    lab.set_load(0.8)
    clock.advance(100)
    connection, truth = connect(switch), switch.counters("Eth1/1")
    counters = connection.driver.poll(connection.channel, connection.read())
    totals = counters.ports["Eth1/1"]
    assert (counters.problems, counters.uptime_seconds) == ((), 100)
    assert (totals["tx_pause"] > 0, totals["tx_drops.3"] > 0) == (paused == 3, paused == 4)
    assert (totals[f"rx_pause.{paused}"], totals["ecn_marks"]) == (
        truth("rx_pfc", paused),
        truth("ecn_marks"),
    )


@pytest.mark.parametrize("platform", ["onyx", "mlnxos"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 30))])
def test_a_plan_resumes_unchanged_after_any_edit(lab, connect, platform, seed):
    chance, switch = random.Random(seed), lab.add(platform, "leaf", ports=5)
    switch.scramble(chance)
    connection = connect(switch)
    profile = PRESETS[chance.choice(("s2d", "nvme_rdma", "dscp_46", "split_60_30_10", "global_pause"))]
    wanted = {"Eth1/4": wanted_for(profile, [Subnet(vlan=711, tagged=True)], switch=True)}

    def remaining():
        steps = connection.driver.plan(connection.read(), wanted).steps
        return [step.replace(edits=(edit,)) for step in steps if step.kind != "save" for edit in step.edits]

    steps = remaining()
    assert steps
    for done, step in enumerate(steps, 1):
        connection.run(step)
        assert [each.edits for each in remaining()] == [each.edits for each in steps[done:]]


def test_a_hand_made_buffer_grows_in_the_plan_that_makes_its_port_lossless(lab, connect):
    stem = "interface ethernet 1/1 ingress-buffer iPort.pg3"
    buffer = f"{stem} map pool iPool1 type lossless reserved {{}} xoff 18K xon 17K shared alpha 2"
    config = f"advanced buffer management force\n{stem} bind switch-priority 3\n{buffer.format('70K')}"
    switch = lab.add("onyx", "leaf", config=config)
    connection, before = connect(switch), switch.running()

    def plan(headroom):
        wanted = Wanted(pfc_priorities=(3,), headroom_bytes=headroom)
        return connection.driver.plan(connection.read(), {"Eth1/1": wanted})

    made = plan(102_400)
    connection.apply(made.steps)
    assert (made.limits, connection.read().ports[0].in_force.headroom_bytes) == ((), 102_400)
    assert buffer.format(120_832) in switch.running()
    assert (plan(102_400).steps, plan(20_480).steps) == ((), ())
    connection.undo(made.steps)
    assert switch.running() == before
