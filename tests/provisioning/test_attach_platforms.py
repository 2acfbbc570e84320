"""The attach wizard names no vendor, so it is run on other pairs of host and target."""

from types import SimpleNamespace

import pytest

from lab import leaf_spine
from lab.platforms.nvmet.target import SUBSYSTEM
from lab.storage import Login
from tests.provisioning.attaching import PORTALS, ArraySite

full = pytest.mark.full
OPTIONS = {"windows": {"initiators": ("iscsi",)}}
VOLUMES = {"flashsystem": "vol0", "nvmet": SUBSYSTEM}
TARGET_PORTS = {
    "flashsystem": [("node1/3", "node2/3"), ("node1/4", "node2/4")],
    "nvmet": [("ens1f0np0",), ("ens1f1np1",)],
}


@pytest.mark.parametrize(
    ("host", "target", "protocol", "profile"),
    [
        ("esxi", "flashsystem", "iser", "pfc_pcp"),
        pytest.param("linux", "nvmet", "nvme_rdma", "pfc_dscp", marks=full),
        pytest.param("linux", "flashsystem", "nvme_rdma", "pfc_pcp", marks=full),
        pytest.param("linux", "flashsystem", "iscsi", "tcp", marks=full),
        pytest.param("windows", "flashsystem", "iscsi", "tcp", marks=full),
        pytest.param("esxi", "flashsystem", "nvme_rdma", "pfc_pcp", marks=full),
    ],
)
def test_every_expected_path_is_live_and_outlives_a_reboot(
    lab, transactional_db, host, target, protocol, profile
):
    array, server = lab.add(target, "array"), lab.add(host, "h1", **OPTIONS.get(host, {}))
    switches = [lab.add("onyx", name) for name in ("sw-a", "sw-b")]
    for switch, own, ports in zip(switches, server.data_ports, TARGET_PORTS[target], strict=False):
        for near, far in zip(switch.data_ports, [(server, own), *((array, p) for p in ports)], strict=False):
            lab.cable(switch, near, *far)
    site = ArraySite(
        lab, SimpleNamespace(array=array, devices=(*switches, array, server), sides=(), mtu=9000)
    )
    answers = site.answers(protocol=protocol, profile=profile, volumes=[VOLUMES[target]])
    for path, ports in zip(answers["paths"], TARGET_PORTS[target], strict=True):
        path["target"] = [end | {"port": port} for end, port in zip(path["target"], ports, strict=False)]
    if profile == "pfc_pcp":
        assert "802.1p alone" in site.ask(answers | {"profile": "pfc_dscp"}).json()["fields"]["profile"][0]
    change = site.do(site.accept(site.propose(answers)), "apply")
    if target == "nvmet":
        assert (change["status"], "allowed_hosts" in change["message"]) == ("waiting", True)
        return
    while change["status"] == "waiting" and any(
        (step["kind"], step["status"]) == ("reboot", "waiting") for step in change["steps"]
    ):
        server.reboot()
        change = site.do(change, "resume")
    assert change["status"] in ("applied", "applied_unverified"), change["message"]
    server.reboot()
    site.read_again()
    expected = [end["address"].partition("/")[0] for path in answers["paths"] for end in path["target"]]
    assert lab.live_paths(server) == expected
    assert sum(live for live, _ in site.live()["h1"].values()) == len(expected)
    assert site.plan()["status"] == "no_change"


@full
def test_the_windows_client_joins_the_demo_fabric_without_disturbing_the_linux_one(lab, transactional_db):
    built = leaf_spine.media_fabric(lab)
    site = ArraySite(lab, SimpleNamespace(array=built.array, devices=built.devices, sides=(), mtu=9000))
    assert site.attach("render-01")["status"] == "applied_unverified"
    change = site.attach("edit-01", number=12, profile="RoCE with PFC by 802.1p")
    assert change["status"] == "waiting", change["message"]
    for portal in built.array.portals():
        if "nvme_rdma" in portal.protocols:
            login = Login(
                protocol="nvme_rdma", initiator="nqn.edit", address=portal.address, name=portal.name
            )
            built.windows.connect_by_hand(login)
    built.windows.reboot()
    assert site.do(change, "resume")["status"] == "applied_unverified"
    assert lab.live_paths(built.windows) == lab.live_paths(built.linux) == PORTALS
    assert "render-01" not in {outage.host for outage in lab.outages}
    assert site.plan()["status"] == "no_change"
