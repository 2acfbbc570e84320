"""The order of a change, and what it proves before and after each wave."""

import re
from dataclasses import replace
from datetime import timedelta
from ipaddress import ip_network

from django import db
from django.utils import timezone

from core import jobs
from core.models import Job
from drivers.registry import DRIVERS
from inventory import fabrics
from inventory.models import Fabric
from lab import scenarios
from lossless.counters import Counters
from provisioning.models import Change, ProvenRelease
from provisioning.running import clock as run_clock
from provisioning.running import guard
from tests import support
from tests.provisioning.site import share, sixty


def places(change):
    """Each device's wave and stage, for its steps that configure."""
    found = {}
    for step in change["steps"]:
        if step["kind"] == "configure":
            found.setdefault(step["device_name"], []).append((step["wave"], step["stage"]))
    return {name: list(dict.fromkeys(each)) for name, each in found.items()}


def test_one_side_is_finished_before_the_other_begins_and_a_second_plan_is_empty(site):
    change = site.run(**sixty(site))
    assert change["status"] == "applied"
    assert [wave["title"] for wave in change["preview"]["waves"]] == ["Side A", "Side B", "Save"]
    lines = [
        (each.device, each.line)
        for each in site.writes()
        if "copy" not in each.line and "\n" not in each.line
    ]
    last_on_a = max(n for n, (device, line) in enumerate(lines) if device == "sw-a" or "-i ens1f0np0" in line)
    first_on_b = min(
        n for n, (device, line) in enumerate(lines) if device == "sw-b" or "-i ens1f1np1" in line
    )
    assert last_on_a < first_on_b
    assert (site.lab.outages, site.share_of(), site.plan()["status"]) == ([], 60, "no_change")
    assert all(device.running() == device.saved() for device in site.built.switches)


def test_switches_grow_before_hosts_and_hosts_shrink_before_switches(lab, site_of):
    site = site_of(scenarios.dual_sided(lab, "nxos", "linux", lossless=True, mtu=1500))
    grown = site.run(intent=site.intent(mtu=9000))
    assert places(grown)["sw-b"] == [(2, 1)]
    assert places(grown)["h1"][-1] == places(grown)["h2"][-1] == (2, 2)
    shrinking = places(site.do(grown, "revert"))
    assert (shrinking["h1"][0], shrinking["h2"][0], shrinking["sw-a"]) == ((1, 1), (1, 1), [(1, 2)])


def test_the_first_write_to_a_version_goes_to_one_device_and_is_verified_first(site):
    change = site.approved(**sixty(site))
    assert change["preview"]["waves"][0]["canaries"] == ["h1", "sw-a"]
    assert (places(change)["h1"][0], places(change)["h2"][0]) == ((1, 2), (1, 3))
    site.lab.devices["h1"].faults.ignore()
    assert site.do(change, "apply")["status"] == "rolled_back"
    assert site.lab.devices["h2"].writes == []
    assert not ProvenRelease.objects.filter(platform="linux").exists()

    assert site.run(**sixty(site))["status"] == "applied"
    later = site.plan(intent=site.intent(**share(55)))
    assert later["preview"]["waves"][0]["canaries"] == []
    assert places(later)["h1"] == places(later)["h2"]


def test_a_rejected_line_is_quoted_and_the_other_side_is_never_touched(site):
    start = site.configurations()
    site.lab.devices["sw-a"].faults.reject(matching="percent 60")
    change = site.run(**sixty(site))
    assert change["status"] == "rolled_back"
    assert "bandwidth remaining percent 60" in change["message"]
    assert change["message"].endswith("incompatibility. Every device is back as it was.")
    assert (site.written_to(), site.configurations(), site.share_of()) == (["sw-a"], start, 50)
    assert {each["name"]: each["condition"] for each in change["devices"]} == {
        "h1": "Untouched.",
        "h2": "Untouched.",
        "sw-a": "Restored.",
        "sw-b": "Untouched.",
    }


def test_a_host_whose_other_path_went_down_after_approval_stops_the_run_before_any_write(site):
    change = site.approved(**sixty(site))
    site.lab.unplug(site.lab.devices["h2"], "ens1f1np1")
    change = site.do(change, "apply")
    assert (change["status"], site.writes(), site.share_of()) == ("refused", [], 50)
    assert "h2 ens1f1np1 is down" in change["message"]
    assert Fabric.objects.get().active_change is None


def test_a_path_that_is_already_down_refuses_the_plan(site):
    site.lab.unplug(site.lab.devices["h2"], "ens1f1np1")
    change = site.plan(**sixty(site))
    assert change["status"] == "refused" and "Side A" in change["message"]
    assert site.post(change, "approve").status_code == 409


def test_a_side_that_cannot_be_read_proves_nothing(site):
    site.lab.devices["sw-a"].configure("interface Ethernet1/1", "mtu 9100")
    site.lab.kill(site.lab.devices["sw-b"])
    change = site.plan(**sixty(site), scope={"devices": [site.devices["sw-a"].pk]})
    assert change["status"] == "refused" and "sw-b could not be read" in change["message"]


def test_the_broken_side_is_mended_first(site):
    site.lab.devices["sw-b"].configure("interface Ethernet1/2", "mtu 1500")
    change = site.run(**sixty(site))
    assert [wave["title"] for wave in change["preview"]["waves"]] == ["Side B", "Side A", "Save"]
    assert (change["status"], site.lab.outages) == ("applied", [])


def test_two_sides_under_one_label_are_still_not_changed_together(site):
    intent = site.intent(**share(60))
    for network in intent["networks"]:
        network["side"] = "A"
    change = site.run(intent=intent)
    assert (change["status"], site.lab.outages) == ("applied", [])


def test_a_fabric_without_redundancy_needs_its_outage_acknowledged(lab, site_of):
    site = site_of(scenarios.single_sided(lab, "nxos", "linux", lossless=True))
    change = site.approved(**sixty(site))
    [risk] = change["preview"]["acknowledgements"]
    assert (risk["code"], risk["text"][:9]) == ("outage", "h1 and h2")
    refused = site.post(change, "apply")
    assert (refused.status_code, list(refused.json()["fields"]), site.writes()) == (400, ["acknowledge"], [])
    assert site.do(change, "apply", acknowledge=["outage"])["status"] == "applied"
    assert {outage.host for outage in lab.outages} == {"h1", "h2"}


def during_waits(monkeypatch, clock, event):
    """Have something happen whenever the runner waits."""

    def sleep(seconds):
        event()
        clock.advance(seconds)

    monkeypatch.setattr(run_clock, "sleep", sleep)


def test_drops_after_a_wave_undo_that_wave_and_leave_the_earlier_one(site, monkeypatch, clock):
    start, switch = site.configurations(), site.lab.devices["sw-b"]
    during_waits(
        monkeypatch, clock, lambda: switch.writes and site.lab.add_drops(switch, "Ethernet1/1", 5000)
    )
    change = site.run(**sixty(site))
    assert change["status"] == "partly_applied" and "sw-b Ethernet1/1 lost" in change["message"]
    assert switch.running() == start["sw-b"][0]
    assert site.lab.devices["sw-a"].running() != start["sw-a"][0]
    assert site.do(change, "undo")["status"] == "rolled_back"
    assert (site.configurations(), site.share_of(), site.lab.outages) == (start, 50, [])


def test_ports_whose_drops_could_not_be_watched_are_named(site, monkeypatch):
    monkeypatch.setattr(DRIVERS["linux"], "poll", lambda channel, state: Counters(ports={}))
    change = site.run(**sixty(site))
    assert change["status"] == "applied"
    assert "h1 ens1f0np0" in change["message"] and "sw-a" not in change["message"]


def test_drops_that_were_there_before_do_not_stop_the_change(site, monkeypatch, clock):
    during_waits(
        monkeypatch, clock, lambda: site.lab.add_drops(site.lab.devices["sw-b"], "Ethernet1/1", 5000)
    )
    assert site.run(**sixty(site))["status"] == "applied"


def test_a_path_lost_during_the_soak_undoes_the_wave(site, monkeypatch, clock):
    start, switch = site.configurations(), site.lab.devices["sw-a"]
    during_waits(monkeypatch, clock, lambda: switch.writes and site.lab.unplug(switch, "Ethernet1/2"))
    change = site.run(**sixty(site))
    assert change["status"] == "rolled_back" and "Paths did not come back" in change["message"]
    assert (site.configurations(), site.lab.devices["sw-b"].writes) == (start, [])


def test_a_host_wide_setting_goes_one_node_at_a_time_and_waits_for_storage(cluster, monkeypatch, clock):
    site, health = cluster
    nodes = site.built.hosts
    nodes[0].faults.call(lambda: health.jobs.update(Repair="Running"))
    written_while_repairing = []

    def repair():
        if health.jobs:
            written_while_repairing.append([node.name for node in nodes if node.writes])
            if len(written_while_repairing) == 10:
                health.jobs.clear()

    during_waits(monkeypatch, clock, repair)
    change = site.run(**sixty(site))
    assert change["status"] == "applied"
    assert [wave["title"] for wave in change["preview"]["waves"] if wave["kind"] == "node"] == [
        "n1",
        "n2",
        "n3",
    ]
    assert written_while_repairing == [["n1"]] * 10


def test_storage_that_does_not_recover_stops_the_change_until_it_is_resumed(cluster, monkeypatch):
    site, health = cluster
    monkeypatch.setattr(guard, "HEALTH_PATIENCE_SECONDS", 10)
    site.built.hosts[0].faults.call(lambda: health.virtual_disks.update(Volume01="Warning"))
    change = site.run(**sixty(site))
    assert change["status"] == "partly_applied" and "not healthy" in change["message"]
    assert site.built.hosts[1].writes == []
    health.virtual_disks["Volume01"] = "Healthy"
    assert site.do(change, "resume")["status"] == "applied"


def test_a_node_s_wave_reads_only_its_peers_yet_each_gate_has_fresh_reads(lab, site_of, monkeypatch):
    first = scenarios.dual_sided(lab, "nxos", "windows", lossless=True)
    sides = [(name, 300 + n, ip_network(f"10.9.{n}.0/24")) for n, name in enumerate("CD")]
    monkeypatch.setattr(scenarios, "_SIDES", sides)
    other = scenarios.dual_sided(lab, "nxos", "windows", lossless=True, prefix="x-")
    site = site_of(
        replace(first, hosts=first.hosts + other.hosts, sides=first.sides + other.sides), soak_seconds=0
    )
    change = site.approved(**sixty(site))
    first.hosts[0].faults.call(lambda: lab.kill(other.hosts[1]))
    change = site.do(change, "apply")
    assert (change["status"], change["message"].partition(".")[0]) == (
        "partly_applied",
        "x-h2 could not be read",
    )
    assert [bool(host.writes) for host in site.built.hosts] == [True, True, False, False]
    began, ended = first.hosts[0].writes[0].order, first.hosts[1].writes[-1].order
    assert {each.device for each in lab.commands if began < each.order < ended} == {
        each.name for each in (*first.devices, *other.switches)
    }


def test_a_run_asks_for_an_evaluation_only_as_it_begins_and_stops(site, monkeypatch):
    change, written_by_then = site.approved(**sixty(site)), set()
    monkeypatch.setattr(fabrics, "reevaluate", lambda _: written_by_then.add(len(site.writes())))
    assert site.do(change, "apply")["status"] == "applied"
    assert written_by_then == {0, len(site.writes())}


def test_sick_storage_refuses_a_change_before_any_write(cluster):
    site, health = cluster
    change = site.approved(**sixty(site))
    health.jobs["Repair"] = "Running"
    assert (site.do(change, "apply")["status"], site.writes()) == ("refused", [])


def test_a_plan_that_would_cause_a_critical_finding_is_refused(site):
    moved = [share(50)["classes"][0] | {"priority": 4}, share(50)["classes"][1]]
    half = site.plan(intent=site.intent(classes=moved), scope={"devices": [site.devices["sw-a"].pk]})
    assert half["status"] == "refused" and "critical finding" in half["message"]
    assert "critical" in {finding["severity"] for finding in half["preview"]["causes"]}
    site.lab.set_load(0.6)
    whole = site.run(intent=site.intent(classes=moved))
    assert (whole["status"], whole["preview"]["causes"], site.lab.outages) == ("applied", [], [])


def test_a_scheduled_change_waits_for_its_window_however_often_it_is_delivered(site):
    start = timezone.now() + timedelta(hours=5)
    change = site.do(
        site.approved(**sixty(site)), "apply", window_start=start, window_end=start + timedelta(hours=1)
    )
    job = Job.objects.filter(kind="run_change", status="queued").get()
    jobs.run(job.pk)
    assert (site.get(change)["status"], site.writes()) == ("scheduled", [])
    Job.objects.filter(pk=job.pk).update(not_before=timezone.now())
    support.run_jobs()
    assert site.get(change)["status"] == "applied"


def test_a_missed_window_writes_nothing(site):
    start = timezone.now() + timedelta(hours=5)
    change = site.do(
        site.approved(**sixty(site)), "apply", window_start=start, window_end=start + timedelta(hours=1)
    )
    Change.objects.filter(pk=change["id"]).update(window_end=timezone.now())
    Job.objects.filter(status="queued").update(not_before=timezone.now())
    support.run_jobs()
    assert (site.get(change)["status"], site.writes()) == ("refused", [])


def test_cancelling_stops_between_steps_and_undoes_the_wave_under_way(site):
    start, change = site.configurations(), site.approved(**sixty(site))

    def cancel():
        assert site.post(change, "cancel").status_code == 200
        db.connections.close_all()

    site.lab.devices["sw-a"].faults.call(cancel, matching="percent 60")
    change = site.do(change, "apply")
    assert (change["status"], site.written_to(), site.configurations()) == ("rolled_back", ["sw-a"], start)
    assert "cancelled" in change["message"]


def test_a_plan_takes_a_switch_s_ports_in_the_order_of_their_numbers(lab, site_of):
    site = site_of(scenarios.single_sided(lab, "nxos", "linux"))
    ports = [site.port("sw-a", f"Ethernet1/{number}") for number in (10, 2, 1)]
    site.operator.patch(
        f"/api/v1/networks/{site.fabric.networks.get().pk}/", {"ports": [port.pk for port in ports]}
    )
    change = site.plan()
    script = site.operator.get(f"/api/v1/changes/{change['id']}/script/", {"device": ports[0].device_id})
    named = dict.fromkeys(re.findall(r"interface Ethernet1/(\d+)", script.text))
    assert [*named] == ["1", "2", "10"]
