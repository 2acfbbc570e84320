import hashlib
import re
from datetime import UTC, datetime, timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse
from django.utils import timezone
from rest_framework.request import Request

from core import tokens
from core.access import Actor, Right
from core.api.authentication import TokenAuthentication
from core.models import AuditRecord, Token, User
from inventory.models import Fabric
from tests.support import api_for, browser_for, person

pytestmark = pytest.mark.django_db
TOKENS = "/api/v1/tokens/"


@pytest.fixture
def fabrics():
    return [Fabric.objects.create(name=name) for name in ("east", "west")]


def status_with(client, text):
    return client.get("/api/v1/fabrics/", headers={"Authorization": f"Token {text}"}).status_code


def test_a_token_is_shown_once_and_works_until_its_owner_revokes_it(client, fabrics):
    browser = browser_for(person("ann", "viewer"))
    page = browser.post(reverse("token_add"), {"name": "graphs", "days": 1, "fabrics": [fabrics[0].pk]})
    [text] = set(re.findall(r"\b[0-9a-f]{64}\b", page.text))
    assert "no-store" in page["Cache-Control"]
    listed = browser.get(reverse("tokens")).text
    assert all(word in listed for word in ("graphs", "Read only", "east"))
    assert text not in f"{listed}{list(AuditRecord.objects.values())}{list(Token.objects.values())}"
    revoke = reverse("token_revoke", args=[Token.objects.get().pk])
    assert browser_for(person("local", "admin", fabrics[0])).post(revoke).status_code == 404
    assert status_with(client, text) == 200
    browser.post(revoke)
    assert status_with(client, text) == 401


def test_an_admin_of_every_fabric_can_find_and_revoke_any_token():
    ann, root = person("ann", "viewer"), api_for(person("root", "admin"))
    hers = api_for(ann)
    assert root.get(TOKENS).json()["count"] == 1
    [found] = root.get(TOKENS, {"user": ann.user.pk}).json()["results"]
    assert root.delete(f"{TOKENS}{found['id']}/").status_code == 204
    assert hers.get(TOKENS).status_code == 401


def test_a_token_stops_working_when_it_expires_or_its_user_is_deactivated():
    ann, ben = person("ann", "viewer"), person("ben", "viewer")
    clients = [api_for(ann), api_for(ben)]
    ann.user.tokens.update(expiry=timezone.now() - timedelta(seconds=1))
    User.objects.filter(username="ben").update(is_active=False)
    assert [api.get("/api/v1/fabrics/").json()["detail"] for api in clients] == [
        "This token has expired.",
        "Invalid token.",
    ]


def test_a_token_limited_to_a_fabric_is_admin_of_that_one_alone(fabrics):
    east, west = fabrics
    api = api_for(person("root", "admin"), fabric_ids=[east.pk])
    assert [each["name"] for each in api.get("/api/v1/fabrics/").json()["results"]] == ["east"]
    assert [
        api.patch(f"/api/v1/fabrics/{east.pk}/", {"description": "x"}).status_code,
        api.patch(f"/api/v1/fabrics/{west.pk}/", {"description": "x"}).status_code,
        api.post("/api/v1/fabrics/", {"name": "north"}).status_code,
        api.post("/api/v1/users/", {"username": "eve", "password": "staple-battery-4"}).status_code,
    ] == [200, 404, 403, 403]


def test_a_token_gives_nothing_that_its_user_has_lost(fabrics):
    ann = person("ann", "operator", fabrics[0])
    api = api_for(ann, fabric_ids=[fabrics[0].pk])
    ann.user.grants.update(fabric_id=fabrics[1].pk)
    assert api.get("/api/v1/fabrics/").json()["count"] == 0


def test_a_reading_token_alters_nothing(fabrics):
    api = api_for(person("root", "admin"), writes=False)
    assert api.get("/api/v1/fabrics/").json()["count"] == 2
    refusals = [
        api.patch(f"/api/v1/fabrics/{fabrics[0].pk}/", {"description": "x"}),
        api.post(TOKENS, {"writes": False}),
        api.delete(f"{TOKENS}{Token.objects.get().pk}/"),
    ]
    assert [each.json()["detail"] for each in refusals] == ["This token can only read."] * 3


def test_a_token_neither_makes_nor_revokes_a_wider_one(fabrics):
    east, west = fabrics
    root = person("root", "admin")
    wide, _ = tokens.create(root)
    api = api_for(root, fabric_ids=[east.pk], days=5)
    maker = Token.objects.first()
    assert api.post(TOKENS, {"days": 6}).json()["detail"] == "A token cannot make one that outlives it."
    assert api.post(TOKENS, {"fabrics": [east.pk, west.pk]}).status_code == 400
    assert api.delete(f"{TOKENS}{wide.pk}/").status_code == 404
    made = Token.objects.get(pk=api.post(TOKENS, {"fabrics": None}).json()["id"])
    assert (made.fabric_ids, made.expiry) == ([east.pk], maker.expiry)


def test_one_query_finds_the_token_its_user_and_their_roles(rf, fabrics, django_assert_num_queries):
    ann = person("ann", "operator", fabrics[0])
    ann.user.grants.create(role="viewer")
    request = Request(rf.get("/", headers={"Authorization": f"Token {tokens.create(ann)[1]}"}))
    with django_assert_num_queries(1):
        TokenAuthentication().authenticate(request)
        actor = Actor.of(request)
        rights = [actor.can(right, fabric.pk) for right in (Right.VIEW, Right.OPERATE) for fabric in fabrics]
        assert (actor.name, rights) == ("ann", [True, True, True, False])


def test_tokens_from_before_an_upgrade_keep_working(client):
    ann, text, expiry = person("ann", "viewer"), "ab" * 32, datetime(2999, 1, 1, tzinfo=UTC)
    moment = connection.data_types["DateTimeField"]
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TABLE knox_authtoken (digest text, user_id int, created {moment}, expiry {moment})"
        )
        stored = connection.ops.adapt_datetimefield_value(expiry)
        row = [hashlib.sha512(text.encode()).hexdigest(), ann.user.pk, stored, stored]
        cursor.execute("INSERT INTO knox_authtoken VALUES (%s, %s, %s, %s)", row)
    import_module("core.migrations.0004_keep_tokens").move(apps, SimpleNamespace(connection=connection))
    assert status_with(client, text) == 200
    assert list(Token.objects.values_list("writes", "fabric_ids", "expiry")) == [(True, None, expiry)]


def test_revoking_a_token_takes_those_made_with_it_but_not_a_successor_that_asks():
    owner = person("ann", "operator")
    first, _ = tokens.create(owner, name="first")
    child, _ = tokens.create(Actor(owner.user, token=first), name="child")
    tokens.create(Actor(owner.user, token=child), name="grandchild")
    successor, _ = tokens.create(Actor(owner.user, token=first), name="successor")
    tokens.revoke(Actor(owner.user, token=successor), first)
    assert [each.name for each in Token.objects.all()] == ["successor"]
    revoked = AuditRecord.objects.filter(action="token.revoked")
    assert sorted(each.object_name for each in revoked) == ["child", "first", "grandchild"]
