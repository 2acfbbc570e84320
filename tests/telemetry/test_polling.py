import queue
import threading
from datetime import timedelta
from itertools import pairwise

import pytest
from django import db
from django.utils import timezone

from core.access import PORTAL
from core.models import Job, Lease
from inventory import credentials, devices, fabrics, jump_hosts
from inventory.models import Credential, JumpHost
from lab.wire import StoragePort
from telemetry import poller, rates, series, snapshots
from telemetry.models import Poll, Reboot
from telemetry.poller import Poller
from telemetry.recording import Recorder
from telemetry.watch import Watch
from tests.support import enrol, run_jobs
from tests.telemetry.rigs import START

ALL_WELL = {"sw-a": "", "h1": "", "h2": ""}
# The lab's ports run at 25 Gb/s.
FIFTH_OF_LINE = 625_000_000


def history(live, place, counter):
    found = series.series_of(live.port(place), START, timezone.now(), period=0)
    return list(zip(found.counters[counter].rates, found.notes, strict=True))


def test_polling_gives_each_platform_s_rates_without_writing(live):
    live.lab.set_load(0.2)
    assert [live.poll(), live.poll(17)] == [ALL_WELL, ALL_WELL]
    for end in live.side.members:
        port = live.port(f"{end.device} {end.port}")
        assert (port.rates.tx_bytes, port.rates.drops) == (pytest.approx(FIFTH_OF_LINE), 0)
        assert port.rates.load == pytest.approx(0.2)
    switch_port = live.port("sw-a Ethernet1/1")
    assert switch_port.rates.cnp is None
    assert "cnp_sent" not in rates.latest_of(switch_port).rates
    assert [each.writes for each in live.lab.devices.values()] == [[], [], []]


def test_a_reload_and_a_clearing_are_marked_gaps_and_no_finding(live):
    live.lab.set_load(0.2)
    live.poll(), live.poll()
    live.lab.devices["sw-a"].reboot()
    assert live.poll()["sw-a"]
    for clear in (False, False, True, False):
        if clear:
            live.lab.world.traffic.settle()
            live.lab.world.traffic.reset("sw-a")
        live.poll()
        live.evaluate()
    steady = (pytest.approx(FIFTH_OF_LINE), "")
    expected = [(None, "baseline"), steady, (None, "reboot"), steady, (None, "reset"), steady]
    assert history(live, "sw-a Ethernet1/1", "tx_bytes") == expected
    assert list(Reboot.objects.values_list("device__name", "at")) == [("sw-a", START + timedelta(seconds=60))]
    assert not live.fabric.findings.filter(opened_at__gt=START)


def test_the_poll_that_first_shows_a_stall_asks_for_an_evaluation(live):
    def asks():
        Job.objects.all().delete()
        live.poll()
        return Job.objects.filter(kind="evaluate").exists()

    live.lab.set_load(0.9)
    assert [asks(), asks()] == [False, False]
    live.lab.stick_receiver(live.lab.devices["h1"], live.side.host_ports[0].port)
    assert [asks(), asks()] == [True, False]


def test_a_storm_that_begins_just_before_a_poll_is_looked_at_again_after_half_an_interval(live):
    live.lab.set_load(0.9)
    live.poll(), live.poll()
    live.clock.advance(29)
    live.lab.stick_receiver(live.lab.devices["h1"], live.side.host_ports[0].port)
    live.poll(1)
    live.evaluate()
    assert live.open() == []
    assert live.poller.watches[live.device("h1").pk].seconds_to_next_turn() == 15
    live.poll(15)
    live.evaluate()
    assert [code for code, _ in live.open()] == ["pause_storm"]


def test_a_worker_polls_only_the_fabrics_of_its_groups(live, settings):
    assert live.poll() == ALL_WELL
    live.close()
    fabrics.save(PORTAL, live.fabric, {"worker_group": "east"})
    assert (live.poll(), Lease.objects.filter(name__startswith="poll:").count()) == ({}, 0)
    settings.WORKER_GROUPS = ["east"]
    assert live.poll() == ALL_WELL


def test_faults_that_only_counters_show_are_found_and_resolve(live):
    host, port = live.lab.devices["h2"], live.side.host_ports[1].port
    live.lab.set_load(0.2)
    live.poll()
    for fault, code in ((live.lab.stick_receiver, "pause_storm"), (live.lab.damage_cable, "link_errors")):
        fault(host, port)
        live.poll()
        live.evaluate()
        assert live.open() == [(code, f"h2 {port}")]
        fault(host, port, **{"stuck" if code == "pause_storm" else "damaged": False})
        live.poll(60), live.poll(60)
        live.evaluate()
        assert live.open() == []


def test_a_dead_device_is_tried_ever_less_often_and_read_again_when_it_returns(live):
    live.poll()
    live.lab.kill(live.lab.devices["h1"])
    tried = [turn for turn in range(14) if live.poll().get("h1")]
    assert tried == [0, 1, 3, 7, 11]
    run_jobs()
    assert ("unreadable", "h1") in live.open()
    assert rates.latest_of(live.port("h1 ens1f0np0")).stale
    live.lab.revive(live.lab.devices["h1"])
    assert live.poll(60) == ALL_WELL
    run_jobs()
    assert ("unreadable", "h1") not in live.open()
    assert Poll.objects.values_list("note", "error").get(device__name="h1") == ("missed", "")


def test_a_connection_lasts_until_its_login_changes(live, monkeypatch):
    host, logins = live.lab.devices["h1"], []
    log_in = host.log_in
    monkeypatch.setattr(host, "log_in", lambda *given: logins.append(given[1]) or log_in(*given))
    live.poll(), live.poll()
    assert logins == [host.password]
    credential = live.device("h1").endpoint.credential
    credentials.save(PORTAL, credential, {"password": "mistyped"})
    assert live.poll()["h1"] and live.poll()["h1"]
    assert logins == [host.password, "mistyped"]
    credentials.save(PORTAL, credential, {"password": host.password})
    assert live.poll(1) == ALL_WELL

    watch = live.poller.watches[live.device("h1").pk]
    devices.save(PORTAL, live.device("h1"), {"address": "127.0.0.2"})
    assert live.poll() == {"sw-a": "", "h2": ""}
    assert watch.stopping.is_set()
    watch.disconnect()


def test_a_connection_ends_when_its_credential_is_given_a_jump_host(live):
    assert live.poll() == ALL_WELL
    device = live.device("h1")
    own = credentials.save(PORTAL, Credential(), {"fabric": device.fabric, "name": "hop", "password": "x"})
    values = {"fabric": device.fabric, "name": "hop", "address": "127.0.0.1", "credential": own}
    jump = jump_hosts.save(PORTAL, JumpHost(), values | {"port": device.endpoint.port})
    credentials.save(PORTAL, device.endpoint.credential, {"jump_host": jump})
    assert live.poll()["h1"].startswith("Jump host hop: The device presents SHA256:")


def test_a_device_sticks_to_one_worker_and_moves_when_that_one_dies(live):
    first, second = Poller(most_devices=2), Poller(most_devices=3)

    def names(worker):
        worker.refresh()
        return sorted(watch.target.device.name for watch in worker.watches.values())

    assert [names(first), names(second), names(first)] == [["h1", "sw-a"], ["h2"], ["h1", "sw-a"]]
    Lease.objects.filter(holder=first.holder.token).update(expires_at="2000-01-01T00:00Z")
    assert [names(second), names(first)] == [["h1", "h2", "sw-a"], []]

    [watch, *_] = second.watches.values()
    fabrics.save(PORTAL, live.fabric, {"poll_interval_seconds": 5})
    assert ([each.target.interval for each in second.refresh()], watch.stopping.is_set()) == ([5] * 3, True)


def test_polls_are_spread_over_the_interval(live):
    [watch, *_] = live.poller.refresh()
    moments = []
    for pk in range(1, 101):
        watch.target.device.pk = pk
        moments.append(Watch(watch.target, None, live.clock).seconds_to_next_turn() % 30)
    assert max(later - earlier for earlier, later in pairwise([0, *sorted(moments), 30])) < 0.5


def test_the_first_poll_comes_soon_however_long_the_interval(live):
    fabrics.save(PORTAL, live.fabric, {"poll_interval_seconds": 3600})
    waits = {watch.seconds_to_first_turn() for watch in live.poller.refresh()}
    assert (len(waits), max(waits) < 15) == (3, True)


@pytest.mark.django_db(transaction=True)
def test_a_hanging_device_delays_no_other_and_its_polls_do_not_pile_up(live, monkeypatch):
    stored = queue.Queue()
    record = Recorder.record

    def record_and_tell(recorder, batch):
        record(recorder, batch)
        for polled in batch:
            stored.put((polled.target.device.name, polled.error))

    monkeypatch.setattr(Recorder, "record", record_and_tell)
    monkeypatch.setattr(Watch, "seconds_to_next_turn", lambda _: 0.02)
    monkeypatch.setattr(poller, "STORE_EVERY_SECONDS", 0.02)
    switch = live.lab.devices["sw-a"]
    hang = switch.faults.hang(matching="show queuing", kind="read")
    stopping = threading.Event()

    def work():
        poller.serve(stopping)
        db.connections.close_all()

    worker = threading.Thread(target=work)
    worker.start()
    try:
        assert hang.struck.wait(20)
        sent, seen = len(switch.commands), []
        while min(seen.count(("h1", "")), seen.count(("h2", ""))) < 3:
            seen.append(stored.get(timeout=20))
        assert (set(seen), len(switch.commands)) == ({("h1", ""), ("h2", "")}, sent)
        hang.release()
        while stored.get(timeout=20) != ("sw-a", ""):
            pass
    finally:
        stopping.set()
        worker.join()
    assert not Lease.objects.filter(name__startswith="poll:")


def test_a_device_whose_totals_move_seldom_is_polled_no_faster(live):
    array = live.lab.add("flashsystem", "array")
    enrol(live.fabric, [array])
    live.lab.cable(live.side.switch, "Ethernet1/8", array, "node1/3")
    live.side.switch.set_up_storage("Ethernet1/8", StoragePort(vlan=live.side.vlan))
    array.set_up_storage("node1/3", StoragePort(vlan=live.side.vlan, address="192.0.2.99/24"))
    live.lab.set_load(0.2)
    assert ["array" in live.poll(30) for _ in range(3)] == [True, False, True]
    assert history(live, "array node1/3", "tx_bytes")[-1] == (pytest.approx(FIFTH_OF_LINE), "")

    fabrics.save(PORTAL, live.fabric, {"poll_interval_seconds": 5})
    live.clock.advance(74)
    assert list(snapshots.fresh_polls(live.fabric)) == ["array"]
    live.clock.advance(2)
    assert snapshots.fresh_polls(live.fabric) == {}
