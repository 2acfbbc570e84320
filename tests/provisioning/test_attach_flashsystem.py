"""The attach wizard against a FlashSystem that has nothing set up."""

from types import SimpleNamespace

import pytest

from lossless.checks import evaluate
from telemetry.snapshots import snapshot_of
from tests.provisioning.attaching import PORTALS, ArraySite


@pytest.mark.parametrize(
    ("switch", "host", "release", "protocol"),
    [
        ("nxos", "linux", "8.6.0.4", "nvme_rdma"),
        pytest.param("os9", "esxi", "8.6.0.4", "iser", marks=pytest.mark.full),
        pytest.param("eos", "linux", "8.3.1.9", "iser", marks=pytest.mark.full),
    ],
)
def test_a_host_gets_four_lossless_paths_that_last(lab, transactional_db, switch, host, release, protocol):
    array, server = lab.add("flashsystem", "array", release=release), lab.add(host, "h1")
    switches = [lab.add(switch, name) for name in ("sw-a", "sw-b")]
    for side, near in enumerate(switches):
        fars = [(array, f"node1/{3 + side}"), (array, f"node2/{3 + side}"), (server, server.data_ports[side])]
        for port, far in zip(near.data_ports, fars, strict=False):
            lab.cable(near, port, *far)
    site = ArraySite(
        lab, SimpleNamespace(array=array, devices=(*switches, array, server), sides=(), mtu=9000)
    )
    answers = site.answers(protocol=protocol, volumes=["vol0"], confirmed={})
    for side, path in enumerate(answers["paths"]):
        for node, end in enumerate(path["target"], 1):
            end["port"] = f"node{node}/{3 + side}"

    change = site.do(site.accept(site.propose(answers)), "apply")
    if host == "esxi":
        assert change["status"] == "waiting", change["message"]
        server.reboot()
        change = site.do(change, "resume")
    assert change["status"] == "applied", change["message"]
    for device in site.built.devices:
        device.reboot()
    site.read_again()
    assert (lab.live_paths(server), array.system.hosts["h1"].volumes) == (PORTALS, ["vol0"])
    view = array.port_view("node2/4")
    assert (view.pfc, view.storage_priority, view.mtu) == ({3}, 3, 9000)
    assert site.plan()["status"] == "no_change"
    assert [each.summary for each in evaluate(snapshot_of(site.fabric)).findings] == []
