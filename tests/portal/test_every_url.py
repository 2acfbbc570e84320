"""Tries every method of every URL as each kind of caller.

Unless the tables here say otherwise, reading takes any role, and writing or a form takes an operator.
So a new URL is held to that, and fails here until it meets it or is listed.
"""

import re
from types import SimpleNamespace

import pytest
from django.test import Client
from rest_framework.test import APIClient

from core.models import AuditRecord, Job
from inventory.models import Fabric
from tests import estate as estates
from tests.portal import walk
from tests.portal.actions import actions_on
from tests.support import api_for, browser_for, person

MARK = "qzx"
SUFFIX = f"{MARK}<u x='1'>\"&"
ROLES = {"viewer", "operator", "approver", "admin"}

PUBLIC = r"login|login_code|login_provider|openid_connect_callback|logout|healthz|readyz|unknown"
# By route, for writes and the forms that lead to them. The first match counts.
WRITERS = {
    r"password|recovery_codes|second_factor_(add|remove)|token_add|token-list": ROLES,
    r"fabric_add|fabric-(list|bulk)|user[-_].*|second_factor_reset|token_revoke|token-detail|audit.verify": set(),
    r"fabric_(edit|delete)|fabric-detail|grant.*|jump_?host.*|destination.*|device.confirm.key": {"admin"},
    r"credential_(edit|delete)|credential-detail": {"admin"},
    r"change.approve": {"approver", "admin"},
    r"change.cancel": {"operator", "approver", "admin"},
    r".*": {"operator", "admin"},
}
READERS = {
    r"token-detail": set(),
    r"destinations?|deliveries|(destination|delivery|user|grant)-detail": {"admin"},
    r"device_recording|device-capture": {"operator", "admin"},
    r".*": ROLES,
}


def roles_for(request):
    """Those that are let in when granted on this fabric alone. An admin of every fabric always is."""
    writes = request.method != "get" or ("post" in request.methods and not request.is_api)
    table = WRITERS if writes else READERS
    return next(roles for pattern, roles in table.items() if re.fullmatch(pattern, request.route))


@pytest.fixture
def site(db):
    estate = estates.build(suffix=SUFFIX)
    fabric = estate.fabric
    rows = walk.furnish(fabric, SUFFIX, "hook-secret" * 3)
    known = actions_on(estate)
    switch, host = estate.devices["sw-a"], estate.devices["h2"]
    ports = list(switch.ports.values_list("pk", flat=True)[2:4])
    # Every field by which one row can name another, each naming a row of this fabric.
    related = {"fabric": fabric.pk, "device": switch.pk, "source": host.pk, "destination": host.pk}
    related |= {"credential": estate.credential.pk, "jump_host": fabric.jump_hosts.get().pk}
    related |= {"profile": estate.profile.pk, "network": estate.network.pk, "port": ports[0]}
    related |= {"a": ports[0], "b": ports[1], "ports": ports, "devices": [switch.pk], "fabrics": [fabric.pk]}
    bodies = {(each.method, f"/api/v1/{each.path}/"): each.body for each in known.values()}
    bodies = {(method, re.sub(r"\d+/", "#/", path)): body for (method, path), body in bodies.items()}
    requests = list(walk.requests_for(fabric, rows))
    return SimpleNamespace(**vars(estate), rows=rows, related=related, bodies=bodies, requests=requests)


def body_for(site, request):
    """Valid enough to get as far as the permission check."""
    if not request.is_api:
        return site.related
    fabric, related, later = site.fabric.pk, site.related, "2999-01-01T00:00:00Z"
    route, method = request.route, request.method
    if route.endswith("-bulk"):
        single = request._replace(
            route=route.replace("bulk", "list"), path=request.path.removesuffix("bulk/")
        )
        row = {"id": related[route.removesuffix("-bulk")]} if method == "patch" else body_for(site, single)
        return [row]
    listed = re.sub(r"\d+/", "#/", request.path)
    if method == "put":
        method, listed = "post", listed.removesuffix("#/")
        route = route.replace("-detail", "-list")
    elif method == "patch":
        return {}
    own = {
        "token-list": {},
        "fabric-intent": {},
        "jumphost-list": {
            "fabric": fabric,
            "name": "n",
            "address": "127.0.0.1",
            "credential": related["credential"],
        },
        "port-list": {"device": site.rows["port_add"].pk, "name": "n"},
        "plannedcable-list": {"a": related["a"], "b": related["b"]},
        "device-endpoints": {"controller": 1, "address": "127.0.0.1"},
        "finding-accept": {"reason": "r", "until": later},
        "maintenance-list": {"device": related["device"], "reason": "r", "until": later},
        "diagnostic-list": {"kind": "bundle", "source": related["source"]},
        "destination-list": {"fabric": fabric, "name": "n", "kind": "syslog", "host": "127.0.0.1"},
    }
    return own.get(route, site.bodies.get((method, listed), related))


def send(site, request, browser, api, **query):
    """The status, all that came back, and the fabrics in which it left a record or a job."""
    client = api if request.is_api else browser
    if request.method == "get":
        reply = client.get(request.path, {"fabric": site.fabric.pk} | query)
        return reply.status_code, walk.text_of(reply), set()
    last = [model.objects.values_list("pk", flat=True).first() for model in (AuditRecord, Job)]
    with estates.undone():
        path = f"{request.path}?fabric={site.fabric.pk}"
        reply = getattr(client, request.method)(path, body_for(site, request))
        records = AuditRecord.objects.filter(pk__gt=last[0]).exclude(action="request.refused")
        touched = {row.fabric_id for row in (*records, *Job.objects.filter(pk__gt=last[1]))}
    return reply.status_code, walk.text_of(reply), touched


def private(site):
    # Making the schema takes a second, and it holds no rows.
    return [each for each in site.requests if not re.fullmatch(f"{PUBLIC}|schema", each.route)]


def faults_of_anonymous(site):
    for request in site.requests:
        status, text, touched = send(site, request, Client(), APIClient())
        turned_away = status == 401 if request.is_api else status == 302 and "'/sign-in/?next=" in text
        if (
            MARK in text
            or touched
            or status >= 500
            or not (turned_away or re.fullmatch(PUBLIC, request.route))
        ):
            yield "anonymous", request, status


def faults_of_role(site, role, fabric):
    actor = person(f"{role}-{bool(fabric)}", role, fabric)
    clients = browser_for(actor), api_for(actor)
    for request in private(site):
        status, text, touched = send(site, request, *clients)
        if fabric is None or role in roles_for(request):
            right = status in ((200, 302) if request.method == "get" else (200, 201, 202, 204, 302, 400, 409))
        else:
            right = status in (403, 404) and not touched
        if not right:
            yield role if fabric else "admin of all", request, status
        if "text/html" in text and "<u x=" in text:
            yield "markup is live", request, status


def faults_of_outsider(site, who, browser, api):
    for request in private(site):
        if request.is_api or browser:
            asks = [{}]
            if request.method == "get" and not request.names_row:
                everywhere = {"fabric": "", "q": "sw-a" if "search" in request.route else ""}
                asks += [everywhere, site.related | {"fabric": ""}]
                asks += [] if request.is_api else [everywhere | {"export": "csv"}]
            for query in asks:
                status, text, touched = send(site, request, browser, api, **query)
                # Users belong to no fabric, and any admin may see them to grant them roles.
                hidden = request.names_row and (request.route, request.method) != ("user-detail", "get")
                if (
                    MARK in text
                    or site.fabric.pk in touched
                    or status >= 500
                    or (hidden and status not in (403, 404))
                ):
                    yield who, request, status


def expect_none(*faults):
    lines = [f"{who}: {each.method} {each.path} ({each.route}) gave {status}" for who, each, status in faults]
    assert not lines, "\n".join(lines)


def test_every_url_lets_in_exactly_the_roles_that_it_should(site):
    assert len(site.requests) > 400
    faults = [*faults_of_anonymous(site), *faults_of_role(site, "admin", None)]
    for role in sorted(ROLES):
        faults += faults_of_role(site, role, site.fabric)
    expect_none(*faults)


def test_no_url_shows_or_alters_another_fabric(site):
    other = Fabric.objects.create(name="Other")
    outsider, limited = (
        person("outsider", "admin", other),
        api_for(person("root", "admin"), fabric_ids=[other.pk]),
    )
    expect_none(
        *faults_of_outsider(site, "outsider", browser_for(outsider), api_for(outsider)),
        *faults_of_outsider(site, "limited token", None, limited),
    )
