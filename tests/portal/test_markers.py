"""Plants secrets and metacharacters in a live fabric, changes it, and looks for them everywhere."""

import logging

import pytest
from celery.signals import before_task_publish
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from core.access import PORTAL
from core.models import Job
from inventory import captures, credentials, designs, devices, discovery, fabrics
from inventory.models import Credential
from lab import scenarios
from tests.estate import lab_states
from tests.portal import walk
from tests.portal.actions import actions_on
from tests.provisioning.conftest import clock, lab, long_leases, site_of  # noqa: F401
from tests.provisioning.site import sixty
from tests.support import PASSWORD, api_for, browser_for, person, run_jobs

# Were any of it obeyed, or even passed on, a command would hold the word.
HOSTILE = "qzx'\";$(qzx)`qzx`|&\u2019<u x=1>"
LOGIN, SECOND, WRONG, HOOK = "login-5f1c'$(", "second-77ab", "wrong-c04e", "hook-91d2-0123456789abcdef"


@pytest.fixture
def messages():
    sent = []

    def note(**message):
        sent.append(f"{message['body']} {message['headers']} {message['properties']}")

    before_task_publish.connect(note)
    yield sent
    before_task_publish.disconnect(note)


def database_dump():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            for row in cursor.fetchall():
                yield (
                    table,
                    " ".join(str(bytes(each) if isinstance(each, memoryview) else each) for each in row),
                )


def all_that_is_served(fabric, admin):
    browser, api = browser_for(admin), api_for(admin)
    rows = walk.furnish(fabric, HOSTILE, HOOK)
    for request in walk.requests_for(fabric, rows):
        if request.method == "get" and request.route != "schema":
            for export in ("",) if request.is_api or request.names_row else ("", "xlsx"):
                query = {"fabric": fabric.pk, "q": "qzx" * ("search" in request.route), "export": export}
                yield (
                    request.path,
                    walk.text_of((api if request.is_api else browser).get(request.path, query)),
                )
    for device in fabric.devices.all():
        yield "device", browser.get(device.get_absolute_url(), {"ports": "all"}, follow=True).text
        yield "recording", browser.get(reverse("device_recording", args=[device.pk])).text


@pytest.mark.parametrize(
    "platform",
    [
        "nxos",
        *(pytest.param(name, marks=pytest.mark.full) for name in ("eos", "onyx", "sonic", "cumulus", "os10")),
    ],
)
def test_secrets_stay_put_and_names_stay_text(platform, lab, site_of, messages, caplog):  # noqa: F811
    caplog.set_level(logging.DEBUG)
    built = scenarios.dual_sided(lab, platform, ["windows", "linux"], lossless=True)
    for device in built.devices:
        device.password = LOGIN
    site, admin = site_of(built), person("root", "admin")
    switch = built.switches[0]
    assert any(secret in str(switch.running()) for secret in switch.secrets)
    fabric = fabrics.save(PORTAL, site.fabric, {"name": HOSTILE, "description": HOSTILE})
    designs.save_profile(PORTAL, site.profile, {"name": HOSTILE})
    for network in fabric.networks.all():
        designs.save_network(PORTAL, network, {"name": network.name + HOSTILE})
    for device in site.devices.values():
        devices.save(PORTAL, device, {"name": device.name + HOSTILE, "description": HOSTILE})
        captures.start(PORTAL, device)
    run_jobs()
    change = site.run(reason=f"{HOSTILE}\n{HOSTILE}", **sixty(site))
    assert (change["status"], len(set(site.written_to()))) == ("applied", 4)
    assert [command for command in lab.commands if "qzx" in str(command)] == []

    # Errors: logins that fail on every kind of device, and secrets in forms that are refused.
    for credential in Credential.objects.all():
        credentials.save(PORTAL, credential, {"password": WRONG, "second_secret": SECOND})
    devices.discover_fabric(PORTAL, fabric)
    run_jobs()
    assert Job.objects.filter(error_kind="login").count() == 4
    refused = {"fabric": fabric.pk, "name": "a\nb", "password": WRONG, "private_key": SECOND}
    places = [
        ("form", browser_for(admin).post(reverse("credential_add"), refused).text),
        ("API error", api_for(admin).post("/api/v1/credentials/", refused).text),
        *all_that_is_served(fabric, admin),
    ]
    assert [place for place, text in places if "<html" in text and "<u x=" in text] == []
    places += [*database_dump(), ("log", caplog.text), *(("message", each) for each in messages)]
    assert messages and sum("qzx" in text for _, text in places) > 100
    secrets = ("login-5f1c", SECOND, WRONG, HOOK, PASSWORD, *switch.secrets)
    assert {(place, secret) for place, text in places for secret in secrets if secret in text} == set()


def test_what_a_device_calls_itself_stays_text(estate):
    state, hostile = lab_states()["sw-a"], f"{HOSTILE}\r\n=qzx"
    ports = (*state.ports, state.ports[0].replace(name=hostile, description=hostile, owner=hostile))
    named = dict.fromkeys(("hostname", "model", "serial", "version"), hostile)
    discovery.store(
        estate.devices["sw-a"], state.replace(ports=ports, problems=(hostile,), **named), timezone.now()
    )
    run_jobs()
    served = list(all_that_is_served(estate.fabric, person("root", "admin")))
    assert any("&lt;u x=1&gt;\r\n=qzx" in text for _, text in served)
    assert [place for place, text in served if "<html" in text and "<u x=" in text] == []
    assert [
        place for place, text in served if "<f>" in text or (place == "/metrics" and "\n=qzx" in text)
    ] == []


def test_no_name_that_a_user_gives_can_hold_a_line_break(estate):
    api = api_for(person("root", "admin"))
    named = {
        name: each for name, each in actions_on(estate).items() if each.body.keys() & {"name", "username"}
    }
    assert len(named) > 10
    for name, action in named.items():
        for field in action.body.keys() & {"name", "username"}:
            for text in ("a\nb", "a\rb"):
                assert action.by_api(api, **{field: text}).status_code == 400, (name, field, text)
