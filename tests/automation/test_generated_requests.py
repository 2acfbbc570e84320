"""Requests that schemathesis generates from the schema get no 500, and only replies that it describes."""

import re
import socket

import hypothesis
import pytest
import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from core import tokens
from portal.api.urls import api as router
from tests.automation.rows import fill_every_list
from tests.estate import undone
from tests.support import person

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# The resource whose id a field holds.
RESOURCES = {name: f"{name}s" for name in ("fabric", "device", "credential", "profile", "network", "user")}
RESOURCES |= dict.fromkeys(("source", "destination", "host", "target"), "devices") | {
    "a": "ports",
    "b": "ports",
}


@pytest.fixture
def dialled(estate, monkeypatch):
    """Requests go straight to the application and no job is run. Should anything still dial, it cannot."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("Generated addresses are never dialled.")

    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)
    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, refuse)
    # As with Django's own test client, the connection and so the test's transaction must outlive a request.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield attempts
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def aim_at_real_rows(case, ids):
    """Random ids would stop nearly every request at a 404."""

    def real(resource, number):
        known = ids.get(resource)
        return (
            known[int(number) % len(known)]
            if known and re.fullmatch(r"-?[0-9]{1,10}", str(number))
            else number
        )

    resource = re.match(r"/api/v1/([^/]*)", case.path)[1]
    bodies = case.body if isinstance(case.body, list) else [case.body]
    for values in (case.path_parameters, case.query, *bodies):
        for name, value in values.items() if isinstance(values, dict) else ():
            values[name] = real(resource if name == "id" else RESOURCES.get(name), value)


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("examples", "modes"),
    [
        pytest.param(2, [GenerationMode.POSITIVE], id="brief"),
        pytest.param(25, list(GenerationMode), id="long", marks=pytest.mark.full),
    ],
)
def test_generated_requests_get_only_replies_that_the_schema_describes(estate, dialled, examples, modes):
    admin = person("root", "admin")
    fill_every_list(estate, admin)
    headers = {"Authorization": f"Token {tokens.create(admin)[1]}"}
    schema = schemathesis.openapi.from_wsgi(
        "/api/v1/schema/?format=json", get_wsgi_application(), headers=headers
    )
    ids = {
        prefix: list(views.queryset.values_list("pk", flat=True))
        for prefix, views, _ in reversed(router.registry)
        if getattr(views, "queryset", None) is not None
    }
    faults, succeeded = {}, set()

    def send(case):
        aim_at_real_rows(case, ids)
        with undone():
            reply = case.call(headers=headers)
        if reply.status_code < 300:
            succeeded.add(case.operation.label)
        try:
            case.validate_response(reply, checks=CHECKS)
        except schemathesis.errors.FailureGroup as group:
            faults.setdefault(
                case.operation.label,
                f"{group.exceptions[0]}\n{reply.text[:200]}\n{case.formatted_path} {case.query} {case.body}"[
                    :1500
                ],
            )

    operations = [each.ok() for each in schema.get_all_operations()]
    options = hypothesis.settings(max_examples=examples, phases=[hypothesis.Phase.generate])
    for operation in operations:
        cases = hypothesis.strategies.one_of(operation.as_strategy(generation_mode=mode) for mode in modes)
        hypothesis.seed(1)(options(hypothesis.given(cases)(lambda case: send(case))))()
        # Each form of a download is described apart, and a few random requests would miss some.
        for parameter in operation.query:
            for kind in parameter.definition["schema"].get("enum", ()) if parameter.name == "type" else ():
                path = {each.name: 0 for each in operation.path_parameters}
                send(operation.Case(path_parameters=path, query={"type": kind}))
    assert not faults, "\n\n".join(f"{label}: {fault}" for label, fault in faults.items())
    assert dialled == []
    assert len(succeeded) > len(operations) / 2
