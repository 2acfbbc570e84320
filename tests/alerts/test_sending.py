"""Retries, order, and workers that die or have twins."""

import logging
import threading
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone

from benchmarks.rig.processes import free_port
from core.access import PORTAL
from core.leases import Holder
from core.models import Lease
from telemetry.alerts import announcing, destinations, outbox, sending
from telemetry.alerts.channels import base
from telemetry.models import Announcement, Delivery, Finding
from tests.alerts.receivers import PATH, WAIT_SECONDS, Web, add, deliver


def outcomes(destination):
    return list(destination.deliveries.order_by("pk").values_list("event", "status", "attempts", "error"))


def finish(dispatcher):
    for thread in dispatcher.senders.values():
        thread.join(WAIT_SECONDS)


def test_waits_double_up_to_five_minutes_and_the_message_keeps_its_id(found, web, clock):
    hook = add(url=web.url)
    found()
    web.replies = [(503, {})] * 10
    waits = []
    for _ in range(10):
        deliver()
        deliver()
        waits.append((hook.deliveries.get().next_attempt_at - timezone.now()).total_seconds())
        clock.advance(waits[-1])
    deliver()
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    assert outcomes(hook) == [("alert.opened", "delivered", 11, "")]
    assert len({(each.headers["webhook-id"], each.body) for each in web.taken()}) == 1


def test_an_end_waits_behind_its_beginning_for_as_long_as_the_receiver_asks(found, web, clock):
    add(url=web.url)
    found()
    web.replies = [(429, {"Retry-After": "40"})]
    deliver()
    Finding.objects.update(state="resolved", resolved_at=timezone.now())
    clock.advance(39)
    deliver()
    assert len(web.taken()) == 1
    clock.advance(1)
    deliver()
    assert [each.json["type"] for each in web.taken()] == ["alert.opened", "alert.resolved"]


def test_a_message_that_is_refused_as_malformed_does_not_hold_up_the_next(found, web):
    hook = add(url=web.url)
    found()
    found(code="mtu")
    web.replies = [(400, {})]
    deliver()
    assert outcomes(hook) == [
        ("alert.opened", "failed", 1, "The receiver answered 400 Bad Request."),
        ("alert.opened", "delivered", 1, ""),
    ]


def test_a_redirect_is_not_followed(found, web, serving):
    elsewhere, hook = serving(Web()), add(url=web.url)
    found()
    web.replies = [(307, {"Location": elsewhere.url})]
    deliver()
    assert outcomes(hook) == [("alert.opened", "pending", 1, "The receiver answered 307 Temporary Redirect.")]
    assert elsewhere.taken() == []


def test_a_finding_whose_alert_was_given_up_is_told_afresh(found, web, clock):
    hook = add(url=web.url)
    found()
    web.replies = [(404, {})] * 2
    deliver()
    clock.advance(3 * 86_400)
    deliver()
    deliver()
    assert outcomes(hook) == [
        ("alert.opened", "failed", 2, "Given up after 3 days. The receiver answered 404 Not Found."),
        ("alert.opened", "delivered", 1, ""),
    ]
    clock.advance(90 * 86_400 + 1)
    found("h2")
    announcing.announce()
    sending.trim_log()
    assert outcomes(hook) == [("alert.opened", "pending", 0, "")]


def test_mending_the_address_sends_what_waits_at_once(found, web):
    hook = add(url=f"http://127.0.0.1:{free_port()}/")
    found()
    deliver()
    assert outcomes(hook) == [("alert.opened", "pending", 1, "The connection failed: Connection refused.")]
    destinations.save(PORTAL, hook, {"url": web.url})
    deliver()
    assert outcomes(hook) == [("alert.opened", "delivered", 2, "")]


def test_a_test_goes_ahead_of_the_queue_once_and_releases_it_by_arriving(found, web):
    hook = add(url=web.url)
    found()
    web.replies = [(500, {})] * 2
    deliver()
    for _ in range(2):
        destinations.send_test(PORTAL, hook)
        deliver()
    assert [each[:3] for each in outcomes(hook)] == [
        ("alert.opened", "delivered", 2),
        ("test", "failed", 1),
        ("test", "delivered", 1),
    ]


def test_no_failure_shows_the_address(found, web, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    closed = f"127.0.0.1:{free_port()}"
    rows = [add(url=url) for url in (f"http://{closed}{PATH}", web.url)]
    found()
    web.replies = [(403, {})]
    deliver()
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 0.05)
    web.answering.clear()
    rows += [add(url=web.url)]
    deliver()
    web.answering.set()
    assert [row.deliveries.get().error for row in rows] == [
        "The connection failed: Connection refused.",
        "The receiver answered 403 Forbidden.",
        "The receiver did not answer within 0.05 seconds.",
    ]
    assert "403 Forbidden" in caplog.text
    assert "hush" not in caplog.text


class Killed(BaseException):
    pass


def die(*_, **__):
    raise Killed


def test_a_worker_that_dies_while_queueing_leaves_it_all_to_the_next(found, web, monkeypatch):
    add(url=web.url)
    found()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(outbox, "queue", die)
        deliver()
    assert not Announcement.objects.exists()
    deliver()
    assert len(web.taken()) == 1


def test_a_worker_that_dies_while_sending_is_relieved_when_its_lease_ends(found, web, monkeypatch):
    hook = add(url=web.url)
    found()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(base.requests, "post", die)
        patch.setattr(Holder, "release", die)
        deliver()
    deliver()
    assert web.taken() == []
    Lease.objects.update(expires_at=timezone.now() - timedelta(days=36_500))
    deliver()
    assert (len(web.taken()), outcomes(hook)) == (1, [("alert.opened", "delivered", 2, "")])


@pytest.mark.django_db(transaction=True)
def test_workers_racing_send_each_message_once(found, web):
    add(url=web.url)
    codes = ["ecn", "ets", "fec", "mtu", "pfc"]
    for code in codes:
        found(code=code)
    start, dispatchers = threading.Barrier(4), [sending.Dispatcher() for _ in range(4)]

    def work(dispatcher):
        start.wait()
        dispatcher.step()
        finish(dispatcher)
        connections.close_all()

    threads = [threading.Thread(target=work, args=[each]) for each in dispatchers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [each.json["data"]["code"] for each in web.taken()] == codes


@pytest.mark.django_db(transaction=True)
def test_a_hanging_destination_delays_no_other_and_a_storm_arrives_on_the_next_step(rig, web, serving):
    hanging, dispatcher, twin = serving(Web()), sending.Dispatcher(), sending.Dispatcher()
    hanging.answering.clear()
    slow, _ = add(url=hanging.url), add(url=web.url)
    rig.poll({"sw-a e1": {"rx_pause_us.3": 0}})
    dispatcher.step()
    rig.poll({"sw-a e1": {"rx_pause_us.3": 27_000_000}})
    dispatcher.step()
    [storm] = web.posted.get(timeout=WAIT_SECONDS).json["data"]["findings"]
    assert storm["id"] == rig.fabric.findings.get(code="pause_storm").pk
    hanging.posted.get(timeout=WAIT_SECONDS)
    twin.step()
    finish(twin)
    assert outcomes(slow) == [("alert.opened", "pending", 1, "")]
    hanging.answering.set()
    finish(dispatcher)
    assert (hanging.taken(), web.taken()) == ([], [])
    assert set(Delivery.objects.values_list("status", "attempts")) == {("delivered", 1)}
