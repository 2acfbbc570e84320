"""Each process says that it lives, follows the keys, and witnesses where the audit log ends."""

import os
import socket
import threading
import uuid
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import Error, connections
from django.db.models.functions import Now

from core import audit, background, keys, processes
from core.models import AuditRecord
from core.processes import Process


class Heartbeat:
    def __init__(self, *roles: str) -> None:
        self._roles = list(roles)
        self._row = Process.objects.filter(token=(token := uuid.uuid4().hex))
        self._token = token
        self._stopping = threading.Event()

    def start(self) -> None:
        background.keep_running(self._run, self._stopping)

    def _run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self.beat()
            stopping.wait(settings.LEASE_SECONDS / 4)

    def beat(self) -> None:
        fresh = {
            "newest_keys": keys.reread()[-1].fingerprint,
            "expires_at": Now() + timedelta(seconds=settings.LEASE_SECONDS),
        }
        if not self._row.update(**fresh):
            Process.objects.create(
                token=self._token,
                host=socket.gethostname(),
                pid=os.getpid(),
                roles=self._roles,
                groups=processes.own_groups() if "worker" in self._roles else [],
                version=settings.VERSION,
                **fresh,
            )
        keys.follow()
        witness()

    def leave(self) -> None:
        self._stopping.set()
        with suppress(Error):
            connections.close_all()
            self._row.delete()


def witness() -> None:
    """Hosts do not share the note of the log's end, so each also notes what the others wrote."""
    try:
        noted, _ = audit.noted_head()
    except ValueError:
        return
    newest = AuditRecord.objects.filter(id__gt=noted).first()
    if newest and audit.signature(newest) == newest.mac:
        audit.note_head(newest)
