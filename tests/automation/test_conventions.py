"""What every endpoint shares: errors, ordering, ETags, bulk writes and the rate limit."""

from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE, Popen
from sys import executable
from types import SimpleNamespace

import pytest
from django.db import connections
from django.utils import timezone
from rest_framework.serializers import ModelSerializer
from rest_framework.test import APIClient

from core.access import PORTAL
from core.api import throttling
from core.api.base import RowSerializer
from core.models import AuditRecord
from inventory import fabrics
from inventory.api.views import FabricViewSet
from inventory.models import Device, Fabric, Port
from portal.api.urls import api as router
from tests.support import api_for, person

DEVICES = "/api/v1/devices/"


@pytest.fixture
def fabric(db):
    return fabrics.save(PORTAL, Fabric(), {"name": "Racks"})


@pytest.fixture
def api(db):
    return api_for(person("root", "admin"))


@pytest.fixture
def three(api, fabric):
    racks = {"a": "R2", "b": "R1", "c": "R2"}
    rows = [
        {"fabric": fabric.pk, "name": name, "platform": "linux", "rack": rack} for name, rack in racks.items()
    ]
    return api.post(f"{DEVICES}bulk/", rows).json()


def test_every_failure_has_one_shape(api, fabric, three, monkeypatch):
    one = f"/api/v1/fabrics/{fabric.pk}/"
    replies = [
        api.post(DEVICES, b"{", content_type="application/json"),
        APIClient().get(DEVICES),
        APIClient().get("/api/v1/schema/"),
        api_for(person("viewer", "viewer")).delete(one),
        api.get(f"{DEVICES}999999/"),
        api.get("/api/v1/no/such%0A/path/"),
        api.delete(DEVICES),
        api.delete(one),
        api.patch(one, {}, HTTP_IF_MATCH='"old"'),
        api.post(DEVICES, {"name": "x"}, format="multipart"),
    ]
    monkeypatch.setattr(FabricViewSet, "list", lambda *_: 1 / 0)
    api.raise_request_exception = False
    replies.append(api.get("/api/v1/fabrics/"))
    assert [f"{each.status_code} {each.json()['code']}" for each in replies] == [
        "400 invalid",
        *["401 not_authenticated"] * 2,
        "403 forbidden",
        *["404 not_found"] * 2,
        "405 method_not_allowed",
        "409 conflict",
        "412 modified",
        "415 unsupported_media_type",
        "500 internal",
    ]
    assert all(each.json()["fields"] == {} and each.json()["detail"] for each in replies)
    assert api.post(DEVICES, {"fabric": fabric.pk, "name": "x", "tags": ["ok", []]}).json() == {
        "code": "invalid",
        "detail": "tags.1: Not a valid string.",
        "fields": {"tags.1": ["Not a valid string."]},
    }


def test_a_nul_inside_a_document_is_refused_by_its_path(api, fabric):
    reply = api.put(f"/api/v1/fabrics/{fabric.pk}/intent/", {"clusters": [{"options": {"a": "\0"}}]})
    assert list(reply.json()["fields"]) == ["clusters.0.options.a"]


def test_a_download_can_be_asked_for_by_its_own_type(api, fabric):
    reply = api.get(f"/api/v1/fabrics/{fabric.pk}/file/", HTTP_ACCEPT="application/yaml")
    assert (reply.status_code, reply["Content-Type"]) == (200, "application/yaml")


def test_a_list_is_filtered_ordered_and_paged(api, three):
    def page(**query):
        found = api.get(DEVICES, query).json()
        return "".join(each["name"] for each in found["results"]), found["count"], bool(found["next"])

    assert page(ordering="rack,-name") == ("bca", 3, False)
    assert page(ordering="-rack", limit=2) == ("ac", 3, True)
    assert page(rack="R2", limit=2) == ("ac", 2, False)
    assert [page(limit=2, offset=offset) for offset in (2, 9)] == [("c", 3, False), ("", 3, False)]
    assert list(api.get(DEVICES, {"fabric": "x"}).json()["fields"]) == ["fabric"]


@pytest.mark.parametrize(("path", "field"), [("users", "password"), ("credentials", "secrets")])
def test_no_list_is_ordered_by_what_it_does_not_show(api, path, field):
    assert list(api.get(f"/api/v1/{path}/", {"ordering": field}).json()["fields"]) == ["ordering"]


def test_an_edit_from_an_old_read_is_refused_but_a_read_of_the_device_is_no_edit(api, three):
    url = f"{DEVICES}{three[0]['id']}/"
    seen = api.get(url)["ETag"]
    Device.objects.update(read_at=timezone.now())
    first = api.patch(url, {"rack": "R3"}, HTTP_IF_MATCH=f"W/{seen}")
    assert (first.status_code, first["ETag"]) == (200, api.get(url)["ETag"])
    stale = [
        api.patch(url, {"rack": "R4"}, HTTP_IF_MATCH=seen),
        api.delete(url, HTTP_IF_MATCH=seen),
        api.patch(f"{DEVICES}bulk/", [{"id": three[0]["id"], "rack": "R4", "etag": seen}]),
    ]
    assert ([each.status_code for each in stale], api.get(url).json()["rack"]) == ([412] * 3, "R3")
    assert api.delete(url, HTTP_IF_MATCH=first["ETag"]).status_code == 204


def test_of_two_edits_of_one_intent_from_the_same_read_one_wins(transactional_db, fabric):
    clients = [api_for(person(name, "operator")) for name in ("one", "two")]
    url = f"/api/v1/fabrics/{fabric.pk}/intent/"
    seen = clients[0].get(url)["ETag"]

    def put(client, name):
        profile = {"name": name, "transport": "tcp", "flow_control": "none", "marking": "none"}
        try:
            return client.put(url, {"profiles": [profile]}, HTTP_IF_MATCH=seen).status_code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(put, clients, "ab")) == [200, 412]


def test_a_bulk_write_is_audited_by_row_and_is_all_or_nothing(api, three):
    url = "/api/v1/ports/bulk/"
    good = [{"device": each["id"], "name": "p1"} for each in three]
    refused = api.post(url, [*good, good[0], good[1] | {"name": "p2", "mac": "x"}])
    assert (list(refused.json()["fields"]), Port.objects.count()) == (["3.name", "4.mac"], 0)
    made = api.post(url, good).json()
    assert [(each["device_name"], each["entered"]) for each in made] == [
        ("a", True),
        ("b", True),
        ("c", True),
    ]
    edits = [{"id": each["id"], "description": "uplink"} for each in made[::-1]]
    assert list(api.patch(url, [*edits, edits[0], {}]).json()["fields"]) == ["3.id", "4.id"]
    assert [each["id"] for each in api.patch(url, edits).json()] == [each["id"] for each in edits]
    recorded = AuditRecord.objects.filter(object_type="port").values_list("action", flat=True)
    assert sorted(recorded) == ["port.created"] * 3 + ["port.updated"] * 3
    assert [api.post(url, body).status_code for body in ([], good * 334, good[0], [None])] == [400] * 4


def test_a_bulk_write_of_rows_that_are_saved_one_by_one_is_all_or_nothing(api):
    reply = api.post("/api/v1/fabrics/bulk/", [{"name": "a"}, {"name": "b"}, {"name": "a"}])
    assert (list(reply.json()["fields"]), Fabric.objects.count()) == (["2.name"], 0)


def test_a_bulk_write_needs_the_right_on_every_row(fabric, three):
    own = fabrics.save(PORTAL, Fabric(), {"name": "Own"})
    edit, port = [{"id": three[0]["id"], "rack": "X"}], [{"device": three[0]["id"], "name": "p"}]
    for role, where, code in (("operator", own, 400), ("viewer", fabric, 403)):
        client = api_for(person(role, role, where))
        assert client.patch(f"{DEVICES}bulk/", edit).status_code == code
        assert client.post("/api/v1/ports/bulk/", port).status_code == code


def test_the_rate_limit_is_for_each_user_and_minute(api, settings, tmp_path, monkeypatch):
    settings.DATA_DIR, settings.API_REQUESTS_PER_MINUTE = tmp_path, 2
    monkeypatch.setattr(throttling, "time", SimpleNamespace(time=lambda: 615))
    replies = [api.get(DEVICES) for _ in range(3)]
    assert [each.status_code for each in replies] == [200, 200, 429]
    assert (replies[2].json()["code"], replies[2]["Retry-After"]) == ("throttled", "45")
    assert api_for(person("other", "viewer")).get(DEVICES).status_code == 200
    monkeypatch.setattr(throttling, "time", SimpleNamespace(time=lambda: 660))
    assert (api.get(DEVICES).status_code, len(list(tmp_path.glob("requests/*")))) == (200, 2)


def test_processes_share_one_count_and_lose_no_request(tmp_path):
    code = (
        "import pathlib, sys; from django.conf import settings; settings.configure(DATA_DIR=pathlib.Path(sys.argv[1]));"
        "from core.api.throttling import count_request; print(*(count_request(1, 5) for _ in range(2000)))"
    )
    children = [Popen([executable, "-c", code, tmp_path], stdout=PIPE) for _ in range(2)]
    counts = [int(word) for child in children for word in child.communicate()[0].split()]
    assert sorted(counts) == list(range(1, 4001))


def test_the_quick_way_of_showing_a_row_gives_what_the_frameworks_own_does(estate):
    compared = set()
    for _, views, _ in router.registry:
        if issubclass(views.serializer_class or object, RowSerializer):
            serializer = views.serializer_class()
            for row in views.queryset.all():
                assert serializer.to_representation(row) == ModelSerializer.to_representation(serializer, row)
                compared.add(type(row).__name__)
    assert compared >= {"Fabric", "Credential", "Device", "Link", "Profile", "Network"}
