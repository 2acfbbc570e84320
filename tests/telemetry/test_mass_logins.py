"""Hundreds of watches log in at once when a worker starts, sharing a few turns at the database."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from inventory import connections
from telemetry import watch

PATIENCE = 5


def device(connect):
    return SimpleNamespace(driver=SimpleNamespace(connect=connect))


def test_a_login_ends_while_every_turn_is_held_by_one_that_waits_for_it(monkeypatch):
    dialling, proven = threading.Event(), threading.Event()
    all_waiting = threading.Barrier(watch.LOGINS_BEGINNING + 1, timeout=PATIENCE)

    def dial(_):
        dialling.set()
        all_waiting.wait()
        return "first"

    def log_in(device, attempt, **_):
        if device is not first:
            all_waiting.wait()
            assert proven.wait(PATIENCE)
        channel = attempt(None)
        proven.set()
        return channel

    monkeypatch.setattr(connections, "log_in", log_in)
    first, later = device(dial), [device(lambda _: "later")] * watch.LOGINS_BEGINNING
    with ThreadPoolExecutor(1 + len(later)) as pool:
        channel = pool.submit(watch.connect, first)
        assert dialling.wait(PATIENCE)
        assert [*pool.map(watch.connect, later), channel.result()] == [*["later"] * len(later), "first"]


def test_devices_that_never_present_a_key_hold_no_turn(monkeypatch):
    hung = [device(lambda _: "late")] * (watch.LOGINS_BEGINNING + 1)
    all_hanging = threading.Barrier(len(hung), timeout=PATIENCE)

    def log_in(_, attempt, *, waiting):
        with waiting():
            all_hanging.wait()
        return attempt(None)

    monkeypatch.setattr(connections, "log_in", log_in)
    with ThreadPoolExecutor(len(hung)) as pool:
        assert list(pool.map(watch.connect, hung)) == ["late"] * len(hung)
