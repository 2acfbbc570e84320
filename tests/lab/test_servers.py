import socket
from concurrent.futures import ThreadPoolExecutor

import paramiko
import pytest

from lab.lab import Lab
from lab.platforms.fseries.device import add_array
from tests.lab.bench import PlainHost, Shell, handshake, logged_in


def host_key(device):
    with handshake(device) as transport:
        return transport.get_remote_server_key().asbytes()


def test_a_shell_echoes_and_follows_modes(switch):
    shell = Shell(switch)
    assert shell.greeting.endswith("\r\n\rsw1# ")
    shell.send("conf t\r")
    assert shell.send("int e1/1\r\n") == "int e1/1\r\n\rsw1(config-if)# "


def test_output_is_paged_until_paging_is_turned_off(switch):
    shell = Shell(switch)
    assert shell.send("show running-config\n").count("\r\n") == 25
    assert "Ethernet1/10" in shell.send(" ")
    assert "mgmt0" not in shell.send("q")
    shell.send("terminal length 0\n")
    assert "mgmt0" in shell.send("show running-config\n")


def test_exec_carries_stdin_stderr_and_status(lab):
    with logged_in(lab.add(PlainHost, "h1")) as transport:
        channel = transport.open_session()
        channel.exec_command("shout")
        channel.sendall("quiet")
        channel.shutdown_write()
        replies = channel.makefile().read(), channel.makefile_stderr().read(), channel.recv_exit_status()
    assert replies == (b"QUIET", b"admin", 3)


def test_a_wrong_password_is_refused_and_recorded(switch):
    with handshake(switch) as transport, pytest.raises(paramiko.AuthenticationException):
        transport.auth_password("admin", switch.read_only_password)
    assert switch.logins == [("admin", False)]


def test_a_legacy_device_offers_only_old_algorithms(lab):
    old = lab.add(type("Old", (PlainHost,), {"legacy_ssh": True}), "old")
    with handshake(old) as transport:
        assert (transport.host_key_type, transport.local_mac) == ("ssh-rsa", "hmac-sha1")
    with pytest.raises(paramiko.SSHException, match="kex"):
        handshake(old, disabled_algorithms={"kex": ["diffie-hellman-group14-sha1"]})


def test_a_folder_keeps_ports_and_keys_across_restarts(tmp_path):
    seen = []
    for _ in range(2):
        with Lab(folder=tmp_path) as lab:
            device = lab.add("nxos", "sw1")
            seen.append((device.port, host_key(device)))
    assert seen[0] == seen[1]


def test_a_host_key_can_be_changed(lab, switch):
    before = host_key(switch)
    lab.change_host_key(switch)
    assert host_key(switch) != before


def test_a_dead_device_refuses_and_a_silent_one_says_nothing(lab, switch):
    lab.kill(switch)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((switch.host, switch.port))
    lab.silence(switch)
    with socket.create_connection((switch.host, switch.port), 0.05) as mute, pytest.raises(TimeoutError):
        mute.recv(1)
    lab.revive(switch)
    assert Shell(switch).send("show hostname\n") == "show hostname\r\nsw1\r\n\rsw1# "


@pytest.mark.parametrize(("after", "outcome"), [(False, "lost"), (True, "done")])
def test_a_dropped_connection_loses_the_lines_behind_it(switch, after, outcome):
    shell = Shell(switch)
    shell.send("configure\n")
    switch.faults.drop(after=after)
    with pytest.raises(EOFError):
        shell.send("vlan 10\nvlan 20\n")
    assert [(write.line, write.outcome) for write in switch.writes[1:]] == [("vlan 10", outcome)]
    assert ("vlan 1,10" in switch.running()) == after


@pytest.mark.parametrize("after", [False, True])
def test_a_hang_holds_one_connection_until_released(switch, after):
    shell = Shell(switch)
    shell.send("configure\n")
    hang = switch.faults.hang(matching="vlan", after=after)
    shell.channel.send("vlan 10\n")
    assert hang.struck.wait(10)
    assert ("vlan 1,10" in Shell(switch).send("show running-config | include vlan\n")) == after
    hang.release()
    assert shell.read().endswith("(config-vlan)# ")
    assert "vlan 1,10" in switch.running()


def test_closing_the_lab_abandons_a_hanging_line():
    with Lab() as lab:
        switch = lab.add("nxos", "sw1")
        hang = switch.faults.hang(2)
        shell = Shell(switch)
        shell.channel.send("configure\nvlan 10\n")
        assert hang.struck.wait(10)
    assert switch.writes[-1].outcome == "lost"


@pytest.mark.parametrize("platform", ["nxos", "linux", "windows"])
def test_a_device_can_die_fall_silent_and_come_back(lab, platform):
    device = lab.add(platform, "one")
    for fail in (lab.silence, lab.change_host_key, lab.kill):
        fail(device)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((device.host, device.port))
    lab.revive(device)
    socket.create_connection((device.host, device.port)).close()


def test_an_unknown_platform_is_named(lab):
    with pytest.raises(ValueError, match="no platform 'junos'"):
        lab.add("junos", "r1")


def test_a_command_runs_on_the_event_loop_only_when_nothing_can_make_it_wait(lab, switch):
    ran = []
    assert switch.run_at_once(lambda: ran.append("free"))
    with lab.world.lock, ThreadPoolExecutor(1) as other:
        assert not other.submit(switch.run_at_once, lambda: ran.append("locked")).result()
    switch.faults.hang()
    assert not switch.run_at_once(lambda: ran.append("armed"))
    switch.faults.clear()
    lab.silence(switch)
    assert not switch.run_at_once(lambda: ran.append("silent"))
    assert ran == ["free"]


def test_a_fault_of_an_array_keeps_its_second_controller_off_the_event_loop(lab):
    array = add_array(lab, "array")
    [second] = array.other_endpoints
    assert second.run_at_once(list)
    array.faults.hang()
    assert not second.run_at_once(list)
