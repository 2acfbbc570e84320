import pytest

from drivers.errors import PermissionDenied, Rejected
from drivers.platforms.nxos import DRIVER, cli, reading
from lab.scenarios import single_sided
from lab.wire import Lossless
from lossless.state import Settings

PORT = "Ethernet1/1"


@pytest.fixture
def switch(lab):
    design = Lossless(ecn=(150, 1500, 7), watchdog=True)
    return single_sided(lab, "nxos", "windows", lossless=design).switches[0]


def test_a_read_finds_links_and_neighbours_and_keeps_no_secret(switch, connect):
    state = connect(switch).read()
    port = state.port_by_name[PORT]
    assert (port.link_up, port.mac, port.in_force.pfc_priorities) == (True, switch.mac(PORT), (3,))
    assert [each.system_name.lower() for each in port.neighbours] == ["h1"]
    assert (port.configured, port.saved, state.saved_known) == (None, None, True)
    assert state.port_by_name["Ethernet1/9"].in_force.pfc_priorities == ()
    assert not [secret for secret in switch.secrets if secret in state.model_dump_json()]


def test_a_poll_is_one_round_trip_and_matches_the_switch(lab, clock, switch, connect, replay):
    connection, asked = connect(switch), []
    state = connection.read()
    lab.set_load(0.9)
    clock.advance(60)
    counters = DRIVER.poll(
        replay(lambda line, **_: asked.append(line) or connection.channel.run(line)), state
    )
    totals, truth = counters.ports[PORT], switch.counters(PORT)
    assert (len(asked), counters.uptime_seconds, counters.problems) == (1, 60, ())
    assert totals["tx_bytes.3"] == truth("tx_bytes", 3) > 0
    assert totals["ecn_marks"] == totals["ecn_marks.3"] == truth("ecn_marks") > 0
    assert (totals["rx_pause.3"], totals["tx_pause.3"]) == (truth("rx_pfc", 3), truth("tx_pfc", 3))
    assert totals["watchdog_events"] == 0
    assert [name for name in totals if "depth" in name] == ["tx_queue_depth", "tx_queue_depth.3"]


@pytest.mark.parametrize("command", [reading.RUNNING, reading.STARTUP, reading.PFC, reading.LLDP])
def test_one_reply_cut_short_is_named_and_leaves_its_values_unknown(switch, connect, replay, command):
    channel = connect(switch).channel

    def answer(line, **_):
        text = channel.run(line).text
        return text[: min(len(text) // 2, 200)] if line == command else text

    state = DRIVER.read(replay(answer))
    port = state.port_by_name[PORT]
    assert [problem.split("`")[1] for problem in state.problems] == [command]
    assert (port.in_force == Settings()) == (command == reading.RUNNING)
    assert (port.in_force.pfc_priorities is None) == (command in (reading.RUNNING, reading.PFC))
    assert state.saved_known == (command not in (reading.RUNNING, reading.STARTUP))


def test_pfc_that_is_configured_but_not_running_is_not_in_force(switch, connect, replay):
    channel = connect(switch).channel
    state = DRIVER.read(
        replay(lambda line, **_: channel.run(line).text.replace("On   On  (8)", "On   Off    "))
    )
    port = state.port_by_name[PORT]
    assert (port.in_force.pfc_priorities, port.as_configured.pfc_priorities) == ((), (3,))


def test_the_vlan_that_dropless_connects_through_is_management(lab, connect):
    config = "feature lldp\nvlan 5\ninterface Vlan5\n  ip address 127.0.0.1/8\ninterface Ethernet1/1\n"
    config += "  switchport access vlan 5\ninterface Ethernet1/2\nline vty\n"
    state = connect(lab.add("nxos", "inband", config=config)).read()
    assert [port.carries_management for port in state.ports] == [True, False]


@pytest.mark.parametrize("line", ["no such command", "vlan 9999", "no policy-map type qos STORAGE_IN"])
def test_a_refused_line_raises(switch, connect, line):
    channel = connect(switch).channel
    DRIVER.send(channel, "configure terminal")
    with pytest.raises(Rejected, match=line):
        DRIVER.send(channel, line)


def test_a_save_that_does_not_say_it_completed_is_a_failure(switch, connect):
    switch.faults.ignore(matching="^copy")
    with pytest.raises(Rejected, match="did not say"):
        DRIVER.send(connect(switch).channel, cli.SAVE)


def test_an_operator_account_may_not_write(switch, connect):
    connection = connect(switch, username=switch.read_only_username, password=switch.read_only_password)
    with pytest.raises(PermissionDenied, match="configure terminal"):
        DRIVER.send(connection.channel, "configure terminal")
