import os
import signal
import threading
from pathlib import Path

import click

from portal import installation, workers


@click.command()
@installation.data_dir_option
@click.option("--parent", type=int, hidden=True)
def command(data_dir: Path, parent: int | None) -> None:
    """Run jobs, changes, polling and the scheduler. Any number of workers can share a database."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    consumers = workers.start(stopping)
    while not stopping.wait(1):
        if parent not in (None, os.getppid()) or not all(consumer.is_alive() for consumer in consumers):
            os._exit(1)
    # Threads that are talking to devices cannot be joined. Their leases run out, as after a crash.
    os._exit(0)
