import pytest
from django.urls import reverse

from core.access import PORTAL
from inventory import captures
from lab.platforms.fseries.device import add_array
from tests.support import api_for, browser_for, enrol, person, run_jobs


@pytest.fixture
def array(lab):
    return add_array(lab, "array")


def controllers(row):
    row.refresh_from_db()
    return [each.name for each in row.current.state.storage.controllers]


def test_a_second_controller_gets_no_credential_until_its_own_key_is_confirmed(array, fabric, api, browser):
    [second], array.other_endpoints = array.other_endpoints, ()
    row = enrol(fabric, [array])["array"]
    assert controllers(row) == ["c1"]
    assert "Add its address" in browser.get(row.get_absolute_url()).text
    reach = {"address": second.host, "port": second.port, "credential": row.endpoint.credential_id}
    assert browser.post(reverse("device_endpoint", args=[row.pk, 2]), reach).status_code == 302
    run_jobs()
    row.refresh_from_db()
    assert (row.error_kind, row.error[:13], second.logins) == ("identity", "Controller 2:", [])
    first, waiting = api.get(f"/api/v1/devices/{row.pk}/endpoints/").json()["results"]
    assert waiting["presented_fingerprint"] in browser.get(row.get_absolute_url()).text
    api.post(f"/api/v1/devices/{row.pk}/confirm-key/", {"fingerprint": waiting["presented_fingerprint"]})
    run_jobs()
    assert (controllers(row), row.error) == (["c1", "c2"], "")
    assert api.get(f"/api/v1/devices/{row.pk}/").json()["pinned_fingerprint"] == first["pinned_fingerprint"]
    assert captures.take(PORTAL, row).read() == row.current.state


def test_one_silent_controller_makes_the_device_unreadable_until_it_is_removed(lab, array, fabric, api):
    row = enrol(fabric, [array])["array"]
    lab.kill(array.other_endpoints[0])
    api.post(f"/api/v1/devices/{row.pk}/discover/")
    run_jobs()
    assert (controllers(row), row.error_kind, row.error[:13]) == (
        ["c1", "c2"],
        "unreachable",
        "Controller 2:",
    )
    api.post(f"/api/v1/devices/{row.pk}/endpoints/", {"controller": 2, "address": ""})
    api.post(f"/api/v1/devices/{row.pk}/discover/")
    run_jobs()
    assert (controllers(row), row.error) == (["c1"], "")


def test_impossible_endpoints_are_refused(array, switch, fabric, api):
    rows = enrol(fabric, [array, switch])
    row = rows["array"]
    reach = {"controller": 2, "address": array.host, "port": 1, "credential": row.endpoint.credential_id}
    path, viewer = f"/api/v1/devices/{row.pk}/endpoints/", person("viewer", "viewer", fabric)
    replies = [
        api.post(path, reach | {"port": array.port}),
        api.post(path, {"controller": 1, "address": ""}),
        api.post(path, reach | {"controller": 3}),
        api.post(f"/api/v1/devices/{rows['sw1'].pk}/endpoints/", reach),
        api_for(viewer).post(path, reach),
        browser_for(viewer).post(reverse("device_endpoint", args=[row.pk, 2]), reach),
    ]
    assert [reply.status_code for reply in replies] == [400, 400, 409, 409, 403, 403]
    assert [each.port for each in row.endpoints.all()] == [array.port, array.other_endpoints[0].port]
