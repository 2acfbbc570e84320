"""Work that runs in every worker without being asked for: periodic chores and long-lived loops."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from django.db import connections

from core.leases import Holder

log = logging.getLogger(__name__)

Chore = Callable[[], None]
Service = Callable[[threading.Event], None]

_services: list[Service] = []


def service(loop: Service) -> Service:
    """Register a loop that runs on a thread of its own until the event is set. It restarts if it fails."""
    _services.append(loop)
    return loop


def every(seconds: float) -> Callable[[Chore], Chore]:
    """Register a chore. A lease makes it run once per period, however many workers there are."""

    def register(chore: Chore) -> Chore:
        _services.append(partial(_repeat, chore, seconds))
        return chore

    return register


def _repeat(chore: Chore, seconds: float, stopping: threading.Event) -> None:
    while not stopping.is_set():
        if Holder(seconds * 0.9).acquire(f"chore:{chore.__module__}.{chore.__name__}"):
            chore()
        if seconds > 30:
            connections.close_all()
        stopping.wait(seconds)


def start(stopping: threading.Event) -> None:
    for loop in _services:
        threading.Thread(target=_keep_running, args=(loop, stopping), daemon=True).start()


def _keep_running(loop: Service, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            loop(stopping)
        except Exception:
            log.exception("Background work failed and will be restarted.")
        connections.close_all()
        stopping.wait(2)
