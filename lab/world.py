"""What the devices of one lab share."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lab.clock import Clock
from lab.network import Network
from lab.storage import Storage
from lab.traffic import Traffic


class World:
    def __init__(self, clock: Clock, record_limit: int | None = None) -> None:
        self.record_limit = record_limit
        self.clock = clock
        # Held for every command and every change. The event loop's thread never waits for it.
        self.lock = threading.RLock()
        self.network = Network(clock)
        self.traffic = Traffic(self.network)
        self.storage = Storage(self.network)
        self.order = itertools.count(1)

    @contextmanager
    def changing(self, device: str, cause: str | None = None) -> Iterator[None]:
        """Wrap anything that alters a device. With a `cause`, the outages it brings are recorded."""
        with self.lock:
            self.traffic.settle()
            before = self.network.conditions(device) if cause else None
            self.storage.expire()
            logged_in = self.storage.served() if cause else set()
            try:
                yield
            finally:
                self.network.forget_views(device)
                self.traffic.forget_rates()
                self.storage.note_losses()
                lost = self.network.cut_off(device, before) if before else set()
                lost |= self.storage.cut_off(logged_in)
                self.network.note_outages(lost, device=device, cause=cause or "")
