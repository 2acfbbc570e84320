"""The heat map, top ports, a fabric's activity, and a path's traffic and series."""

import csv
import io
import re

import pytest
from django.urls import reverse
from django.utils import timezone

from inventory.models import Device, Fabric
from telemetry.models import PortRates, Reboot
from telemetry.rates import MEASURES
from tests.support import api_for, browser_for, person
from tests.telemetry.test_pages import words


@pytest.fixture
def viewer(rig):
    """Of a fabric in which h1 sends to h2, which pauses sw-a. No other port reports pauses or marks."""
    pauses = {"h2 p1": {"tx_pause.3": 9000, "rx_pause.3": 0}, "sw-a e2": {"rx_pause.3": 6000}}
    rises = pauses | {"h1 p1": {"tx_bytes": 45 * 10**9}, "sw-a e1": {"rx_bytes": 30 * 10**9}}
    for _ in range(2):
        rig.poll(rises, evaluate=False)
    return person("vic", "viewer", rig.fabric)


def rows_of(page):
    rows = re.findall("<tr><td(?! colspan).*?</tr>", page.text)
    return [words(row.replace("</td>", " | ")) for row in rows]


def squares_of(page):
    return re.findall(r'class="(\w+)" title="([^"]+)"></a>', page.text)


def path_of(rig):
    ends = {"source": rig.device("h1").pk, "destination": rig.device("h2").pk}
    return [rig.fabric.networks.get(name="A").pk], ends


@pytest.mark.parametrize(("load", "level"), [(0, 0), (0.001, 1), (0.25, 2), (0.5, 3), (0.79, 3), (1, 4)])
def test_a_level_begins_at_its_step(load, level):
    assert MEASURES["load"].level(load) == level


def test_top_ports_rank_by_the_busier_direction_and_say_what_is_not_reported(viewer):
    rows = rows_of(browser_for(viewer).get(reverse("top_ports")))
    assert [row.split(" | ")[:8] for row in rows] == [
        ["h2 p1", "0/s", "300/s", "not reported", "0 b/s", "0 b/s", "not reported", "0/s"],
        ["sw-a e2", "200/s", "not reported", "not reported", "0 b/s", "0 b/s", "not reported", "0/s"],
    ]


def test_what_is_not_reported_sorts_last_either_way(viewer):
    for order in ("tx_pause", "-tx_pause"):
        assert rows_of(browser_for(viewer).get(reverse("top_ports"), {"sort": order}))[0].startswith("h2 p1")


def test_top_ports_export_as_numbers(viewer):
    reply = browser_for(viewer).get(reverse("top_ports"), {"export": "csv"})
    rows = csv.DictReader(io.StringIO(reply.getvalue().decode("utf-8-sig")))
    assert [(row["device"], row["port"], row["tx_pause"]) for row in rows] == [
        ("h2", "p1", "300.0"),
        ("sw-a", "e2", ""),
    ]


def test_the_heat_map_starts_with_the_hottest_and_tells_nothing_from_not_reported(viewer, rig):
    browser = browser_for(viewer)
    assert squares_of(browser.get(reverse("heat_map"), {"by": "pauses"}))[:4] == [
        ("h3", "p1: 300/s"),
        ("absent", "p2: not reported"),
        ("absent", "e1: not reported"),
        ("h3", "e2: 200/s"),
    ]
    PortRates.objects.filter(port=rig.port("sw-b e1")).update(load=0)
    PortRates.objects.filter(port=rig.port("sw-b e2")).update(load=0.9)
    switches = squares_of(browser.get(reverse("heat_map"), {"role": "switch"}))
    assert (switches[:2], len(switches)) == ([("h0", "e1: 0%"), ("h4", "e2: 90%")], 4)


def test_a_port_s_name_stays_text_in_the_heat_map(viewer, rig):
    rig.device("h1").ports.filter(name="p1").update(name='"><b>')
    assert 'title="&quot;&gt;&lt;b&gt;: ' in browser_for(viewer).get(reverse("heat_map")).text


def test_old_readings_and_other_fabrics_rank_nowhere(viewer, rig):
    stranger = browser_for(person("sam", "admin", Fabric.objects.create(name="Elsewhere")))
    assert rows_of(stranger.get(reverse("top_ports"))) == []
    assert squares_of(stranger.get(reverse("heat_map"))) == []
    rig.clock.advance(91)
    browser = browser_for(viewer)
    assert rows_of(browser.get(reverse("top_ports"))) == []
    heat_map = browser.get(reverse("heat_map"), {"by": "pauses"})
    assert (squares_of(heat_map), heat_map.text.count("No recent counters")) == ([], 4)
    activity = api_for(viewer).get(f"/api/v1/fabrics/{rig.fabric.pk}/activity/").json()
    assert (activity["devices"], activity["devices_current"], activity["tx_bytes"]) == (4, 0, None)


def test_a_fabric_s_activity_counts_only_the_ports_that_report(viewer, rig):
    activity = api_for(viewer).get(f"/api/v1/fabrics/{rig.fabric.pk}/activity/").json()
    assert activity["tx_bytes"] == 1.5e9
    assert {name: tuple(activity["ports"][name].values()) for name in ("pauses", "drops", "ecn_marks")} == {
        "pauses": (2, 2),
        "drops": (8, 0),
        "ecn_marks": (0, 0),
    }
    page = words(browser_for(viewer).get(rig.fabric.get_absolute_url()).text)
    for expected in ("Traffic on all cables 12 Gb/s", "Ports marking Not reported", "h2 p1 300/s"):
        assert expected in page


def test_a_path_shows_each_port_s_traffic_in_the_path_s_direction(viewer, rig):
    def traffic():
        network, ends = path_of(rig)
        rows = browser_for(viewer).get(reverse("path", args=network), ends).context["groups"]["Traffic now"]
        return {row.label: [cell.text for cell in row.cells] for row in rows}

    assert traffic()["Throughput"] == ["12 Gb/s", "8 Gb/s", "0 b/s", "0 b/s"]
    assert traffic()["Pauses sent"] == ["not reported"] * 3 + ["300/s"]
    rig.clock.advance(91)
    assert traffic()["Throughput"] == ["unknown"] * 4


def test_a_path_s_series_are_the_same_as_json_and_as_csv(viewer, rig):
    network, ends = path_of(rig)
    Reboot.objects.create(device=rig.device("h2"), at=timezone.now())
    Device.objects.filter(name="h1").update(name="=h1")
    url, query = reverse("api:network-path-series", args=network), ends | {"counters": "tx_bytes,tx_pause"}
    ports = api_for(viewer).get(url, query).json()
    assert [(each["device_name"], each["port_name"], len(each["events"])) for each in ports] == [
        ("=h1", "p1", 0),
        ("sw-a", "e1", 0),
        ("sw-a", "e2", 0),
        ("h2", "p1", 1),
    ]
    assert [each["counters"].get("tx_pause", {}).get("rates") for each in ports] == [None] * 3 + [[None, 300]]
    rows = list(csv.DictReader(io.StringIO(api_for(viewer).get(url, query | {"type": "csv"}).text)))
    assert [
        (row["device"], row["tx_bytes per_second"], row["tx_pause per_second"]) for row in rows[1::2]
    ] == [
        ("'=h1", "1500000000.0", ""),
        ("sw-a", "0.0", ""),
        ("sw-a", "0.0", ""),
        ("h2", "0.0", "300.0"),
    ]
    stranger = api_for(person("sam", "admin", Fabric.objects.create(name="Elsewhere")))
    assert stranger.get(url, query).status_code == 404


def test_a_gauge_has_a_level_and_no_total(rig):
    for rise in (640, 0):
        rig.poll({"h1 p1": {"rdma_memory_regions": rise}}, evaluate=False)
    api, url = api_for(person("vic", "viewer")), reverse("api:port-series", args=[rig.port("h1 p1").pk])
    line = api.get(url).json()["counters"]["rdma_memory_regions"]
    assert {name: values[-1] for name, values in line.items()} == {"rates": 640, "peaks": 640, "totals": None}
    header = api.get(url, {"counters": "rdma_memory_regions", "type": "csv"}).text.splitlines()[0]
    assert header == "time,seconds,note,rdma_memory_regions level,rdma_memory_regions peak"


def test_a_port_keeps_its_history_when_it_is_renamed(viewer, rig):
    port = rig.port("h1 p1")
    port.former_names.create(name="p1", until=timezone.now())
    rig.device("h1").ports.filter(pk=port.pk).update(name="eth0")
    rig.poll(evaluate=False)
    series = api_for(viewer).get(reverse("api:port-series", args=[port.pk])).json()
    assert (series["port_name"], series["counters"]["tx_bytes"]["rates"][1]) == ("eth0", 1.5e9)


def test_a_first_reading_which_covers_no_time_is_unknown_everywhere(rig):
    rig.poll(evaluate=False)
    viewer, (network, ends) = person("vic", "viewer"), path_of(rig)
    series = api_for(viewer).get(reverse("api:port-series", args=[rig.port("h1 p1").pk])).json()
    assert (series["latest"]["rates"]["rx_bytes"], series["counters"]["rx_bytes"]["rates"]) == (None, [None])
    [throughput, *_] = (
        browser_for(viewer).get(reverse("path", args=network), ends).context["groups"]["Traffic now"]
    )
    assert [cell.text for cell in throughput.cells] == ["unknown"] * 4
    assert squares_of(browser_for(viewer).get(reverse("heat_map")))[0] == ("absent", "p1: unknown")
