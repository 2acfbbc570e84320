"""The portal served from the test's own process, at a fraction of what `dropless serve` costs to start."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django import db
from django.core.signals import request_finished

from portal import demo_data
from tests.browser.conftest import Portal
from tests.support import run_jobs


def aside(function, *arguments):
    """Call what uses the database, which Django refuses on the thread that Playwright runs in."""

    def call():
        try:
            return function(*arguments)
        finally:
            db.connections.close_all()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call).result()


@pytest.fixture
def serve_here(live_server, tmp_path):
    """As `serve`, but nothing is polled, and the worker is a thread. List it before `sign_in`."""
    due, stopping = threading.Event(), threading.Event()

    def wake(**_):
        due.set()

    def work():
        while not stopping.is_set():
            due.wait()
            due.clear()
            run_jobs()

    def start(*fabrics):
        # So that the demo's users may join those that the test has made.
        (tmp_path / "demo-database").touch()
        sign_ins = aside(demo_data.load, list(fabrics), tmp_path)
        request_finished.connect(wake)
        return Portal(live_server.url, sign_ins)

    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(aside, work)
        yield start
        request_finished.disconnect(wake)
        stopping.set()
        due.set()
        worker.result()
