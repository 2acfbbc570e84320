import subprocess
import sys

import pytest
from pysnmp.proto.api import v2c

from drivers.errors import IdentityError, NoReply, Rejected, Unreachable
from drivers.platforms.snmp import DRIVER
from drivers.transports import snmp
from lab.platforms.snmp import agent
from lab.scenarios import single_sided
from lossless.state import Neighbour

# Two ports in a LAG that is bridge port 9, with one name between them, and a VLAN interface.
STACK = """\
ifType.1 = 6
ifType.2 = 117
ifType.50 = 161
ifType.60 = 136
ifName.1 = "port"
ifName.2 = "port"
ifName.50 = "lag1"
ifOperStatus.1 = 1
ifOperStatus.2 = 2
dot3PauseAdminMode.1 = 4
dot3PauseOperMode.1 = 3
dot3PauseAdminMode.2 = 4
dot3PauseOperMode.2 = 1
ifMtu.1 = "nonsense"
dot3adAggPortAttachedAggID.1 = 50
dot3adAggPortAttachedAggID.2 = 50
dot1dBasePortIfIndex.9 = 50
dot1qPvid.9 = 1
dot1qVlanStaticEgressPorts.1 = 0x0080
dot1qVlanStaticEgressPorts.20 = 0x0080
dot1qVlanStaticEgressPorts.30 = 0xff
lldpRemChassisId.500.2.1 = "server"
lldpRemChassisIdSubtype.500.2.1 = 7
end"""


@pytest.fixture
def switch(lab):
    return single_sided(lab, "snmp", "linux").switches[0]


def test_a_smart_switch_is_read_and_polled(lab, clock, switch, connect):
    lab.set_load(0.8)
    clock.advance(60)
    connection, host = connect(switch), lab.devices["h1"]
    state, nic = connection.read(), host.data_ports[0]
    port = state.ports[0]
    assert (state.hostname, state.model, state.version, state.chassis_id) == (
        "sw-a",
        "XS712T",
        "6.1.0.12",
        switch.mac(),
    )
    assert [each.name for each in state.ports] == [f"xg{number}" for number in range(1, 13)]
    assert (port.link_up, port.speed_mbps, state.ports[2].link_up) == (True, 10_000, False)
    assert port.in_force.model_dump(exclude_none=True) == {
        "mtu": 9198,
        "tagged_vlans": (101,),
        "untagged_vlan": 1,
        "pause": "off",
    }
    assert port.neighbours == (
        Neighbour(
            system_name=host.lldp_name(), chassis_id=host.mac(), port_id=host.mac(nic), port_description=nic
        ),
    )
    counters, counted = DRIVER.poll(connection.channel, state), switch.counters("xg1")
    assert counted("tx_drops") > 0
    assert counted("rx_bytes") > 2**32
    assert counters.ports["xg1"] == {
        **{name: counted(name) for name in ("rx_bytes", "tx_bytes", "rx_drops", "tx_drops")},
        **dict.fromkeys(("rx_errors", "tx_errors", "crc_errors", "rx_pause", "tx_pause"), 0),
    }
    assert (counters.uptime_seconds, counters.problems, state.problems, switch.writes) == (60, (), (), [])


def test_lags_twin_names_and_wrong_types_are_understood(replay):
    state = DRIVER.read(replay(lambda command, **_: STACK))
    assert [
        (port.name, port.members, port.in_force.model_dump(exclude_none=True)) for port in state.ports
    ] == [
        ("port", (), {"tagged_vlans": (20,), "untagged_vlan": 1, "pause": "receive"}),
        ("port (2)", (), {"tagged_vlans": (20,), "untagged_vlan": 1, "pause": "both"}),
        ("lag1", ("port", "port (2)"), {"tagged_vlans": (20,), "untagged_vlan": 1}),
    ]
    assert state.ports[1].neighbours == (Neighbour(chassis_id="server"),)


@pytest.mark.parametrize("reply", ["", STACK[:100], "<html>\nend", "end"])
def test_a_damaged_or_empty_reply_gives_problems_and_no_values(replay, reply):
    channel = replay(lambda command, **_: reply)
    state = DRIVER.read(channel)
    counters = DRIVER.poll(channel, DRIVER.read(replay(lambda command, **_: STACK)))
    assert (state.ports, counters.ports) == ((), {})
    assert state.problems[-1].startswith("`walk ifType` found no Ethernet port")
    assert counters.problems[-1] == "`walk ifHCInOctets` found no counters."


def test_a_wrong_community_is_silence_and_is_not_called_a_rejection(switch, connect):
    with pytest.raises(Unreachable, match=r"did not answer SNMP .* also silent to a wrong community"):
        connect(switch, password="guess", connect_seconds=0.3)


def test_nothing_is_sent_to_an_unconfirmed_address_and_nothing_can_be_set(switch, connect):
    with pytest.raises(IdentityError):
        connect(switch, pin="")
    assert switch.commands == []
    with pytest.raises(Rejected, match="only `get` and `walk`"):
        connect(switch).channel.run("set sysName")


def test_a_walk_has_a_deadline(lab, switch, connect):
    channel = connect(switch, reply_seconds=0.2).channel
    lab.silence(switch)
    with pytest.raises(NoReply, match=r"'walk ifName' within 0\.2 s"):
        channel.run("walk ifName")


def test_a_walk_stops_at_the_size_limit_and_at_an_agent_that_loops(switch, connect, monkeypatch):
    channel = connect(switch).channel
    monkeypatch.setattr(snmp, "MAX_VALUES", 11)
    with pytest.raises(Rejected, match="more than 11 values"):
        channel.run("walk ifName")
    monkeypatch.setattr(
        agent, "_following", lambda objects, asked, rows: [((*asked[0][:11], 1), v2c.Integer(1))]
    )
    with pytest.raises(Rejected, match="out of order"):
        channel.run("walk ifName")


def test_an_agent_that_finds_a_reply_too_big_is_asked_for_less(switch, connect, monkeypatch):
    whole, fill = connect(switch).channel.run("walk ifName ifType"), agent.Agent._fill

    def cramped(self, request, response):
        fill(self, request, response)
        if len(v2c.apiPDU.get_varbinds(response)) > 10:
            v2c.apiPDU.set_varbinds(response, [])
            v2c.apiPDU.set_error_status(response, "tooBig")

    monkeypatch.setattr(agent.Agent, "_fill", cramped)
    assert connect(switch).channel.run("walk ifName ifType") == whole


def test_loading_the_drivers_does_not_load_pysnmp():
    check = "import sys, drivers.detection; print('pysnmp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"
