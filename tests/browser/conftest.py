"""A real portal (gunicorn, a Celery worker and a broker), a lab, and people in Chromium."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from urllib.parse import urlsplit

import psycopg
import pytest
import requests
from django.conf import settings
from playwright.sync_api import expect

from lab.lab import Lab
from tests.browser import chromium

DROPLESS = [sys.executable, "-m", "portal"]


@pytest.fixture
def lab():
    with Lab() as running:
        yield running


@pytest.fixture
def installation(tmp_path):
    """The environment of an empty installation: embedded, or on the suite's PostgreSQL and Redis."""
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "portal.settings",
        "DROPLESS_DATA_DIR": str(tmp_path / "data"),
    }
    if redis := os.environ.get("REDIS_URL"):
        number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) + 1
        environment["REDIS_URL"] = urlsplit(redis)._replace(path=str(number)).geturl()
    if server := os.environ.get("DATABASE_URL"):
        name = f"dropless_{uuid.uuid4().hex}"
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            yield environment | {"DATABASE_URL": urlsplit(server)._replace(path=name).geturl()}
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
    else:
        yield environment


class Portal:
    def __init__(self, url, sign_ins):
        self.url, self.passwords, self.tokens = url, sign_ins["passwords"], sign_ins["tokens"]

    def api(self, method, path, body=None, *, role="admin"):
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Authorization": f"Token {self.tokens[role]}"}
            reply = session.request(
                method, f"{self.url}/api/v1/{path}", json=body, headers=headers, timeout=60
            )
        assert reply.ok, reply.text
        return reply.json()

    def wait_for(self, path, done, seconds=90):
        """Fetch from the API until `done` holds of the reply, and return that."""
        deadline = time.monotonic() + seconds
        while not done(reply := self.api("GET", path)):
            assert time.monotonic() < deadline, reply
            time.sleep(0.25)
        return reply


@pytest.fixture
def serve(installation):
    """Starts `dropless serve` with the demo's four users, and any fabrics described as the demo does."""
    options = {"env": installation, "cwd": settings.ROOT, "text": True, "stdout": subprocess.PIPE}

    def start(*fabrics):
        prepared = subprocess.run(
            [*DROPLESS, "prepare", "--demo", "-"], input=json.dumps(fabrics), check=True, **options
        )
        server = running.enter_context(subprocess.Popen([*DROPLESS, "serve", "--port", "0"], **options))
        running.callback(server.terminate)
        return Portal(server.stdout.readline().split()[-1], json.loads(prepared.stdout))

    with ExitStack() as running:
        yield start


@pytest.fixture
def sign_in():
    """Gives a role's signed-in page. A console error or a request that leaves the portal fails the test."""
    faults = []

    def page_for(portal, role):
        page = browser.new_page(base_url=portal.url, viewport={"width": 1280, "height": 900})
        page.set_default_timeout(30_000)
        page.on("dialog", lambda dialog: dialog.accept())
        chromium.note_errors(page, faults)
        page.on("request", lambda request: request.url.startswith(portal.url) or faults.append(request.url))
        page.goto("/")
        page.get_by_label("Username").fill(role)
        page.get_by_label("Password").fill(portal.passwords[role])
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    with chromium.launched() as browser:
        yield page_for
    assert faults == []
