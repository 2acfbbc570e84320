"""The transport and the driver against Net-SNMP's own agent."""

import os
import shutil
import socket
import subprocess
from contextlib import closing

import pytest

from drivers.access import Access
from drivers.errors import LoginRejected, PermissionDenied, Unreachable
from drivers.platforms.snmp import DRIVER
from drivers.transports.identity import NO_KEY
from drivers.transports.snmp import SnmpChannel
from lossless.state import Neighbour

SNMPD = shutil.which("snmpd", path=f"{os.defpath}:/usr/sbin")
pytestmark = pytest.mark.skipif(not SNMPD, reason="snmpd is not installed")

AUTH, PRIV = "auth-secret-1", "priv-secret-2"
# As the portal's user name spells them, and as snmpd does.
USERS = {
    "plain": ("SHA", "AES"),
    "old:md5:des": ("MD5", "DES"),
    "strong:sha256:aes": ("SHA-256", "AES"),
    "long:SHA512:aes256": ("SHA-512", "AES-256"),
    "stretched:sha:aes192": ("SHA", "AES-192"),
}
PORTS = 60
FAILURES = {"wrongDigests": (1, 3, 6, 1, 6, 3, 15, 1, 1, 5), "unknownUsers": (1, 3, 6, 1, 6, 3, 15, 1, 1, 3)}


def configuration():
    """Its modules for the machine's own interfaces are left out, and a switch's rows put in their place."""
    yield from ("rocommunity open-sesame 127.0.0.1", "sysName edge-7", "sysDescr Test switch")
    for user, (authentication, privacy) in USERS.items():
        name = user.partition(":")[0]
        yield from (f"createUser {name} {authentication} {AUTH} {privacy} {PRIV}", f"rouser {name} priv")
    yield from (f"createUser signed SHA {AUTH}", "rouser signed auth")
    for index in range(1, PORTS + 1):
        yield f"override .1.3.6.1.2.1.2.2.1.3.{index} integer 6"
        yield f"override .1.3.6.1.2.1.31.1.1.1.1.{index} octet_str g{index}"
        yield f"override .1.3.6.1.2.1.10.7.10.1.3.{index} counter {index * 1000}"
    for column, value in {4: "integer 4", 5: "octet_str 0x02005e10ff01", 7: "octet_str eth0"}.items():
        yield f"override .1.0.8802.1.1.2.1.4.1.1.{column}.0.2.1 {value}"


@pytest.fixture(scope="module")
def reach(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snmpd")
    (folder / "agent.conf").write_text("\n".join(configuration()) + "\n")
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    modules = "system_mib,vacm_conf,usmConf,usmStats,override"
    with subprocess.Popen(
        [SNMPD, "-f", "-Le", "-r", "-C", "-c", folder / "agent.conf", "-I", modules, f"udp:127.0.0.1:{port}"],
        env={"SNMP_PERSISTENT_DIR": str(folder), "MIBS": ""},
        stderr=subprocess.PIPE,
        text=True,
    ) as agent:
        try:
            assert any(line.startswith("NET-SNMP version") for line in agent.stderr)
            yield lambda **login: Access(protocol="snmp", host="127.0.0.1", port=port, pin=NO_KEY, **login)
        finally:
            agent.kill()


@pytest.mark.parametrize(
    "login",
    [
        {"password": "open-sesame"},
        {"username": "signed", "password": AUTH},
        *({"username": user, "password": AUTH, "second_secret": PRIV} for user in USERS),
    ],
    ids=lambda login: login.get("username", "v2c"),
)
def test_each_kind_of_login_reads_and_polls(reach, login):
    with closing(DRIVER.connect(reach(**login))) as channel:
        assert DRIVER.recognises(channel)
        state = DRIVER.read(channel)
        counters = DRIVER.poll(channel, state)
    assert (state.hostname, state.model, state.problems) == ("edge-7", "Test switch", ())
    assert state.ports[1].neighbours == (Neighbour(chassis_id="02:00:5e:10:ff:01", port_id="eth0"),)
    assert state.ports[1].in_force.model_dump(exclude_none=True) == {}
    assert counters.ports == {f"g{index}": {"rx_pause": index * 1000} for index in range(1, PORTS + 1)}


def failed_logins(reach):
    with closing(SnmpChannel(reach(password="open-sesame"), FAILURES)) as channel:
        return sum(
            int(line.split()[-1]) for line in channel.run(f"get {' '.join(FAILURES)}").text.split("\n")[:-1]
        )


@pytest.mark.parametrize(
    ("username", "password", "attempts"),
    [
        ("plain", "not-the-secret", 1),
        ("nobody", AUTH, 1),
        ("strong", AUTH, 1),
        ("plain:sha3", AUTH, 0),
        ("plain", "short", 0),
    ],
)
def test_a_refused_v3_login_reaches_the_agent_at_most_once(reach, username, password, attempts):
    before = failed_logins(reach)
    with pytest.raises(LoginRejected) as refusal:
        DRIVER.connect(reach(username=username, password=password, second_secret=PRIV))
    assert failed_logins(reach) - before == attempts
    assert password not in str(refusal.value)


@pytest.mark.parametrize(
    ("login", "doubt"),
    [
        ({"password": "guess"}, "community"),
        ({"username": "plain", "password": AUTH, "second_secret": "not-the-secret"}, "privacy secret"),
    ],
)
def test_silence_names_the_secret_that_can_cause_it(reach, login, doubt):
    with pytest.raises(Unreachable, match=f"also silent to a wrong {doubt}"):
        DRIVER.connect(reach(**login, connect_seconds=0.6))


def test_a_user_who_must_encrypt_is_denied_without_the_privacy_secret(reach):
    with pytest.raises(PermissionDenied, match="security level"):
        DRIVER.connect(reach(username="plain", password=AUTH))
