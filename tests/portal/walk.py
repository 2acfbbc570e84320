"""Every URL in the URL configuration, filled in with one fabric's rows."""

import io
import re
import zipfile
from datetime import timedelta
from typing import NamedTuple

from django.urls import URLResolver, get_resolver
from django.utils import timezone

from core import tokens
from core.access import PORTAL, fabric_lookup
from core.models import Grant, Token, User
from inventory import credentials, devices, jump_hosts, ports
from inventory.models import (
    Capture,
    Credential,
    Device,
    FormerName,
    Import,
    ImportContent,
    JumpHost,
    PlannedCable,
    Port,
)
from provisioning import changes
from provisioning.models import Target
from provisioning.wizards.replace import actions as replacing
from telemetry.alerts import destinations
from telemetry.models import Delivery, Destination, Diagnostic
from tests.support import person

METHODS = ("get", "post", "put", "patch", "delete")
_ARGUMENT = re.compile(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>")
# For views that find their row without a `queryset`, by how the route's name begins.
_MODELS = {"user_": User, "second_factor_": User, "token_": Token, "grant_": Grant}


class Request(NamedTuple):
    route: str
    method: str
    path: str
    # Whether the path names one of the fabric's rows.
    names_row: bool
    # The other methods that the same URL takes.
    methods: tuple[str, ...]

    @property
    def is_api(self):
        return self.path.startswith("/api/") or self.route == "metrics"


def _patterns(patterns, prefix="/"):
    for each in patterns:
        text = prefix + str(each.pattern).removeprefix("^").removesuffix("$").replace("\\.", ".")
        if isinstance(each, URLResolver):
            yield from _patterns(each.url_patterns, text)
        else:
            yield text.replace(".+", "unknown"), each


def requests_for(fabric, rows):
    """One for each method of each URL. It fails on a URL that it cannot fill in, and says what to add."""
    others = {
        "kind": "csv",
        "provider_id": "sso",
        "controller": 1,
        "step": "review",
        "target": rows[Target].pk,
    }
    for text, pattern in _patterns(get_resolver().url_patterns):
        route, callback = pattern.name or "unknown", pattern.callback
        view = getattr(callback, "cls", None) or getattr(callback, "view_class", None)
        names = [first or second for first, second in _ARGUMENT.findall(text)]
        assert set(names) <= {"pk", *others}, f"Give {text} a value for each argument."
        values = others | {"pk": "pk" in names and _row(route, view, fabric, rows).pk}
        path = _ARGUMENT.sub(lambda found, values=values: str(values[found[1] or found[2]]), text)
        offered = getattr(callback, "actions", None) or [
            name for name in METHODS if hasattr(view, name) and name in view.http_method_names
        ]
        # A form's `put` is only Django's other name for its `post`.
        methods = tuple(m for m in METHODS if m in offered and (m != "put" or hasattr(callback, "cls")))
        for method in methods or ("get",):
            yield Request(route, method, path, "pk" in names, methods)


def _row(route, view, fabric, rows):
    if route in rows:
        return rows[route]
    by_name = next((model for start, model in _MODELS.items() if route.startswith(start)), None)
    model = by_name or getattr(getattr(view, "queryset", None), "model", None)
    assert model, f"Say in _MODELS which kind of row {route} takes."
    row = rows.get(model) or model.objects.filter(**{fabric_lookup(model): fabric.pk}).first()
    assert row, f"Have furnish() make a {model.__name__}, for {route}."
    return row


def furnish(fabric, suffix, secret, switch_and_host=("sw-a", "h2")):
    """Give a discovered fabric one of everything else that a URL can name. No job may be run after this."""
    owned, now = {"fabric": fabric}, timezone.now()
    switch, host = (fabric.devices.get(name__startswith=name) for name in switch_and_host)
    colleague = person("owner", "operator", fabric)
    login = credentials.save(PORTAL, Credential(), owned | {"name": f"Hop{suffix}", "password": secret})
    jump_hosts.save(
        PORTAL, JumpHost(), owned | {"name": f"Jump{suffix}", "address": "127.0.0.1", "credential": login}
    )
    record = devices.save(PORTAL, Device(), owned | {"name": f"panel{suffix}", "managed": False})
    entered = ports.save(PORTAL, Port(), {"device": record, "name": f"p{suffix}"})
    PlannedCable.objects.create(fabric=fabric, a=entered, b=switch.ports.last())
    FormerName.objects.create(port=switch.ports.first(), name=f"old{suffix}", until=now)
    Capture.objects.update_or_create({"at": now, "text": ""}, device=switch)
    ImportContent.objects.create(upload=Import.objects.create(fabric=fabric, name=suffix, status="ready"))
    Diagnostic.objects.create(
        fabric=fabric,
        kind="bundle",
        source=host,
        seconds=1,
        status="succeeded",
        summary=suffix,
        transcript=suffix,
    )
    replacing.start(colleague, host, reason=suffix, until=now + timedelta(hours=1))
    hook = {
        "name": f"Hook{suffix}",
        "kind": "webhook",
        "enabled": False,
        "secret": secret,
        "url": f"http://127.0.0.1:1/{secret}",
    }
    destination = destinations.save(PORTAL, Destination(), owned | hook)
    Delivery.objects.create(destination=destination, event="test", title=suffix, data={}, created_at=now)
    change = fabric.changes.first() or changes.propose(colleague, fabric, reason=suffix, ticket=suffix)
    target = change.targets.first() or Target.objects.create(change=change, device=switch, name=switch.name)
    return {
        Device: switch,
        Port: switch.ports.first(),
        Target: target,
        type(change): change,
        User: colleague.user,
        Token: tokens.create(colleague, name=suffix)[0],
        "device_past": switch,
        "replace": fabric,
        "device_record": record,
        "port_add": record,
        **dict.fromkeys(("port_entered", "port_edit", "port_delete"), entered),
    }


def text_of(reply):
    """A reply's headers and body, with a workbook or an archive unpacked."""
    body = reply.getvalue()
    if body.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            body = b"".join(archive.read(name) for name in archive.namelist())
    return f"{reply.headers}{body.decode(errors='replace')}"
