"""Runs the sides of a comparison in turn, and measures all the processes of each. Linux only."""

import resource
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

import psutil

_MEMORY_EVERY_SECONDS = 0.5


@dataclass(frozen=True, kw_only=True)
class Side:
    """One way to do the work."""

    name: str
    work: Callable[[], Any]
    # Given what `work` returned, raises unless the work was all done. May return the size of the reply.
    check: Callable[[Any], int | None]
    # These count with their descendants, and so does any process that `work` starts. This one does not.
    pids: Sequence[int] = ()
    prepare: Callable[[], object] = lambda: None
    # Waits for what the work left to the background. That adds to processor time, but not to wall time.
    settle: Callable[[], object] = lambda: None


class Figures(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    # The peak of the summed proportional set sizes, so a shared page counts once.
    memory_bytes: float
    body_bytes: float = 0


def alternate(sides: Sequence[Side], *, runs: int, warm_ups: int = 1) -> list[Figures]:
    """The medians of each side. The order is reversed every round, so that none always runs first."""
    for side in list(sides) * warm_ups:
        side.prepare()
        outcome = side.work()
        side.settle()
        side.check(outcome)
    samples: list[list[Figures]] = [[] for _ in sides]
    turns = list(zip(sides, samples, strict=True))
    for _ in range(runs):
        for side, taken in turns:
            taken.append(measure(side))
        turns.reverse()
    return [Figures(*map(median, zip(*taken, strict=True))) for taken in samples]


def measure(side: Side) -> Figures:
    side.prepare()
    own = psutil.Process()
    older = set(own.children())

    def processes() -> set[psutil.Process]:
        return _with_descendants({*map(psutil.Process, side.pids), *(set(own.children()) - older)})

    def watch_memory() -> None:
        while not done.wait(_MEMORY_EVERY_SECONDS):
            memory.append(_memory_bytes(processes()))

    memory: list[float] = []
    done, watcher = threading.Event(), threading.Thread(target=watch_memory)
    watcher.start()
    try:
        cpu_before, began = processor_seconds(processes()), time.perf_counter()
        outcome = side.work()
        wall = time.perf_counter() - began
        side.settle()
        last = processes()
        cpu = processor_seconds(last) - cpu_before
    finally:
        done.set()
        watcher.join()
    return Figures(wall, cpu, max([*memory, _memory_bytes(last)]), side.check(outcome) or 0)


def _with_descendants(roots: set[psutil.Process]) -> set[psutil.Process]:
    found = set(roots)
    for root in roots:
        with suppress(psutil.NoSuchProcess):
            found.update(root.children(recursive=True))
    return found


def _memory_bytes(processes: Iterable[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def processor_seconds(processes: Iterable[psutil.Process]) -> float:
    """Including their children that have ended, and ours."""
    total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for process in processes:
        with suppress(psutil.NoSuchProcess, OSError):
            # The clock that clock_getcpuclockid(3) names. /proc counts in 10 ms, longer than some requests.
            total += time.clock_gettime(~process.pid << 3 | 2) + sum(process.cpu_times()[2:4])
    return total
