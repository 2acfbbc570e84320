"""Against a real OpenID Connect provider on loopback."""

import json
import runpy
import socket
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import oidc_provider_mock
import pytest
import requests
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from core import accounts
from core.access import PORTAL
from core.models import AuditRecord, User
from tests.support import api_for, person

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
ROLES = {"storage": "admin", "CN=Net ops,DC=example": "viewer operator:3"}


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch, oidc_provider_mock.run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        patch.setenv("no_proxy", "*")
        yield f"http://localhost:{server.server_port}"


@pytest.fixture(autouse=True)
def configure(issuer, settings, monkeypatch):
    """Takes the settings from the environment, as a real start does."""

    def configure(**overrides):
        given = {"ISSUER": issuer, "CLIENT_ID": "dropless", "CLIENT_SECRET": "s", "ROLES": json.dumps(ROLES)}
        for name, value in (given | overrides).items():
            monkeypatch.setenv(f"DROPLESS_OIDC_{name}", value)
        for name, value in runpy.run_path(settings.ROOT / "portal/settings/security.py").items():
            if name.startswith(("OIDC_", "SOCIALACCOUNT_")):
                setattr(settings, name, value)

    configure()
    return configure


@pytest.fixture
def way_back(issuer):
    """Goes to the provider, signs in there, and gives the address that it sends the browser back to."""

    def visit(client, subject, next_url="/devices/", **claims):
        requests.put(f"{issuer}/users/{subject}", json=claims, timeout=10).raise_for_status()
        there = client.get(reverse("login_provider"), {"next": next_url}).url
        assert parse_qs(urlsplit(there).query)["code_challenge_method"] == ["S256"]
        return requests.post(there, {"sub": subject}, allow_redirects=False, timeout=10).headers["Location"]

    return visit


@pytest.fixture
def sign_in(way_back):
    def sign_in(subject, **claims):
        client = Client()
        return client.get(way_back(client, subject, **claims), follow=True)

    return sign_in


def roles_of(name):
    return set(User.objects.get(username=name).grants.values_list("role", "fabric_id"))


def test_groups_become_roles_anew_at_each_sign_in(sign_in, client):
    assert "Sign in with single sign-on" in client.get(reverse("login")).text
    page = sign_in("1", preferred_username="ann", groups=["CN=Net ops,DC=example", "unknown"])
    assert (page.redirect_chain, page.context["user"].username) == ([("/devices/", 302)], "ann")
    assert roles_of("ann") == {("viewer", None), ("operator", 3)}
    accounts.grant(PORTAL, User.objects.get(), "approver", 5)
    sign_in("1", preferred_username="renamed", groups="storage")
    assert roles_of("ann") == {("admin", None), ("approver", 5)}
    assert AuditRecord.objects.filter(action="grant.deleted").count() == 2


def test_using_a_session_does_not_put_off_reading_the_groups_again(sign_in, monkeypatch):
    began = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: began)
    session = sign_in("1", groups=["storage"]).client.session
    monkeypatch.setattr(timezone, "now", lambda: began + timedelta(hours=11))
    session["wizard"] = "a step"
    session.save()
    assert Session.objects.get().expire_date == began + timedelta(hours=12)


def test_someone_in_no_mapped_group_is_refused_and_loses_their_roles(sign_in):
    assert "eve is in no group that has a role here" in sign_in("2", preferred_username="eve").text
    assert not User.objects.exists()
    sign_in("1", preferred_username="ann", groups=["storage"])
    assert not sign_in("1", preferred_username="ann", groups=[]).context["user"].is_authenticated
    assert roles_of("ann") == set()
    assert AuditRecord.objects.first().action == "request.refused"


def test_a_matching_name_or_email_address_takes_over_no_account(sign_in):
    root = person("root", "admin").user
    User.objects.update(email="root@example.org")
    claims = {"preferred_username": "root", "email": "root@example.org", "email_verified": True}
    users = [
        sign_in(each, groups=["CN=Net ops,DC=example"], **claims).context["user"] for each in ("root", "2")
    ]
    assert len({root.pk, users[0].pk, users[1].pk}) == 3
    assert roles_of(users[0].username) == {("viewer", None), ("operator", 3)}
    assert roles_of("root") == {("admin", None)}


def test_a_providers_user_gets_no_password_and_can_be_deactivated(sign_in):
    page = sign_in("1", preferred_username="<b>ann", groups=["storage"])
    assert page.client.get(reverse("password")).status_code == 403
    root, url = api_for(person("root", "admin")), f"/api/v1/users/{page.context['user'].pk}/"
    assert root.patch(url, {"password": "staple-battery-4"}).status_code == 400
    assert root.patch(url, {"is_active": False}).json()["username"] == "_b_ann"
    assert "has been deactivated here" in sign_in("1", groups=["storage"]).text


def test_the_way_back_works_once_in_the_browser_that_set_out_and_stays_on_the_portal(way_back, client):
    back = way_back(client, "1", "https://example.org/", groups=["storage"])
    assert [each.get(back).url for each in (Client(), client, client)] == ["/sign-in/", "/", "/sign-in/"]


def test_a_provider_that_is_down_gives_a_message(configure, client):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        configure(ISSUER=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "Single sign-on failed" in client.get(reverse("login_provider"), follow=True).text


@pytest.mark.parametrize(
    "wrong",
    [{"ISSUER": "http://idp.invalid"}, {"ROLES": "a=admin"}, {"ROLES": '{"a": "root"}'}, {"ROLES": "[]"}],
)
def test_a_wrong_setting_stops_the_start_and_is_named(configure, wrong):
    with pytest.raises(ImproperlyConfigured, match=f"DROPLESS_OIDC_{next(iter(wrong))} must"):
        configure(**wrong)
