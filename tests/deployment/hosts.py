"""Real processes and servers, in network namespaces that exist only for one test."""

import ctypes
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import requests
from django.conf import settings

from tests.browser.conftest import Portal

DROPLESS = [sys.executable, "-m", "portal"]
PASSWORD = "a-long-Password-9"
CLONE_NEWNET = 0x40000000


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is not installed")


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def until(look, seconds=90):
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, f"{look} did not hold within {seconds} s"
        time.sleep(0.25)
    return seen


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def browser():
    session = requests.Session()
    session.trust_env = False
    return session


def get(url, **options):
    with browser() as session:
        return session.get(url, timeout=60, **options)


def require_root():
    if subprocess.run([program("unshare"), "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("namespaces need root")


@contextmanager
def own_network():
    """Moves this thread, and so whatever it starts, to a network with nothing in it but loopback."""
    require_root()
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as before:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            run(program("ip"), "link", "set", "lo", "up")
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


@contextmanager
def started(*command, stop=signal.SIGTERM, **options):
    with subprocess.Popen([*map(str, command)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


class Host:
    """A data folder, and the `dropless` command on it. Its processes end with `stack`."""

    def __init__(self, stack, folder, **variables):
        self.stack, self.folder, self.keys = stack, folder, folder / "keys.json"
        self.log = folder.with_suffix(".log")
        self.command, self.cwd = DROPLESS, settings.ROOT
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("DROPLESS_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "PYTHONPATH"))
        }
        self.environment = inherited | {"DROPLESS_DATA_DIR": str(folder)} | variables

    def take_keys_of(self, other):
        self.folder.mkdir(exist_ok=True)
        shutil.copy(other.keys, self.keys)
        return self

    def run(self, *arguments, typed=""):
        return run(*self.command, *arguments, input=typed, **self._options())

    def refusal(self, *arguments):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=120,
            **self._options(),
        )
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr.removeprefix("Error: ").strip()

    def start(self, *arguments):
        log = self.stack.enter_context(self.log.open("a"))
        process = started(*self.command, *arguments, stdout=subprocess.PIPE, stderr=log, **self._options())
        return self.stack.enter_context(process)

    def portal(self, *fabrics):
        """Loads the demo's users and any fabrics. The portal answers once something runs the web server."""
        sign_ins = json.loads(self.run("prepare", "--demo", "-", typed=json.dumps(fabrics)))
        return Portal("http://127.0.0.1:8000", sign_ins)

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def _options(self):
        return {"env": self.environment, "cwd": self.cwd, "start_new_session": True}


class Server:
    """A server on its usual port, for use in a network of the test's own."""

    def __init__(self, stack, *command, stop, ready):
        self._command, self._stop, self._ready = command, stop, ready
        self._running = stack.enter_context(ExitStack())
        self.start()

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "/"}
        self._running.enter_context(started(*self._command, stop=self._stop, **quiet))
        until(self._ready)

    def stop(self):
        self._running.close()


def postgresql(stack, *options):
    """Stopping it is a crash, from which it recovers as it starts."""
    owner = [program("setpriv"), "--reuid=postgres", "--regid=postgres", "--init-groups"]
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    initdb = program("initdb")
    shutil.chown(folder, "postgres")
    run(
        *owner,
        initdb,
        folder,
        "-U",
        "dropless",
        "-A",
        "trust",
        "-E",
        "UTF8",
        "--locale=C.UTF-8",
        "-N",
        cwd="/",
    )
    (folder / "pg_hba.conf").write_text("host all all all trust\n")
    server = Server(
        stack,
        *(*owner, program("postgres"), "-D", folder, "-h", "0.0.0.0", "-k", "", "-F", *options),
        stop=signal.SIGQUIT,
        ready=lambda: subprocess.run([program("pg_isready"), "-q", "-h", "127.0.0.1"]).returncode == 0,
    )
    run(program("createdb"), "-h", "127.0.0.1", "-U", "dropless", "dropless")
    return server


def redis(stack, *options):
    return Server(stack, program("redis-server"), *options, stop=signal.SIGKILL, ready=lambda: listens(6379))


def query(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


def sign_in(session, url, username, password):
    """Returns the page that signing in leads to."""
    form = session.get(f"{url}/")
    token = re.search(r'name="csrfmiddlewaretoken" value="([^"]+)"', form.text)[1]
    values = {"username": username, "password": password, "csrfmiddlewaretoken": token}
    return session.post(form.url, values, headers={"Origin": url})
