import csv
import io
import re

import pytest
from django.urls import reverse

from benchmarks import estate, pages
from telemetry.models import Poll, PortRates

pytestmark = pytest.mark.django_db


@pytest.fixture
def leaf():
    return estate.build(10).devices.get(name="leaf-a01")


def listed(device, table, **query):
    """The numbers of the ports in one of the device page's tables."""
    page = pages.signed_in().get(device.get_absolute_url(), query).text
    section = page.partition(f'id="{table}"')[2].partition("</section>")[0]
    return [int(number) for number in re.findall(r'scope="row"><a [^>]+>Ethernet1/(\d+)', section)]


def test_a_device_s_ports_are_paged_and_sort_by_number(leaf):
    assert listed(leaf, "ports", ports="all", ports_page="x", ports_sort="y") == list(range(1, 65))
    assert listed(leaf, "ports", ports="all", ports_page=2, ports_sort="-port") == list(range(64, 0, -1))


def test_a_device_s_counters_sort_with_what_is_unknown_last(leaf):
    rates = PortRates.objects.filter(port__device=leaf)
    rates.update(drops=None)
    for number, drops in ((2, 9), (3, 10)):
        rates.filter(port__name=f"Ethernet1/{number}").update(drops=drops)
    assert listed(leaf, "counters", counters_sort="-drops")[:3] == [3, 2, 1]
    assert listed(leaf, "counters", counters_sort="drops")[:3] == [2, 3, 1]


def test_the_heat_map_exports_each_square_and_no_stale_value(leaf):
    def exported():
        reply = pages.signed_in().get(reverse("heat_map"), {"q": leaf.name, "by": "drops", "export": "csv"})
        rows = list(csv.DictReader(io.StringIO(reply.getvalue().decode("utf-8-sig"))))
        return len(rows), rows[1]["device"], rows[1]["port"], rows[1]["drops"]

    PortRates.objects.filter(port__name="Ethernet1/2").update(drops=2.5)
    assert exported() == (128, "leaf-a01", "Ethernet1/2", "2.5")
    Poll.objects.update(at="2020-01-01T00:00Z")
    assert exported() == (128, "leaf-a01", "Ethernet1/2", "")
