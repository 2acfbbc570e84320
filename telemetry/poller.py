"""A worker's share of the polling: it leases devices, watches each, and stores what they deliver."""

import gc
import math
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import F

from core import leases, processes
from core.leases import Holder, LeaseLost
from drivers.registry import DRIVERS
from inventory import states
from inventory.models import CurrentState, Device, Endpoint, Port
from telemetry.models import Poll
from telemetry.recording import Recorder
from telemetry.watch import Clock, Polled, Target, Watch

MOST_DEVICES = 500
STORE_EVERY_SECONDS = 1
# A switch's reply is thousands of objects that die at once. Python's default would search each for cycles.
_YOUNG_OBJECTS = 30_000
_LEASE = "poll:"
_LOGIN_FIELDS = (
    "protocol", "address", "port", "legacy_algorithms", "pin", "pin_limited_to", "login_rejected",
    "credential__username", "credential__secrets", "credential__kerberos",
    "credential__jump_host__address", "credential__jump_host__port", "credential__jump_host__pin",
)  # fmt: skip


def serve(stopping: threading.Event) -> None:
    gc.set_threshold(_YOUNG_OBJECTS)
    poller = Poller()
    refreshed = -math.inf
    try:
        while not stopping.is_set():
            if time.monotonic() - refreshed > poller.holder.seconds / 5:
                refreshed = time.monotonic()
                for watch in poller.refresh():
                    name = f"poll {watch.target.device}"
                    threading.Thread(target=watch.run, args=[poller.deliver], name=name, daemon=True).start()
            poller.store()
            stopping.wait(STORE_EVERY_SECONDS)
    finally:
        poller.close()


class Poller:
    """Only `deliver` may be called from other threads."""

    def __init__(self, *, most_devices: int = MOST_DEVICES, clock: Clock = time.monotonic) -> None:
        self.holder = Holder()
        self.watches: dict[int, Watch] = {}
        self._most_devices = most_devices
        self._clock = clock
        self._recorder = Recorder()
        self._delivered: deque[Polled] = deque()

    def refresh(self) -> list[Watch]:
        """Renew and take leases, and pass on what was edited. Returns the watches to start."""
        pollable = _pollable()
        held = self._lease(list(pollable))
        for pk, old in list(self.watches.items()):
            # With a new interval it starts afresh, since it may be in the middle of an hour's wait.
            if pk not in held or old.target.interval != pollable[pk]["interval"]:
                self.watches.pop(pk).stopping.set()
                self._recorder.forget(pk)
        last_reads = dict(Poll.objects.filter(pk__in=held - self.watches.keys()).values_list("pk", "at"))
        started = []
        read_anew = {}
        for pk in sorted(held):
            watch = self.watches.get(pk)
            if watch and watch.target.device.read_at == pollable[pk]["read_at"]:
                watch.target = replace(watch.target, login=pollable[pk]["login"])
            else:
                read_anew[pk] = pollable[pk]
        for target in _targets(read_anew):
            if watch := self.watches.get(pk := target.device.pk):
                watch.target = target
            else:
                self.watches[pk] = Watch(target, last_reads.get(pk), self._clock)
                started.append(self.watches[pk])
        return started

    def _lease(self, pollable: list[int]) -> set[int]:
        with suppress(LeaseLost):
            self.holder.renew()
        holders = dict(leases.live().filter(name__startswith=_LEASE).values_list("name", "holder"))
        names = {f"{_LEASE}{pk}": pk for pk in pollable}
        mine = {name for name, holder in holders.items() if holder == self.holder.token}
        if gone := mine - names.keys():
            self.holder.release(*gone)
            mine -= gone
        if free := [name for name in names if name not in holders][: self._most_devices - len(mine)]:
            mine |= self.holder.acquire_many(free)
        return {names[name] for name in mine}

    def deliver(self, polled: Polled) -> None:
        self._delivered.append(polled)

    def store(self) -> None:
        delivered = (self._delivered.popleft() for _ in range(len(self._delivered)))
        if batch := [each for each in delivered if each.target.device.pk in self.watches]:
            self._recorder.record(batch)

    def close(self) -> None:
        for watch in self.watches.values():
            watch.stopping.set()
        self.holder.release()


def _pollable() -> dict[int, dict[str, Any]]:
    """The devices of this worker's groups that have been read, and whose keys are all confirmed."""
    counted = [platform for platform, driver in DRIVERS.items() if "counters" in driver.evidence]
    endpoints = Endpoint.objects.filter(
        device__platform__in=counted,
        device__read_at__isnull=False,
        device__fabric__worker_group__in=processes.own_groups(),
    )
    rows = endpoints.values(
        "device",
        *_LOGIN_FIELDS,
        read_at=F("device__read_at"),
        interval=F("device__fabric__poll_interval_seconds"),
    )
    devices = {pk: list(own) for pk, own in groupby(rows.order_by("device_id", "id"), itemgetter("device"))}
    return {
        pk: {**own[0], "login": tuple(row[name] for row in own for name in _LOGIN_FIELDS)}
        for pk, own in devices.items()
        if all(row["pin"] for row in own)
    }


def _targets(rows: dict[int, dict[str, Any]]) -> list[Target]:
    """By device id. One that has just been removed or renamed is left for next time."""
    devices = list(Device.objects.filter(pk__in=rows).order_by("pk"))
    current = {
        fabric: states.by_device_name(CurrentState.objects.filter(pk__in=rows, device__fabric=fabric))
        for fabric in {device.fabric_id for device in devices}
    }
    port_ids: dict[int, dict[str, int]] = defaultdict(dict)
    for device_id, name, pk in Port.objects.filter(device__in=rows).values_list("device", "name", "pk"):
        port_ids[device_id][name] = pk
    return [
        Target(
            device=device,
            state=state,
            port_ids=port_ids[device.pk],
            speeds_mbps={
                port.name: port.speed_mbps for port in state.ports if port.speed_mbps and port.link_up
            },
            interval=rows[device.pk]["interval"],
            login=rows[device.pk]["login"],
        )
        for device in devices
        if (state := current[device.fabric_id].get(device.name))
    ]
