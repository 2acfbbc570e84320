import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import browser_for, person
from tests.telemetry.rigs import START, Written

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed"),
]


def test_charts_draw_rates_gaps_and_yesterday_and_can_be_zoomed(live_server, clock):
    rig = Written(clock)
    real_now = (datetime.now(UTC) - START).total_seconds()
    clock.seconds = real_now - 86_400 - 300
    for rise in (0, 1500):
        rig.poll({"h1 p1": {"rx_bytes": rise}})
    clock.seconds = real_now - 150
    for rise in (0, 3000, -4000, 6000):
        rig.poll({"h1 p1": {"rx_bytes": rise}})
    url = live_server.url + rig.port("h1 p1").get_absolute_url()
    session = browser_for(person("vic", "viewer")).cookies["sessionid"]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(timezone_id="Asia/Kolkata")
        page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        page.goto(url)
        throughput = page.get_by_label("Throughput chart")
        expect(throughput).to_contain_text("counters reset", timeout=30_000)
        assert throughput.evaluate("plot => plot.data[0].y") == [None, 800, 800, None, 1600, 1600]
        expect(page.locator("section", has_text="ECN and CNP").last).to_contain_text("Not reported")

        page.get_by_label("Same time yesterday").check()
        expect(throughput).to_contain_text("In, yesterday")
        assert 400 in throughput.evaluate("plot => plot.data[2].y")

        shown = "plot => plot.layout.xaxis.range.map(time => Date.parse(time.replace(' ', 'T')))"
        whole = throughput.evaluate(shown)
        throughput.drag_to(
            throughput, source_position={"x": 200, "y": 80}, target_position={"x": 350, "y": 80}, force=True
        )
        expect(page.locator("[data-status]")).to_contain_text("Zoomed in")
        start, end = throughput.evaluate(shown)
        assert whole[0] < start < end < whole[1]
