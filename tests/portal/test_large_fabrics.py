import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks import estate, pages
from benchmarks.wide import filling
from benchmarks.wide.cases import Cases
from core import audit
from core.access import PORTAL
from core.models import AuditRecord
from core.views.base import EndlessPaginator
from inventory import cable_plan, discovery
from inventory.snapshots import snapshot_of
from lossless.tracing import trace
from portal import topology
from portal.topology.graph import Graph
from provisioning.views import excerpt
from telemetry import paths
from telemetry.models import PortRates
from telemetry.views import MOST_LINKED
from tests.estate import undone
from tests.support import api_for, browser_for, person

pytestmark = pytest.mark.django_db


def queries_by_url(devices, copies):
    with undone():
        counts = {}
        for case in Cases(filling.build(devices, copies=copies)).every_url():
            # Making the schema takes a second, and it holds no rows.
            if case.name != "schema":
                with CaptureQueriesContext(connection) as queries:
                    case.work()
                counts[case.name] = len(queries)
        return counts


def test_no_url_makes_more_queries_for_more_rows():
    few, many = queries_by_url(30, copies=1), queries_by_url(40, copies=3)
    assert len(many) > 190
    assert {name: (few[name], count) for name, count in many.items() if count > few[name]} == {}


def test_no_list_makes_more_queries_for_a_longer_page():
    """Ports and cables fill a page in any fabric, so only a shorter page has fewer of them."""
    cases, grown = Cases(filling.build(10, copies=2)), {}
    for route in cases.lists():
        counts = []
        for length in (1, 5):
            with CaptureQueriesContext(connection) as queries:
                cases.get(route, per_page=length, limit=length).work()
            counts.append(len(queries))
        if counts[1] > counts[0]:
            grown[route] = counts
    assert grown == {}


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


def test_a_path_loads_only_devices_on_the_shortest_ways_while_one_of_them_works(monkeypatch):
    fabric = estate.build(40)
    network, hosts = fabric.networks.get(name="A"), fabric.devices.filter(name__startswith="host")
    ends = hosts.first(), hosts.last()
    hops = paths.between(network, *ends).hops
    assert hops == trace(snapshot_of(fabric), "A", *(end.name for end in ends))

    spine = fabric.devices.get(name=hops[3].ref.device)
    state = spine.current.state
    down = state.replace(ports=tuple(port.replace(link_up=False) for port in state.ports))
    discovery.store(spine, down, spine.read_at)
    with monkeypatch.context() as patched:
        patched.delattr("inventory.snapshots.snapshot_of")
        round_it = paths.between(network, *ends).hops
    assert [hop.carried for hop in round_it] == [True] * 8
    assert {hops[3].ref.device, round_it[3].ref.device} == {"spine-a1", "spine-a2"}

    other = fabric.devices.get(name=round_it[3].ref.device)
    discovery.store(other, down.replace(hostname=other.hostname, serial=other.serial), other.read_at)
    blocked = paths.between(network, *ends).hops
    assert blocked == trace(snapshot_of(fabric), "A", *(end.name for end in ends))
    assert [hop.carried for hop in blocked] == [True] * 2 + [False] * 4 + [True] * 2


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


@pytest.mark.parametrize(
    ("page", "shown", "count", "has_more"),
    [
        (1, 1, 6, True),
        (2, 2, 8, True),
        (3, 3, 10, False),
        (5, 5, 10, False),
        (10**30, 5, 10, False),
        ("x", 1, 6, True),
    ],
)
def test_the_history_counts_only_so_far_past_the_page_shown(monkeypatch, page, shown, count, has_more):
    monkeypatch.setattr(EndlessPaginator, "COUNTED_AHEAD", 7)
    audit.record_many(PORTAL, [audit.Event("device.updated")] * 10)
    reply = pages.signed_in().get(reverse("audit"), {"action": "device.", "per_page": 2, "page": page})
    table = reply.context["table"]
    assert (table.page.number, table.paginator.count, table.paginator.has_more) == (shown, count, has_more)
    assert len(table.page.object_list) == 2


def test_the_audit_api_goes_on_from_a_record():
    audit.record_many(PORTAL, [audit.Event("device.updated")] * 5)
    ids = list(AuditRecord.objects.values_list("id", flat=True))
    reply = api_for(person("root", "admin")).get("/api/v1/audit/", {"below": ids[1], "limit": 2})
    assert [record["id"] for record in reply.json()["results"]] == ids[2:4]


def test_a_cable_is_unplanned_only_while_neither_port_is_at_either_end_of_a_plan():
    fabric = estate.build(10)
    first, second, third, fourth, *others = fabric.links.all()
    fabric.planned_cables.create(a=first.a, b=second.a)
    fabric.planned_cables.create(a=third.b, b=fourth.b)
    assert list(cable_plan.unplanned(fabric.links.all())) == others


def test_whether_the_other_side_can_take_over_is_judged_for_every_host_affected():
    fabric = estate.build(20)
    hosts = list(fabric.devices.filter(name__startswith="host").values_list("name", flat=True))
    finding = fabric.findings.filter(port__networks__side="A").first()
    fabric.findings.filter(pk=finding.pk).update(affected=hosts)
    side_b = fabric.networks.get(side="B")
    side_b.ports.remove(*side_b.ports.filter(device__name=hosts[-1]))
    [side] = api_for(person("vic", "viewer")).get(f"/api/v1/findings/{finding.pk}/other-sides/").json()
    assert (len(hosts) > MOST_LINKED, side["verdict"], side["lacking"]) == (True, "not_for_all", hosts[-1:])


def test_a_large_change_is_paged_and_opens_at_the_step_that_failed(monkeypatch):
    monkeypatch.setattr(excerpt, "STEPS_A_PAGE", 4)
    monkeypatch.setattr(excerpt, "DEVICES_A_PAGE", 3)
    change, browser = (
        filling._change_of_every_device(estate.build(10)),
        browser_for(person("ann", "approver")),
    )
    names = list(change.steps.values_list("target__name", flat=True))

    def shown(**query):
        page = browser.get(change.get_absolute_url(), query).text
        return re.findall(r'<strong>(.*?)</strong> <span class="title">', page), page

    assert (shown()[0], shown(steps=3)[0], shown(on=names[5].upper())[0]) == (
        names[:4],
        names[8:],
        [names[5]],
    )
    assert "of all 10 steps, of which this page shows 4." in shown()[1]
    change.steps.filter(target__name=names[6]).update(error="Rejected.")
    steps, page = shown()
    assert (steps, re.search(r'<th scope="row" class="nowrap"><a.*?>(.*?)<', page)[1]) == (
        names[4:8],
        names[6],
    )
