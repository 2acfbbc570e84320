"""/healthz and /readyz. They come before Django, since a probe has no session, host name or TLS."""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import click
from celery import current_app
from django.db import close_old_connections, connections

from core import disk, keys
from core.keys import KeyUse


def _broker() -> None:
    with current_app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)


def _passes(check: Callable[[], object]) -> bool:
    with suppress(Exception):
        check()
        return True
    return False


def readiness() -> dict[str, bool]:
    close_old_connections()
    database = _passes(KeyUse.objects.exists)
    return {
        "database": database,
        "keys": database and _passes(keys.in_use),
        "broker": _passes(_broker),
        "disk": not disk.shortage(),
    }


class Probed:
    """`needs` names the checks without which this process is of no use. The others are only reported."""

    def __init__(self, application: WSGIApplication | None, needs: Iterable[str]) -> None:
        self._application, self._needs = application, tuple(needs)

    def __call__(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/healthz":
            return _reply(start, "200 OK", {"alive": True})
        if path == "/readyz":
            checks = readiness()
            ready = all(checks[name] for name in self._needs)
            return _reply(start, "200 OK" if ready else "503 Service Unavailable", {"ready": ready} | checks)
        return self._application(request, start) if self._application else _reply(start, "404 Not Found", {})


def _reply(start: StartResponse, status: str, body: dict[str, bool]) -> list[bytes]:
    start(status, [("Content-Type", "application/json"), ("Cache-Control", "no-store")])
    return [json.dumps(body).encode()]


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: Any) -> None:
        pass

    def finish(self) -> None:
        connections.close_all()
        super().finish()


def serve(port: int) -> None:
    """For a process that serves no pages."""
    try:
        server = make_server(
            "127.0.0.1", port, Probed(None, ["database", "keys", "broker"]), _Server, _Handler
        )
    except OSError as error:
        raise click.ClickException(f"Cannot listen on 127.0.0.1:{port}: {error.strerror}.") from None
    threading.Thread(target=server.serve_forever, args=[3600], name="probes", daemon=True).start()
