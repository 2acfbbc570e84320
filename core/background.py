"""Work that nobody asks for: the scheduler's periodic chores, and each worker's long-lived loops."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import connections

from core import leases, outages
from core.leases import Holder

log = logging.getLogger(__name__)

Chore = Callable[[], None]
Service = Callable[[threading.Event], None]

SERVICES: list[Service] = []
CHORES: list[Service] = []


def service(loop: Service) -> Service:
    """Register a loop that runs on a thread of each worker until the event is set. It restarts if it fails."""
    SERVICES.append(loop)
    return loop


def central_service(loop: Service) -> Service:
    """Like `service`, but in each scheduler: a worker's network may reach nothing except its devices."""
    CHORES.append(loop)
    return loop


def every(seconds: float) -> Callable[[Chore], Chore]:
    """Register a chore. It runs once per period and never twice at once, however many schedulers there are."""

    def register(chore: Chore) -> Chore:
        CHORES.append(partial(_repeat, chore, seconds))
        return chore

    return register


def run_if_due(chore: Chore, seconds: float) -> None:
    holder, began = Holder(max(seconds * 0.9, settings.LEASE_SECONDS)), time.monotonic()
    if not holder.acquire(f"chore:{chore.__module__}.{chore.__name__}"):
        return
    try:
        with leases.kept(holder):
            chore()
    finally:
        holder.end_in(seconds * 0.9 - (time.monotonic() - began))


def _repeat(chore: Chore, seconds: float, stopping: threading.Event) -> None:
    while not stopping.is_set():
        run_if_due(chore, seconds)
        if seconds > 30:
            connections.close_all()
        stopping.wait(seconds)


def keep_running(loop: Service, stopping: threading.Event) -> None:
    threading.Thread(target=_restart, args=(loop, stopping), daemon=True).start()


def _restart(loop: Service, stopping: threading.Event) -> None:
    told = ""
    while not stopping.is_set():
        began = time.monotonic()
        try:
            loop(stopping)
        except Exception as error:
            outage = outages.explain(error)
            if not outage:
                log.exception("Background work failed and will be restarted.")
            elif outage != told or time.monotonic() - began > 30:
                log.error("%s Background work waits for that to end. (%s)", outage, error)
            told = outage
        connections.close_all()
        stopping.wait(2)
