import pytest
from django.urls import reverse

from core.models import AuditRecord, Grant, User
from tests.support import PASSWORD, api_for, browser_for, person

pytestmark = pytest.mark.django_db


def test_sign_ins_are_recorded_and_never_lead_off_the_portal(client):
    person("ann")
    client.post(reverse("login"), {"username": "ann", "password": "wrong"})
    signed_in = client.post(
        reverse("login"), {"username": "ann", "password": PASSWORD, "next": "https://example.org/"}
    )
    assert signed_in.url == "/"
    client.post(reverse("logout"))
    assert client.get("/").status_code == 302
    assert list(AuditRecord.objects.order_by("id").values_list("action", "object_name")) == [
        ("user.sign_in_failed", "ann"),
        ("user.signed_in", "ann"),
        ("user.signed_out", "ann"),
    ]


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions():
    ann = person("ann")
    here, elsewhere = browser_for(ann), browser_for(ann)

    def change(current, password, again=None):
        reply = here.post(
            reverse("password"), {"current": current, "password": password, "again": again or password}
        )
        return list(reply.context["form"].errors) if reply.status_code == 200 else []

    assert change("wrong", "staple-battery-4") == ["current"]
    assert change(PASSWORD, "password") == ["password"]
    assert change(PASSWORD, "staple-battery-4", "other") == ["again"]
    assert change(PASSWORD, "staple-battery-4") == []
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)


def test_the_last_admin_cannot_be_deleted_deactivated_or_demoted():
    root = person("root", "admin")
    browser = browser_for(root)
    for route, pk in (
        ("user_delete", root.user.pk),
        ("user_edit", root.user.pk),
        ("grant_revoke", Grant.objects.get().pk),
    ):
        assert "without an admin" in browser.post(reverse(route, args=[pk]), follow=True).text
    assert Grant.objects.get().user.is_active


def test_an_admin_of_one_fabric_cannot_grant_a_role_on_all():
    local = person("local")
    local.user.grants.create(role="admin", fabric_id=1)
    body = {"user": local.user.pk, "role": "admin"}
    assert api_for(local).post("/api/v1/grants/", body | {"fabric": None}).status_code == 403
    assert list(
        browser_for(local).post(reverse("grant_add"), body | {"fabric": "all"}).context["form"].errors
    ) == ["fabric"]


def test_history_outlives_a_user():
    ann = person("ann")
    browser_for(ann)
    browser = browser_for(person("root", "admin"))
    browser.post(reverse("user_delete", args=[ann.user.pk]))
    assert list(User.objects.values_list("username", flat=True)) == ["root"]
    assert "User signed in" in browser.get(reverse("audit"), {"actor": "ann"}).text
