"""Reads a device and stores what it found: current state, ports, adapters, cables and history."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import datetime
from hashlib import md5
from typing import NamedTuple, Self

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.db.models.functions import MD5
from django.utils import timezone

from core import audit, leases
from core.access import PORTAL, Actor, Right
from core.errors import Conflict
from core.text import storable
from drivers import detection
from drivers.base import Driver
from drivers.errors import (
    DeviceError,
    NoPrompt,
    NoReply,
    PermissionDenied,
    Rejected,
    UnknownPlatform,
    UnreadableOutput,
)
from inventory import cabling, connections, fabrics, parts, states
from inventory.models import CurrentState, Device, Fabric, Link, StateRecord
from lossless.history import alterations
from lossless.state import State

_IDENTITY = ("hostname", "model", "version", "serial")
# Every other action waits for this many.
_COMPARED_TOGETHER = 100
_STORED_TOGETHER = 10


def write_lease(device: Device) -> str:
    """The lease that a change holds on a device. By serial, in case two fabrics list the same one."""
    return f"device:{device.platform}:{device.serial[:200] or device.pk}"


def discover(device: Device, *, find_cables: Callable[[Fabric], None] = cabling.refresh) -> bool:
    """Returns whether anything had changed. `find_cables` is called if its neighbours had."""
    began = timezone.now()
    try:
        state = _read(device)
    except DeviceError as error:
        note_failure(device, error)
        raise
    with audit.action():
        # A change that is writing to the device stores its own reads. This one may be from midway.
        if leases.live().filter(name=write_lease(device)).exists():
            return False
        return store(device, state, began, find_cables=find_cables)


def _read(device: Device) -> State:
    if not device.platform:
        _adopt(device, connections.log_in(device, detection.detect))
    elif not device.read_at:
        return _first_read(device)
    with closing(connections.connect(device)) as channel:
        return device.driver.read(channel)


def _adopt(device: Device, driver: Driver) -> None:
    """Store a detected platform, unless somebody chose one meanwhile."""
    with audit.action():
        if not Device.objects.filter(pk=device.pk, platform="").update(platform=driver.platform):
            raise UnknownPlatform("The device was edited during detection. Test access again.")
        device.platform = driver.platform
        audit.record(PORTAL, "device.platform_detected", device, after={"platform": driver.platform})


def _first_read(device: Device) -> State:
    """A platform cannot be altered once the device has been read, so a person's choice is checked first."""
    chosen = device.driver
    recognised = False
    try:
        with closing(connections.connect(device)) as channel:
            if recognised := detection.recognises(chosen, channel):
                return chosen.read(channel)
    except (NoPrompt, NoReply, PermissionDenied):
        if not recognised:
            _refuse_other_platform(device)
        raise
    _refuse_other_platform(device)
    # A release that no driver recognises may still be readable, and choosing is how to try that.
    with closing(connections.connect(device)) as channel, suppress(Rejected, UnreadableOutput):
        state = chosen.read(channel)
        if state.ports:
            return state
    raise UnknownPlatform(f"The device does not answer like {chosen.label}. Choose another platform.")


def _refuse_other_platform(device: Device) -> None:
    try:
        found = connections.log_in(device, detection.detect)
    except (UnknownPlatform, PermissionDenied):
        return
    if found is not device.driver:
        raise UnknownPlatform(
            f"The device runs {found.label}, not {device.driver.label}. Edit it and choose that platform."
        )


def upload_configuration(actor: Actor, device: Device, text: str) -> bool:
    """Feed a device that the portal cannot log in to with its saved configuration."""
    actor.require(Right.OPERATE, device.fabric_id)
    if device.endpoint:
        raise Conflict(f"{device} has an address, so it is read directly. Clear the address to use uploads.")
    try:
        state = device.driver.inspect(text)
    except UnreadableOutput as error:
        raise ValidationError({"configuration": str(error)}) from None
    with audit.action():
        audit.record(actor, "device.configuration_uploaded", device)
        return store(device, state, timezone.now())


def note_failure(device: Device, error: DeviceError) -> None:
    with audit.action():
        stored = Device.objects.filter(pk=device.pk)
        if stored.exclude(error_kind=error.kind).exists():
            audit.record(PORTAL, "device.read_failed", device, after={"kind": error.kind}, detail=str(error))
            fabrics.reevaluate(device.fabric_id)
        if stored.filter(error_kind="").exists():
            _read_neighbours_soon(device)
        stored.update(error=storable(str(error)), error_kind=error.kind)


def _read_neighbours_soon(device: Device) -> None:
    """Only their links can tell a device that is off from one that has lost its management connection."""
    cables = Link.objects.filter(Q(a__device=device) | Q(b__device=device))
    ends = {pk for pair in cables.values_list("a__device", "b__device") for pk in pair} - {device.pk}
    Device.objects.filter(pk__in=ends, error_kind="").update(next_read_at=timezone.now())


class Read(NamedTuple):
    """A state as a database can hold it, with its JSON."""

    device: Device
    state: State
    text: str

    @classmethod
    def of(cls, device: Device, state: State) -> Self:
        if "\\u0000" in (text := state.model_dump_json()):
            state = State.model_validate(storable(state.model_dump(mode="json")))
            text = state.model_dump_json()
        return cls(device, state, text)


def store(
    device: Device,
    state: State,
    read_at: datetime,
    *,
    change_id: int | None = None,
    find_cables: Callable[[Fabric], None] = cabling.refresh,
) -> bool:
    """Make a read the device's current state, unless a later one is stored. Returns whether it differed.

    `change_id` names the change whose own writes explain any difference.
    """
    with audit.action():
        return any(
            _store(read, read_at, change_id, find_cables, fabrics.reevaluate)
            for read in _news_among([Read.of(device, state)], read_at)
        )


def store_many(reads: Sequence[Read], read_at: datetime, *, change_id: int | None = None) -> bool:
    """Like `store` for each, but returns whether their fabric needs checking again, and leaves that to the caller."""
    news, altered = [], set[int]()
    for first in range(0, len(reads), _COMPARED_TOGETHER):
        with audit.action():
            news += _news_among(reads[first : first + _COMPARED_TOGETHER], read_at)
    for first in range(0, len(news), _STORED_TOGETHER):
        with audit.action():
            for read in news[first : first + _STORED_TOGETHER]:
                _store(read, read_at, change_id, cabling.refresh, altered.add)
    return bool(altered)


def _news_among(reads: Sequence[Read], read_at: datetime) -> list[Read]:
    """Most reads find nothing new, and only their time is stored."""
    sound = Device.objects.filter(
        pk__in=[read.device.pk for read in reads], error_kind="", read_at__lte=read_at
    )
    stored = dict(sound.order_by().values_list("pk", MD5("current__text")))
    same = {
        read.device.pk
        for read in reads
        if stored.get(read.device.pk) == md5(read.text.encode(), usedforsecurity=False).hexdigest()
    }
    Device.objects.filter(pk__in=same).update(read_at=read_at)
    return [read for read in reads if read.device.pk not in same]


def _store(
    read: Read,
    read_at: datetime,
    change_id: int | None,
    find_cables: Callable[[Fabric], None],
    reevaluate: Callable[[int], None],
) -> bool:
    stored, state = Device.objects.filter(pk=read.device.pk).first(), read.state
    if stored is None or (stored.read_at and stored.read_at > read_at):
        return False
    old = states.state_of(stored)
    identity = {name: getattr(state, name) or getattr(stored, name) for name in _IDENTITY}
    Device.objects.filter(pk=stored.pk).update(read_at=read_at, error="", error_kind="", **identity)
    if differs := state != old:
        CurrentState(device=stored, text=read.text).save()
    changed = old is None or state.replace(storage_health=None) != old.replace(storage_health=None)
    if changed:
        if not (change_id and old and parts.store_settings(stored, old, state)):
            parts.store(stored, state)
        _record_history(stored, old, read, read_at, change_id)
        if old is None or cabling.evidence(old) != cabling.evidence(state):
            find_cables(stored.fabric)
    if differs or stored.error_kind:
        reevaluate(stored.fabric_id)
    return changed


def _record_history(
    device: Device, old: State | None, read: Read, at: datetime, change_id: int | None
) -> None:
    state = read.state
    StateRecord.objects.create(
        fabric_id=device.fabric_id,
        device_id=device.pk,
        device_name=device.name,
        at=at,
        change_id=change_id,
        text=read.text,
    )
    if old is None:
        audit.record(
            PORTAL, "device.discovered", device, after={name: getattr(state, name) for name in _IDENTITY}
        )
    elif found := alterations(old, state):
        outside = any(each.configured for each in found)
        audit.record(
            PORTAL,
            "device.changed"
            if change_id
            else "device.changed_outside"
            if outside
            else "device.status_changed",
            device,
            change_id=change_id,
            before={each.title: each.before for each in found},
            after={each.title: each.after for each in found},
        )


def state_at(device_id: int, moment: datetime) -> StateRecord | None:
    return StateRecord.objects.filter(device_id=device_id, at__lte=moment).first()
