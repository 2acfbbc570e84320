import asyncio
import os
import re
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress

import asyncssh
import pytest

from drivers.errors import IdentityError, LoginRejected, NoReply, PermissionDenied, Rejected, Unreachable
from drivers.redaction import redact
from drivers.transports import ssh, ssh_exec
from drivers.transports.ssh_cli import CliChannel, Dialect
from drivers.transports.ssh_exec import ExecChannel
from drivers.transports.ssh_socket import BufferedSocket
from lab.platforms.nxos import DEVICE as Nexus
from lab.session import Result, Session
from lab.ssh import SshServer

UNPAGED = Dialect(setup=("terminal length 0",))


class OldSwitch(Nexus):
    legacy_ssh = True


class ColourfulSession(Session):
    """Lands unprivileged, colours its prompt and asks before it acts."""

    mark, question = ">", ""

    def prompt(self):
        return self.question or f"\x1b[1mold [standalone: master] {self.mark}\x1b[0m "

    def run(self, line):
        asked, self.question = self.question, {"enable": "Password: ", "roce": "Type 'yes': "}.get(line, "")
        if asked == "Password: " and line == "open-sesame":
            self.mark = "#"
        return f"answered {line}" if asked == "Type 'yes': " else ""


class ColourfulSwitch(Nexus):
    def open_session(self, account):
        return ColourfulSession()


COLOURFUL = Dialect(
    prompt=re.compile(r"(?P<host>\S+) \[[^]]*\] [>#] "),
    enable="enable",
    confirmations={re.compile(r"Type 'yes': $"): "yes\n"},
)


class ShellHost(Nexus):
    def execute(self, command, account, stdin):
        if command != ssh_exec.SHELL:
            return Result("", stderr="sudo: a password is required\n", status=1)
        script = stdin()
        done = self.perform(
            script, "read", lambda: subprocess.run(["sh", "-s"], input=script, capture_output=True, text=True)
        )
        return Result(done.stdout, stderr=done.stderr, status=done.returncode)


# What sudo does with -S, -p and -n, noting each password that it is given.
SUDO = """#!/bin/sh
[ "$1" = -n ] && { shift; exec "$@"; }
prompt=$3; shift 3
[ -e "$0.nopasswd" ] && exec "$@"
for try in 1 2 3; do
    printf %s "$prompt" >&2
    read -r given || exit 1
    echo "$given" >>"$0.tried"
    [ "$given" = right ] && exec "$@"
    echo "Sorry, try again." >&2
done
exit 1
"""


class ProcessServer(SshServer):
    """Gives each command a real process, whose input and output flow while it runs."""

    async def _execute(self, process, command, account):
        pipe = subprocess.PIPE
        child = await asyncio.create_subprocess_shell(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
        )

        async def feed():
            with closing(child.stdin), suppress(asyncssh.Error):
                while typed := await process.stdin.read(4096):
                    child.stdin.write(typed.encode())

        feeding = asyncio.create_task(feed())
        while said := await child.stdout.read(4096):
            process.stdout.write(said.decode())
        process.exit(await child.wait())
        await feeding


class SudoHost(Nexus):
    async def serve(self, listener, identity):
        server = ProcessServer(self)
        await server.start(listener, identity)
        return server


@pytest.fixture
def sudo(tmp_path, monkeypatch):
    (tmp_path / "sudo").write_text(SUDO)
    (tmp_path / "sudo").chmod(0o700)
    (tmp_path / "sudo.tried").touch()
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path / "sudo"


@pytest.fixture
def switch(lab):
    return lab.add("nxos", "sw1")


@pytest.fixture
def channel(switch, access_to):
    with closing(CliChannel(access_to(switch), UNPAGED)) as opened:
        yield opened


def test_fetching_the_key_sends_no_credential(switch):
    assert re.fullmatch(r"SHA256:[A-Za-z0-9+/]{43}", ssh.presented_key(switch.host, switch.port))
    assert switch.logins == []


@pytest.mark.parametrize("pin", ["", "SHA256:another"])
def test_no_credential_is_sent_without_the_confirmed_key(switch, access_to, pin):
    with pytest.raises(IdentityError):
        CliChannel(access_to(switch, pin=pin), UNPAGED)
    assert switch.logins == []


def test_a_wrong_password_is_tried_once(switch, access_to):
    with pytest.raises(LoginRejected) as raised:
        CliChannel(access_to(switch, password="not-this-one"), UNPAGED)
    assert switch.logins == [("admin", False)]
    assert "not-this-one" not in str(raised.value)


def test_with_a_key_the_password_is_never_sent(switch, access_to):
    key = asyncssh.generate_private_key("ssh-ed25519")
    access = access_to(switch, private_key=key.export_private_key().decode())
    with pytest.raises(LoginRejected):
        CliChannel(access, UNPAGED)
    switch.authorized_keys.append(key.export_public_key().decode())
    CliChannel(access, UNPAGED).close()
    assert switch.logins == []


def test_a_private_key_that_is_not_one_is_a_login_failure(switch, access_to):
    with pytest.raises(LoginRejected, match="private key"):
        CliChannel(access_to(switch, private_key="-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n"), UNPAGED)


def test_a_dead_device_is_unreachable(lab, switch, access_to):
    access = access_to(switch)
    lab.kill(switch)
    with pytest.raises(Unreachable, match="Could not connect"):
        CliChannel(access, UNPAGED)


def test_a_silent_port_is_given_up_on_quietly(capfd):
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(Unreachable, match="handshake"):
        ssh.presented_key(*mute.getsockname(), timeout=0.1)
    assert capfd.readouterr().err == ""


def test_old_algorithms_need_permission(lab, access_to):
    old = lab.add(OldSwitch, "sx")
    with pytest.raises(Unreachable, match="only old SSH algorithms"):
        CliChannel(access_to(old, legacy_algorithms=False), UNPAGED)
    CliChannel(access_to(old), UNPAGED).close()
    assert old.logins == [("admin", True)]


def test_gcm_is_preferred_and_survives_new_keys(switch, access_to):
    with ssh.log_in(access_to(switch)) as transport:
        channel = CliChannel(access_to(switch), UNPAGED, transport=transport)
        transport.renegotiate_keys()
        assert (transport.remote_cipher, channel.run("show hostname").text) == (
            "aes128-gcm@openssh.com",
            "sw1\n",
        )


def test_a_socket_hands_out_what_arrived_in_pieces_then_times_out_then_ends():
    near, far = socket.socketpair()
    with BufferedSocket(fileno=near.detach()) as buffered, far:
        buffered.settimeout(0.001)
        far.sendall(b"abcde")
        assert [buffered.recv(size) for size in (2, 1, 9)] == [b"ab", b"c", b"de"]
        with pytest.raises(TimeoutError):
            buffered.recv(1)
        far.sendall(b"f")
        far.close()
        assert [buffered.recv(4), buffered.recv(4)] == [b"f", b""]


def test_a_reply_has_no_echo_or_prompt_and_takes_no_sleep(channel, monkeypatch):
    sleepers, sleep = [], time.sleep
    monkeypatch.setattr(
        time, "sleep", lambda seconds: (sleepers.append(threading.get_ident()), sleep(seconds))
    )
    assert {channel.run("show hostname").text.strip() for _ in range(50)} == {"sw1"}
    assert threading.get_ident() not in sleepers
    channel.run("configure terminal")
    assert channel.prompt == "sw1(config)# "


def test_a_paged_reply_is_read_to_its_end(switch, channel, access_to):
    with closing(CliChannel(access_to(switch), Dialect(setup=("terminal length 7",)))) as paged:
        assert paged.run("show interface").text == channel.run("show interface").text


@pytest.mark.parametrize("line", ["show version\nreload", "show version\rreload", "show \x1a", "show ?"])
def test_a_line_that_a_terminal_would_act_on_is_not_sent(switch, channel, line):
    sent = len(switch.commands)
    with pytest.raises(Rejected, match="one line"):
        channel.run(line)
    assert len(switch.commands) == sent


@pytest.mark.parametrize(("fault", "message"), [("hang", "No complete reply"), ("drop", "connection closed")])
def test_a_missing_reply_names_the_command_and_ends_the_channel(switch, channel, fault, message):
    getattr(switch.faults, fault)(kind="read")
    with pytest.raises(NoReply, match=f"{message}.*'show version'"):
        channel.run("show version", patience=0.01 if fault == "hang" else 1)
    with pytest.raises(NoReply):
        channel.run("show hostname")


def test_a_reply_over_the_cap_is_refused(channel, monkeypatch):
    monkeypatch.setattr(ssh, "MAX_REPLY_BYTES", 1000)
    with pytest.raises(NoReply, match="larger than"):
        channel.run("show interface")


def test_escapes_enable_and_confirmations(lab, access_to):
    switch = lab.add(ColourfulSwitch, "old")
    with pytest.raises(PermissionDenied, match="enable secret"):
        CliChannel(access_to(switch, second_secret="wrong"), COLOURFUL)
    with closing(CliChannel(access_to(switch, second_secret="open-sesame"), COLOURFUL)) as channel:
        assert channel.run("roce").text == "Type 'yes': yes\nanswered yes\n"


def test_a_script_gives_its_output_and_status(lab, access_to):
    with closing(ExecChannel(access_to(lab.add(ShellHost, "h1")))) as channel:
        assert channel.run("echo out\necho err >&2\nexit 3") == ("out\nerr\n", 3)
        with pytest.raises(PermissionDenied, match="may not use sudo"):
            channel.run("true", sudo=True)
        assert channel.run("true") == ("", 0)


@pytest.mark.parametrize(("asks", "tried"), [(True, "right\n"), (False, "")])
def test_the_sudo_secret_is_sent_only_when_asked_for(lab, access_to, sudo, asks, tried):
    if not asks:
        sudo.with_suffix(".nopasswd").touch()
    access = access_to(lab.add(SudoHost, "h1"), second_secret="right")
    with closing(ExecChannel(access, sudo=True)) as channel:
        assert channel.run("echo ran; exit 0") == ("ran\n", 0)
    assert sudo.with_suffix(".tried").read_text() == tried


def test_a_wrong_sudo_secret_is_tried_once(lab, access_to, sudo):
    access = access_to(lab.add(SudoHost, "h1"), second_secret="wrong")
    with closing(ExecChannel(access, sudo=True)) as channel:
        for _ in range(2):
            with pytest.raises(PermissionDenied, match="refused the stored secret"):
                channel.run("echo ran")
    assert sudo.with_suffix(".tried").read_text() == "wrong\n"


@pytest.mark.parametrize("fault", ["hang", "drop"])
def test_a_script_that_does_not_finish_gives_no_reply(lab, access_to, fault):
    host = lab.add(ShellHost, "h1")
    getattr(host.faults, fault)(kind="read")
    with closing(ExecChannel(access_to(host))) as channel, pytest.raises(NoReply, match="'true'"):
        channel.run("true", patience=0.01)


@pytest.mark.parametrize(
    "line",
    [
        "snmp-server user a network-admin auth md5 S3CRET priv aes-128 S3CRET localizedkey",
        "snmp-server user a v3 auth sha-256 S3CRET priv S3CRET",
        "username admin password 5 S3CRET  role network-admin",
        "enable secret sha512 S3CRET",
        'tacacs-server host 192.0.2.1 key 7 "S3CRET with spaces"',
        "snmp-server community S3CRET group network-operator",
        "snmp-server host 192.0.2.1 traps version 2c S3CRET",
        "snmp-server mib community-map S3CRET context x",
        "rmon event 1 log trap S3CRET description FATAL(1)",
        "  ip ospf message-digest-key 1 md5 3 S3CRET",
        "    authentication text S3CRET",
        '{"user": "a", "password": "S3CRET \\" S3CRET", "authKey": "S3CRET"}',
        "nvme connect --dhchap-secret=DHHC-1:00:S3CRET:",
        "copy scp://admin:S3CRET@192.0.2.1/x bootflash:",
        "root:$6$S3CRET$S3CRET:19000",
        "-----BEGIN RSA PRIVATE KEY-----\nS3CRET\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_every_secret_on_a_line_is_masked(line):
    masked = redact(f"before\n{line}\nafter")
    assert "S3CRET" not in masked
    assert re.fullmatch(r"before\n.*<redacted>.*\nafter", masked, re.DOTALL)


def test_ordinary_commands_are_not_masked():
    text = "priority-flow-control mode on\nsudo: a password is required\nno password strength-check"
    assert redact(text) == text
