"""Tests on request, asked for through the portal and run by lab hosts."""

import re

import pytest
from django.urls import reverse

from core.models import AuditRecord
from inventory.models import Fabric
from telemetry import diagnostics
from telemetry.models import Diagnostic
from tests.support import api_for, browser_for, person, run_jobs
from tests.telemetry.rigs import Live

URL = "/api/v1/diagnostics/"


class Bench(Live):
    def __init__(self, clock, lab):
        super().__init__(clock, lab, hosts=["linux", "linux", "windows"])
        self.operator = person("operator", "operator", self.fabric)
        self.api = api_for(self.operator)
        self.network = self.fabric.networks.get()

    def body(self, kind, source="h1", destination="h2", **more):
        ends = {"source": self.device(source).pk, "destination": self.device(destination).pk}
        return {"kind": kind, "network": self.network.pk, "accept_load": True} | ends | more

    def run(self, kind, **more):
        reply = self.api.post(URL, self.body(kind, **more))
        assert reply.status_code == 202, reply.text
        run_jobs()
        return self.api.get(f"{URL}{reply.json()['id']}/").json()

    def outcome(self, kind, **more):
        test = self.run(kind, **more)
        assert [host.volatile for host in (self.lab.devices["h1"], self.lab.devices["h2"])] == [{}, {}]
        return test["status"], test["summary"]


@pytest.fixture
def bench(db, clock, lab):
    return Bench(clock, lab)


def test_what_hosts_measure_follows_the_network_and_leaves_nothing_behind(bench, lab):
    switch, h1, h2 = (lab.devices[name] for name in ("sw-a", "h1", "h2"))
    before = h1.running(), h2.running()
    assert bench.outcome("ping", destination="h3") == ("succeeded", "Packets of 9000 bytes pass both ways.")
    assert bench.outcome("latency") == ("succeeded", "Typical latency 2.4 µs.")
    first = bench.run("bandwidth")
    full = h1.port_view(h1.data_ports[0]).speed_mbps / 1000 * 0.92
    assert (first["figures"], first["is_baseline"]) == ({"gigabits": pytest.approx(full)}, True)

    lab.damage_cable(switch, "Ethernet1/2")
    slow = bench.run("bandwidth")
    assert slow["summary"].endswith("That is -60% on the baseline.")
    browser = browser_for(bench.operator)
    pages = [browser.get(reverse("diagnostic", args=[each["id"]])).text for each in (first, slow)]
    assert [re.findall(r'class="notice (\w+)"', page)[-1] for page in pages] == ["good", "warning"]
    assert bench.api.post(f"{URL}{slow['id']}/baseline/").json()["is_baseline"] is True
    assert bench.run("bandwidth")["summary"].endswith("That is +0% on the baseline.")
    assert Diagnostic.objects.filter(kind="bandwidth", is_baseline=True).get().pk == slow["id"]

    switch.configure("interface Ethernet1/2", "mtu 1500")
    dropped = "Packets of 1500 bytes pass, but not of 4200: a port on the path drops them."
    assert bench.outcome("ping") == ("failed", dropped)
    hung = "ib_read_bw did not finish in time. Large frames may not be getting through."
    assert bench.outcome("bandwidth") == ("failed", hung)

    lab.unplug(switch, "Ethernet1/2")
    assert bench.outcome("ping") == ("failed", "h2 answers no ping, of any size.")
    h1.faults.drop(matching="ib_read_lat")
    assert bench.outcome("latency")[0] == "failed"
    h2.setup.missing_programs.add("ib_read_lat")
    assert bench.outcome("latency") == ("failed", "ib_read_lat is not installed on the other host.")
    assert (h1.running(), h2.running()) == before


def test_a_bundle_only_reads_and_only_operators_see_it(bench, lab):
    host, browser = lab.devices["h1"], browser_for(bench.operator)
    host.setup.missing_programs.add("ibstat")
    page = browser.post(reverse("device_bundle", args=[bench.device("h1").pk])).url
    assert "This test is queued." in browser.get(page).text
    run_jobs()

    test = Diagnostic.objects.get()
    assert (test.summary.endswith("Not installed: ibstat."), host.writes) == (True, [])
    output = browser.get(f"{page}output/").text
    for expected in (
        "hca_id:\tmlx5_1",
        "perfquery -x -C mlx5_0 -P 1",
        "rx_prio3_pause: 0",
        "mlnx_tune -r\n0000",
    ):
        assert expected in output
    assert "hca_id" in browser.get(page).text
    actions = AuditRecord.objects.filter(action__contains="diagnostic").order_by("pk")
    assert [each.action.rpartition("_")[2] for each in actions] == ["requested", "finished", "downloaded"]

    viewer, outsider = (
        person("v", "viewer", bench.fabric),
        person("o", "admin", Fabric.objects.create(name="O")),
    )
    assert "hca_id" not in browser_for(viewer).get(page).text + api_for(viewer).get(URL).text
    assert "Not installed" in browser_for(viewer).get(reverse("diagnostics")).text
    for actor, refusals in ((viewer, [403, 403, 403, 403]), (outsider, [400, 404, 404, 404])):
        api = api_for(actor)
        replies = [
            api.post(URL, bench.body("ping")),
            api.get(f"{URL}{test.pk}/output/"),
            api.post(f"{URL}{test.pk}/baseline/"),
            browser_for(actor).get(reverse("path_test", args=[bench.network.pk])),
        ]
        assert [reply.status_code for reply in replies] == refusals


def test_tests_that_are_unsafe_or_impossible_are_refused(bench, clock, lab):
    for field, body in (
        ("accept_load", bench.body("bandwidth", accept_load=False)),
        ("seconds", bench.body("bandwidth", seconds=31)),
        ("source", bench.body("ping", source="h3")),
        ("destination", bench.body("latency", destination="h3")),
        ("destination", bench.body("ping", destination="h1")),
        ("destination", bench.body("ping", destination="sw-a")),
        ("network", {"kind": "ping", "source": bench.device("h1").pk}),
    ):
        reply = bench.api.post(URL, body)
        assert (reply.status_code, list(reply.json()["fields"])) == (400, [field])

    Fabric.objects.update(active_change=1)
    assert bench.api.post(URL, bench.body("latency")).status_code == 409
    Fabric.objects.update(active_change=None)

    form = reverse("path_test", args=[bench.network.pk])
    assert browser_for(bench.operator).post(form, bench.body("bandwidth", seconds=5)).status_code == 302
    assert bench.api.post(URL, bench.body("latency")).status_code == 409
    Diagnostic.objects.update(created_at=clock.now() - 1.1 * diagnostics.LONGEST_WAIT)
    run_jobs()
    assert Diagnostic.objects.get().summary == "No worker took this up in time, so it was not run."
    assert lab.devices["h2"].writes == []
