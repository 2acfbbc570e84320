"""Changes to ESXi hosts, whose QoS takes effect only at a reboot that takes both of their paths."""

from dataclasses import replace

import pytest

from lab import scenarios
from lab.network import RECOVERY_SECONDS
from lab.platforms.esxi.config import factory
from lab.wire import Lossless
from provisioning.running import guard
from tests.drivers.attaching import PORTALS

RISKS = ["outage", "management"]
NEW = "pfctx=0x08 pfcrx=0x08"


@pytest.fixture
def site(lab, site_of):
    """Two vSAN hosts without PFC, on switches that have it."""
    built = scenarios.dual_sided(lab, "nxos", "esxi", lossless=True)
    for host in built.hosts:
        with host.arranging():
            host.system.config.options["nmlx5_core"] = ""
            host.boot()
        host.join_vsan("cluster")
    return site_of(built, soak_seconds=0)


def options(site):
    """Each host's staged and loaded options."""
    return [
        (host.system.config.options["nmlx5_core"], host.system.loaded["nmlx5_core"])
        for host in site.built.hosts
    ]


def waits_for(change):
    assert change["status"] == "waiting", change["message"]
    return change["message"].partition(": Reboot")[0][-2:]


def reboot_and_continue(site, change, name):
    assert waits_for(change) == name
    site.lab.devices[name].reboot()
    return site.do(change, "resume")


def started(site, change=None):
    change = site.do(change, "approve") if change else site.approved()
    risks = [each["code"] for each in change["preview"]["acknowledgements"]]
    assert risks[:2] == RISKS
    return site.do(change, "apply", acknowledge=risks)


def test_hosts_are_rebooted_one_at_a_time_and_a_revert_does_the_same(site):
    start, change = site.configurations(), started(site)
    assert [wave["title"] for wave in change["preview"]["waves"]] == [
        "h1",
        "h2",
        "h1, by hand",
        "h2, by hand",
    ]
    change = site.do(change, "resume")
    assert (change["status"], options(site)) == ("waiting", [(NEW, ""), (NEW, "")])
    assert "h1 does not show the step as done: it still needs a reboot" in change["message"]
    site.lab.devices["h1"].reboot()
    change = site.do(change, "resume")
    assert options(site) == [(NEW, NEW), (NEW, "")]
    change = reboot_and_continue(site, change, "h2")
    assert (change["status"], site.plan()["status"]) == ("applied", "no_change")

    back = started(site, site.do(change, "revert"))
    assert options(site) == [("", NEW), ("", NEW)]
    back = reboot_and_continue(site, reboot_and_continue(site, back, "h1"), "h2")
    assert (back["status"], site.configurations()) == ("applied", start)
    assert {outage.cause for outage in site.lab.outages} == {"reboot"}


def test_the_next_reboot_is_not_asked_for_while_the_first_host_rebuilds(site, monkeypatch):
    monkeypatch.setattr(guard, "HEALTH_PATIENCE_SECONDS", 10)
    change = started(site)
    site.built.hosts[0].system.vsan_objects_rebuilding = 3
    change = reboot_and_continue(site, change, "h1")
    assert (change["status"], options(site)) == ("partly_applied", [(NEW, NEW), (NEW, "")])
    assert "Storage on h1 is not healthy: 3 vSAN objects" in change["message"]


def test_an_undo_needs_a_reboot_only_of_the_host_that_has_had_one(site, monkeypatch):
    monkeypatch.setattr(guard, "HEALTH_PATIENCE_SECONDS", 10)
    start = site.configurations()
    change = site.do(reboot_and_continue(site, started(site), "h1"), "undo")
    assert (waits_for(change), options(site)) == ("h1", [("", NEW), ("", "")])
    written = len(site.writes())
    change = site.do(change, "resume")
    assert (waits_for(change), len(site.writes())) == ("h1", written)
    site.built.hosts[1].system.vsan_objects_rebuilding = 1
    change = site.do(change, "resume")
    assert "h1 needs a reboot to finish the undo, but that is not safe yet." in change["message"]
    site.built.hosts[1].system.vsan_objects_rebuilding = 0
    change = reboot_and_continue(site, site.do(change, "resume"), "h1")
    assert (change["status"], site.configurations()) == ("rolled_back", start)


@pytest.mark.full
@pytest.mark.parametrize("fault", ["reject", "ignore"])
def test_a_failure_to_stage_on_the_second_host_is_rolled_back_with_no_reboot(site, fault):
    start = site.configurations()
    getattr(site.built.hosts[1].faults, fault)()
    change = started(site)
    assert (change["status"], site.configurations(), site.lab.outages) == ("rolled_back", start, [])


@pytest.mark.full
@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("verb", ["resume", "undo"])
def test_a_connection_lost_while_staging_is_resumed_or_undone(site, verb, after):
    site.built.hosts[1].faults.drop(after=after)
    change = started(site)
    assert change["status"] == "interrupted"
    staged, status = (NEW, "waiting") if verb == "resume" else ("", "rolled_back")
    assert (site.do(change, verb)["status"], options(site)) == (status, [(staged, "")] * 2)


@pytest.mark.parametrize("protocol", ["iser", pytest.param("nvme_rdma", marks=pytest.mark.full)])
def test_a_new_host_is_addressed_rebooted_and_attached_by_one_change_and_reverted(
    lab, clock, site_of, protocol
):
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    host, target = lab.add("esxi", "h1"), lab.add("flashsystem", "t1")
    built = scenarios.connect(lab, switches, [host, target], lossless=Lossless())
    with host.arranging():
        host.system.config = factory(host.system.nics)
        host.boot()
    without_host = tuple(replace(side, host_ports=side.host_ports[1:]) for side in built.sides)
    site, start = site_of(replace(built, sides=without_host), soak_seconds=0), host.running()
    intent = site.intent()
    for network, side in zip(intent["networks"], built.sides, strict=True):
        network["members"].append(
            {"device": "h1", "port": side.host_ports[0].port, "address": side.addresses[0]}
        )
    intent["attachments"] = [
        {"host": "h1", "target": "t1", "protocol": protocol, "volumes": ["vol0"], "networks": ["A", "B"]}
    ]

    def run(change):
        assert change["status"] == "planned", change["message"]
        risks = [each["code"] for each in change["preview"]["acknowledgements"]]
        change = site.do(site.do(change, "approve"), "apply", acknowledge=risks)
        change = reboot_and_continue(site, change, "h1")
        assert change["status"] == "applied", change["message"]
        return change

    change = run(site.plan(intent=intent))
    host.power_cut()
    clock.advance(RECOVERY_SECONDS)
    assert (lab.live_paths(host), site.plan()["status"]) == (PORTALS, "no_change")
    assert list(host.system.config.policies.values()) == ["VMW_PSP_RR"] * (protocol == "iser")
    run(site.do(change, "revert"))
    host.system.config.policies.clear()
    assert (lab.live_paths(host), host.running()) == ([], start)


def test_a_volume_mapped_to_a_host_that_is_logged_in_is_balanced_by_the_next_plan(lab, site_of):
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    host, target = lab.add("esxi", "h1"), lab.add("flashsystem", "t1")
    site = site_of(scenarios.connect(lab, switches, [host, target], lossless=Lossless()), soak_seconds=0)
    attachment = {"host": "h1", "target": "t1", "protocol": "iser", "networks": ["A", "B"]}
    for volumes in (["vol0"], ["vol0", "vol1"]):
        change = site.run(intent=site.intent() | {"attachments": [attachment | {"volumes": volumes}]})
        assert change["status"] == "applied", change["message"]
    assert "Path policy" in [limit["setting"] for limit in change["preview"]["limits"]]
    assert site.run()["status"] == "applied"
    assert list(host.system.config.policies.values()) == ["VMW_PSP_RR"] * 2
