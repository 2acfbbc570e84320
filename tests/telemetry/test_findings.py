from datetime import timedelta

import pytest
from django.utils import timezone

from core.access import PORTAL
from core.models import Job
from drivers.errors import Unreachable
from inventory import devices, discovery, intents, ports
from inventory.models import Device, Fabric, Port
from lossless.intent import Intent
from telemetry import evaluator, health, snapshots, triage
from telemetry.models import DeviceResults, Evaluation, Finding
from tests.estate import undone
from tests.support import run_jobs

PFC = [("pfc", "sw-a e1")]
CRC = [("link_errors", "sw-a e1")]
FEW_ERRORS = {"sw-a e1": {"crc_errors": 30}}
MANY_ERRORS = {"sw-a e1": {"crc_errors": 3000}}


def hold(rig, change_id):
    Fabric.objects.filter(pk=rig.fabric.pk).update(active_change=change_id)


def test_a_finding_persists_as_one_row_and_resolves_at_the_first_good_read(rig, finding):
    assert (finding.port, finding.fix_ports, finding.affected) == (
        rig.port("sw-a e1"),
        [["sw-a", "e1"]],
        ["h1"],
    )
    rig.clock.advance(60)
    rig.read()
    finding.refresh_from_db()
    assert (rig.fabric.findings.count(), finding.read_at - finding.opened_at) == (1, timedelta(seconds=60))
    rig.design.set("sw-a e1", pfc_priorities=(3,))
    rig.read()
    finding.refresh_from_db()
    assert (finding.state, finding.resolved_at) == ("resolved", timezone.now())


def test_a_finding_stays_open_while_its_device_is_unreadable(rig, finding):
    discovery.note_failure(finding.device, Unreachable("No answer."))
    rig.evaluate()
    finding.refresh_from_db()
    assert rig.open() == [*PFC, ("unreadable", "sw-a")]
    assert finding.unconfirmed == "sw-a could not be read."


def test_a_finding_stays_open_while_its_setting_is_unknown(rig, finding):
    rig.design.set("sw-a e1", pfc_priorities=None)
    rig.read()
    assert rig.open() == PFC


def test_a_finding_resolves_when_its_port_leaves_every_network(rig, finding):
    intents.revise(PORTAL, rig.fabric, Intent())
    rig.evaluate()
    assert (rig.open(), rig.health().status) == ([], "unknown")


def test_a_mild_symptom_needs_two_readings_however_often_one_is_judged(rig):
    rig.poll()
    rig.poll(FEW_ERRORS)
    rig.evaluate()
    assert (rig.open(), rig.health().status) == ([], "unknown")
    rig.poll()
    rig.poll(FEW_ERRORS)
    assert rig.open() == CRC


def test_one_mild_reading_is_forgotten(rig):
    for rises in (None, FEW_ERRORS, None, None, None, None, FEW_ERRORS):
        rig.poll(rises)
    assert rig.open() == []


def test_a_symptom_that_comes_and_goes_is_one_finding_until_four_clean_intervals(rig):
    for rises in (None, MANY_ERRORS, None, FEW_ERRORS, None, None, None):
        rig.poll(rises)
    assert list(rig.fabric.findings.values_list("state", "severity")) == [("open", "critical")]
    rig.poll()
    assert list(rig.fabric.findings.values_list("state", flat=True)) == ["resolved"]


@pytest.mark.parametrize("still_polled", [["h1"], ["nothing"]])
def test_a_symptom_is_not_resolved_by_the_lack_of_counters(rig, still_polled):
    rig.poll(), rig.poll(MANY_ERRORS)
    for _ in range(3):
        rig.poll(seconds=100, only=still_polled)
    assert list(rig.fabric.findings.values_list("state", "unconfirmed")) == [
        ("open", "sw-a has no recent counters.")
    ]


def test_drops_from_before_a_fix_open_no_finding_but_later_ones_do(rig, finding):
    drops = {"sw-a e1": {"tx_drops.3": 3000}}
    rig.poll(), rig.poll(drops)
    rig.clock.advance(10)
    rig.design.set("sw-a e1", pfc_priorities=(3,))
    rig.read()
    rig.poll(drops, seconds=20)
    assert rig.open() == []
    rig.poll()
    assert rig.health().status == "healthy"
    rig.poll(drops)
    assert rig.open() == [("lossless_drops", "sw-a e1")]


@pytest.mark.parametrize(("change", "seconds"), [(None, 1), (7, 900)], ids=["it ends", "it stalls"])
def test_a_running_change_holds_new_findings_back_for_a_time(rig, change, seconds):
    hold(rig, 7)
    rig.design.set("sw-a e1", pfc_priorities=())
    rig.read()
    assert (rig.open(), rig.health().status) == ([], "unknown")
    hold(rig, change)
    rig.clock.advance(seconds)
    rig.evaluate()
    assert rig.open() == PFC


def test_health_needs_counters_and_an_evaluator_that_runs(rig):
    assert rig.health().status == "unknown"
    rig.poll(), rig.poll()
    assert (rig.health().status, rig.health().doubt) == ("healthy", "")
    rig.clock.advance(181)
    switch = rig.device("sw-a")
    assert (rig.health().status, rig.health().doubt) == ("unknown", health.STALE)
    assert health.of_devices([switch])[switch.pk].status == "unknown"
    assert {result.outcome for result in health.results_of(switch.results)} == {"not_checked"}


def test_evaluations_follow_polls_once_an_interval_and_otherwise_each_minute(rig):
    def asked_after(seconds, *, polled):
        rig.poll(seconds=seconds, evaluate=False) if polled else rig.clock.advance(seconds)
        evaluator.request_due()
        asked = Job.objects.filter(status="queued").exists()
        run_jobs()
        return asked

    run_jobs()
    assert [asked_after(10, polled=True) for _ in range(6)] == [False, False, True] * 2
    assert [asked_after(30, polled=False) for _ in range(7)][3:] == [True, False] * 2


@pytest.mark.parametrize("state", ["accepted", "maintenance"])
def test_a_finding_that_was_set_aside_returns_when_the_time_is_up(rig, finding, state):
    period = {"reason": "Waiting for a window.", "until": timezone.now() + timedelta(minutes=5)}
    if state == "accepted":
        triage.accept(PORTAL, finding, **period)
    else:
        triage.start_maintenance(PORTAL, finding.device, **period)
    rig.evaluate()
    assert (rig.fabric.findings.get().state, rig.health().critical, rig.health().set_aside) == (state, 0, 1)
    rig.clock.advance(300)
    rig.evaluate()
    assert rig.open() == PFC


def test_an_accepted_finding_returns_when_it_turns_critical(rig):
    rig.poll(), rig.poll(FEW_ERRORS), rig.poll(FEW_ERRORS)
    triage.accept(
        PORTAL, rig.fabric.findings.get(), reason="Minor.", until=timezone.now() + timedelta(days=1)
    )
    rig.poll(MANY_ERRORS)
    assert rig.open() == CRC


def test_a_host_is_not_healthy_while_a_fault_on_its_switch_port_affects_it(rig, finding):
    devices = [rig.device(name) for name in ("h1", "h2", "sw-a")]
    assert [each.critical for each in health.as_felt_by_each(devices).values()] == [1, 0, 1]
    assert [health.as_felt_by(each).critical for each in devices] == [1, 0, 1]
    assert health.as_felt_by_each(devices[:1])[devices[0].pk].critical == 1
    triage.accept(PORTAL, finding, reason="Known.", until=timezone.now() + timedelta(days=1))
    felt = health.as_felt_by_each(devices).values()
    assert [(each.critical, each.set_aside) for each in felt] == [(0, 0), (0, 0), (0, 1)]


@pytest.mark.parametrize("polled", [False, True])
def test_added_devices_are_judged_alone_as_a_whole_evaluation_would(rig, finding, monkeypatch, polled):
    def stored():
        return [list(rows.objects.order_by("pk").values()) for rows in (Finding, DeviceResults, Evaluation)]

    if polled:
        rig.poll()
        rig.poll()
    Job.objects.all().delete()
    rows = [{"name": "new", "platform": "linux"}, {"name": "panel", "managed": False}]
    devices.save_many(PORTAL, [(Device(), {"fabric": rig.fabric} | each) for each in rows])
    with undone():
        rig.evaluate()
        whole = stored()
    monkeypatch.delattr("inventory.snapshots.snapshot_of")
    run_jobs()
    evaluator.evaluate_added(rig.fabric)
    alone = stored()
    for row in (*alone[0], *whole[0]):
        del row["id"]
    assert (alone, rig.open()) == (whole, [*PFC, ("unreadable", "new")])


def test_an_added_device_that_has_a_cable_is_left_to_the_whole_evaluation(rig):
    new = devices.save(PORTAL, Device(), {"fabric": rig.fabric, "name": "new", "platform": "linux"})
    port = ports.save(PORTAL, Port(), {"device": new, "name": "p1"})
    rig.fabric.planned_cables.create(a=rig.port("sw-a e1"), b=port)
    evaluator.evaluate_added(rig.fabric)
    assert rig.open() == []


def test_an_evaluation_keeps_the_results_of_a_device_that_was_added_while_it_ran(rig, monkeypatch):
    before = snapshots.snapshot_of(rig.fabric)
    new = devices.save(PORTAL, Device(), {"fabric": rig.fabric, "name": "new", "platform": "linux"})
    evaluator.evaluate_added(rig.fabric)
    monkeypatch.setattr(snapshots, "snapshot_of", lambda *_: before)
    rig.evaluate()
    assert (rig.open(), DeviceResults.objects.filter(device=new).count()) == ([("unreadable", "new")], 1)
