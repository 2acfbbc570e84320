import base64
import hmac
import os
import re
import subprocess
import sys
from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.db.models import F
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from core import guesses, proxies, refusals
from core.models import AuditRecord, Guess, SecondFactor
from tests.support import PASSWORD, api_for, browser_for, person

pytestmark = pytest.mark.django_db


def sign_in(name, password=PASSWORD, address="192.0.2.1", client=None, **headers):
    body = {"username": name, "password": password, "next": "/devices/"}
    return (client or Client()).post(reverse("login"), body, REMOTE_ADDR=address, **headers)


def code_of(secret, periods_ahead=0):
    """RFC 4226, section 5.3, worked out apart from the product."""
    counter = int(timezone.now().timestamp()) // 30 + periods_ahead
    mac = hmac.digest(base64.b32decode(secret), counter.to_bytes(8), "sha1")
    return f"{(int.from_bytes(mac[mac[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


@pytest.fixture
def enrolled(monkeypatch):
    """Ann, her secret and her recovery codes, with the clock stopped."""
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    ann = person("ann", "viewer")
    browser, url = browser_for(ann), reverse("second_factor_add")
    [secret] = set(re.findall(r">([A-Z2-7]{32})<", browser.get(url).text))
    assert list(browser.post(url, {"current": PASSWORD, "code": "x"}).context["form"].errors) == ["code"]
    assert list(browser.post(url, {"current": "x", "code": code_of(secret)}).context["form"].errors) == [
        "current"
    ]
    return ann, secret, browser.post(url, {"current": PASSWORD, "code": code_of(secret)}).context["codes"]


def gets_in_with(code, address="192.0.2.1"):
    client = Client(REMOTE_ADDR=address)
    asked = sign_in("ann", client=client, address=address)
    assert (asked.url, client.get("/").status_code) == ("/sign-in/code/?next=%2Fdevices%2F", 302)
    client.post(asked.url, {"code": code})
    return client.get("/").status_code == 200


def test_an_empty_portal_says_how_to_make_its_first_admin(client):
    assert "dropless create-admin NAME" in client.get("/", follow=True).text
    person("root", "admin")
    assert "create-admin" not in client.get("/", follow=True).text


def test_five_wrong_passwords_hold_up_that_account_from_that_address_for_a_while():
    person("ann"), person("ben")
    assert [sign_in("ann", "wrong").status_code for _ in range(6)] == [200] * 5 + [429]
    refused = sign_in("ann")
    assert (refused.status_code, "Try again in 15 minutes" in refused.text) == (429, True)
    assert 890 < int(refused["Retry-After"]) <= 900
    assert [sign_in("ann", address="192.0.2.2").status_code, sign_in("ben").status_code] == [302, 302]
    assert sign_in("ann").status_code == 429
    Guess.objects.update(at=F("at") - guesses.WINDOW)
    assert sign_in("ann").status_code == 302


def test_guesses_are_bounded_across_names_across_addresses_and_within_an_ipv6_network(monkeypatch):
    monkeypatch.setattr(guesses, "PER_ORIGIN", 2)
    monkeypatch.setitem(guesses.PER_ACCOUNT, "password", 2)
    for attempts in (
        [(f"name{n}", "192.0.2.1") for n in range(3)],
        [("ann", f"198.51.100.{n}") for n in range(3)],
        [(f"other{n}", f"2001:db8::{n}") for n in range(3)],
    ):
        assert [sign_in(name, "wrong", address).status_code for name, address in attempts] == [200, 200, 429]
    assert "name0" not in f"{list(Guess.objects.values())}{list(AuditRecord.objects.values())}"


def test_guesses_that_are_still_being_checked_count():
    checked = []

    def check():
        checked.append(True)
        return guesses.attempt("password", "ann", "192.0.2.1", check)

    with pytest.raises(guesses.Throttled):
        guesses.attempt("password", "ann", "192.0.2.1", check)
    assert len(checked) == 5


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "client"),
    [
        pytest.param("10.0.0.1", "192.0.2.7", "192.0.2.7", id="one-proxy"),
        pytest.param(
            "10.0.0.1", "203.0.113.9, 192.0.2.7, 10.0.0.2", "192.0.2.7", id="forged-then-two-proxies"
        ),
        pytest.param("192.0.2.7", "203.0.113.9", "192.0.2.7", id="not-from-a-proxy"),
        pytest.param("::ffff:10.0.0.1", "2001:db8::1", "2001:db8::1", id="dual-stack-listener"),
        pytest.param("10.0.0.1", "<b>", "10.0.0.1", id="not-an-address"),
        pytest.param("10.0.0.1", "", "10.0.0.1", id="no-header"),
    ],
)
def test_only_trusted_proxies_are_believed(peer, forwarded_for, client):
    assert proxies.client_address(peer, forwarded_for, [ip_network("10.0.0.0/24")]) == client


@pytest.mark.parametrize(
    ("trusted", "status", "recorded"), [([], 429, "127.0.0.1"), (["127.0.0.1"], 302, "192.0.2.2")]
)
def test_clients_behind_a_trusted_proxy_are_throttled_and_recorded_apart(settings, trusted, status, recorded):
    settings.TRUSTED_PROXIES = trusted
    person("ann")
    for _ in range(5):
        sign_in("ann", "wrong", "127.0.0.1", HTTP_X_FORWARDED_FOR="192.0.2.1")
    assert sign_in("ann", PASSWORD, "127.0.0.1", HTTP_X_FORWARDED_FOR="192.0.2.2").status_code == status
    assert AuditRecord.objects.first().address == recorded


def test_each_code_signs_in_once(enrolled):
    _, secret, recovery = enrolled
    codes = [code_of(secret), code_of(secret, 2), code_of(secret, 1), code_of(secret, 1)]
    assert [gets_in_with(code) for code in codes] == [False, False, True, False]
    assert [gets_in_with(code) for code in (f" {recovery[0].upper()} ", recovery[0])] == [True, False]
    stored = f"{list(SecondFactor.objects.values())}{list(AuditRecord.objects.values())}"
    assert [each for each in (secret, recovery[1].replace("-", "")) if each in stored] == []


def test_knowing_the_password_buys_no_more_guesses_at_the_code(enrolled):
    _, secret, _ = enrolled
    for attempt in range(10):
        gets_in_with("wrong", f"192.0.2.{attempt}")
    assert not gets_in_with(code_of(secret, 1), "198.51.100.1")


def test_the_code_is_asked_for_only_just_after_the_password(enrolled, client, monkeypatch):
    _, _, recovery = enrolled
    assert client.post(reverse("login_code"), {"code": recovery[0]}).url == reverse("login")
    sign_in("ann", client=client)
    later = timezone.now() + timedelta(minutes=6)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert client.post(reverse("login_code"), {"code": recovery[0]}).url == reverse("login")


def test_renewing_codes_or_removing_the_app_takes_the_password_and_a_code(enrolled):
    ann, _, old = enrolled
    browser, remove = browser_for(ann), reverse("second_factor_remove")
    new = browser.post(reverse("recovery_codes"), {"current": PASSWORD, "code": old[0]}).context["codes"]
    assert browser.post(remove, {"current": PASSWORD, "code": old[1]}).status_code == 200
    assert browser.post(remove, {"current": "wrong", "code": new[0]}).status_code == 200
    assert browser.post(remove, {"current": PASSWORD, "code": new[0]}).status_code == 302
    assert sign_in("ann").url == "/devices/"


def test_only_an_admin_resets_a_second_factor(enrolled):
    ann, _, _ = enrolled
    url = f"/api/v1/users/{ann.user.pk}/reset-second-factor/"
    assert [api_for(each).post(url).status_code for each in (ann, person("root", "admin"))] == [403, 204]
    assert AuditRecord.objects.first().action == "user.second_factor_removed"
    assert sign_in("ann").url == "/devices/"


def test_refusals_are_recorded_within_bounds(client, monkeypatch):
    monkeypatch.setattr(refusals, "PER_STRANGERS", 12)
    ann = api_for(person("ann", "admin"), writes=False, name="graphs")
    for attempt in range(12):
        ann.post("/api/v1/fabrics/?secret=x")
        for address in ("192.0.2.1", f"198.51.100.{attempt}"):
            client.get("/api/v1/fabrics/", headers={"Authorization": "Token wrong"}, REMOTE_ADDR=address)
    browser_for(person("ben")).get(reverse("user_add"))
    records = AuditRecord.objects.filter(action="request.refused").order_by("id")
    assert [records.filter(actor=name).count() for name in ("ann", "(portal)", "ben")] == [10, 12, 1]
    assert (records[0].object_name, records[0].detail) == ("graphs", "POST /api/v1/fabrics/: 403 Forbidden.")
    assert records.filter(actor="ann").last().detail.endswith("go unrecorded for a while.")


def test_behind_a_tls_proxy_the_deployment_checks_find_nothing(settings):
    done = subprocess.run(
        [
            sys.executable,
            "manage.py",
            "check",
            "--deploy",
            "--fail-level",
            "WARNING",
            "--settings",
            "portal.settings",
        ],
        env=os.environ | {"DROPLESS_BEHIND_TLS_PROXY": "1", "DROPLESS_DATA_DIR": str(settings.DATA_DIR)},
        cwd=settings.ROOT,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
