import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks import estate, pages
from inventory import discovery
from inventory.snapshots import snapshot_of
from lossless.tracing import trace
from portal import topology
from portal.topology.graph import Graph
from telemetry import paths
from telemetry.models import PortRates
from tests.estate import undone

pytestmark = pytest.mark.django_db


def queries_by_page(devices):
    with undone():
        fabric, client, counts = estate.build(devices), pages.signed_in(), {}
        for name, url in pages.addresses(fabric).items():
            client.get(url)
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            counts[name] = len(queries)
        return counts


def test_no_page_makes_more_queries_for_more_devices():
    few, many = queries_by_page(30), queries_by_page(60)
    assert {name: (few[name], count) for name, count in many.items() if count > few[name]} == {}


def test_a_large_fabric_becomes_tiles_that_lead_to_drawings():
    fabric = estate.build(70)
    [finding] = fabric.findings.all()
    PortRates.objects.update(load=0.1)
    PortRates.objects.filter(port=finding.port).update(load=0.9)
    tiles = topology.picture(Graph.whole(fabric))["tiles"]
    assert [node.label for node in tiles.spines] == ["spine-a1", "spine-a2", "spine-b1", "spine-b2"]
    worst, *others = tiles.groups
    assert (finding.device.name in worst.label, worst.status, worst.load) == (True, finding.severity, 0.9)
    assert [(node.status, node.load) for node in others] == [("healthy", 0.1)] * 4

    drawing = pages.signed_in().get(worst.url).context["drawing"]
    assert [node.label for node in drawing.nodes if "leaf" in node.label] == worst.label.split(" + ")
    edge = drawing.edges[-1]
    assert (edge.status, edge.level, edge.url) == (finding.severity, 4, finding.port.get_absolute_url())


def test_a_path_loads_only_its_own_devices_unless_it_has_to_go_round():
    fabric = estate.build(40)
    network, hosts = fabric.networks.get(name="A"), fabric.devices.filter(name__startswith="host")
    ends = hosts.first(), hosts.last()
    hops = paths.between(network, *ends).hops
    assert hops == trace(snapshot_of(fabric), "A", *(end.name for end in ends))

    spine = fabric.devices.get(name=hops[3].ref.device)
    state = spine.current.state
    down = state.replace(ports=tuple(port.replace(link_up=False) for port in state.ports))
    discovery.store(spine, down, spine.read_at)
    round_it = paths.between(network, *ends).hops
    assert [hop.carried for hop in round_it] == [True] * 8
    assert {hops[3].ref.device, round_it[3].ref.device} == {"spine-a1", "spine-a2"}


def test_a_list_bounds_its_page_and_exports_every_row_that_matches():
    estate.build(10)
    client = pages.signed_in()
    sizes = [
        client.get(reverse("links"), {"per_page": size}).context["table"].paginator.per_page
        for size in (-1, 7, 10**9)
    ]
    assert sizes == [1, 7, 250]
    reply = client.get(reverse("links"), {"q": "host-0008", "per_page": 2, "export": "csv"})
    assert re.findall(r"ens\w+", reply.getvalue().decode()) == [
        f"ens{n}f{lane}" for n in (1, 2) for lane in range(4)
    ]
