"""Starts the threads of a worker (Celery consumers and polling) and of a scheduler."""

import os
import socket
import threading

from core import background, jobs, leases, processes
from portal.celery import new_app

# Changes have threads of their own, so that no number of hanging reads can hold one up.
THREADS = {jobs.DEFAULT_QUEUE: 32, jobs.CHANGES_QUEUE: 8}


def start(stopping: threading.Event, *roles: str) -> list[threading.Thread]:
    """Returns the consumers. If one ends, the process is no longer a whole worker."""
    # Celery would run Django's checks, which load every page into a process that serves none.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    loops = {"worker": background.SERVICES, "scheduler": background.CHORES}
    consumers = [_consume(queue, threads) for queue, threads in THREADS.items() if "worker" in roles]
    for loop in (leases.keep, *(loop for role in roles for loop in loops[role])):
        background.keep_running(loop, stopping)
    return consumers


def _consume(queue: str, threads: int) -> threading.Thread:
    worker = new_app().WorkController(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=jobs.queue_names(queue, processes.own_groups()),
        pool_cls="threads",
        concurrency=threads,
        # Celery has one event loop per process, which two workers cannot share.
        use_eventloop=False,
        prefetch_multiplier=0,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    thread = threading.Thread(target=worker.start, name=queue, daemon=True)
    thread.start()
    return thread
