"""What is timed: a GET of every URL in the configuration, and the uses of them that cost most."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.test import Client
from django.urls import resolve
from django.utils import timezone

from benchmarks.wide.filling import Rows, attach_every_host, ends_of_path
from core import exports, tokens
from core.access import PORTAL, Actor
from core.models import AuditRecord, Grant, User
from inventory import discovery
from inventory.models import Device, Fabric
from provisioning.wizards.adopt import actions as adoption
from telemetry import paths
from telemetry.alerts import announcing
from telemetry.models import Destination
from tests.portal import walk

# These are for somebody who has not signed in yet, or need an identity provider.
_LEFT_OUT = r"login_code|login_provider|openid_connect_callback|unknown"
# This fabric has no storage target to make offers for.
_DECLINED = {"wizards-attach-offers": 400}


class Case(NamedTuple):
    name: str
    # Returns the size of the reply, if there is one.
    work: Callable[[], Any]
    # Alters the database first. That is undone afterwards.
    given: Callable[[], object] | None = None
    writes: bool = False


class Caller:
    """A browser for pages and a token for the API, both of one user."""

    def __init__(self, role: str = "admin", fabric_id: int | None = None) -> None:
        user, _ = User.objects.get_or_create(username=f"benchmark-{role}")
        Grant.objects.get_or_create(user=user, role=role, fabric_id=fabric_id)
        self.token = tokens.create(Actor(user))[1]
        self.browser = Client(SERVER_NAME="localhost")
        self.browser.force_login(user)
        self.api = Client(SERVER_NAME="localhost", headers={"Authorization": f"Token {self.token}"})

    def get(self, path: str, query: dict[str, Any], status: int = 200) -> int:
        client = self.api if path.startswith(("/api/", "/metrics")) and "/docs/" not in path else self.browser
        reply = client.get(path, query, follow=True)
        assert reply.status_code == status, f"{path} answered {reply.status_code}"
        if "export" in query:
            assert "attachment" in reply.get("Content-Disposition", ""), f"{path} refused to export"
        return sum(map(len, reply))

    def post(self, path: str, body: Any) -> int:
        reply = self.api.post(f"/api/v1/{path}", body, content_type="application/json")
        assert reply.status_code < 300, f"{path} answered {reply.content[:300]!r}"
        return len(reply.content)


class Cases:
    def __init__(self, rows: Rows) -> None:
        self.fabric, self.switch, self.admin = rows[Fabric], rows[Device], Caller()
        self.source, self.destination = ends_of_path(self.fabric)
        self.requests = [
            each
            for each in walk.requests_for(self.fabric, rows)
            if each.method == "get" and not re.fullmatch(_LEFT_OUT, each.route)
        ]
        self._paths = {each.route: each.path for each in self.requests}
        ends = {"source": self.source.pk, "destination": self.destination.pk}
        self._needed: dict[str, dict[str, Any]] = {
            **dict.fromkeys(("path", "path_test", "network-path", "network-path-series"), ends),
            **{key: {"device": self.switch.pk} for key in ("change-script", "drift-list")},
            **{key: {"q": self.source.name} for key in ("search", "search-list")},
            "wizards-attach-offers": {"host": self.source.pk, "target": self.destination.pk},
        }

    def get(self, route: str, label: str = "", *, by: Caller | None = None, **query: Any) -> Case:
        """Its name is the same at every size, so a query that is not needs a label."""
        asked = {"fabric": self.fabric.pk} | self._needed.get(route, {}) | query
        work = partial((by or self.admin).get, self._paths[route], asked, _DECLINED.get(route, 200))
        return Case(f"{route} {label or urlencode(query)}".strip(), work)

    def every_url(self) -> Iterator[Case]:
        return (self.get(route) for route in self._paths if route not in ("audit_export", "audit-export"))

    def lists(self) -> list[str]:
        return [
            route
            for route in self._paths
            if route.endswith("-list") or hasattr(self._view(route), "table_class")
        ]

    def _view(self, route: str) -> Any:
        return getattr(resolve(self._paths[route]).func, "view_class", None)

    def all(self) -> Iterator[Case]:
        yield from self.every_url()
        for part in (self._lists, self._exports, self._audit, self._charts, self._upsets, self._writes):
            yield from part()

    def whole_log(self) -> Iterator[Case]:
        yield self.get("audit_export", "of the whole log, CSV", fabric="")
        yield self.get("audit-export", "of the whole log, JSON", fabric="", type="json")

    def _lists(self) -> Iterator[Case]:
        devices, cables = self.fabric.devices.count(), self.fabric.links.count()
        for route, count in (("devices", devices), ("links", cables), ("planned_cables", cables)):
            yield self.get(route, "last page", page=max(count // 50, 1))
        yield self.get("ports", "last page", page=devices * 32 // 50)
        yield self.get("port-list", "last page", offset=devices * 32 - 100)
        yield self.get("rate-list", "last page", offset=devices * 32 - 100)
        for route in ("devices", "links", "ports", "planned_cables", "port-list", "search"):
            yield self.get(route, q="leaf")
        # A hundred devices have no more leaves than this.
        yield self.get("device-list", q="leaf", limit=16)
        yield self.get("search", q="02:00:00:00:01:03")
        yield self.get("planned_cables", status="differs")
        yield self.get("metrics", ports="false")
        for route in ("device", "device_topology"):
            work = partial(
                self.admin.get, self._paths[route].replace(f"/{self.switch.pk}/", f"/{self.source.pk}/"), {}
            )
            yield Case(f"{route} of a host", work)

    def _exports(self) -> Iterator[Case]:
        for route in self._paths:
            if getattr(self._view(route), "exportable", False):
                yield from (self.get(route, export=kind) for kind in exports.FORMATS)
        yield self.get("compliance-download", type="xlsx")
        yield self.get("audit-export", "of a device", device=self.switch.pk, type="csv")

    def _audit(self) -> Iterator[Case]:
        count, now = AuditRecord.objects.count(), timezone.now()
        spring = {
            "since": (now - timedelta(days=300)).isoformat(),
            "until": (now - timedelta(days=270)).isoformat(),
        }
        operator = Caller("operator", self.fabric.pk)
        for route in ("audit", "audit-list"):
            yield self.get(route, "of every fabric", fabric="")
            yield self.get(route, "for an operator", by=operator, fabric="")
            yield self.get(route, "of an old month", **spring)
            yield self.get(route, "of a device", device=self.switch.pk)
            yield self.get(route, actor="user3")
            yield self.get(route, object_type="credential")
            yield from (self.get(route, action=action) for action in ("step.", "credential.", "grant."))
            yield from (self.get(route, object_name=name) for name in ("device-0007", "nothing"))
        yield self.get("audit", "deep page", page=max(count * 4 // 5 // 50, 1))
        yield self.get("audit-list", "deep page", offset=count * 4 // 5)
        yield self.get("audit-list", "deep page, by record", below=count // 5)
        yield from (self.get("audit", sort=column) for column in ("at", "actor", "action", "object_name"))

    def _charts(self) -> Iterator[Case]:
        for route in ("port-series", "network-path-series"):
            for days in (1, 30):
                yield self.get(
                    route, f"{days} days", since=(timezone.now() - timedelta(days=days)).isoformat()
                )

    def _upsets(self) -> Iterator[Case]:
        for route in ("path", "network-path"):
            yield self.get(route, "round a dead spine")._replace(given=self._kill_spine)
        for route in ("adopt", "adopt_design", "adoption-detail"):
            yield self.get(route, "before adoption")._replace(given=self._forget_design)

        for route in ("attachments", "attachments-list", "attach_wizard"):
            yield self.get(route, "with every host attached")._replace(
                given=partial(attach_every_host, self.fabric)
            )

    def _kill_spine(self) -> None:
        """The smallest fabrics have no spine, and lose the switch in the middle."""
        hops = paths.between(self.fabric.networks.all()[0], self.source, self.destination).hops
        spine = self.fabric.devices.get(name=hops[len(hops) // 2].ref.device)
        state = spine.current.state
        down = state.replace(ports=tuple(port.replace(link_up=False) for port in state.ports))
        discovery.store(spine, down, spine.read_at)

    def _forget_design(self) -> None:
        for rows in (self.fabric.changes, self.fabric.networks, self.fabric.revisions, self.fabric.profiles):
            rows.all().delete()

    def _writes(self) -> Iterator[Case]:
        def adopt() -> None:
            adoption.accept(PORTAL, self.fabric, digest=adoption.find(self.fabric).digest)

        new = [{"fabric": self.fabric.pk, "name": f"new{n}", "platform": "linux"} for n in range(1000)]
        yield Case("create 1,000 devices", partial(self.admin.post, "devices/bulk/", new), writes=True)
        yield Case("find and accept a design", adopt, self._forget_design, writes=True)
        # That only queues messages, and is undone, so none is sent.
        one_on = partial(Destination.objects.filter(name="Hook").update, enabled=True)
        yield Case("announce findings", announcing.announce, one_on, writes=True)
