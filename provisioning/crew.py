"""Threads that talk to devices at once, while the thread that started them does their database work.

So a run needs one connection however many devices it writes to, and what several threads have to record at
the same moment takes one statement and one commit.
"""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from django import db

T = TypeVar("T")
Handle = Callable[[list[Any]], object]

# How long a request waits for those of the other threads, unless they are all waiting already.
GATHER_SECONDS = 0.005


class _Batch(NamedTuple):
    due: float
    items: list[Any]
    answers: list[SimpleQueue[BaseException | None]]


class _Desk:
    def __init__(self) -> None:
        self._news = threading.Condition(threading.Lock())
        self._batches: dict[Handle, _Batch] = {}
        self._threads = self._waiting = 0

    def count(self, threads: int) -> None:
        with self._news:
            self._threads += threads
            self._news.notify()

    def ask(self, handle: Handle, item: object, gather_seconds: float) -> BaseException | None:
        answer = SimpleQueue[BaseException | None]()
        with self._news:
            self._waiting += 1
            if handle not in self._batches or self._waiting == self._threads:
                self._batches.setdefault(handle, _Batch(time.monotonic() + gather_seconds, [], []))
                self._news.notify()
            self._batches[handle].items.append(item)
            self._batches[handle].answers.append(answer)
        return answer.get()

    def serve(self) -> None:
        """Until every thread has ended."""
        while ready := self._next():
            handle, batch = ready
            failure = None
            try:
                handle(batch.items)
            except BaseException as error:
                failure = error
            for answer in batch.answers:
                answer.put(failure)

    def _next(self) -> tuple[Handle, _Batch] | None:
        with self._news:
            while self._threads:
                if not self._batches:
                    self._news.wait()
                    continue
                handle, batch = min(self._batches.items(), key=lambda each: each[1].due)
                left = batch.due - time.monotonic()
                if left <= 0 or self._waiting == self._threads:
                    self._waiting -= len(batch.items)
                    return handle, self._batches.pop(handle)
                self._news.wait(left)
        return None


_desk: ContextVar[_Desk | None] = ContextVar("desk", default=None)


def each(work: Callable[[str], T], names: Iterable[str], *, threads: int) -> dict[str, T]:
    """Waits for all of them, even if one fails."""
    results: dict[str, Future[T]] = {name: Future() for name in sorted(names)}
    todo, desk = iter(results.items()), _Desk()

    def take_turns() -> None:
        _desk.set(desk)
        try:
            for name, result in todo:
                try:
                    result.set_result(work(name))
                except BaseException as error:
                    result.set_exception(error)
            # Logging in uses the database directly.
            db.connections.close_all()
        finally:
            desk.count(-1)

    try:
        for _ in range(min(threads, len(results))):
            threading.Thread(target=take_turns, daemon=True).start()
            desk.count(1)
    finally:
        desk.serve()
    return {name: result.result() for name, result in results.items()}


def together(handle: Callable[[list[T]], object], item: T, *, gather_seconds: float = GATHER_SECONDS) -> None:
    """Returns once `handle` has been through a list with this item in it, or raises what it raised."""
    if (desk := _desk.get()) is None:
        handle([item])
    elif error := desk.ask(handle, item, gather_seconds):
        raise error
