"""Attaching a Linux host, and keeping its paths, through the portal."""

import pytest

from lab.network import RECOVERY_SECONDS
from lab.platforms.nvmet.target import SUBSYSTEM
from tests.drivers.attaching import PORTALS, host_and_target
from tests.provisioning.site import sixty
from tests.provisioning.test_drift_and_revert import open_findings, read_on_schedule


def attaching(site, **options):
    attachment = {"host": "h1", "target": "t1", "protocol": "nvme_rdma", "networks": ["A", "B"]}
    return {"intent": site.intent() | {"attachments": [attachment | options]}}


def codes(site):
    read_on_schedule()
    return [(each["code"], each["summary"]) for each in open_findings(site)]


@pytest.fixture
def ready(lab, site_of):
    built, host, target = host_and_target(lab)
    site = site_of(built, soak_seconds=0)
    site.settle()
    return site, host, target


def test_a_lost_path_blocks_the_other_side_until_its_finding_is_fixed(lab, clock, ready):
    site, host, _ = ready
    assert site.run(**attaching(site, loss_timeout_seconds=600))["status"] == "applied"
    lab.unplug(host, host.data_ports[0])
    clock.advance(15 * 60)
    lab.plug_in(host, host.data_ports[0])
    assert codes(site) == [("paths", "h1 has 1 of 2 expected paths to t1.")]

    written = len(site.writes())
    refused = site.plan(**sixty(site), scope={"devices": [site.devices["sw-b"].pk]})
    assert (refused["status"], len(site.writes())) == ("refused", written)
    assert "h1 has 1 of 2 expected paths to t1, and this would take the rest" in refused["message"]

    fixed = site.run(scope={"finding": open_findings(site)[0]["id"]})
    assert (fixed["status"], lab.live_paths(host), codes(site)) == ("applied", PORTALS, [])
    assert (site.run(**sixty(site))["status"], lab.outages) == ("applied", [])


def test_too_many_queues_is_explained_and_leaves_nothing_behind(lab, ready):
    site, host, _ = ready
    host.initiator.cpus = 128
    failed = site.run(**attaching(site))
    assert (failed["status"], lab.live_paths(host), codes(site)) == ("rolled_back", [], [])
    assert "Lower the attachment's I/O queues, starting at 8." in failed["message"]
    assert site.run(**attaching(site, io_queues=8))["status"] == "applied"


def test_logins_that_run_out_of_memory_regions_at_boot_are_blamed_on_the_queues(lab, clock, ready):
    site, host, _ = ready
    assert site.run(**attaching(site))["status"] == "applied"
    host.initiator.cpus = 128
    host.reboot()
    clock.advance(RECOVERY_SECONDS)
    assert codes(site) == [("paths", "h1 has 0 of 2 expected paths to t1.")]
    assert "Lower the attachment's I/O queues, starting at 8" in open_findings(site)[0]["fix"]
    assert site.run(**attaching(site, io_queues=8))["status"] == "applied"
    assert (codes(site), lab.live_paths(host)) == ([], PORTALS)


def test_the_operator_admits_the_host_and_a_revert_logs_it_out(lab, clock, ready):
    site, host, target = ready
    target.subsystems[SUBSYSTEM].allowed_hosts.clear()
    waiting = site.run(**attaching(site, volumes=[SUBSYSTEM]))
    assert (waiting["status"], host.initiator.nqn in waiting["message"]) == ("waiting", True)
    target.allow(host.initiator.nqn)
    done = site.do(waiting, "resume")
    assert done["status"] == "applied", done["message"]
    for device in site.built.devices:
        device.reboot()
    clock.advance(RECOVERY_SECONDS)
    assert (codes(site), lab.live_paths(host)) == ([], PORTALS)

    back = site.do(site.do(done, "revert"), "approve")
    assert site.post(back, "apply").status_code == 400
    back = site.do(back, "apply", acknowledge=["logs_out"])
    assert (back["status"], lab.live_paths(host)) == ("waiting", [])


@pytest.mark.parametrize(
    "fault", ["drop", *(pytest.param(each, marks=pytest.mark.full) for each in ("reject", "ignore"))]
)
def test_a_fault_on_the_second_path_ends_with_all_paths_or_none(lab, ready, fault):
    site, host, _ = ready
    change = site.approved(**attaching(site))
    getattr(host.faults, fault)(2, **({"after": True} if fault == "drop" else {}))
    change = site.do(change, "apply")
    if fault == "drop":
        assert (site.do(change, "resume")["status"], lab.live_paths(host)) == ("applied", PORTALS)
    else:
        assert (change["status"], lab.live_paths(host)) == ("rolled_back", [])
