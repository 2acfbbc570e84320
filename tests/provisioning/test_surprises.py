"""What the world may do to a change between its gate and its end."""

from datetime import timedelta

import pytest
from django import db
from django.utils import timezone

from core import jobs
from core.leases import Holder
from core.models import AuditRecord, Job, Lease
from drivers.errors import UnreadableOutput
from drivers.registry import DRIVERS
from inventory import connections, discovery
from inventory.models import Fabric
from lab import scenarios
from lossless.steps import Edit, Step
from provisioning.fleet import Fleet
from provisioning.running import runner
from tests.provisioning.site import sixty
from tests.provisioning.test_waves import during_waits

QUEUE = ("policy-map type queuing STORAGE_OUT", "class type queuing c-out-8q-q3")


def alter_reads(monkeypatch, platform, alter):
    read = DRIVERS[platform].read
    monkeypatch.setattr(DRIVERS[platform], "read", lambda channel: alter(read(channel)))


def stopped_after_side_a(site):
    site.lab.devices["sw-b"].faults.drop()
    change = site.run(**sixty(site))
    assert change["status"] == "interrupted"
    return change


def test_a_spare_path_that_fails_during_a_wave_stops_its_later_stages(site, monkeypatch, clock):
    change, lab = site.approved(**sixty(site)), site.lab
    read = Fleet.read

    def slow_read_back(fleet, names, change_id=None):
        snapshot = read(fleet, names, change_id=change_id)
        if names == ["sw-a"]:
            lab.unplug(lab.devices["h2"], "ens1f1np1")
            clock.advance(30)
        return snapshot

    monkeypatch.setattr(Fleet, "read", slow_read_back)
    change = site.do(change, "apply")
    assert (lab.outages, site.written_to(), change["status"]) == ([], ["sw-a"], "partly_applied")
    assert "h2 ens1f1np1 is down" in change["message"]


def test_a_window_that_closes_while_storage_recovers_starts_no_wave(cluster, monkeypatch, clock):
    site, health = cluster
    change, later = site.approved(**sixty(site)), timezone.now() + timedelta(minutes=10)
    site.built.hosts[0].faults.call(lambda: health.jobs.update(Repair="Running"))
    waits = []

    def repair():
        if health.jobs:
            waits.append(1)
        if len(waits) == 4:
            health.jobs.clear()
            monkeypatch.setattr(
                "provisioning.running.forward.timezone", type("Later", (), {"now": lambda: later})
            )

    during_waits(monkeypatch, clock, repair)
    change = site.do(change, "apply", window_end=later - timedelta(seconds=1))
    assert (change["status"], site.built.hosts[1].writes) == ("partly_applied", [])
    assert "window closed" in change["message"]


def test_an_undo_goes_one_node_at_a_time_behind_the_health_gate(cluster, monkeypatch, clock):
    site, health = cluster
    first, second, third = site.built.hosts
    third.faults.reject()
    second.faults.call(lambda: third.writes and health.jobs.update(Repair="Running")).forever = True
    written_while_repairing = []

    def repair():
        if health.jobs:
            written_while_repairing.append(len(first.writes))
            health.jobs.clear()

    during_waits(monkeypatch, clock, repair)
    assert site.run(**sixty(site))["status"] == "rolled_back"
    assert [count < len(first.writes) for count in written_while_repairing] == [True]


def test_an_undo_waits_for_one_side_to_link_again_before_the_other(site, monkeypatch, clock):
    start, lab = site.configurations(), site.lab
    switch = lab.devices["sw-b"]
    switch.faults.drop(matching="percent 60", after=True)
    change = site.run(**sixty(site))
    switch.faults.call(lambda: lab.unplug(switch, "Ethernet1/1"), matching="percent 50")
    during_waits(monkeypatch, clock, lambda: lab.plug_in(switch, "Ethernet1/1"))
    assert (site.do(change, "undo")["status"], site.configurations(), lab.outages) == (
        "rolled_back",
        start,
        [],
    )


def test_an_undo_spares_a_host_that_joined_after_the_change_stopped(lab, site_of):
    site = site_of(scenarios.dual_sided(lab, "nxos", "linux", lossless=True, hosts=3))
    path, whole = f"/api/v1/fabrics/{site.fabric.pk}/intent/", site.intent()

    def set_members(of):
        intent = site.intent()
        for network, full in zip(intent["networks"], whole["networks"], strict=True):
            network["members"] = [each for each in full["members"] if of(each)]
        assert site.operator.put(path, intent).status_code == 200

    set_members(lambda each: each["device"] != "h3" and each["port"] != "Ethernet1/3")
    change = site.do(stopped_after_side_a(site), "cancel")
    set_members(lambda each: True)
    lab.unplug(lab.devices["h3"], "ens1f1np1")
    change = site.do(change, "undo")
    assert (lab.outages, change["status"]) == ([], "partly_applied")
    assert "h3 ens1f1np1 is down" in change["message"]


def test_an_undo_is_not_sent_to_a_replacement(site, monkeypatch):
    change = stopped_after_side_a(site)
    alter_reads(monkeypatch, "nxos", lambda state: state.replace(serial=f"spare-{state.serial}"))
    written = len(site.lab.devices["sw-a"].writes)
    change = site.do(change, "undo")
    assert (change["status"], len(site.lab.devices["sw-a"].writes)) == ("partly_applied", written)
    assert "replaced or upgraded" in change["message"]


def test_an_undo_says_when_somebody_has_saved_the_change_meanwhile(site):
    change = stopped_after_side_a(site)
    with Fleet(site.fabric) as fleet:
        DRIVERS["nxos"].send(fleet.channel("sw-a"), "copy running-config startup-config")
    change = site.do(change, "undo")
    assert change["status"] == "rolled_back"
    assert "sw-a: Restored, but somebody saved it meanwhile" in change["message"]


def test_a_step_that_no_read_shows_is_still_undone(site, monkeypatch):
    plan = DRIVERS["nxos"].plan

    def with_unseen_step(state, wanted):
        edit = Edit(enter=("interface Ethernet1/9",), do=("description unseen",), undo=("no description",))
        step = Step(
            title="Label",
            opening=("configure terminal",),
            edits=(edit,),
            closing=("end",),
            can_read_back=False,
        )
        return plan(state, wanted).replace(steps=(step,))

    monkeypatch.setattr(DRIVERS["nxos"], "plan", with_unseen_step)
    start = site.configurations()
    site.lab.devices["sw-b"].faults.reject()
    change = site.do(site.approved(), "apply", acknowledge=["no_read_back"])
    assert (change["status"], site.configurations()) == ("rolled_back", start)
    assert "Check this on the device: Label" in change["message"]


def test_a_login_that_outlasts_the_lease_is_followed_by_no_line(site, monkeypatch):
    switch, connect, written = site.lab.devices["sw-a"], connections.connect, []
    switch.faults.reject(matching="percent 60")
    second = switch.faults.reject(matching="percent 50")

    def slow_connect(device):
        channel = connect(device)
        if device.name == "sw-a" and second.line:
            written.append(len(switch.commands))
            Lease.objects.update(expires_at=timezone.now())
        return channel

    monkeypatch.setattr(connections, "connect", slow_connect)
    site.post(site.approved(**sixty(site)), "apply")
    jobs.run(Job.objects.get(kind="run_change", status="queued").pk)
    assert written == [len(switch.commands)]


def test_cancelling_while_it_saves_leaves_a_change_that_can_be_resumed(site):
    change = site.approved(**sixty(site))

    def cancel():
        site.post(change, "cancel")
        db.connections.close_all()

    Fabric.objects.update(soak_seconds=0)
    site.lab.devices["sw-a"].faults.call(cancel, matching="copy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("provisioning.fleet.PARALLEL_DEVICES", 1)
        change = site.do(change, "apply")
    assert (change["status"], change["message"]) == ("partly_applied", "It was cancelled.")
    assert site.do(change, "resume")["status"] == "applied"


def test_a_save_that_cannot_be_read_back_is_not_called_verified(site, monkeypatch):
    change, switch = site.approved(**sixty(site)), site.lab.devices["sw-a"]
    fault = switch.faults.call(lambda: None, matching="copy")

    def without_saved(state):
        ports = tuple(port.replace(saved=None) for port in state.ports)
        return state.replace(saved_known=False, ports=ports) if fault.line else state

    alter_reads(monkeypatch, "nxos", without_saved)
    assert site.do(change, "apply")["status"] == "applied_unverified"


def test_a_node_that_is_put_back_during_the_run_is_not_reported_as_changed(cluster, monkeypatch):
    site, _ = cluster
    change, first = site.approved(**sixty(site)), {}

    def put_back(state):
        was = first.setdefault(state.serial, state)
        return was if state.hostname.lower() == "n1" and site.built.hosts[2].writes else state

    alter_reads(monkeypatch, "windows", put_back)
    change = site.do(change, "apply")
    assert (change["status"], change["devices"][0]["condition"]) == (
        "partly_applied",
        "As it was before the change.",
    )


def test_a_port_that_vanished_after_approval_makes_the_plan_stale(site, monkeypatch):
    change = site.approved(**sixty(site))
    alter_reads(
        monkeypatch,
        "nxos",
        lambda state: state.replace(ports=tuple(port for port in state.ports if port.name != "Ethernet1/2")),
    )
    change = site.do(change, "apply")
    assert (change["status"], site.writes()) == ("stale", [])
    assert "no longer reports Ethernet1/2" in change["message"]


def test_a_device_error_that_ends_the_job_frees_the_fabric(site, monkeypatch):
    def fail(*_):
        raise UnreadableOutput("That made no sense.")

    change = site.approved(**sixty(site))
    monkeypatch.setattr(runner, "_apply", fail)
    monkeypatch.setattr(DRIVERS["nxos"], "plan", fail)
    assert (site.do(change, "apply")["status"], Fabric.objects.get().active_change) == ("failed", None)
    assert site.plan()["status"] == "failed"


def test_planning_does_not_record_a_running_changes_writes_as_made_outside(site):
    assert Holder().acquire(discovery.write_lease(site.devices["sw-a"]))
    site.lab.devices["sw-a"].configure(*QUEUE, "bandwidth remaining percent 45")
    site.plan()
    assert not AuditRecord.objects.filter(action="device.changed_outside").exists()


def test_what_else_was_altered_during_a_manual_step_is_not_overwritten(site, monkeypatch):
    plan, switch = DRIVERS["nxos"].plan, site.lab.devices["sw-a"]

    def after_a_manual_step(state, wanted):
        planned = plan(state, wanted)
        return planned.replace(steps=(Step(title="Look at it", kind="manual"), *planned.steps))

    monkeypatch.setattr(DRIVERS["nxos"], "plan", after_a_manual_step)
    change = site.run(**sixty(site), scope={"devices": [site.devices["sw-a"].pk]})
    assert change["status"] == "waiting"
    switch.configure(*QUEUE, "bandwidth remaining percent 45")
    change = site.do(change, "resume")
    assert (change["status"], site.writes()) == ("partly_applied", [])
    assert "sw-a has been changed" in change["message"]
