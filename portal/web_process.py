"""What a web process is besides its pages. It can be imported only once Django is set up."""

from wsgiref.types import WSGIApplication

from django.conf import settings
from django.urls import reverse
from filelock import FileLock

from core.heartbeat import Heartbeat
from portal.installation import PREPARING_LOCK
from portal.probes.checks import Probed


class WebProcess(Probed):
    def __init__(self, pages: WSGIApplication, *other_roles: str) -> None:
        # Without the broker or disk space it can still show what is stored, and say what is wrong.
        super().__init__(pages, needs=["database", "keys"])
        # Load the pages while `serve` is still upgrading the database, then wait for that to end.
        reverse("overview")
        with FileLock(settings.DATA_DIR / PREPARING_LOCK):
            pass
        heartbeat = Heartbeat("web", *other_roles)
        heartbeat.start()
        self.leave = heartbeat.leave
