"""Whatever is sent, the reply is never a 500, and a refusal leaves nothing behind."""

from functools import reduce
from itertools import cycle

import pytest
from django.urls import reverse

from tests.estate import everything, undone
from tests.portal.actions import API_LISTS, actions_on
from tests.support import api_for, browser_for, person

TEXTS = ["a\0b", str(10**30), "", "-1", "x" * 30_000, "<b>'\"\n", "1e999", "²"]
VALUES = [*TEXTS, 10**30, None, [[]], {"a": {}}, True, 1.5, [10**30], ["a\0b"], [None], [{"vlan": 10**30}]]
MOMENTS = [
    "0001-01-01T00:00:00+14:00",
    "9999-12-31T23:59:59-14:00",
    "0001-01-01T00:00",
    "2027-13-45",
    "2027-01-02T00:00:00+21:12",
]
LISTS = "fabrics devices links credentials profiles networks grants users audit jobs"
# The quick run gives each field its turn of the values. The full one gives it them all.
THOROUGHNESS = [pytest.param(1, id="some"), pytest.param(None, id="all", marks=pytest.mark.full)]


def trials(fields, values, each):
    turns = cycle(values)
    return [(field, next(turns)) for field in fields for _ in range(each or len(values))]


@pytest.fixture
def admin(db):
    return person("root", "admin")


@pytest.mark.parametrize("each", THOROUGHNESS)
@pytest.mark.parametrize("way", ["page", "api"])
def test_a_bad_value_in_any_field_is_refused_whole(estate, admin, way, each):
    actions = actions_on(estate)
    client = browser_for(admin) if way == "page" else api_for(admin)
    fields = [
        (name, field)
        for name, action in actions.items()
        for field in (action.form if way == "page" else action.body)
    ]
    before, refusals = everything(), 0
    for (name, field), value in trials(fields, TEXTS if way == "page" else VALUES, each):
        print(name, field, repr(value)[:40])
        with undone():
            reply = getattr(actions[name], f"by_{way}")(client, **{field: value})
            assert reply.status_code < 500
            shown_again = way == "page" and reply.status_code == 200
            if shown_again:
                assert 'role="alert"' in reply.text
            if shown_again or reply.status_code >= 400:
                refusals += 1
                assert everything() == before
    assert refusals > len(fields) / 2


@pytest.mark.parametrize("each", THOROUGHNESS)
def test_a_bad_filter_sort_or_page_never_breaks_a_list(estate, admin, each):
    browser, api = browser_for(admin), api_for(admin)
    browser.cookies["zone"] = "Asia/Tokyo"
    switch = estate.devices["sw-a"].pk
    names = [(browser, reverse("search"), "q"), (browser, reverse("device_add"), "fabric")]
    moments = [(browser, reverse("device_past", args=[switch]), "at")]
    moments += [(api, f"/api/v1/devices/{switch}/state/", "at"), (api, "/api/v1/states/", "until")]
    moments += [(browser, path, "since") for path in ("/history/", "/history/export.csv", "/changes/")]
    for route in LISTS.split():
        filters = browser.get(reverse(route)).context["filter"].filters
        names += [(browser, reverse(route), name) for name in (*filters, "sort", "page")]
    for path, views in API_LISTS.items():
        filters = views.filterset_class.base_filters if hasattr(views, "filterset_class") else ()
        names += [(api, path, name) for name in (*filters, "limit", "offset")]
    for (client, path, name), value in trials(names, TEXTS, each) + trials(moments, MOMENTS, None):
        assert client.get(path, {name: value}).status_code < 500, (path, name, value)


def test_an_id_too_large_for_the_database_is_not_found(estate, admin):
    browser = browser_for(admin)
    for route in ("fabric", "device", "device_past", "port", "audit_record", "profile", "user_edit"):
        assert browser.get(reverse(route, args=[10**30])).status_code == 404, route


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(b'{"name": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", id="nested"),
        pytest.param(b"[]", id="list"),
        pytest.param(b'{"name": NaN}', id="nan"),
        pytest.param(b'{"name": "\\ud800"}', id="half-a-character"),
        pytest.param(b'{"name": "\xff"}', id="not-utf-8"),
        pytest.param(b'{"name": "x", "soak_seconds": ' + b"9" * 5000 + b"}", id="long-number"),
    ],
)
def test_a_malformed_body_is_refused(admin, body):
    assert api_for(admin).post("/api/v1/fabrics/", body, content_type="application/json").status_code == 400


def test_nesting_inside_a_document_is_refused(estate, admin):
    api, deep = api_for(admin), reduce(lambda inner, _: {"classes": [inner]}, range(90), {})
    assert api.patch(f"/api/v1/profiles/{estate.profile.pk}/", deep).status_code == 400
    assert api.put(f"/api/v1/fabrics/{estate.fabric.pk}/intent/", {"profiles": [deep]}).status_code == 400


@pytest.mark.parametrize("name", TEXTS)
def test_signing_in_with_a_strange_name_just_fails(db, client, name):
    assert 'role="alert"' in client.post(reverse("login"), {"username": name, "password": "x"}).text
