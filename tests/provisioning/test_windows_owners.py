"""Changes to what a Windows cluster or a SET team decides."""

import pytest

from lab import scenarios
from lab.wire import Lossless
from provisioning.running import context
from telemetry.models import Finding
from tests import support
from tests.provisioning.site import sixty


@pytest.fixture
def managed(cluster, monkeypatch):
    monkeypatch.setattr(context, "SETTLE_POLL_SECONDS", 200)
    site, health = cluster
    for node in site.built.hosts:
        node.add_intent("storage")
    return site, health.intents["storage"]


def shares(site):
    return [node.machine.dcb.classes["SMB"].percent for node in site.built.hosts]


def test_network_atc_gets_one_override_which_every_node_is_seen_to_take_up(managed):
    site, intent = managed
    start = site.configurations()
    change = site.run(**sixty(site))
    assert change["status"] == "applied", change["message"]
    sent = [(node.name, each.line.split()[0]) for node in site.built.hosts for each in node.writes]
    assert (sent, shares(site), site.lab.outages) == ([("n1", "Set-NetIntent")], [60] * 3, [])
    assert "changes n1, n2 and n3 at the same time" in change["preview"]["notes"][0]
    back = site.do(site.do(site.do(change, "revert"), "approve"), "apply")
    assert (back["status"], intent.qos, site.configurations()) == ("applied", {}, start)


def test_an_override_that_fails_on_one_node_is_taken_back(managed):
    site, intent = managed
    start, sender = site.configurations(), site.built.hosts[0]
    sender.faults.call(lambda: intent.errors.update(n3="ConflictingTrafficClass"), matching="SMB 60")
    sender.faults.call(intent.errors.clear, matching=r"PolicyOverrides\)")
    change = site.run(**sixty(site))
    assert change["status"] == "rolled_back" and "n3 (ConflictingTrafficClass)" in change["message"]
    assert (intent.qos, site.configurations()) == ({}, start)


def test_an_override_is_refused_while_a_node_that_it_reaches_is_out_of_scope(managed):
    site, _ = managed
    change = site.plan(**sixty(site), scope={"devices": [site.devices["n1"].pk]})
    assert change["status"] == "refused" and "would also change n2 and n3" in change["message"]


def test_an_override_that_restarts_every_adapter_needs_the_outage_acknowledged(managed):
    site, _ = managed
    change = site.plan(intent=site.intent(mtu=4074))
    (risk,) = change["preview"]["acknowledgements"]
    assert (risk["code"], risk["text"].partition(" will")[0]) == ("outage", "n1, n2 and n3")


def test_the_finding_of_an_unpinned_vnic_is_fixed_by_mapping_it_to_its_side(lab, site_of):
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    nodes = [
        lab.add("windows", name, ports=("p1", "p2"), vnics={"a": "p1", "b": "p2"}) for name in ("n1", "n2")
    ]
    site = site_of(scenarios.connect(lab, switches, nodes, lossless=Lossless()))
    document = site.intent()
    for network in document["networks"]:
        for member in network["members"]:
            member["port"] = {"p1": "vEthernet (a)", "p2": "vEthernet (b)"}.get(
                member["port"], member["port"]
            )
    assert site.operator.put(f"/api/v1/fabrics/{site.fabric.pk}/intent/", document).status_code == 200
    start = nodes[0].running()
    with nodes[0].arranging():
        for vnic in ("vEthernet (a)", "vEthernet (b)"):
            nodes[0].machine.nics[vnic].virtual.pinned_to = None
    site.plan()
    support.run_jobs()
    finding = Finding.objects.get(code="vnic_unpinned", summary__contains="(b)")
    change = site.run(scope={"finding": finding.pk})
    assert (change["status"], lab.working_ports(nodes[0])) == ("applied", {"p1", "p2"}), change["message"]
    assert (site.run()["status"], nodes[0].running(), lab.outages) == ("applied", start, [])
