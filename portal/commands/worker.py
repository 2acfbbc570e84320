import os
import signal
import socket
import threading
from pathlib import Path

import click

from core import background, jobs
from portal import installation
from portal.celery import new_app

# Changes have threads of their own, so that no number of hanging reads can hold one up.
THREADS = {jobs.DEFAULT_QUEUE: 32, jobs.CHANGES_QUEUE: 8}


@click.command()
@installation.data_dir_option
@click.option("--parent", type=int, hidden=True)
def command(data_dir: Path, parent: int | None) -> None:
    """Run jobs, changes, polling and the scheduler. Any number of workers can share a database."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    consumers = [_consume(queue, threads) for queue, threads in THREADS.items()]
    background.start(stopping)
    while not stopping.wait(1):
        if parent not in (None, os.getppid()) or not all(consumer.is_alive() for consumer in consumers):
            os._exit(1)
    # Threads that are talking to devices cannot be joined. Their leases run out, as after a crash.
    os._exit(0)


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
