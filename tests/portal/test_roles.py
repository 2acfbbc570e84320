import pytest
from django.test import Client
from django.urls import reverse
from rest_framework.test import APIClient

from core.models import AuditRecord, Job
from inventory.models import Fabric, StateRecord
from tests.estate import everything, port_of, undone
from tests.portal.actions import actions_on
from tests.support import api_for, browser_for, person

FABRIC_LISTS = "credentials devices states adapters ports links profiles networks jobs"


def traces():
    return AuditRecord.objects.exclude(action="request.refused").count() + Job.objects.count()


def attempts(actions, actor):
    """Each action by page and by API: its reply's status, and whether it left a record or a job."""
    browser, api = browser_for(actor), api_for(actor)
    before = traces()
    for name, action in actions.items():
        for way, send, client in (("page", action.by_page, browser), ("api", action.by_api, api)):
            with undone():
                outcome = send(client).status_code, traces() > before
            yield name, way, *outcome


@pytest.mark.parametrize("role", ["viewer", "operator", "approver", "admin"])
def test_a_role_can_do_its_own_actions_and_no_others(estate, role):
    actions = actions_on(estate)
    for name, way, status, done in attempts(actions, person("someone", role, estate.fabric)):
        if role in actions[name].roles:
            assert (status < 400, done) == (True, True), (name, way, status)
        else:
            # Other people's accounts and roles are hidden from all but admins.
            hidden = name in ("grant_revoke", "user_edit", "user_delete")
            assert (status in ((403, 404) if hidden else (403,)), done) == (True, False), (name, way, status)


def test_only_an_admin_of_every_fabric_adds_fabrics_and_users(estate):
    actions = {name: action for name, action in actions_on(estate).items() if not action.roles}
    assert set(actions) == {"fabric_add", "user_add", "user_edit", "user_delete"}
    assert [done for *_, done in attempts(actions, person("root", "admin"))] == [True] * 8


def test_an_admin_of_another_fabric_can_do_nothing_here(estate):
    outsider = person("outsider", "admin", Fabric.objects.create(name="Other"))
    for name, way, status, done in attempts(actions_on(estate), outsider):
        # A menu that lacks the fabric refuses it on the field.
        refusals = (200,) if (name, way) == ("grant_add", "page") else (400, 403, 404)
        assert (status in refusals, done) == (True, False), (name, way, status)


def test_an_admin_of_another_fabric_sees_nothing_of_this_one(estate):
    outsider = person("outsider", "admin", Fabric.objects.create(name="Other"))
    browser, api = browser_for(outsider), api_for(outsider)
    switch = estate.devices["sw-a"]
    record = AuditRecord.objects.filter(device_id=switch.pk).first()
    rows = {
        "fabric fabric_edit fabric_discovery": estate.fabric,
        "device device_past device_edit device_upload": switch,
        "port": port_of(switch, "Ethernet1/1"),
        "profile profile_edit": estate.profile,
        "network network_edit": estate.network,
        "credential_edit": estate.credential,
        "audit_record": record,
    }
    for routes, row in rows.items():
        for route in routes.split():
            assert browser.get(reverse(route, args=[row.pk])).status_code == 404, route
    for route in ("overview", "fabrics", "devices", "links", "credentials", "networks", "audit", "jobs"):
        text = browser.get(reverse(route)).text
        assert not any(name in text for name in ("Main</", "sw-a", "Login<", "Storage<")), route
    assert "sw-a" not in browser.get(reverse("search"), {"q": "sw"}).text
    assert b"sw-a" not in browser.get(reverse("audit_export", args=["csv"])).getvalue()
    for name in FABRIC_LISTS.split():
        assert api.get(f"/api/v1/{name}/").json()["count"] == 0, name
    assert api.get("/api/v1/audit/").json()["count"] == 0
    state = StateRecord.objects.first()
    for path in (f"fabrics/{estate.fabric.pk}/intent", f"devices/{switch.pk}/state", f"states/{state.pk}"):
        assert api.get(f"/api/v1/{path}/").status_code == 404


def test_nothing_happens_without_signing_in_without_a_csrf_token_or_on_a_get(estate):
    actions = actions_on(estate)
    admin = person("root", "admin")
    browser, forged = browser_for(admin), Client(enforce_csrf_checks=True)
    forged.force_login(admin.user)
    before = everything()
    for name, action in actions.items():
        assert action.by_page(Client()).url.startswith("/sign-in/"), name
        assert action.by_api(APIClient()).status_code == 401, name
        assert action.by_page(forged).status_code == 403, name
        if not action.form:
            assert browser.get(action.page).status_code == 405, name
    assert everything() == before


def test_a_whole_intent_is_replaced_only_by_operators(estate):
    path = f"/api/v1/fabrics/{estate.fabric.pk}/intent/"
    roles = ("viewer", "approver", "operator")
    statuses = [api_for(person(role, role, estate.fabric)).put(path, {}).status_code for role in roles]
    assert (statuses, estate.fabric.networks.count()) == ([403, 403, 200], 0)
