"""The Prometheus endpoint, the Grafana dashboard, and the portal's own health."""

import gzip
import json
import re
import shutil
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import requests
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families
from rest_framework.test import APIClient

from benchmarks.rig.processes import free_port
from core import jobs
from core.models import Job
from core.processes import Process
from inventory.models import Fabric
from telemetry.alerts import announcing
from telemetry.models import Poll
from tests.alerts.receivers import add
from tests.support import api_for, browser_for, person
from tests.telemetry.rigs import Written

HOSTILE = 'a"} 1\n\\n é'
RISES = dict.fromkeys(
    [
        "rx_bytes",
        "tx_bytes",
        "rx_pause.3",
        "tx_pause.3",
        "ecn_marks.3",
        "cnp_sent",
        "crc_errors",
        "tx_drops.3",
    ],
    300,
)
needs_prometheus = pytest.mark.skipif(not shutil.which("promtool"), reason="prometheus is not installed")


@pytest.fixture
def viewer(rig):
    rig.design.set("sw-a e1", pfc_priorities=())
    rig.read()
    for _ in range(2):
        rig.poll({"h1 p1": RISES})
    rig.fabric.devices.filter(name="h2").update(model=HOSTILE)
    return person("viewer", "viewer", rig.fabric)


def scrape(client, **query):
    return client.get("/metrics", query).getvalue().decode()


def samples(text):
    """By name, then by the values of the labels."""
    return {
        family.name.removeprefix("dropless_"): {
            tuple(each.labels.values()): each.value for each in family.samples
        }
        for family in text_string_to_metric_families(text)
    }


def start_process(*roles, groups=("default",), expires_at=datetime(2999, 1, 1, tzinfo=UTC)):
    token = f"token-{Process.objects.count()}"
    Process.objects.create(token=token, pid=1, roles=roles, groups=groups, expires_at=expires_at)


def test_rates_are_given_where_reported_and_absent_elsewhere(viewer):
    found = samples(scrape(api_for(viewer)))
    assert found["port_transmit_pause_frames_per_second"] == {("Written", "h1", "p1"): 10}
    received = found["port_receive_bytes_per_second"]
    assert (received["Written", "h1", "p1"], received["Written", "h1", "p2"]) == (10, 0)
    assert found["device_open_findings"]["Written", "sw-a", "pfc", "critical"] == 1
    assert found["fabric_status"]["Written", "critical"] == 1
    assert [labels[3] for labels in found["device_info"] if labels[1] == "h2"] == [HOSTILE]


def test_stale_values_are_absent_and_health_turns_unknown(viewer, rig):
    rig.poll(seconds=45, only=["sw-a"])
    rig.poll(seconds=46, only=["sw-a"])
    found = samples(scrape(api_for(viewer)))
    assert {labels[1] for labels in found["port_receive_bytes_per_second"]} == {"sw-a"}
    assert {labels[1]: up for labels, up in found["device_up"].items()} == {
        "h1": 0,
        "h2": 0,
        "sw-a": 1,
        "sw-b": 0,
    }
    rig.clock.advance(181)
    found = samples(scrape(api_for(viewer)))
    assert [
        found[name] for name in ("port_drops_per_second", "fabric_open_findings", "device_open_findings")
    ] == [{}] * 3
    assert [labels[1] for labels, value in found["fabric_status"].items() if value] == ["unknown"]


def test_a_scrape_needs_a_token_and_shows_only_its_fabrics(viewer, rig):
    api = api_for(viewer)

    def queries():
        with CaptureQueriesContext(connection) as made:
            scrape(everywhere)
        return len(made)

    everywhere = api_for(person("all", "viewer"))
    scrape(everywhere)
    few = queries()
    other = Written(rig.clock, "Elsewhere")
    other.poll()
    assert queries() == few
    assert APIClient().get("/metrics").status_code == 401
    assert "Elsewhere" not in scrape(api)
    assert "Elsewhere" in scrape(everywhere)
    assert [api.get("/metrics", {"fabric": pk}).status_code for pk in (other.fabric.pk, "x")] == [404, 400]
    narrowed = scrape(everywhere, fabric=rig.fabric.pk, ports="false")
    assert ("Written" in narrowed, "Elsewhere" in narrowed, "dropless_port_" in narrowed) == (
        True,
        False,
        False,
    )
    assert gzip.decompress(api.get("/metrics", HTTP_ACCEPT_ENCODING="gzip").getvalue()).decode() == scrape(
        api
    )


def test_the_manual_lists_every_metric(viewer):
    documented = re.findall(r"^\| `dropless_(\w+)`", Path("docs/metrics.md").read_text(), re.M)
    assert sorted(documented) == sorted(samples(scrape(api_for(viewer))))


@needs_prometheus
def test_promtool_finds_no_fault(viewer):
    check = subprocess.run(
        ["promtool", "check", "metrics"], input=scrape(api_for(viewer)), capture_output=True, text=True
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")


@needs_prometheus
@pytest.mark.django_db(transaction=True)
def test_prometheus_scrapes_as_the_manual_says_and_every_query_of_the_dashboard_finds_series(
    viewer, serving, tmp_path
):
    portal = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    portal.set_app(get_wsgi_application())
    serving(portal)
    (tmp_path / "dropless.token").write_text(api_for(viewer)._credentials["HTTP_AUTHORIZATION"].split()[1])
    manual = re.search(r"```yaml\n(.*?)```", Path("docs/metrics.md").read_text(), re.S)[1]
    config = manual.replace("https", "http").replace(
        "dropless.example.com", f"127.0.0.1:{portal.server_port}"
    )
    (tmp_path / "prometheus.yml").write_text(config.replace("30s", "1s"))
    address = f"127.0.0.1:{free_port()}"
    command = [
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
    ]

    def ask(query):
        reply = requests.get(f"http://{address}/api/v1/query", {"query": query}, timeout=10).json()
        assert reply["status"] == "success", reply
        return reply["data"]["result"]

    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as prometheus:
        try:
            assert any("ready to receive web requests" in line for line in prometheus.stderr)
            while not (up := ask("up")):
                threading.Event().wait(0.2)
            assert up[0]["value"][1] == "1"
            assert ask('dropless_device_info{device="h2"}')[0]["metric"]["model"] == HOSTILE
            dashboard = json.loads(Path("deploy/grafana/dropless.json").read_text())
            queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
            for variable in dashboard["templating"]["list"][1:]:
                series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
                # The last part removes a result that lacks the label.
                queries.append(f"count by ({label}) ({series}) unless on ({label}) vector(1)")
            assert len(queries) == 20
            assert [each for each in queries if not ask(re.sub(r"\$\w+", ".*", each))] == []
        finally:
            prometheus.kill()


def test_an_array_is_not_late_for_renewing_its_statistics_slowly(rig):
    rig.fabric.devices.filter(name="h1").update(platform="flashsystem")
    api, states = api_for(person("viewer", "viewer")), []
    for _ in range(2):
        rig.poll(seconds=200, only=["h1"], evaluate=False)
        rig.clock.advance(100)
        [fabric] = api.get("/api/v1/portal/health/").json()["fabrics"]
        states.append([fabric[name] for name in ("not_started", "on_time", "late")])
    assert states == [[1, 0, 0], [0, 1, 0]]


def test_health_names_what_is_stopped_or_behind_on_the_page_in_the_api_and_in_metrics(viewer, rig):
    api = api_for(viewer)
    Job.objects.all().delete()

    def verdict():
        health = api.get("/api/v1/portal/health/").json()
        return health["status"], health["problems"]

    start_process("worker", "scheduler", expires_at=datetime(2000, 1, 1, tzinfo=UTC))
    assert verdict() == ("critical", ["No worker is running.", "No scheduler is running."])
    start_process("worker", "scheduler", groups=["remote"])
    assert verdict() == ("critical", ["No worker serves Written."])
    start_process("worker")
    assert verdict() == ("healthy", [])

    add(url="http://127.0.0.1:9/", fabric=rig.fabric, severity="critical")
    announcing.announce()
    here, hidden = rig.fabric.pk, Fabric.objects.create(name="Hidden").pk
    jobs.enqueue("evaluate", fabric_id=here, subject_id=here)
    jobs.enqueue("evaluate", fabric_id=hidden, subject_id=hidden)
    jobs.enqueue("run_change", fabric_id=here, subject_id=1, not_before=timezone.now() + timedelta(hours=1))
    rig.poll(seconds=200, only=["h1", "sw-a"], evaluate=False)
    Poll.objects.filter(device__name="h2").update(error="No answer.")
    problems = [
        "Polls are late in Written.",
        "The checks have not run lately in Written.",
        "Jobs have waited for over a minute: evaluate.",
        "Alerts have waited for over a minute.",
    ]
    assert verdict() == ("warning", problems)
    assert " ".join(problems) in browser_for(viewer).get(reverse("portal_health")).text
    found = samples(scrape(api))
    expected = {
        "portal_healthy": {(): 0},
        "poll_lag_seconds": {("Written",): 170},
        "polled_devices": {
            ("Written", "on_time"): 2,
            ("Written", "late"): 1,
            ("Written", "failing"): 1,
            ("Written", "not_started"): 0,
        },
        "jobs": {("waiting",): 1, ("running",): 0},
        "job_wait_seconds": {(): 200},
        "processes": {("web",): 0, ("worker",): 2, ("scheduler",): 1},
        "fabric_workers": {("Written",): 1},
        "alert_wait_seconds": {(): 200},
    }
    assert {name: found[name] for name in expected} == expected
