import base64
import socket
import threading
import time
from contextlib import closing, contextmanager, suppress

import pytest

from drivers.access import Access, Reply
from drivers.errors import IdentityError, LoginRejected, NoReply, PermissionDenied, Unreachable
from drivers.transports import winrm
from drivers.transports.winrm import WinRmChannel, presented_certificate
from lab.platforms.windows.device import WindowsHost
from lab.winrm_auth import Login
from lab.winrm_shell import Output

WRITE = "Enable-NetQosFlowControl -Priority 3"


class EchoHost(WindowsHost):
    def run_script(self, script, account):
        return 0, script


@pytest.fixture(params=["winrm_https", "winrm_http"])
def protocol(request):
    return request.param


@pytest.fixture
def host(lab, protocol):
    return lab.add("windows", "h1", protocol=protocol)


@pytest.fixture
def open_channel(lab, access_to):
    opened = []

    def open_channel(device, **changes):
        opened.append(WinRmChannel(access_to(device, **changes)))
        return opened[-1]

    yield open_channel
    for channel in opened:
        channel.close()


@contextmanager
def plain_server(answer):
    """A loopback server that hands its first connection to `answer`. Yields the access to it."""

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65536)
            answer(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        port = listener.getsockname()[1]
        yield Access(
            protocol="winrm_http",
            host="127.0.0.1",
            port=port,
            username="u",
            password="p",
            connect_seconds=0.4,
        )
        thread.join()


@pytest.mark.parametrize("length", [1, 20_000])
def test_text_of_any_length_and_script_arrives_intact(lab, protocol, open_channel, length):
    script = "Zürich \u2019東京\u2019 😀\r\n" * length
    assert open_channel(lab.add(EchoHost, "h1", protocol=protocol)).run(script) == Reply(script, 0)


def test_a_script_costs_two_messages_and_no_new_login(host, open_channel):
    channel = open_channel(host)
    # The first reply also brings a progress record on stderr.
    assert [channel.run(WRITE), channel.run(WRITE)] == [Reply("", 0), Reply("", 0)]
    host.winrm.service.actions.clear()
    channel.run(WRITE)
    assert (host.winrm.service.actions, host.logins) == (["Send", "Receive"], [("Administrator", True)])


def test_closing_leaves_no_shell_behind(host, open_channel):
    open_channel(host).close()
    assert host.winrm.service.shells == {}


def test_the_shell_is_found_again_after_windows_drops_an_idle_connection(host, open_channel):
    channel = open_channel(host)
    host.winrm.expire_idle_connections()
    assert channel.run(WRITE) == Reply("", 0)
    assert (host.winrm.service.actions.count("Create"), len(host.writes)) == (1, 1)


@pytest.mark.parametrize("pin", ["", "SHA256:" + "0" * 64])
def test_no_credential_is_sent_without_the_right_pin(lab, open_channel, pin):
    host = lab.add("windows", "h1")
    with pytest.raises(IdentityError, match=presented_certificate(host.host, host.port, timeout=5)):
        open_channel(host, pin=pin)
    assert host.logins == []


def test_the_pin_is_checked_again_on_reconnecting(lab, open_channel):
    host = lab.add("windows", "h1")
    channel = open_channel(host)
    host.winrm.expire_idle_connections()
    lab.change_host_key(host)
    with pytest.raises(IdentityError):
        channel.run(WRITE)
    assert host.logins == [("Administrator", True)]


@pytest.mark.parametrize("username", ["Administrator", "CORP\\Administrator", "nobody"])
def test_a_wrong_login_is_tried_once(host, open_channel, username):
    with pytest.raises(LoginRejected) as raised:
        open_channel(host, username=username, password="not-the-password")
    assert [accepted for _, accepted in host.logins] == [False]
    assert "not-the-password" not in str(raised.value)


def test_a_password_that_changes_meanwhile_is_tried_once(host, open_channel):
    channel = open_channel(host)
    host.password = "rotated"
    host.winrm.expire_idle_connections()
    with pytest.raises(LoginRejected):
        channel.run(WRITE)
    channel.close()
    assert [accepted for _, accepted in host.logins] == [True, False]


def test_each_host_has_its_own_accounts(lab, open_channel):
    one, other = lab.add("windows", "h1"), lab.add("windows", "h2")
    other.password = "another"
    assert open_channel(other, username="CORP\\Administrator").run(WRITE).status == 0
    with pytest.raises(LoginRejected):
        open_channel(one, password="another")


def test_an_account_without_a_shell_lacks_permission(host, open_channel):
    host.only_admins_get_a_shell = True
    with pytest.raises(PermissionDenied):
        open_channel(host, username=host.read_only_username, password=host.read_only_password)


@pytest.mark.parametrize("trouble", ["kill", "silence"])
def test_a_dead_or_silent_host_is_unreachable(lab, host, access_to, trouble):
    access = access_to(host, connect_seconds=0.1)
    getattr(lab, trouble)(host)
    with pytest.raises(Unreachable):
        WinRmChannel(access)


def test_the_wrong_protocol_for_a_port_is_unreachable(lab, open_channel):
    with pytest.raises(Unreachable):
        open_channel(lab.add("windows", "h1"), protocol="winrm_http")


def test_a_hanging_script_ends_at_the_deadline_and_spoils_the_channel(host, open_channel):
    channel = open_channel(host, reply_seconds=0.2)
    hang = host.faults.hang()
    with pytest.raises(NoReply, match=r"within 0\.2 s"):
        channel.run(WRITE)
    hang.release()
    with pytest.raises(NoReply, match="was lost"):
        channel.run(WRITE)
    assert len(host.writes) == 1


def test_a_script_that_outlasts_one_receive_is_waited_for(lab, open_channel, monkeypatch):
    monkeypatch.setattr(winrm, "_LONGEST_RECEIVE_SECONDS", 0.01)
    host = lab.add("windows", "h1")
    channel = open_channel(host)
    hang = host.faults.hang()

    class Releasing(list):
        def append(self, action):
            super().append(action)
            if self.count("Receive") == 3:
                hang.release()

    host.winrm.service.actions = actions = Releasing()
    assert channel.run(WRITE) == Reply("", 0)
    assert actions[:4] == ["Send", "Receive", "Receive", "Receive"]


@pytest.mark.parametrize("after", [False, True])
def test_a_dropped_connection_is_no_reply_and_nothing_is_sent_again(host, open_channel, after):
    channel = open_channel(host)
    host.faults.drop(after=after)
    with pytest.raises(NoReply):
        channel.run(WRITE)
    assert [command.outcome for command in host.writes] == ["done" if after else "lost"]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (Output(b"x" * 5_000_000), "over 4 MB"),
        (Output(stderr=b"blocked by policy", exit_code=1), "status 1. blocked by policy"),
    ],
    ids=["endless", "ended"],
)
def test_powershell_that_misbehaves_is_no_reply(lab, open_channel, output, message):
    host = lab.add("windows", "h1")
    host.start_program = lambda *_: lambda _: output
    with pytest.raises(NoReply, match=message):
        open_channel(host).run(WRITE)


def test_over_http_a_reply_that_is_not_sealed_is_refused(lab, open_channel, monkeypatch):
    channel = open_channel(lab.add("windows", "h1", protocol="winrm_http"))
    monkeypatch.setattr(Login, "seal", lambda _, message: message)
    with pytest.raises(NoReply):
        channel.run(WRITE)


def test_over_http_the_script_is_not_on_the_wire(lab, open_channel, monkeypatch):
    bodies, unseal = [], Login.unseal
    monkeypatch.setattr(Login, "unseal", lambda self, body: bodies.append(body) or unseal(self, body))
    open_channel(lab.add("windows", "h1", protocol="winrm_http")).run(WRITE)
    encoded = base64.b64encode(base64.b64encode(WRITE.encode()))
    assert len(bodies) >= 4
    assert [body for body in bodies if b"Envelope" in body or encoded in body] == []


def test_proxies_in_the_environment_are_ignored(lab, host, open_channel, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert open_channel(host).run(WRITE).status == 0


def test_a_redirect_is_not_followed(lab):
    elsewhere = lab.add("windows", "h1", protocol="winrm_http")
    location = f"http://127.0.0.1:{elsewhere.port}/wsman"
    redirect = f"HTTP/1.1 307 Moved\r\nLocation: {location}\r\nContent-Length: 0\r\n\r\n"
    with (
        plain_server(lambda to: to.sendall(redirect.encode())) as access,
        pytest.raises(Unreachable, match="307"),
    ):
        WinRmChannel(access)
    assert elsewhere.logins == []


def test_a_listener_without_ntlm_is_told_from_a_wrong_password():
    refusal = b"HTTP/1.1 401 No\r\nWWW-Authenticate: Kerberos\r\nContent-Length: 0\r\n\r\n"
    with (
        plain_server(lambda to: to.sendall(refusal)) as access,
        pytest.raises(PermissionDenied, match="NTLM"),
    ):
        WinRmChannel(access)


def test_a_trickle_of_bytes_does_not_extend_the_deadline():
    def trickle(connection):
        connection.sendall(b"HTTP/1.1 401 No\r\nContent-Length: 1000\r\n\r\n")
        connection.settimeout(0.02)
        while True:
            connection.sendall(b"x")
            with suppress(TimeoutError):
                connection.recv(1)

    started = time.monotonic()
    with (
        plain_server(trickle) as access,
        pytest.raises(Unreachable, match="within"),
        closing(WinRmChannel(access)),
    ):
        pass
    assert time.monotonic() - started < 5
