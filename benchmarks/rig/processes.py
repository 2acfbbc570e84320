"""Starts child processes, and measures what they and their own children use."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from signal import SIGTERM
from typing import Any

import psutil


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(command: list[str], *, stop: int = SIGTERM, **options: Any) -> Iterator[int]:
    """Yields the process id."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as child:
        try:
            yield child.pid
        finally:
            child.send_signal(stop)


def wait_for(what: str, ready: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds:g} s for {what}.")
        time.sleep(0.2)


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def cpu_seconds(pids: Iterable[int]) -> float:
    """Including children that have ended, such as the database's closed connections."""
    return _summed(pids, lambda process: sum(process.cpu_times()[:4]))


def memory_bytes(pids: Iterable[int]) -> float:
    """Proportional set size, which counts a shared page once."""
    return _summed(pids, lambda process: process.memory_full_info().pss)


def _summed(pids: Iterable[int], figure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for root in map(psutil.Process, pids):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += figure(process)
    return total
