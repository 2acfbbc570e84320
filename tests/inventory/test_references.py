"""Credentials whose secrets stay on the worker."""

import pytest
from django.urls import reverse

from inventory import connections, credentials, references
from inventory.models import Credential, Device
from tests.support import api_for, browser_for, enrol, person

CREDENTIALS = "/api/v1/credentials/"
VARIABLE = "DROPLESS_SECRET_LEAVES"


@pytest.fixture
def folder(tmp_path, settings):
    settings.SECRETS_DIR = str(tmp_path / "secrets")
    (tmp_path / "secrets").mkdir()
    return tmp_path / "secrets"


def test_a_device_is_logged_in_to_with_what_the_worker_holds(fabric, switch, api, folder, monkeypatch):
    enrol(fabric, [switch])
    url, device = f"{CREDENTIALS}{Credential.objects.get().pk}/", Device.objects.get()
    api.patch(url, {"references": {"password": f"env:{VARIABLE}"}})
    assert credentials.secrets_of(Credential.objects.get()) == {}
    with pytest.raises(references.SecretUnavailable, match="not set on the worker"):
        connections.connect(device)
    monkeypatch.setenv(VARIABLE, switch.password)
    connections.connect(device).close()
    api.patch(url, {"references": {"password": "file:leaves"}})
    (folder / "leaves").write_bytes(f"\ufeff{switch.password}\r\n".encode())
    connections.connect(device).close()
    assert {accepted for _, accepted in switch.logins} == {True}
    assert api.patch(url, {"password": "stored"}).json()["references"] == {}


@pytest.mark.parametrize(
    "reference",
    [
        "env:DATABASE_URL",
        "env:DROPLESS_SECRETS_DIR",
        "file:/etc/x",
        "file:../keys",
        "file:a/../../b",
        "file:a\nb",
        "x",
    ],
)
def test_not_even_an_admin_can_refer_to_anything_else(fabric, api, reference):
    reply = api.post(CREDENTIALS, {"fabric": fabric.pk, "name": "a", "references": {"password": reference}})
    assert list(reply.json()["fields"]) == ["references.password"]


def test_neither_a_link_nor_a_careless_folder_leads_to_the_portals_keys(folder, settings):
    (folder / "link").symlink_to(settings.KEYS_FILE)
    with pytest.raises(references.SecretUnavailable, match="within DROPLESS_SECRETS_DIR"):
        references.resolve("file:link")
    settings.SECRETS_DIR = str(settings.KEYS_FILE.parent)
    with pytest.raises(references.SecretUnavailable, match="own data or keys"):
        references.resolve(f"file:{settings.KEYS_FILE.name}")


def test_only_an_admin_of_every_fabric_gives_a_fabric_one_of_the_workers_secrets(fabric, browser):
    local = person("local", "admin", fabric)
    referred = {"password": f"env:{VARIABLE}"}
    body = {"fabric": fabric.pk, "name": "a", "references": referred}
    assert api_for(local).post(CREDENTIALS, body).status_code == 403
    browser.post(reverse("credential_add"), {"name": "a", "references_password": referred["password"]})
    pk = Credential.objects.get().pk
    for other in ({"password": "file:other"}, referred | {"second_secret": "file:other"}):
        assert api_for(local).patch(f"{CREDENTIALS}{pk}/", {"references": other}).status_code == 403
    browser_for(local).post(
        reverse("credential_edit", args=[pk]), {"name": "b", "references_password": "file:other"}
    )
    assert list(Credential.objects.values_list("name", "references")) == [("b", referred)]
