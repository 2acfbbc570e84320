"""The live pages in Chromium, served in this process from written-out counters."""

import shutil
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from benchmarks import estate, pages
from telemetry.models import Reboot
from tests.browser import chromium
from tests.browser.accessibility import expect_accessible
from tests.browser.steps import look, press
from tests.support import browser_for, person
from tests.telemetry.conftest import clock  # noqa: F401
from tests.telemetry.rigs import START, Written

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

SHOWN_RANGE = "plot => plot.layout.xaxis.range.map(time => Date.parse(time.replace(' ', 'T')))"


@pytest.fixture
def viewer(live_server):
    """Gives a context manager of a signed-in page, inside which the database cannot be used."""
    session = browser_for(person("vic", "viewer")).cookies["sessionid"]

    @contextmanager
    def opened():
        faults = []
        with chromium.launched() as browser:
            page = browser.new_page(base_url=live_server.url, timezone_id="Asia/Kolkata")
            page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
            chromium.note_errors(page, faults)
            yield page
        assert faults == []

    return opened


@pytest.fixture
def rig(live_server, clock):  # noqa: F811
    """h1 p1 has two polls from yesterday, and four from just now with a reset among them."""
    rig = Written(clock)
    real_now = (datetime.now(UTC) - START).total_seconds()
    clock.seconds = real_now - 86_400 - 300
    for rise in (0, 1500):
        rig.poll({"h1 p1": {"rx_bytes": rise, "rdma_memory_regions": 0}}, evaluate=False)
    clock.seconds = real_now - 150
    for rise in (0, 3000, -4000, 6000):
        rig.poll({"h1 p1": {"rx_bytes": rise}, "sw-a e2": {"tx_bytes": 300}}, evaluate=False)
    Reboot.objects.create(device=rig.device("sw-a"), at=timezone.now() - timedelta(minutes=20))
    return rig


def test_charts_draw_gaps_events_and_yesterday_and_keep_their_zoom_in_the_address(viewer, rig):
    port = rig.port("h1 p1").get_absolute_url()
    path = reverse("path", args=[rig.fabric.networks.get(name="A").pk])
    with viewer() as page:
        page.goto(port)
        throughput = page.get_by_label("Throughput chart")
        expect(throughput).to_contain_text("counters reset")
        expect(throughput).to_contain_text("↻")
        expect(page.get_by_role("link", name="sw-a rebooted")).to_be_visible()
        assert throughput.evaluate("plot => plot.data[0].y") == [None, 800, 800, None, 1600, 1600]
        expect(page.locator("section", has_text="ECN and CNP").last).to_contain_text("Not reported")
        expect(page.get_by_label("RDMA resources chart")).to_contain_text("Memory regions")
        expect(page.get_by_role("heading", name="Buffers")).to_be_hidden()

        page.get_by_label("Same time yesterday").check()
        expect(throughput.locator(".scatterlayer .trace")).to_have_count(4)
        assert 400 in throughput.evaluate("plot => plot.data[2].y")

        whole = throughput.evaluate(SHOWN_RANGE)
        ends = {"source_position": {"x": 200, "y": 80}, "target_position": {"x": 350, "y": 80}}
        throughput.drag_to(throughput, force=True, **ends)
        expect(page.locator("[data-status]")).to_contain_text("Zoomed in")
        start, end = throughput.evaluate(SHOWN_RANGE)
        assert whole[0] < start < end < whole[1]
        assert {"since", "until", "yesterday"} == parse_qs(urlsplit(page.url).query).keys()

        page.goto(f"{path}?range=900&peaks=on")
        expect(throughput).to_contain_text("h2 p1")
        lines = throughput.evaluate("plot => plot.data.map(line => [line.name, line.y.at(-1)])")
        assert lines == [["h1 p1", 0], ["sw-a e1", 0], ["sw-a e2", 80], ["h2 p1", 0]]
        press(page, "Zoom in")
        expect(page.locator("[data-status]")).to_contain_text("Zoomed in")
        query = parse_qs(urlsplit(page.url).query)
        since, until = (datetime.fromisoformat(query[name][0]) for name in ("since", "until"))
        assert (until - since, query["peaks"]) == (timedelta(seconds=450), ["on"])
        look(page, "path-charts")
        expect_accessible(page)


def test_a_heat_map_s_row_is_one_stop_for_tab_and_the_arrows_move_along_it(viewer, rig):
    second = rig.port("sw-a e2").get_absolute_url()
    with viewer() as page:
        page.goto(reverse("heat_map", query={"q": "sw-a"}))
        page.get_by_role("link", name="sw-a").focus()
        for key in ("Tab", "ArrowRight"):
            page.keyboard.press(key)
        assert page.locator(":focus").get_attribute("href") == second
        assert page.locator(":focus").evaluate("link => link.tabIndex") == -1
        expect_accessible(page)


@pytest.mark.full
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_every_main_page_fits_its_screen_and_is_accessible(viewer, scheme, width):
    addresses = pages.addresses(estate.build(70))
    with viewer() as page:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        for name, address in addresses.items():
            page.goto(address)
            look(page, f"{name}-{scheme}")
            assert (name, page.evaluate("document.documentElement.scrollWidth")) == (name, width)
            expect_accessible(page)
