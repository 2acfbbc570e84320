"""Threads that talk to devices at once, while the thread that started them does their database work.

So a run needs one connection however many devices it writes to, and what several threads have to record at
the same moment takes one statement and one commit.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from django import db

T = TypeVar("T")


class _Request(NamedTuple):
    handle: Callable[[list[Any]], object]
    item: Any
    answer: SimpleQueue[BaseException | None]


# A thread's last message is None.
_Desk = SimpleQueue[_Request | None]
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
            desk.put(None)

    working = 0
    try:
        for _ in range(min(threads, len(results))):
            threading.Thread(target=take_turns, daemon=True).start()
            working += 1
    finally:
        while working:
            working -= _serve(desk)
    return {name: result.result() for name, result in results.items()}


def together(handle: Callable[[list[T]], object], item: T) -> None:
    """Returns once `handle` has been through a list with this item in it, or raises what it raised."""
    if (desk := _desk.get()) is None:
        handle([item])
        return
    request = _Request(handle, item, SimpleQueue())
    desk.put(request)
    if error := request.answer.get():
        raise error


def _serve(desk: _Desk) -> int:
    """Answers all who are waiting. Returns how many threads have ended."""
    messages = [desk.get()]
    with suppress(Empty):
        while True:
            messages.append(desk.get_nowait())
    alike = defaultdict(list)
    for request in filter(None, messages):
        alike[request.handle].append(request)
    for handle, requests in alike.items():
        failure = None
        try:
            handle([request.item for request in requests])
        except BaseException as error:
            failure = error
        for request in requests:
            request.answer.put(failure)
    return messages.count(None)
