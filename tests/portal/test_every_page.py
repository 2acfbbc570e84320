"""Follows every link from the overview, with markup in every name that a user or a device supplies."""

import re
from html import unescape
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse
from django.utils import timezone

from core.models import AuditRecord
from inventory import discovery
from inventory.models import Adapter, Device, Port
from portal.api.urls import api as router
from tests import estate as estates
from tests.portal.actions import API_LISTS
from tests.support import PASSWORD, api_for, browser_for, person, run_jobs

MARKUP = "<u x='1'>\"&"
OWN_FORMS = {"logout", "token_revoke"}


@pytest.fixture
def marked_up(db):
    estate = estates.build(suffix=MARKUP)
    state = estates.lab_states()["sw-a"]
    ports = tuple(port.replace(description=MARKUP, owner=MARKUP) for port in state.ports)
    hostile = state.replace(ports=ports, model=MARKUP, serial=MARKUP, version=MARKUP, problems=(MARKUP,))
    discovery.store(estate.devices["sw-a"], hostile, timezone.now())
    run_jobs()
    return estate


def crawl(browser, *starts):
    """One page for each route and set of parameters, and every device's."""
    pages, waiting = {}, list(starts)
    while waiting:
        url = waiting.pop(0)
        parts = urlsplit(url)
        route = resolve(parts.path).view_name
        key = (parts.path if route == "device" else route, frozenset(parse_qs(parts.query)) - {"fabric"})
        if key in pages or route.startswith("api:"):
            continue
        reply = browser.get(url, follow=True)
        assert reply.status_code == 200, url
        pages[key] = text = reply.getvalue().decode()
        if "text/html" in reply["Content-Type"]:
            links = re.findall(r'<a [^>]*?href="([^"#]+)', text)
            waiting += [urljoin(url, unescape(link)) for link in links]
            yield route, text


@pytest.mark.parametrize("role", ["viewer", pytest.param("operator", marks=pytest.mark.full), "admin"])
def test_every_link_works_and_no_page_leaks_or_runs_what_was_typed(marked_up, role):
    actor = person("someone", role, None if role == "admin" else marked_up.fabric)
    seen, buttons = set(), set()
    for route, text in crawl(browser_for(actor), "/", reverse("search", query={"q": "<u"})):
        seen.add(route)
        assert "<u x=" not in text, route
        assert not any(secret in text for secret in (*estates.SECRETS.values(), PASSWORD)), route
        assert not re.search(r'\sstyle="|<style|\son[a-z]+="|(src|href)="(https?:)?//', text), route
        assert all('src="' in tag or "application/json" in tag for tag in re.findall("<script[^>]*>", text))
        buttons |= {resolve(url).url_name for url in re.findall(r'method="post" action="([^"]+)"', text)}
    assert {"fabric", "device", "device_past", "port", "audit_record", "profile", "network"} <= seen
    if role == "viewer":
        assert buttons <= OWN_FORMS
    else:
        assert {"device_test", "link_delete", "profile_delete"} <= buttons
        assert ("credential_edit" in seen, "fabric_delete" in buttons) == (role == "admin",) * 2


def test_no_secret_is_in_an_api_reply_an_export_or_the_database(estate):
    admin = person("root", "admin")
    api, browser = api_for(admin), browser_for(admin)
    login = {"fabric": estate.fabric.pk, "name": "Login"} | estates.SECRETS
    replies = [
        api.post("/api/v1/credentials/", login),
        browser.post(reverse("credential_add"), login),
        api.patch(f"/api/v1/credentials/{estate.credential.pk}/", login),
        api.post("/api/v1/users/", {"username": "new", "password": PASSWORD}),
    ]
    # A password typed into the wrong box.
    browser.post(reverse("login"), {"username": PASSWORD, "password": "x"})
    assert [reply.status_code for reply in replies] == [400, 200, 200, 201]
    replies += [api.get(f"/api/v1/{prefix}/") for prefix, *_ in router.registry]
    replies += [api.get("/api/v1/audit/export/", {"type": kind}) for kind in ("csv", "json")]
    texts = [reply.getvalue().decode() for reply in replies]
    stored = f"{estates.everything()}{list(AuditRecord.objects.values())}"
    for secret in (*estates.SECRETS.values(), PASSWORD):
        assert not any(secret in text for text in (*texts, stored))
    estate.credential.refresh_from_db()
    assert not any(estate.credential.secrets in text for text in texts)


def test_a_thousand_devices_fit_in_one_page(estate):
    """Prefetching a foreign key makes a term for each row, and SQLite refuses a thousand of them."""
    devices = Device.objects.bulk_create(
        Device(fabric=estate.fabric, name=f"n{number}") for number in range(1000)
    )
    Port.objects.all().delete()
    Adapter.objects.all().delete()
    Port.objects.bulk_create(Port(device=device, name="p", position=0, document={}) for device in devices)
    Adapter.objects.bulk_create(Adapter(device=device, name="a", document={}) for device in devices)
    admin = person("root", "admin")
    api = api_for(admin)
    for name in ("ports", "adapters"):
        assert len(api.get(f"/api/v1/{name}/", {"limit": 1000}).json()["results"]) == 1000
    assert browser_for(admin).get(reverse("network_add")).text.count('name="ports"') == 12


def test_queries_do_not_grow_with_rows(estate):
    estates.build("Second")
    admin = person("root", "admin")
    browser, api = browser_for(admin), api_for(admin)
    lists = "overview fabrics devices links credentials profiles networks grants users audit jobs"
    requests = [(browser, reverse(route)) for route in lists.split()]
    # A list that overflows its page is also counted, which is one query however long it is.
    requests += [(api, f"{path}?limit=1000") for path in API_LISTS]

    def counts(requests):
        counted = {}
        for client, path in requests:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            counted[path] = len(queries)
        return counted

    fabric, switch = estate.fabric.pk, estate.devices["sw-a"]
    details = {
        "fabric": fabric,
        "fabric_discovery": fabric,
        "device": switch.pk,
        "network": estate.network.pk,
    }
    requests += [(browser, reverse(route, args=[pk])) for route, pk in details.items()]
    requests += [(browser, reverse(route, query={"fabric": fabric})) for route in ("network_add", "link_add")]
    few = counts(requests)
    third = estates.build("Third", suffix="-3")
    person("another", "viewer", third.fabric)
    # Its devices and cables join the first fabric, so that the pages about one fabric grow too.
    third.fabric.devices.update(fabric=fabric)
    third.fabric.links.update(fabric=fabric)
    estate.network.ports.add(*third.network.ports.all())
    assert {path: count for path, count in counts(requests).items() if count > few[path]} == {}
