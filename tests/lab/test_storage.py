from dataclasses import replace

import pytest

from lab.network import RECOVERY_SECONDS
from lab.scenarios import connect
from lab.storage import Login, LoginError, Portal
from tests.lab.bench import PlainHost

A = Login(protocol="nvme_rdma", initiator="h", address="192.0.2.12", name="t", loss_timeout_seconds=600)
B = replace(A, address="198.51.100.12")


class PlainTarget(PlainHost):
    role = "target"

    def portals(self):
        return [
            Portal(port=port, address=login.address, protocols=("nvme_rdma",), name="t", hosts={"h": ("v",)})
            for port, login in (("p1", A), ("p2", B))
        ]


@pytest.fixture
def fabric(lab):
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    built = connect(lab, switches, [lab.add(PlainHost, "h1"), lab.add(PlainTarget, "t1")])
    for login in (A, B):
        lab.world.storage.connect("h1", login)
    return built


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"address": "192.0.2.99"}, "unreachable"),
        ({"port": "p2"}, "unreachable"),
        ({"source": "198.51.100.11"}, "unreachable"),
        ({"protocol": "nvme_tcp"}, "refused"),
        ({"name": "other"}, "unknown_name"),
        ({"initiator": "stranger"}, "denied"),
    ],
)
def test_a_login_fails_with_its_reason(lab, fabric, wrong, reason):
    with pytest.raises(LoginError, match=reason):
        lab.world.storage.connect("h1", replace(A, **wrong))


def test_discovery_lists_only_what_admits_the_host(lab, fabric):
    assert [portal.address for portal in lab.world.storage.discover("h1", A)] == [A.address, B.address]
    assert lab.world.storage.discover("h1", replace(A, initiator="stranger")) == []


@pytest.mark.parametrize(("seconds", "back"), [(599, [A, B]), (600, [B])])
def test_a_path_returns_only_within_the_loss_timeout(lab, clock, fabric, seconds, back):
    lab.unplug(fabric.switches[0], "Ethernet1/1")
    assert lab.live_paths(fabric.hosts[0]) == [B.address]
    clock.advance(seconds)
    lab.plug_in(fabric.switches[0], "Ethernet1/1")
    assert [login for login, _ in lab.world.storage.sessions("t1")] == back


def test_losing_the_last_login_is_an_outage_although_a_port_still_works(lab, fabric):
    lab.world.storage.disconnect("h1", A)
    lab.unplug(fabric.switches[1], "Ethernet1/1")
    assert [outage.host for outage in lab.outages] == ["h1"]


def test_logins_outlive_a_reboot_of_the_target_but_not_of_the_host(lab, clock, fabric):
    host, target = fabric.hosts
    target.reboot()
    assert lab.live_paths(host) == []
    clock.advance(RECOVERY_SECONDS)
    assert lab.live_paths(host) == [A.address, B.address]
    host.reboot()
    assert lab.world.storage.logins("h1") == []
