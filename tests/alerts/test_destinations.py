"""Who may set destinations, what is refused, and where secrets never appear."""

import pytest
from django.urls import reverse

from core.access import PORTAL
from core.models import AuditRecord
from inventory.models import Fabric
from provisioning import changes
from telemetry.alerts import destinations
from telemetry.models import Delivery, Destination
from tests.alerts.receivers import SIGNING_SECRET, add, deliver
from tests.support import api_for, browser_for, person, run_jobs

URL = "https://127.0.0.1:9/hush"
WEBHOOK = {"kind": "webhook", "url": URL, "secret": SIGNING_SECRET}
PAGERDUTY = {"kind": "pagerduty", "url": URL, "secret": "hush" * 8}
MAIL = {"kind": "email", "host": "127.0.0.1", "sender": "d@noc.test", "recipients": "a@noc.test"}
LOGIN = {"username": "portal", "secret": "hush"}
SYSLOG = {"kind": "syslog", "host": "127.0.0.1"}


@pytest.fixture
def admin(db):
    return person("root", "admin")


@pytest.mark.parametrize("role", ["viewer", "operator", "approver"])
def test_only_admins_see_or_set_destinations(fabric, role):
    hook = add(url=URL, fabric=fabric)
    delivery = destinations.send_test(PORTAL, hook)
    actor = person("someone", role)
    api, browser, path = api_for(actor), browser_for(actor), f"/api/v1/destinations/{hook.pk}/"
    assert api.post("/api/v1/destinations/", WEBHOOK | {"name": "n", "fabric": fabric.pk}).status_code == 403
    replies = [api.get(path), api.patch(path, {}), api.delete(path), api.post(f"{path}test/")]
    replies += [api.get(f"/api/v1/deliveries/{delivery.pk}/")]
    assert [reply.status_code for reply in replies] == [404] * 5
    replies = [browser.get(reverse(route)) for route in ("destinations", "deliveries")]
    replies += [browser.post(reverse("destination_add", kwargs={"kind": "slack"}), {"name": "n", "url": URL})]
    replies += [
        browser.post(reverse(f"destination_{to}", args=[hook.pk])) for to in ("edit", "test", "delete")
    ]
    assert [reply.status_code for reply in replies] == [403] * 6


def test_the_admin_of_one_fabric_has_only_its_destinations(fabric):
    other = Fabric.objects.create(name="Other")
    for each in (add(url=URL), add(url=URL, fabric=other)):
        destinations.send_test(PORTAL, each)
    api = api_for(person("local", "admin", fabric))
    replies = [
        api.post("/api/v1/destinations/", WEBHOOK | {"name": "n", "fabric": pk})
        for pk in (None, other.pk, fabric.pk)
    ]
    assert [reply.status_code for reply in replies] == [403, 400, 201]
    assert [api.get(f"/api/v1/{name}/").json()["count"] for name in ("destinations", "deliveries")] == [1, 0]
    widened = api.patch(f"/api/v1/destinations/{replies[2].json()['id']}/", {"fabric": None})
    assert list(widened.json()["fields"]) == ["fabric"]


def test_bad_settings_are_refused_by_field(admin):
    cases = [
        (WEBHOOK | {"url": ""}, "url"),
        *(
            (WEBHOOK | {"url": url}, "url")
            for url in ("file:///hush", "http://[hush", "http://a:hush/", "http://a/b c")
        ),
        (WEBHOOK | {"secret": "hush"}, "secret"),
        (WEBHOOK | {"secret": "whsec_hush!é"}, "secret"),
        (WEBHOOK | {"host": "127.0.0.1"}, "host"),
        (WEBHOOK | {"portal_url": "javascript:x"}, "portal_url"),
        ({"kind": "slack", "url": "http://chat.test/hush"}, "url"),
        (PAGERDUTY | {"url": ""}, "url"),
        (PAGERDUTY | {"secret": "hush"}, "secret"),
        (PAGERDUTY | {"changes": True}, "changes"),
        *((MAIL | {"recipients": to}, "recipients") for to in ("a@noc.test, b", ",", "é@noc.test")),
        (MAIL | {"transport": "udp"}, "transport"),
        (MAIL | LOGIN | {"transport": "tcp"}, "transport"),
        (MAIL | {"username": "portal"}, "secret"),
        (MAIL | {"secret": "hush"}, "username"),
        (SYSLOG | {"host": "a b"}, "host"),
        (SYSLOG | {"port": 70_000}, "port"),
        ({"kind": "pigeon"}, "kind"),
    ]
    api = api_for(admin)
    for values, field in cases:
        reply = api.post("/api/v1/destinations/", {"name": "n"} | values)
        assert list(reply.json()["fields"]) == [field], values
        assert "hush" not in reply.text
    assert not Destination.objects.exists()


@pytest.mark.parametrize(
    ("values", "moved"),
    [(MAIL | LOGIN, {"host": "127.0.0.2"}), (MAIL | LOGIN, {"port": 1}), (PAGERDUTY, {"url": f"{URL}2"})],
)
def test_a_stored_secret_is_kept_but_never_sent_to_another_server(admin, values, moved):
    row, api = add(**values), api_for(admin)
    path = f"/api/v1/destinations/{row.pk}/"
    assert api.patch(path, {"name": "Renamed", "secret": ""}).status_code == 200
    assert destinations.secrets_of(Destination.objects.get())["secret"] == values["secret"]
    assert list(api.patch(path, moved).json()["fields"]) == ["secret"]
    assert api.patch(path, moved | {"secret": values["secret"]}).status_code == 200


@pytest.mark.parametrize(
    "values",
    [
        WEBHOOK,
        PAGERDUTY,
        {"kind": "slack", "url": URL},
        {"kind": "teams", "url": URL},
        MAIL | LOGIN | {"transport": "tls"},
        SYSLOG | {"transport": "udp"},
    ],
    ids=lambda values: values["kind"],
)
def test_the_pages_add_edit_test_and_delete_with_an_audit_trail_and_no_secret_shown(admin, values):
    browser, api = browser_for(admin), api_for(admin)
    address = reverse("destination_add", kwargs={"kind": values["kind"]})
    form = values | {"name": "<u>On call", "severity": "critical", "enabled": "on"}
    pages = [browser.post(address, form | {"name": ""}), browser.post(address, form, follow=True)]
    row = Destination.objects.get()
    stored = destinations.secrets_of(row)
    assert stored == {name: values[name] for name in ("url", "secret") if name in values}
    edit = reverse("destination_edit", args=[row.pk])
    pages += [
        browser.get(edit),
        browser.post(edit, form | {"url": "", "secret": "", "severity": "info"}, follow=True),
    ]
    pages += [browser.post(reverse("destination_test", args=[row.pk]), follow=True)]
    pages += [browser.get(reverse(route)) for route in ("destinations", "deliveries")]
    assert {page.status_code for page in pages} == {200}
    assert not any("<u>" in page.text for page in pages)
    assert destinations.secrets_of(Destination.objects.get(severity="info")) == stored
    texts = [page.text for page in pages] + [
        api.get(f"/api/v1/{name}/").text for name in ("destinations", "deliveries")
    ]
    texts += [str(list(model.objects.values())) for model in (AuditRecord, Delivery)]
    assert not any(secret in text for secret in (*stored.values(), row.secrets) for text in texts)
    assert not any(secret in str(list(Destination.objects.values())) for secret in stored.values())
    browser.post(reverse("destination_delete", args=[row.pk]))
    trail = (
        AuditRecord.objects.filter(object_type="destination").order_by("id").values_list("action", flat=True)
    )
    assert list(trail) == [f"destination.{what}" for what in ("created", "updated", "tested", "deleted")]


def test_the_list_says_which_destinations_fail(admin, web):
    api = api_for(admin)
    for name, status in (("a", 200), ("b", 404)):
        web.replies = [(status, {})]
        assert api.post(f"/api/v1/destinations/{add(url=web.url, name=name).pk}/test/").status_code == 202
        deliver()
    text = browser_for(admin).get(reverse("destinations")).text
    assert (
        text.index("Delivering") < text.index("Failing") < text.index("The receiver answered 404 Not Found.")
    )


def test_each_new_status_of_a_change_goes_to_those_who_asked(admin, fabric, web):
    add(url=web.url, changes=True, severity="none")
    add(url=web.url)
    add(url=web.url, changes=True, fabric=Fabric.objects.create(name="Other"))
    add("slack", url=web.url, changes=True, enabled=False)
    change = changes.propose(admin, fabric, reason="Tidy", ticket="T-1")
    changes.cancel(admin, change)
    run_jobs()
    deliver()
    [posted] = (each.json for each in web.taken())
    assert (posted["type"], posted["title"]) == ("change.status", f"Change {change.pk}: cancelled (Main)")
    assert posted["data"] == {
        "id": change.pk,
        "fabric": {"id": fabric.pk, "name": "Main"},
        "status": "cancelled",
        "previous_status": "planning",
        "message": change.message,
        "reason": "Tidy",
        "ticket": "T-1",
        "author": "root",
        "approver": "",
        "actor": "root",
        "url": f"https://dropless.test/changes/{change.pk}/",
    }
    add("slack", url=web.url, changes=True)
    second = changes.cancel(admin, changes.propose(admin, fabric, reason="<@U1>"))
    deliver()
    [slack] = (each.json for each in web.taken() if "blocks" in each.json)
    assert slack["text"] == f"Change {second.pk}: cancelled (Main)"
    assert slack["blocks"][1]["text"]["text"].splitlines()[-2:] == ["Reason: &lt;@U1&gt;", "Author: root"]
