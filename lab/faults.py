"""Faults that strike one command of one device, the same way on every platform."""

import re
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal

from lab.record import Kind

Effect = Literal["reject", "ignore", "drop", "hang", "call"]


class Rejected(Exception):
    """The device refuses a command. `text` is in the vendor's words; `status` is for shells."""

    def __init__(self, text: str, status: int = 1) -> None:
        super().__init__(text)
        self.text = text
        self.status = status


class Disconnect(Exception):
    """The server must cut the connection without a reply."""


@dataclass(kw_only=True, eq=False)
class Fault:
    effect: Effect
    # How many more matching commands until this one strikes.
    countdown: int
    pattern: str = ""
    kind: Kind = "write"
    after: bool = False
    forever: bool = False
    callback: Callable[[], object] | None = None
    # Set once the fault has struck, `line` being the first command that it struck.
    struck: threading.Event = field(default_factory=threading.Event)
    line: str | None = None
    _released: threading.Event = field(default_factory=threading.Event)
    _abandoned: bool = False

    def release(self) -> None:
        """Let a hanging command carry on."""
        self._released.set()

    def abandon(self) -> None:
        """End a hang by cutting its connection. A command not yet applied never is."""
        self._abandoned = True
        self._released.set()

    def interrupt(self) -> None:
        """Have this fault's effect on the connection. The caller must not hold the lab's lock."""
        if self.callback:
            self.callback()
        self.struck.set()
        if self.effect == "hang":
            self._released.wait()
        if self.effect == "drop" or self._abandoned:
            raise Disconnect


class Faults:
    """Arms faults on one device.

    Each strikes the `nth` write from now, counting only lines in which the regular expression
    `matching` is found. With `after`, the line is applied first. With `forever`, every later match is
    struck too. `kind="read"` aims at reads instead.
    """

    def __init__(self, lock: AbstractContextManager[object]) -> None:
        self._lock = lock
        self._armed: list[Fault] = []

    @property
    def armed(self) -> bool:
        """While the lab's lock is held, this cannot become true."""
        return bool(self._armed)

    def reject(
        self, nth: int = 1, *, matching: str = "", forever: bool = False, kind: Kind = "write"
    ) -> Fault:
        """With `forever`, the undo is rejected as well."""
        return self._arm(Fault(effect="reject", countdown=nth, pattern=matching, forever=forever, kind=kind))

    def ignore(self, nth: int = 1, *, matching: str = "", forever: bool = False) -> Fault:
        """Accept a line and do nothing. One that only enters a mode passes the fault to the next."""
        return self._arm(Fault(effect="ignore", countdown=nth, pattern=matching, forever=forever))

    def drop(self, nth: int = 1, *, matching: str = "", after: bool = False, kind: Kind = "write") -> Fault:
        return self._arm(Fault(effect="drop", countdown=nth, pattern=matching, after=after, kind=kind))

    def hang(self, nth: int = 1, *, matching: str = "", after: bool = False, kind: Kind = "write") -> Fault:
        """Give no reply until the fault is released or abandoned. Other connections still work."""
        return self._arm(Fault(effect="hang", countdown=nth, pattern=matching, after=after, kind=kind))

    def call(
        self,
        callback: Callable[[], object],
        nth: int = 1,
        *,
        matching: str = "",
        after: bool = False,
        kind: Kind = "write",
    ) -> Fault:
        """Run `callback` while the client waits for its reply. It may raise `Disconnect`."""
        return self._arm(
            Fault(effect="call", countdown=nth, pattern=matching, after=after, kind=kind, callback=callback)
        )

    def clear(self) -> None:
        """Disarm everything, abandoning what hangs."""
        armed, self._armed = self._armed, []
        for fault in armed:
            fault.abandon()

    def due(self, line: str, kind: Kind, *, navigates: bool) -> list[Fault]:
        """Count one command, and return the faults that strike it."""
        striking = []
        for fault in self._armed:
            spent = fault.line is not None and not fault.forever
            if spent or fault.kind != kind or not re.search(fault.pattern, line):
                continue
            fault.countdown -= 1
            if fault.countdown <= 0 and not (navigates and fault.effect == "ignore"):
                fault.line = fault.line or line
                striking.append(fault)
        return striking

    def _arm(self, fault: Fault) -> Fault:
        if fault.countdown < 1:
            raise ValueError("Lines are counted from 1.")
        with self._lock:
            self._armed.append(fault)
        return fault
