"""Choosing among more devices than a menu lists."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from benchmarks import estate
from benchmarks.wide.filling import attach_every_host
from inventory.forms import menus
from provisioning.models import Change
from provisioning.wizards.attach.views import Attachments
from tests.browser import chromium
from tests.browser.steps import follow, inspect, press
from tests.support import browser_for, person


@pytest.mark.full
def test_devices_are_found_by_typing_and_stay_ticked(live_server, monkeypatch):
    monkeypatch.setattr(menus, "MOST_LISTED", 3)
    monkeypatch.setattr(Attachments, "A_PAGE", 2)
    fabric, faults = estate.build(10), []
    attach_every_host(fabric)
    session = browser_for(person("olga", "operator")).cookies["sessionid"]
    path = reverse("path", args=[fabric.networks.first().pk])
    with chromium.launched() as browser:
        page = browser.new_page(base_url=live_server.url)
        page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        chromium.note_errors(page, faults)

        page.goto(path)
        page.get_by_role("searchbox", name="Find a device for “To”").fill("0006")
        expect(page.get_by_label("To", exact=True)).to_have_text("host-0006")
        press(page, "Show")
        expect(page.locator("h1")).to_have_text("Path from host-0001 to host-0006")
        inspect(page, "menu-path")

        page.goto(reverse("attachments", args=[fabric.pk]))
        follow(page, "Next page")
        expect(page.get_by_text("4 of 7")).to_be_visible()
        inspect(page, "menu-attachments")

        page.goto(reverse("wizard", args=[fabric.pk]))
        for name in ("leaf-b01", "host-0007"):
            page.get_by_placeholder("Find a device").fill(name)
            page.get_by_role("checkbox", name=name).check()
        inspect(page, "menu-scope")
        for button in ("Next", "Next", "Preview the commands"):
            press(page, button)
    chosen = fabric.devices.filter(name__in=("leaf-b01", "host-0007")).order_by("pk")
    assert (Change.objects.get().scope["devices"], faults) == ([each.pk for each in chosen], [])
