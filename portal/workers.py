"""Starts a worker's threads: Celery consumers, polling and the scheduler."""

import os
import socket
import threading

from core import background, jobs
from portal.celery import new_app

# Changes have threads of their own, so that no number of hanging reads can hold one up.
THREADS = {jobs.DEFAULT_QUEUE: 32, jobs.CHANGES_QUEUE: 8}


def start(stopping: threading.Event) -> list[threading.Thread]:
    """Returns the consumers. If one ends, the process is no longer a whole worker."""
    # Celery would run Django's checks, which load every page into a process that serves none.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    consumers = [_consume(queue, threads) for queue, threads in THREADS.items()]
    background.start(stopping)
    return consumers


def _consume(queue: str, threads: int) -> threading.Thread:
    worker = new_app().WorkController(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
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
