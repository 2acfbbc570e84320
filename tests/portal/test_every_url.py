"""Tries every method of every URL as each kind of caller.

Unless the tables here say otherwise, reading takes any role, and writing or a form takes an operator.
So a new URL is held to that, and fails here until it meets it or is listed.
"""

import json
import re
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from rest_framework.test import APIClient

from core.models import AuditRecord, Job
from inventory.models import Fabric
from tests import estate as estates
from tests.portal import walk
from tests.portal.actions import actions_on
from tests.support import api_for, browser_for, person

# Long enough not to turn up by chance in a CSRF token.
MARK = "qzxvkjwq"
SUFFIX = f"{MARK}<u x='1'>\"&"
ROLES = {"viewer", "responder", "operator", "approver", "admin"}

PUBLIC = r"login|login_code|login_provider|openid_connect_callback|logout|healthz|readyz|unknown"
# By route, or by method and route, for writes and the forms that lead to them. The first match counts.
WRITERS = {
    r"password|recovery_codes|second_factor_(add|remove)|token_add|token-list": ROLES,
    r"fabric_add|fabric-list|post fabric-bulk|user[-_].*|second_factor_reset": set(),
    r"token_revoke|token-detail|audit.verify": set(),
    r"get adopt_neighbours": ROLES,
    r"fabric_(edit|delete)|fabric-(detail|bulk)|grant.*|jump_?host.*|destination.*|device.confirm.key": {
        "admin"
    },
    r"adoption-keys|credential_(edit|delete)|credential-detail|patch credential-bulk": {"admin"},
    r"finding.(acknowledge|reopen)": {"responder", "operator", "admin"},
    r"change.approve": {"approver", "admin"},
    r"change.cancel": {"operator", "approver", "admin"},
    r".*": {"operator", "admin"},
}
READERS = {
    r"token-detail": set(),
    r"destinations?|deliveries|(destination|delivery|user|grant)-detail": {"admin"},
    r"device_recording|device-capture|diagnostic.output|wizards|wizards-attach-offers": {"operator", "admin"},
    r".*": ROLES,
}
# What a route's query must name.
QUERIES = {
    "network-path": "source destination",
    "network-path-series": "source destination",
    "change-script": "device",
    "drift-list": "device",
    "wizards-attach-offers": "host target",
}


def roles_for(request):
    """Those that are let in when granted on this fabric alone. An admin of every fabric always is."""
    writes = request.method != "get" or ("post" in request.methods and not request.is_api)
    names = request.route, f"{request.method} {request.route}"
    table = WRITERS if writes else READERS
    return next(
        roles for pattern, roles in table.items() if any(re.fullmatch(pattern, name) for name in names)
    )


@pytest.fixture
def site(db):
    estate = estates.build(suffix=SUFFIX)
    fabric = estate.fabric
    rows = walk.furnish(fabric, SUFFIX, "hook-secret" * 3)
    known = actions_on(estate)
    switch, host, peer = (estate.devices[name] for name in ("sw-a", "h2", "h1"))
    ports = list(switch.ports.values_list("pk", flat=True)[2:4])
    # Every field by which one row can name another, each naming a row of this fabric.
    related = {"fabric": fabric.pk, "device": switch.pk, "source": host.pk, "destination": peer.pk}
    related |= {"host": host.pk, "target": peer.pk, "successor": ports[1]}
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
        return site.related | {"setting": "mtu"}
    fabric, related, later = site.fabric.pk, site.related, "2999-01-01T00:00:00Z"
    route, method = request.route, request.method
    if route.endswith("-bulk") and route != "plannedcable-bulk":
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
    host, device, cable = related["host"], related["device"], {"a": related["a"], "b": related["b"]}
    file = {"file": json.dumps({"format": 1, "fabric": {"name": site.fabric.name}})}
    end = {"port": "p", "address": "192.0.2.1/24"}
    link = {"port": related["port"], "vlan": 2, "addresses": ["192.0.2.1/24", "192.0.2.2/24"]}
    attach = {"protocol": "nvme_rdma", "profile": "p", "paths": [{"host": end, "target": [end]}]}
    own = {
        "import-list": {"fabric": fabric, "file": SimpleUploadedFile("devices.csv", b"name\nnew\n")},
        "plannedcable-bulk": {"fabric": fabric, "cables": [cable]},
        "port-rename-list": {"port": related["port"], "successor": related["successor"]},
        "plannedcable-accept-unplanned": {"fabric": fabric},
        "change-list": {"fabric": fabric},
        "drift-adopt": {"device": device, "setting": "mtu"},
        "fabric-file-plan": file,
        "fabric-file-apply": file,
        "adoption-accept": {"digest": "x"},
        "adoption-keys": {"keys": [{"device": device, "fingerprint": "SHA256:new"}]},
        "adoption-neighbours": {"neighbours": [{"key": "x"}]},
        "replacements-list": {"device": device, "reason": "r", "until": later},
        "wizards-attach-list": {"fabric": fabric, "host": host, "target": related["target"]} | attach,
        "wizards-hyperswap-list": {"fabric": fabric, "system": host, "enclosure": device, "links": [link]},
        "wizards-s2d-list": {
            "fabric": fabric,
            "cluster": "c",
            "addresses": [{"host": host, "address": "192.0.2.1/24"}],
        },
        "jumphost-list": {
            "fabric": fabric,
            "name": "n",
            "address": "127.0.0.1",
            "credential": related["credential"],
        },
        "port-list": {"device": site.rows["port_add"].pk, "name": "n"},
        "plannedcable-list": cable,
        "device-endpoints": {"controller": 1, "address": "127.0.0.1"},
        "finding-accept": {"reason": "r", "until": later},
        "maintenance-list": {"device": related["device"], "reason": "r", "until": later},
        "diagnostic-list": {"kind": "bundle", "source": related["source"]},
        "destination-list": {"fabric": fabric, "name": "n", "kind": "syslog", "host": "127.0.0.1"},
    }
    return own.get(route, site.bodies.get((method, listed), {}))


def send(site, request, browser, api, **query):
    """The status, all that came back, and the fabrics in which it left a record or a job."""
    client = api if request.is_api else browser
    if request.method == "get":
        needed = {name: site.related[name] for name in ("fabric", *QUERIES.get(request.route, "").split())}
        reply = client.get(request.path, needed | query)
        return reply.status_code, walk.text_of(reply), set()
    last = [model.objects.values_list("pk", flat=True).first() for model in (AuditRecord, Job)]
    with estates.undone():
        path = f"{request.path}?fabric={site.fabric.pk}"
        upload = {"format": "multipart"} if request.route == "import-list" else {}
        reply = getattr(client, request.method)(path, body_for(site, request), **upload)
        records = AuditRecord.objects.filter(pk__gt=last[0]).exclude(action="request.refused")
        touched = {row.fabric_id for row in (*records, *Job.objects.filter(pk__gt=last[1]))}
    # A fabric file names its fabric, which the reply may repeat.
    echo = f"Main{MARK}" if request.route.startswith("fabric-file-") else "\0"
    return reply.status_code, walk.text_of(reply).replace(echo, ""), touched


def private(site):
    # Making the schema takes a second, and it holds no rows.
    return [each for each in site.requests if not re.fullmatch(f"{PUBLIC}|schema", each.route)]


def faults_of_anonymous(site):
    for request in site.requests:
        status, text, touched = send(site, request, Client(), APIClient())
        turned_away = (
            status == 401
            if request.is_api and request.route != "docs"
            else status == 302 and "'/sign-in/?next=" in text
        )
        if (
            MARK in text
            or touched
            or status >= 500
            or not (turned_away or re.fullmatch(PUBLIC, request.route))
        ):
            yield "anonymous", request, status


def faults_of_role(site, role, fabric, *, allowed_too=True):
    actor = person(f"{role}-{bool(fabric)}", role, fabric)
    clients = browser_for(actor), api_for(actor)
    for request in private(site):
        allowed = fabric is None or role in roles_for(request)
        if allowed and not allowed_too:
            continue
        status, text, touched = send(site, request, *clients)
        if allowed:
            # This fabric has no storage target to make offers for.
            may_decline = request.method != "get" or request.route == "wizards-attach-offers"
            right = status < 400 or (may_decline and status in (400, 409))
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


def test_every_url_serves_an_admin_and_turns_away_whom_it_should(site):
    assert len(site.requests) > 400
    faults = [*faults_of_anonymous(site), *faults_of_role(site, "admin", None)]
    for role in sorted(ROLES):
        faults += faults_of_role(site, role, site.fabric, allowed_too=False)
    expect_none(*faults)


@pytest.mark.full
@pytest.mark.parametrize("role", sorted(ROLES))
def test_every_url_serves_each_role_that_it_should(site, role):
    expect_none(*faults_of_role(site, role, site.fabric))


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
