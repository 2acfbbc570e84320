"""Lab devices behind an SSH server that forwards only to them."""

import asyncio
import threading
from contextlib import closing

import asyncssh
import pytest
from django.urls import reverse

from core.access import PORTAL
from drivers.errors import Unreachable
from inventory import connections, credentials, devices, jump_hosts
from inventory.models import Credential, Device, Fabric, JumpHost
from tests.support import add_device, api_for, enrol, person, run_jobs


class Bastion(asyncssh.SSHServer):
    def __init__(self):
        self.key = asyncssh.generate_private_key("ssh-ed25519")
        self.password, self.passwords_seen, self.reachable, self.forwarded = "hop-secret", [], set(), set()

    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        self.passwords_seen.append(password)
        return password == self.password

    def connection_requested(self, dest_host, dest_port, orig_host, orig_port):
        self.forwarded.add(dest_port)
        return (dest_host, dest_port) in self.reachable


@pytest.fixture
def bastion():
    bastion, loop = Bastion(), asyncio.new_event_loop()

    async def listen():
        return await asyncssh.create_server(
            lambda: bastion, "127.0.0.2", 0, server_host_keys=[bastion.key], gss_host=None
        )

    server = loop.run_until_complete(listen())
    bastion.port = server.get_port()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield bastion
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    server.close()


@pytest.fixture
def jump(fabric, bastion, switch):
    """Unconfirmed, and named by the credential that the switch will get."""
    own = credentials.save(
        PORTAL, Credential(), {"fabric": fabric, "name": "hop", "username": "u", "password": "hop-secret"}
    )
    values = {
        "fabric": fabric,
        "name": "bastion",
        "address": "127.0.0.2",
        "port": bastion.port,
        "credential": own,
    }
    jump = jump_hosts.save(PORTAL, JumpHost(), values)
    login = {"name": f"nxos {switch.username}", "username": switch.username, "password": switch.password}
    credentials.save(PORTAL, Credential(), login | {"fabric": fabric, "jump_host": jump})
    bastion.reachable.add((switch.host, switch.port))
    return jump


def pin(jump, bastion):
    jump_hosts.save(PORTAL, jump, {"pin": bastion.key.get_fingerprint()})


def test_no_credential_goes_to_a_jump_host_until_an_admin_confirms_its_key(
    fabric, switch, bastion, jump, browser
):
    device, url = add_device(fabric, switch), f"/api/v1/jump-hosts/{jump.pk}/"
    for pinned in ("", f"SHA256:{'A' * 43}"):
        jump_hosts.save(PORTAL, jump, {"pin": pinned})
        devices.test_access(PORTAL, device)
        run_jobs()
        assert "Jump host failed" in browser.get(device.get_absolute_url()).text
    assert (bastion.passwords_seen, bastion.forwarded, device.endpoints.get().presented) == ([], set(), "")
    fingerprint = bastion.key.get_fingerprint()
    assert fingerprint in browser.get(reverse("jump_host_edit", args=[jump.pk])).text
    assert api_for(person("olga", "operator")).patch(url, {"pin": fingerprint}).status_code == 403
    api = api_for(person("local", "admin", fabric))
    assert api.patch(url, {"pin": fingerprint}).json()["pin"] == fingerprint
    assert api.patch(url, {"port": 2222, "pin": fingerprint}).json()["pin"] == ""


def test_devices_share_one_login_to_the_jump_host_and_keep_their_own_addresses(
    fabric, lab, switch, bastion, jump
):
    other = lab.add("nxos", "sw2")
    bastion.reachable.add((other.host, other.port))
    pin(jump, bastion)
    rows = enrol(fabric, [switch, other])
    assert (bastion.forwarded, set(bastion.passwords_seen)) == ({switch.port, other.port}, {"hop-secret"})
    with closing(connections.connect(rows["sw1"])) as first:
        logins = len(bastion.passwords_seen)
        with closing(connections.connect(rows["sw2"])) as second:
            assert (first.address, second.address) == (switch.host, other.host)
        bastion.reachable.clear()
        with pytest.raises(Unreachable, match=r"jump host \S+ could not connect"):
            connections.connect(rows["sw2"])
        assert "sw1" in first.run("show running-config").text
        assert len(bastion.passwords_seen) == logins


def test_a_jump_hosts_rejection_is_not_repeated_nor_held_against_the_devices_credential(
    fabric, switch, bastion, jump
):
    pin(jump, bastion)
    add_device(fabric, switch)
    bastion.password = "rotated"
    for _ in range(3):
        with pytest.raises(connections.JumpHostFailed, match="rejected"):
            connections.connect(Device.objects.get())
    assert bastion.passwords_seen == ["hop-secret"]
    assert list(Credential.objects.values_list("rejections", flat=True)) == [1, 0]


def test_a_jump_host_stays_within_its_fabric_and_is_one_hop(fabric, jump, api):
    other = Fabric.objects.create(name="Other")
    behind, host = jump.credentials.get(), {"name": "x", "address": "127.0.0.2"}
    replies = [
        api.post("/api/v1/jump-hosts/", host | {"fabric": other.pk, "credential": jump.credential_id}),
        api.post("/api/v1/jump-hosts/", host | {"fabric": fabric.pk, "credential": behind.pk}),
        api.post(
            "/api/v1/credentials/", {"fabric": other.pk, "name": "x", "password": "x", "jump_host": jump.pk}
        ),
        api.patch(f"/api/v1/credentials/{jump.credential_id}/", {"jump_host": jump.pk}),
    ]
    assert [list(each.json()["fields"]) for each in replies] == [["credential"]] * 2 + [["jump_host"]] * 2
    in_use = (f"jump-hosts/{jump.pk}", f"credentials/{jump.credential_id}", f"fabrics/{fabric.pk}")
    assert [api.delete(f"/api/v1/{each}/").status_code for each in in_use] == [409, 409, 204]
