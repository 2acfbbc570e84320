import socket
import threading
from contextlib import closing

import paramiko
import pytest

from drivers.access import Access
from drivers.detection import detect
from drivers.errors import LoginRejected, PermissionDenied, UnreadableOutput
from drivers.platforms.cisco_smb import DRIVER
from drivers.platforms.cisco_smb.cli import PAGER
from drivers.platforms.cisco_smb.reading import CHASSIS, version_in
from drivers.transports import ssh
from lab.configtree import Node
from lab.faults import Disconnect
from lab.platforms.cisco_smb.session import SmallBusinessSession
from lab.scenarios import single_sided
from lossless.state import Address, Neighbour

ASSERTED = {
    f"sg500_{command.replace(' ', '_')}.txt": command
    for command in (
        "show version", "show inventory", "show system", "show interfaces status",
        "show ports jumbo-frame", "show lldp neighbors", "show running-config",
    )
}  # fmt: skip
RELEASE_2 = """\
config-file-header
core
v2.4.5.71 / RTESLA2.4.5_930_181_144
@
port jumbo-frame
vlan database
vlan 5,7,852
exit
!
interface GigabitEthernet1/0/1
 description "to array"
 switchport mode trunk
 switchport trunk allowed vlan remove 2-4,6-800
!
interface GigabitEthernet1/0/2
 shutdown
 switchport access vlan 5
!
interface TengigabitEthernet1/0/1
 channel-group 2 mode auto
!
interface Port-Channel2
 flowcontrol on
 switchport mode general
 switchport general allowed vlan add 5,7 tagged
 switchport general allowed vlan add 852 untagged
 switchport general pvid 852
!
exit
"""


@pytest.fixture
def real(captures):
    replies = {
        command: (captures / "lossy-switches" / name).read_text() for name, command in ASSERTED.items()
    }
    return replies | {"show startup-config": replies["show running-config"]}


def vlans(port):
    return port.in_force.untagged_vlan, port.in_force.tagged_vlans


def test_every_capture_is_accounted_for(account_for_captures):
    not_used = {
        "sx300_show_vlan.txt": "It does not tell tagged from untagged, so VLANs come from the configuration."
    }
    account_for_captures("lossy-switches", asserted=ASSERTED, not_used=not_used)


def test_a_real_sg500_is_read(real, replay):
    channel = replay(lambda command, **_: real.get(command, "% Unrecognized command"))
    state = DRIVER.read(channel)
    ports = state.port_by_name
    assert DRIVER.recognises(channel)
    assert (state.hostname, state.model, state.version, state.serial, state.problems) == (
        "switch1", "SG500-28-K9", "1.4.11.5", "A1B2C3F4G5", (),
    )  # fmt: skip
    assert list(ports) == [f"gi1/1/{number}" for number in range(1, 27)]
    assert {name: port.speed_mbps for name, port in ports.items() if port.link_up} == {
        f"gi1/1/{number}": 1000 for number in (3, 12, 14, 15, 26)
    }
    assert (state.vlans, state.gateways) == ((1, 10, 20, 30), (Address(cidr="10.0.3.5/8", vlan=10),))
    assert (vlans(ports["gi1/1/24"]), vlans(ports["gi1/1/26"])) == ((30, ()), (20, (10, 30)))
    settings = ports["gi1/1/3"].in_force
    assert (settings.mtu, settings.pause, settings.pfc_priorities) == (1500, "off", "unsupported")
    assert {name: port.neighbours for name, port in ports.items() if port.neighbours} == {
        "gi1/1/3": (
            Neighbour(
                chassis_id="00:23:24:02:66:e4",
                port_id="00:23:24:02:66:e4",
                system_name="pc123.clients.test.net",
            ),
        ),
        "gi1/1/14": (Neighbour(chassis_id="dc:4a:3e:53:fd:af", port_id="dc:4a:3e:53:fd:af"),),
        "gi1/1/26": (Neighbour(chassis_id="d8:84:66:ab:ba:cd", port_id="ge.1.1"),),
    }
    assert DRIVER.poll(channel, state).uptime_seconds == 21 * 60 + 27


@pytest.mark.parametrize("command", [each for each in ASSERTED.values() if each != "show system"])
@pytest.mark.parametrize(
    "damage", [lambda text: "", lambda text: "% Unrecognized command", lambda text: text[: len(text) // 4]]
)
def test_a_damaged_reply_is_named_and_changes_no_value(real, replay, command, damage):
    good = DRIVER.read(replay(lambda asked, **_: real[asked])).port_by_name
    state = DRIVER.read(replay(lambda asked, **_: damage(real[asked]) if asked == command else real[asked]))
    assert [problem.split("`")[1] for problem in state.problems] == [command]
    for port in state.ports[:26]:
        assert all(value in (None, getattr(good[port.name].in_force, name)) for name, value in port.in_force)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeffcore#show running-config\r\n" + text.replace("\n", " \r\n") + "core#",
        lambda text: text.replace(" shutdown", f"\x1b[0m{PAGER} \r{' ' * 54}\r shutdown"),
    ],
)
def test_release_2_has_other_defaults_and_names(save):
    state = DRIVER.inspect(save(RELEASE_2))
    assert {
        port.name: (*vlans(port), port.in_force.pause, port.enabled, port.members) for port in state.ports
    } == {
        "gi1/0/1": (1, (5, 852), "off", True, ()),
        "gi1/0/2": (5, (), "off", False, ()),
        "te1/0/1": (852, (5, 7), "both", True, ()),
        "Po2": (852, (5, 7), "both", True, ("te1/0/1",)),
    }
    assert (state.ports[0].description, state.ports[0].in_force.mtu) == ("to array", 9000)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("hostname leaf\ninterface Ethernet1/1\n", "not a Cisco Small Business"),
        (RELEASE_2.removesuffix("exit\n"), "incomplete"),
        (RELEASE_2.replace("vlan 5\n", "vlan 5000\n"), "'switchport access vlan 5000' is not understood"),
    ],
)
def test_inspect_refuses_what_it_cannot_trust(text, why):
    with pytest.raises(UnreadableOutput, match=why):
        DRIVER.inspect(text)


def test_other_models_spell_their_identity_differently():
    assert version_in("SW version    1.3.7.18 ( date  12-Jan-2014 time  18:02:59 )\n") == "1.3.7.18"
    assert (
        version_in("Active-image: flash://a.bin\n  Version: 2.5.0.83\nInactive-image: b\n  Version: 2.4")
        == "2.5.0.83"
    )
    inventory = "PID: SFP-1000-SX    VID: V01    SN: OPTIC1\n\nPID: SG350X-48P-K9   VID: V04   SN: UNIT1  \n"
    assert CHASSIS.search(inventory).groups() == ("SG350X-48P-K9", "UNIT1")


def test_the_lab_boots_a_real_configuration_and_the_unsaved_is_told_apart(real, lab, connect):
    switch = lab.add("cisco_smb", "edge", config=real["show running-config"])
    switch.config.children.insert(
        -1, Node("interface gigabitethernet1/1/40", [Node("flowcontrol on")], above=["!"])
    )
    switch.config.children.insert(15, Node("port jumbo-frame"))
    ports = connect(switch).read().port_by_name
    assert vlans(ports["gi1/1/26"]) == (20, (10, 30))
    views = (ports["gi1/1/40"].in_force, ports["gi1/1/40"].configured, ports["gi1/1/40"].saved)
    assert [(view.mtu, view.pause) for view in views] == [(1500, "both"), (9000, "both"), (1500, "off")]


def test_counters_are_those_of_the_ports_with_link(lab, clock, connect):
    [switch] = single_sided(lab, "cisco_smb", "linux").switches
    lab.damage_cable(switch, "te1/1/1")
    lab.set_load(0.8)
    clock.advance(90_061)
    connection = connect(switch)
    counters, counted = DRIVER.poll(connection.channel, connection.read()), switch.counters("te1/1/1")
    assert (list(counters.ports), counters.uptime_seconds, counters.problems) == (
        ["te1/1/1", "te1/1/2"],
        90_061,
        (),
    )
    assert counted("crc_errors") > 0
    assert counters.ports["te1/1/1"] == {
        **{name: counted(name) for name in ("rx_bytes", "tx_bytes", "crc_errors")},
        **dict.fromkeys(("rx_errors", "rx_pause", "tx_pause"), 0),
    }


def test_the_login_in_the_terminal_is_tried_once_and_declines_a_new_password(lab, connect):
    switch = lab.add("cisco_smb", "edge", password_expired=True)
    with pytest.raises(LoginRejected):
        connect(switch, password="wrong")
    with pytest.raises(LoginRejected, match="asks for a password"):
        connect(switch, password="two\nlines")
    assert connect(switch).read().hostname == "edge"
    assert (switch.logins, switch.writes) == ([("admin", False), ("admin", True)], [])
    with pytest.raises(PermissionDenied, match="enable"):
        connect(switch, username="monitor", password=switch.read_only_password, second_secret="")


def test_a_hang_up_after_the_password_counts_as_a_rejection(lab, access_to):
    switch = lab.add("cisco_smb", "edge")

    def hang_up(username, password):
        switch.logins.append((username, False))
        raise Disconnect

    switch.log_in = hang_up
    with pytest.raises(LoginRejected, match="no prompt after the password"):
        detect(access_to(switch))
    assert switch.logins == [("admin", False)]


def test_a_forced_change_of_password_is_not_called_a_rejection(lab, connect, monkeypatch):
    monkeypatch.setattr(SmallBusinessSession, "_welcome", lambda cli: cli.ask("Enter old password: ", print))
    with pytest.raises(PermissionDenied, match="changes its password first"):
        connect(lab.add("cisco_smb", "edge"))


class NoMethods(paramiko.ServerInterface):
    def get_allowed_auths(self, username):
        return ""

    def check_auth_none(self, username):
        return paramiko.AUTH_SUCCESSFUL


def test_a_server_that_offers_no_method_is_entered_with_none():
    key = paramiko.ECDSAKey.generate()

    def serve():
        server = paramiko.Transport(listener.accept()[0])
        server.add_server_key(key)
        server.start_server(server=NoMethods())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        host, port = listener.getsockname()
        access = Access(
            protocol="ssh", host=host, port=port, username="cisco", password="x", pin=key.fingerprint
        )
        with closing(ssh.log_in(access)) as transport:
            assert transport.is_authenticated()
