"""What the worker and the scheduler commands share."""

import os
import signal
import threading

import click

from core.heartbeat import Heartbeat
from portal import upgrading, workers
from portal.probes import checks

probe_port_option = click.option(
    "--probe-port", type=click.IntRange(1, 65_535), help="Answer /healthz and /readyz on this loopback port."
)


def run(*roles: str, probe_port: int | None, parent: int | None = None) -> None:
    if parent is None:
        upgrading.require_current()
    if probe_port:
        checks.serve(probe_port)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    heartbeat = Heartbeat(*roles)
    heartbeat.start()
    consumers = workers.start(stopping, *roles)
    while not stopping.wait(1):
        if parent not in (None, os.getppid()) or not all(consumer.is_alive() for consumer in consumers):
            break
    heartbeat.leave()
    # Threads that are talking to devices cannot be joined. Their leases run out, as after a crash.
    os._exit(0 if stopping.is_set() else 1)
