"""Two workers on hosts of their own, polling and changing a fabric while everything around them fails."""

import signal
import subprocess
import sys
from datetime import UTC, datetime

import psycopg
import pytest

from lab.device import LabDevice
from lab.lab import Lab
from tests.deployment import changing, hosts
from tests.deployment.hosts import get, program, run, until

HUB = "10.99.0.1"
DATABASE_URL = f"postgres://dropless@{HUB}/dropless"
# What a worker is doing if it is cut off at the worst moment.
HOLD_THE_LOCK = """
import sys, psycopg
from portal.postgresql import database
held = psycopg.connect(sys.argv[1], **database(sys.argv[1])["OPTIONS"])
print(held.execute("SELECT 1 FROM core_audithead FOR UPDATE").fetchone(), flush=True)
input()
"""


class Worker:
    """A host in a namespace of its own, joined to the test's by a veth pair."""

    def __init__(self, host, number):
        self.host, self._link = host, f"worker{number}"
        keeper = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
        keeper = host.stack.enter_context(
            hosts.started(*keeper, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        keeper.stdout.readline()
        self.inside = ["nsenter", f"--net=/proc/{keeper.pid}/ns/net"]
        ip = program("ip")
        run(ip, "link", "add", self._link, "type", "veth", "peer", "name", "eth0", "netns", keeper.pid)
        run(ip, "address", "add", f"10.99.{number}.1/24", "dev", self._link)
        run(ip, "link", "set", self._link, "up")
        run(*self.inside, ip, "address", "add", f"10.99.{number}.2/24", "dev", "eth0")
        run(*self.inside, ip, "link", "set", "eth0", "up")
        run(*self.inside, ip, "route", "add", HUB, "via", f"10.99.{number}.1")
        self._address = f"10.99.{number}.2"
        host.command = [*self.inside, *host.command]
        self.start()

    def start(self):
        self.process = self.host.start("worker", "--group", "east", "--group", "east-oob")

    def cut_off(self, cut=True):
        """Packets vanish, so neither end is told."""
        run(program("ip"), "route", "add" if cut else "del", "blackhole", self._address)

    def jobs_started(self):
        return [
            line["job"]
            for line in self.host.logged()
            if line["message"].endswith(" started.") and "job" in line
        ]


class Installation:
    def __init__(self, stack, host, variables):
        self.stack = stack
        run(program("ip"), "address", "add", f"{HUB}/32", "dev", "lo")
        self.postgresql = hosts.postgresql(stack)
        self.redis = hosts.redis(stack, "--save", "", "--protected-mode", "no")
        self.lab = stack.enter_context(Lab())
        shared = variables | {
            "DATABASE_URL": DATABASE_URL,
            "REDIS_URL": f"redis://{HUB}/0",
            "DROPLESS_LOG_FORMAT": "json",
            "DROPLESS_LOG_LEVEL": "info",
        }
        self.web = host("web", **shared)
        self.portal = self.web.portal(changing.small_fabric(self.lab))
        self.web.start("web", "--processes", "1")
        self.workers = [Worker(host(f"worker{n}", **shared).take_keys_of(self.web), n) for n in (1, 2)]
        until(lambda: hosts.listens(8000))
        pace = {"soak_seconds": 0, "read_interval_seconds": 3600}
        self.portal.api("PATCH", "fabrics/1/", pace | {"worker_group": "east"})
        self.await_workers()
        self.percent, self.accepted, self.records = 50, [], set()

    def query(self, statement, *values):
        with psycopg.connect(DATABASE_URL) as connection:
            return connection.execute(statement, values).fetchall()

    def await_workers(self):
        pids = {worker.process.pid for worker in self.workers}
        self.portal.wait_for("processes/", lambda reply: pids <= {each["pid"] for each in reply["results"]})

    def accept_a_job(self):
        self.accepted.append(self.portal.api("POST", "devices/1/discover/")["id"])

    def change_during(self, failure):
        """The failure strikes while a switch is carrying out an edit. Returns how the change first ended."""
        self.percent += 5
        change = changing.approved(self.portal, self.percent)
        for device in self.lab.devices.values():
            device.commands.clear()
        hang = self.lab.devices["sw-a"].faults.hang(matching="percent", after=True)
        changing.act(self.portal, change, "apply")
        assert hang.struck.wait(90)
        [(job,)] = self.query("SELECT id FROM core_job WHERE kind = 'run_change' AND status = 'running'")
        [running] = [worker for worker in self.workers if job in worker.jobs_started()]
        self.records |= {*self.query("SELECT id, mac FROM core_auditrecord")}

        afterwards = failure(running)
        struck_at = datetime.now(UTC)
        hang.release()
        self.accept_a_job()
        polled = "SELECT count(*) FROM telemetry_poll WHERE at > %s AND error = ''"
        until(lambda: self.query(polled, struck_at) == [(4,)], seconds=60)
        print(
            f"{failure.__name__}: polling was back in {(datetime.now(UTC) - struck_at).total_seconds():.0f} s"
        )
        first = changing.settled(self.portal, change)
        received = changing.edits_received(self.lab)
        if afterwards:
            afterwards()
        self.await_workers()
        assert changing.edits_received(self.lab) == received, "it went on by itself"

        if first["status"] == "interrupted":
            changing.act(self.portal, change, "resume")
        last = changing.settled(self.portal, change)
        assert last["status"] == "applied", last["message"]
        assert changing.edits_received(self.lab) == changing.edits_planned(change)
        return first["status"]

    def kill_a_worker(self, worker):
        worker.process.send_signal(signal.SIGKILL)
        return worker.start

    def restart_and_flush_redis(self, _):
        self.redis.stop()
        assert get(f"{self.portal.url}/readyz").json()["broker"] is False
        self.accept_a_job()
        self.redis.start()
        self.accept_a_job()
        run(program("redis-cli"), "flushall")

    def restart_postgresql(self, _):
        self.postgresql.stop()
        reply = get(
            f"{self.portal.url}/api/v1/fabrics/",
            headers={"Authorization": f"Token {self.portal.tokens['admin']}"},
        )
        assert (reply.status_code, reply.json()["detail"]) == (503, "The portal's database is not answering.")
        assert [get(f"{self.portal.url}/{probe}").status_code for probe in ("healthz", "readyz")] == [
            200,
            503,
        ]
        page = get(self.portal.url)
        assert (page.status_code, "database is not answering" in page.text) == (503, True)
        self.postgresql.start()

    def cut_a_worker_off(self, worker):
        command = [*worker.inside, sys.executable, "-c", HOLD_THE_LOCK, DATABASE_URL]
        holder = hosts.started(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=worker.host.cwd)
        assert self.stack.enter_context(holder).stdout.readline() == "(1,)\n"
        worker.cut_off()
        return lambda: worker.cut_off(False)


@pytest.fixture
def lab_on_the_hub(monkeypatch):
    build = LabDevice.__init__

    def on_the_hub(device, *arguments, **options):
        build(device, *arguments, **options)
        device.host = HUB

    monkeypatch.setattr(LabDevice, "__init__", on_the_hub)


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "variables",
    [
        pytest.param({"DROPLESS_LEASE_SECONDS": "6"}, id="short-leases"),
        pytest.param({}, id="defaults", marks=pytest.mark.full),
    ],
)
@pytest.mark.usefixtures("network", "lab_on_the_hub")
def test_nothing_is_lost_or_sent_twice_and_polling_recovers(stack, host, variables):
    site = Installation(stack, host, variables)
    if not variables:
        site.portal.api("PATCH", "fabrics/1/", {"poll_interval_seconds": 30})

    assert site.change_during(site.kill_a_worker) == "interrupted"
    assert site.change_during(site.restart_and_flush_redis) == "applied"
    assert site.change_during(site.restart_postgresql) in ("applied", "interrupted")
    assert site.change_during(site.cut_a_worker_off) == "interrupted"

    for job in site.accepted:
        assert site.portal.wait_for(f"jobs/{job}/", lambda now: now["finished_at"])["status"] == "succeeded"
    started = [job for worker in site.workers for job in worker.jobs_started()]
    assert len(started) == len(set(started))
    assert site.lab.outages == []
    assert site.records <= {*site.query("SELECT id, mac FROM core_auditrecord")}
    assert site.portal.api("POST", "audit/verify/")["intact"]
    [(newest,)] = site.query("SELECT max(id) FROM core_auditrecord")
    for each in (site.web, *(worker.host for worker in site.workers)):
        until(lambda each=each: int((each.folder / "audit-head").read_text().split()[0]) >= newest)
