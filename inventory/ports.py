"""Actions on ports that people enter: those of unmanaged equipment, and of devices not yet discovered."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, get_args

from django.core.exceptions import ValidationError
from django.db import models

from core import audit, edits
from core.access import Actor, Right
from core.edits import Edit
from core.errors import Conflict
from inventory import batches, cable_plan, fabrics, search
from inventory.batches import Checked, Row
from inventory.models import Device, Fabric, PlannedCable, Port
from inventory.validators import between, one_line
from lossless import state

KINDS: tuple[str, ...] = get_args(state.Port.model_fields["kind"].annotation)
FIELDS = ("name", "kind", "mac", "description", "speed_mbps", "members")

_BLANK = state.Port(name="").model_dump(mode="json")
_RULES: dict[str, "models.Field[Any, Any]"] = {
    "name": models.CharField(max_length=100, validators=[one_line]),
    "kind": models.CharField(choices=[(kind, kind) for kind in KINDS], default="physical", blank=True),
    "description": models.CharField(max_length=2000, blank=True, default=""),
    "speed_mbps": models.IntegerField(null=True, blank=True, validators=between(1, 10_000_000)),
}
_MOST_MEMBERS = 256


def save(actor: Actor, port: Port, values: Mapping[str, Any]) -> Port:
    with batches.single_row():
        return save_many(actor, [(port, values)])[0]


def save_many(actor: Actor, rows: Sequence[tuple[Port, Mapping[str, Any]]]) -> list[Port]:
    """Create or update all of these ports or none. Errors are keyed by position and field, as in `3.mac`.

    Values are those of FIELDS, and for a new port its `device`.
    """
    fabric_by_id: dict[int, Fabric] = {}

    def owner(port: Port, values: Mapping[str, Any]) -> Fabric:
        device: Device = port.device if port.pk else values["device"]
        if device.fabric_id not in fabric_by_id:
            actor.require(Right.OPERATE, device.fabric_id)
            fabric_by_id[device.fabric_id] = device.fabric
        if values.get("device", device) != device:
            raise ValidationError({"device": "A port cannot be moved to another device."})
        return fabric_by_id[device.fabric_id]

    def fresh(_: Fabric, some: list[Row[Port]]) -> Checked:
        some = list(batches.reloaded(Port.objects.select_related("device"), some))
        return check(some, {row.instance.device_id or row.values["device"].pk for row in some})

    return batches.save(actor, rows, owner, fresh)


def check(rows: Iterable[Row[Port]], device_ids: Collection[int]) -> Checked:
    """The rows' instances are altered, but not saved. `device_ids` are those of their stored devices."""
    checked, seen = Checked(), set()
    names: dict[int | str, set[str]] = defaultdict(set)
    last: dict[int | str, int] = defaultdict(lambda: -1)
    for some in search.in_slices(device_ids):
        stored = Port.objects.filter(device__in=some).values_list("device", "name", "position")
        for device_id, name, position in stored:
            names[device_id].add(name.casefold())
            last[device_id] = position
    for position, port, values in rows:
        if not port.pk:
            port.device = values["device"]
        owner = port.device.pk or port.device.name
        try:
            if port.pk in seen:
                raise ValidationError({"name": "This port is given twice."})
            if port.pk:
                seen.add(port.pk)
            checked.edits[position] = [_edit(port, values, names[owner])]
        except ValidationError as error:
            checked.refuse(position, error)
        if not port.pk:
            port.position = last[owner] = last[owner] + 1
    return checked


def _edit(port: Port, values: Mapping[str, Any], taken: set[str]) -> Edit:
    old = port.document if port.pk else _BLANK
    new, errors = {}, {}
    for name in FIELDS:
        if name in values or (name == "name" and not port.pk):
            try:
                if (value := _cleaned(name, values.get(name))) != old[name]:
                    new[name] = value
            except ValidationError as error:
                errors[name] = error.messages
    if port.pk and not port.entered:
        errors |= {name: ["The device reports this port, so it is altered there."] for name in new}
    elif "name" in new and new["name"].casefold() != old["name"].casefold():
        if new["name"].casefold() in taken:
            errors["name"] = [f"{port.device} already has a port of this name."]
        taken.add(new["name"].casefold())
    if port.pk and port.entered and new.keys() & {"name", "kind"} and port.networks.exists():
        errors |= {
            name: ["Take the port out of its networks first."] for name in new.keys() & {"name", "kind"}
        }
    if port.pk and new.get("kind") in ("lag", "vnic") and _planned(port):
        errors["kind"] = ["Remove the port's cable first."]
    if errors:
        raise ValidationError(errors)
    port.document = document = old | new
    port.name, port.kind, port.mac = document["name"], document["kind"], document["mac"] or ""
    if not port.pk:
        port.entered, port.present = True, False
        return Edit(port, "created", {}, new)
    return Edit(
        port,
        "updated",
        {name: old[name] for name in new},
        new,
        ("name", "kind", "mac", "document") if new else (),
    )


def _cleaned(name: str, value: Any) -> Any:
    if name == "mac":
        if value and not (value := search.mac_of(value)):
            raise ValidationError("Enter a MAC address: 12 hexadecimal digits, in any punctuation.")
        return value or None
    if name == "members":
        if len(value or ()) > _MOST_MEMBERS:
            raise ValidationError(f"Name at most {_MOST_MEMBERS} ports.")
        return [_cleaned("name", member) for member in value or ()]
    return edits.cleaned(_RULES[name], None if value == "" else value)


def _planned(port: Port) -> list[PlannedCable]:
    return list(PlannedCable.objects.filter(models.Q(a=port) | models.Q(b=port)))


def delete(actor: Actor, port: Port) -> None:
    """Its planned cable goes with it."""
    actor.require(Right.OPERATE, port.fabric_id)
    with audit.action():
        fabrics.require_idle(port.fabric_id)
        if not Port.objects.filter(pk=port.pk, entered=True).exists():
            raise Conflict(f"{port.device} reports this port, so it cannot be removed here.")
        if port.networks.exists():
            raise Conflict("Take the port out of its networks first.")
        for cable in _planned(port):
            cable_plan.unplan(actor, cable)
        edits.delete(actor, port, "name", "kind", "mac")
        search.index([port.device_id])
        fabrics.reevaluate(port.fabric_id)
