"""Stores a device's ports and adapters. A port that is renamed keeps its row, and all that hangs on it."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet, Value
from django.utils import timezone

from core import audit
from core.access import PORTAL, Actor, Right
from inventory import cabling, fabrics, intents, search
from inventory.models import Adapter, Device, FormerName, Port
from lossless import state as domain
from lossless.renames import renames, with_ports_renamed

_UNUSED: dict[str, Any] = {"networks": None, "plan_as_a": None, "plan_as_b": None}
_READ_FIELDS = ["position", "kind", "mac", "present", "entered", "document"]


def store(device: Device, state: domain.State) -> None:
    """Call inside an action."""
    Adapter.objects.bulk_create(
        [
            Adapter(device=device, name=name, document=adapter.model_dump(mode="json"))
            for name, adapter in {adapter.name: adapter for adapter in state.adapters}.items()
        ],
        update_conflicts=True,
        unique_fields=["device", "name"],
        update_fields=["document"],
    )
    ports = state.port_by_name
    # A change's steps and undo name ports as they were, so under one the names stay put.
    if (moved := renames(_as_stored(device), list(ports.values()))) and not device.fabric.active_change:
        _rename(PORTAL, device, moved)
    _store_ports(device, ports.values())
    missing = device.ports.exclude(name__in=ports)
    missing.update(present=False)
    # After a partial read, absence proves nothing.
    if not state.problems:
        missing.filter(entered=False, **_UNUSED).delete()
        device.adapters.exclude(name__in=[adapter.name for adapter in state.adapters]).delete()
    search.index([device.pk])


def store_settings(device: Device, old: domain.State, new: domain.State) -> bool:
    """Quicker than `store` if only settings differ from the stored state. If more does, returns False."""
    if _without_settings(old) != _without_settings(new):
        return False
    pairs = enumerate(zip(old.port_by_name.values(), new.port_by_name.values(), strict=True))
    _write_ports(device, {port.name: _row(position, port) for position, (was, port) in pairs if was != port})
    return True


def _without_settings(state: domain.State) -> object:
    ports = [vars(port) | dict.fromkeys(("in_force", "configured", "saved")) for port in state.ports]
    return vars(state) | {"ports": ports, "vlans": None, "native": None}


def _store_ports(device: Device, ports: Iterable[domain.Port]) -> None:
    """Writes only the rows that differ."""
    stored = {name: row for name, *row in device.ports.values_list("name", *_READ_FIELDS)}
    rows = {port.name: _row(position, port) for position, port in enumerate(ports)}
    _write_ports(device, {name: row for name, row in rows.items() if row != stored.get(name)})


def _row(position: int, port: domain.Port) -> list[Any]:
    return [position, port.kind, port.mac or "", True, False, port.model_dump(mode="json")]


def _write_ports(device: Device, rows: Mapping[str, list[Any]]) -> None:
    # One expression keeps Django from sending PostgreSQL arrays, in which JSON is slow to quote.
    Port.objects.bulk_create(
        [
            Port(
                device=device,
                name=name,
                **dict(zip(_READ_FIELDS, row, strict=True)) | {"present": Value(True)},
            )
            for name, row in rows.items()
        ],
        update_conflicts=True,
        unique_fields=["device", "name"],
        update_fields=_READ_FIELDS,
    )


def _as_stored(device: Device) -> list[domain.Port]:
    rows: Any = device.ports.values_list("name", "kind", "mac", "document__members")
    blank = domain.Port(name="")
    return [
        blank.replace(name=name, kind=kind, mac=mac, members=members or ())
        for name, kind, mac, members in rows
    ]


def _rename(actor: Actor, device: Device, moved: Mapping[str, str]) -> None:
    rows = list(device.ports.filter(name__in=moved))
    former = {row.pk: row.name for row in rows}
    now = timezone.now()
    FormerName.objects.bulk_create(FormerName(port=row, name=row.name, until=now) for row in rows)
    # Through names that no device gives, since two ports may be trading theirs.
    for row in rows:
        row.name = f"\n{row.pk}"
    Port.objects.bulk_update(rows, ["name"])
    for row in rows:
        row.name = moved[former[row.pk]]
    Port.objects.bulk_update(rows, ["name"])
    audit.record_many(
        actor,
        (
            audit.Event(
                "port.renamed", row, {"name": former[row.pk]}, {"name": row.name}, fabric_id=device.fabric_id
            )
            for row in rows
        ),
    )
    intents.revise(
        actor, device.fabric, with_ports_renamed(intents.current(device.fabric), device.name, moved)
    )


def successors(port: Port) -> QuerySet[Port]:
    """The ports that a missing one could have become."""
    return port.device.ports.filter(present=True, kind=port.kind, **_UNUSED)


def identify(actor: Actor, port: Port, successor: Port) -> Port:
    """Say that a port which its device no longer reports is the one that it now reports by another name."""
    device = port.device
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        fabrics.require_idle(device.fabric_id)
        port.refresh_from_db()
        if port.present:
            raise ValidationError(f"{device} still reports {port.name}.")
        reported = (
            successors(port).filter(pk=successor.pk).values("name", "position", "mac", "document").first()
        )
        if reported is None:
            raise ValidationError(
                {
                    "successor": f"Choose a {port.kind} port of {device} that is in no network and no cable plan."
                }
            )
        Port.objects.filter(pk=successor.pk).delete()
        _rename(actor, device, {port.name: reported["name"]})
        Port.objects.filter(pk=port.pk).update(present=True, entered=False, **reported)
        cabling.refresh(device.fabric)
        search.index([device.pk])
        fabrics.reevaluate(device.fabric_id)
    port.refresh_from_db()
    return port


def name_over_time(port: Port) -> Callable[[datetime], str]:
    former = list(port.former_names.values_list("until", "name"))
    return lambda moment: next((name for until, name in former if moment <= until), port.name)
