"""Polls one device over a connection that stays open."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django import db
from django.utils import timezone

from drivers.access import Access, Channel
from drivers.errors import DeviceError, UnreadableOutput
from inventory import connections
from inventory.models import Device
from lossless.state import State
from telemetry import stalls
from telemetry.meter import Meter, Reading

log = logging.getLogger(__name__)

LONGEST_BACKOFF_SECONDS = 120
FIRST_TURN_WITHIN_SECONDS = 15
# Multiples of this fall evenly over an interval, however many there are.
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
# Hundreds of devices may log in at once, and must not each take a connection to the database.
LOGINS_BEGINNING = 4
_turns_to_begin = threading.Semaphore(LOGINS_BEGINNING)
# Apart from those, because a login that is beginning may have to wait until another has ended.
_turns_to_end = threading.Semaphore(2)

Clock = Callable[[], float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """What a poll needs from the database."""

    device: Device
    state: State
    port_ids: dict[str, int]
    speeds_mbps: dict[str, int]
    interval: int
    # Everything that a login depends on. A connection is kept only while this stays the same.
    login: tuple[object, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Polled:
    target: Target
    reading: Reading | None = None
    problems: tuple[str, ...] = ()
    error: str = ""
    # How often the device updates its totals, if that is less often than it would be polled.
    refresh_seconds: float = 0
    # The device died, came back or rebooted, so its stored settings may be out of date.
    wants_read: bool = False


class Watch:
    """Has a thread to itself, so a device that hangs delays no other. The poller replaces `target`."""

    def __init__(self, target: Target, last_read: datetime | None, clock: Clock = time.monotonic) -> None:
        self.target = target
        self.stopping = threading.Event()
        self._clock = clock
        self._meter = Meter(last_read)
        self._channel: Channel | None = None
        self._login = target.login
        self._failures = 0
        self._retry_at = -math.inf
        self._paused: set[str] = set()
        self._look_again_at = -math.inf

    def run(self, deliver: Callable[[Polled], None]) -> None:
        wait = self.seconds_to_first_turn()
        while not self.stopping.wait(wait):
            if polled := self.take_turn():
                deliver(polled)
            wait = self.seconds_to_next_turn()
        self.disconnect()

    def seconds_to_first_turn(self) -> float:
        """Soon, since a device taken over from a dead worker has waited already, but still spread."""
        soon = self.target.device.pk * _GOLDEN_RATIO % 1 * FIRST_TURN_WITHIN_SECONDS
        return min(soon, self.seconds_to_next_turn())

    def seconds_to_next_turn(self) -> float:
        """Each device has its own moment in the interval. Turns that pass during a slow poll are dropped."""
        interval = self.target.interval
        if (sooner := self._look_again_at - self._clock()) > 0:
            return sooner
        wait = (self.target.device.pk * _GOLDEN_RATIO * interval - self._clock()) % interval
        return wait if wait > interval / 4 else wait + interval

    def take_turn(self) -> Polled | None:
        """None while backing off, or until the device has new totals."""
        target = self.target
        if target.login != self._login:
            self.disconnect()
            self._login, self._retry_at = target.login, -math.inf
        if self._clock() < self._retry_at:
            return None
        try:
            return self._poll(target)
        except DeviceError as error:
            return self._failed(target, str(error))
        except Exception:
            log.exception("Polling %s crashed.", target.device)
            return self._failed(target, "The poll hit an internal error. The worker's log has the details.")

    def _poll(self, target: Target) -> Polled:
        self._channel = self._channel or connect(target.device)
        began = self._clock()
        counters = target.device.driver.poll(self._channel, target.state)
        # A port that no read has shown yet has no page, and its name has not been made safe to store.
        known = {port: totals for port, totals in counters.ports.items() if port in target.port_ids}
        if not known:
            raise UnreadableOutput(next(iter(counters.problems), "The device reported no counters."))
        # The device looked at its counters at some time during the exchange.
        half = (self._clock() - began) / 2
        reading = self._meter.read(
            replace(counters, ports=known),
            at=timezone.now() - timedelta(seconds=half),
            tick=began + half,
            interval=max(target.interval, counters.refresh_seconds),
            speeds_mbps=target.speeds_mbps,
        )
        paused = stalls.heavily_paused(reading, target.speeds_mbps)
        # A storm that began late in this interval would otherwise show only at the end of the next.
        if paused - self._paused and began - self._look_again_at > target.interval:
            self._look_again_at = began + target.interval / 2
        self._paused = paused
        wants_read = self._failures > 1 or reading.rebooted_at is not None
        self._failures = 0
        refresh = counters.refresh_seconds if counters.refresh_seconds > target.interval else 0
        if refresh:
            self._retry_at = began + refresh - target.interval / 2
        return Polled(
            target=target,
            reading=reading,
            problems=counters.problems,
            refresh_seconds=refresh,
            wants_read=wants_read,
        )

    def _failed(self, target: Target, error: str) -> Polled:
        self.disconnect()
        self._failures += 1
        pause = target.interval * (2 ** min(self._failures - 1, 10) - 0.5)
        self._retry_at = self._clock() + min(pause, LONGEST_BACKOFF_SECONDS)
        # One failure may be no more than a connection that was closed for being old.
        return Polled(target=target, error=error, wants_read=self._failures == 2)

    def disconnect(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            with suppress(DeviceError, OSError):
                channel.close()


def connect(device: Device) -> Channel:
    """Holds a turn at the database, except while it waits for the device."""
    with ExitStack() as turn:

        def take(turns: threading.Semaphore) -> None:
            turn.enter_context(turns)
            turn.callback(_leave_database)

        @contextmanager
        def away(then: threading.Semaphore = _turns_to_begin) -> Iterator[None]:
            turn.close()
            try:
                yield
            finally:
                take(then)

        def attempt(access: Access) -> Channel:
            with away(then=_turns_to_end):
                return device.driver.connect(access)

        take(_turns_to_begin)
        return connections.log_in(device, attempt, waiting=away)


def _leave_database() -> None:
    if not db.connection.in_atomic_block:
        db.connection.close()
