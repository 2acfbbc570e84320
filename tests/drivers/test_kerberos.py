"""WinRM by Kerberos, with tickets from MIT's KDC on loopback and the lab's listener holding a keytab."""

import base64
import os
import shutil
import socket
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
import spnego

from drivers.access import Reply
from drivers.errors import LoginRejected, Unreachable
from drivers.transports.winrm import WinRmChannel
from lab.platforms.windows.device import WindowsHost
from lab.winrm import WinRmServer
from lab.winrm_auth import Login

pytestmark = pytest.mark.full
PASSWORD = "realm-secret"
CONFIGURATION = """
[libdefaults]
default_realm = LAB.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_uri_lookup = false
dns_canonicalize_hostname = false
qualify_shortname = ""
udp_preference_limit = 1
[kdcdefaults]
kdc_listen = 127.0.0.1:{port}
kdc_tcp_listen = 127.0.0.1:{port}
[realms]
LAB.TEST = {{
  kdc = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
[logging]
kdc = STDERR
"""


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    pytest.importorskip("gssapi")
    if not (shutil.which("krb5kdc") and shutil.which("kadmin.local")):
        pytest.skip("krb5-kdc and krb5-admin-server are not installed")
    folder = tmp_path_factory.mktemp("realm")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        (folder / "krb5.conf").write_text(CONFIGURATION.format(folder=folder, port=spare.getsockname()[1]))
    with pytest.MonkeyPatch.context() as patch:
        for name, file in {
            "_CONFIG": "krb5.conf",
            "_KDC_PROFILE": "krb5.conf",
            "_KTNAME": "keytab",
            "RCACHEDIR": "",
        }.items():
            patch.setenv(f"KRB5{name}", str(folder / file))
        subprocess.run(["kdb5_util", "create", "-s", "-P", "master"], check=True)
        for command in (
            f"addprinc +requires_preauth -pw {PASSWORD} ann",
            "addprinc -randkey HTTP/localhost",
            f"ktadd -k {os.environ['KRB5_KTNAME']} HTTP/localhost",
        ):
            subprocess.run(["kadmin.local", *command.split()], check=True)
        with subprocess.Popen(["krb5kdc", "-n"], stderr=subprocess.PIPE, text=True) as kdc:
            assert any("commencing operation" in line for line in kdc.stderr)
            yield
            kdc.terminate()


class EchoHost(WindowsHost):
    def run_script(self, script, account):
        return 0, script


class KerberosLogin(Login):
    def __init__(self, accounts, bindings):
        self._accounts, self.account, self.proof = accounts, None, b""
        self._context = spnego.server(protocol="kerberos", channel_bindings=bindings)

    def step(self, authorization):
        self.proof = self._context.step(base64.b64decode(authorization.removeprefix("Kerberos ")))
        self._accounts.logins.append((self._context.client_principal, True))
        self.account = self._accounts.account(self._accounts.username)


@pytest.fixture(params=["winrm_https", "winrm_http"])
def listener(request, realm, lab, access_to, monkeypatch):
    answer = WinRmServer._answer

    async def answer_with_proof(server, reader, login):
        status, header, body = await answer(server, reader, login)
        return (
            status,
            f"{header}\r\nWWW-Authenticate: Kerberos {base64.b64encode(login.proof).decode()}",
            body,
        )

    monkeypatch.setattr("lab.winrm.Login", KerberosLogin)
    monkeypatch.setattr(WinRmServer, "_answer", answer_with_proof)
    host = lab.add(EchoHost, "h1", protocol=request.param)
    return host, replace(
        access_to(host), host="localhost", username="ann@lab.test", password=PASSWORD, kerberos=True
    )


def test_a_ticket_logs_in_and_scripts_arrive_intact(listener):
    host, access = listener
    with closing(WinRmChannel(access)) as channel:
        for script in ("hostname", "Zürich 東京\r\n" * 20_000):
            assert channel.run(script) == Reply(script, 0)
    assert host.logins == [("ann@LAB.TEST", True)]


@pytest.mark.parametrize(
    ("wrong", "error"),
    [
        ({"password": "wrong"}, LoginRejected),
        ({"password": ""}, LoginRejected),
        ({"username": "nobody@lab.test"}, LoginRejected),
        ({"host": "127.0.0.1"}, Unreachable),
    ],
)
def test_only_a_verdict_on_the_account_is_a_rejection_and_none_falls_back_to_ntlm(listener, wrong, error):
    host, access = listener
    with pytest.raises(error):
        WinRmChannel(replace(access, **wrong))
    assert host.logins == []
