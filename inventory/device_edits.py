"""The rules for devices and their endpoints, applied in memory to one row or to many thousands."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError

from core import edits
from core.edits import Edit
from inventory.batches import Checked, Row
from inventory.cable_plan import Problem
from inventory.models import Device, Endpoint, Fabric

ENDPOINT_FIELDS = ("address", "port", "protocol", "credential", "legacy_algorithms")
# The device's own word replaces these.
UNTIL_READ = ("platform", "model", "serial")

_LONGEST_IDENTITY = 200
_PROTOCOLS = Endpoint.Protocol.values


def check(fabric: Fabric, rows: Iterable[Row[Device]]) -> Checked:
    """The rows' instances are altered, but not saved."""
    checker = _Checker(fabric)
    for row in rows:
        checker.add(row)
    checker.find_shared_addresses()
    return checker.checked


def _prefix(controller: int) -> str:
    return "" if controller == 1 else f"controllers.{controller}."


class _Checker:
    def __init__(self, fabric: Fabric) -> None:
        self.fabric, self.checked = fabric, Checked()
        self.names = set(fabric.devices.values_list("name", flat=True))
        self.seen: set[int] = set()
        self.credentials = fabric.credentials.defer("secrets").in_bulk()
        # Plain values, since editing one device must not cost an object for each of the others.
        self.stored: dict[int, dict[int, dict[str, Any]]] = defaultdict(dict)
        self.places: dict[int, tuple[tuple[str, int], str]] = {}
        columns = [field.attname for field in Endpoint._meta.concrete_fields]
        for each in Endpoint.objects.filter(device__fabric=fabric).values(*columns, "device__name"):
            self.places[each["id"]] = (each["address"].lower(), each["port"]), each.pop("device__name")
            self.stored[each["device_id"]][each["controller"]] = each
        self.moved: list[tuple[int, Endpoint]] = []

    def add(self, row: Row[Device]) -> None:
        position, device, values = row.position, row.instance, dict(row.values)
        if device.pk in self.seen:
            self._refuse(position, "name", "This device is given twice.")
            return
        if device.pk:
            self.seen.add(device.pk)
            values.pop("fabric", None)
        else:
            values = {"name": device.name} | values | {"fabric": self.fabric}
        endpoints = {number: self._endpoint(device, each) for number, each in self.stored[device.pk].items()}
        reach = {1: {name: values.pop(name) for name in ENDPOINT_FIELDS if name in values}}
        reach |= {number: dict(given) for number, given in values.pop("controllers", {}).items()}
        _settle_address(device, values, reach, endpoints)
        _settle_tags(device, values)
        found = len(self.checked.problems)
        self.checked.edits[position] = [self._device_edit(position, device, values)]
        platform_refused = any(each.field == "platform" for each in self.checked.problems[found:])
        reached = set(endpoints)
        for number, given in sorted(reach.items()):
            try:
                if edit := self._endpoint_edit(position, device, number, endpoints.get(number), given):
                    self.checked.edits[position].append(edit)
            except ValidationError as error:
                self.checked.refuse(position, error, _prefix(number))
            if "address" in given:
                (reached.add if given["address"] else reached.discard)(number)
        if platform_refused:
            return
        if max(reached, default=1) > device.controllers:
            self._refuse(position, "platform", "Remove the addresses of its other controllers first.")
        elif reached and 1 not in reached:
            self._refuse(position, "address", "Remove the addresses of its other controllers first.")
        elif device.managed and not (
            reached or device.platform or values.get("noted_address", device.noted_address)
        ):
            self._refuse(position, "platform", "Without an address, the platform cannot be detected.")

    def _refuse(self, position: int, field: str, message: str) -> None:
        self.checked.problems.append(Problem(position, field, message))

    def _endpoint(self, device: Device, columns: dict[str, Any]) -> Endpoint:
        endpoint = Endpoint.from_db(device._state.db, list(columns), list(columns.values()))
        endpoint.device, endpoint.credential = device, self.credentials[endpoint.credential_id]
        return endpoint

    def _device_edit(self, position: int, device: Device, values: dict[str, Any]) -> Edit:
        """Leaves out the values that it refuses, so that the row's other faults are found too."""
        errors: dict[str, Any] = {}
        altered = {
            name for name, value in values.items() if name != "fabric" and value != getattr(device, name)
        }
        for name in altered.intersection(UNTIL_READ):
            if device.read_at:
                errors[name] = f"A device that has been read keeps its {name}."
            elif len(values[name] or "") > _LONGEST_IDENTITY:
                errors[name] = f"Use at most {_LONGEST_IDENTITY} characters."
        if device.read_at and "managed" in altered:
            errors = {
                "managed": "A device that has been read stays managed. Remove it, and add a plain record."
            }
            values = {}
        if "name" in values and ("name" in altered or not device.pk):
            if values["name"] in self.names:
                errors["name"] = "The fabric already has a device of this name."
            self.names.add(values["name"])
        while True:
            try:
                edit = edits.stage(
                    device, {name: value for name, value in values.items() if name not in errors}
                )
            except ValidationError as error:
                errors |= error.message_dict
            else:
                if errors:
                    self.checked.refuse(position, ValidationError(errors))
                return edit

    def _endpoint_edit(
        self,
        position: int,
        device: Device,
        controller: int,
        stored: Endpoint | None,
        given: Mapping[str, Any],
    ) -> Edit | None:
        values = {name: getattr(stored, name) for name in ENDPOINT_FIELDS if stored} | dict(given)
        if not values.get("address"):
            if stored:
                del self.places[stored.pk]
                return edits.stage_removal(stored, *ENDPOINT_FIELDS)
            if values.get("credential"):
                raise ValidationError({"address": "Enter the address at which to use the credential."})
            return None
        errors: dict[str, Any] = {}
        protocols = device.driver.protocols if device.platform else _PROTOCOLS
        values["protocol"] = values.get("protocol") or protocols[0]
        if values["protocol"] not in protocols:
            label = device.driver.label if device.platform else "A device"
            errors["protocol"] = f"{label} is reached by {' or '.join(protocols)}."
            values["protocol"] = protocols[0]
        values["port"] = values.get("port") or Endpoint.DEFAULT_PORTS[values["protocol"]]
        if getattr(values.get("credential"), "pk", None) not in self.credentials:
            errors["credential"] = "Choose one of this fabric's credentials."
            values.pop("credential", None)
        endpoint = stored or Endpoint(device=device, controller=controller)
        try:
            edit = edits.stage(endpoint, values)
        except ValidationError as error:
            raise ValidationError(errors | error.message_dict) from None
        if errors:
            raise ValidationError(errors)
        if edit.after.keys() & {"address", "port", "protocol"}:
            endpoint.pin = endpoint.presented = ""
            edit.fields += ("pin", "presented")
            self.places.pop(endpoint.pk, None)
            self.moved.append((position, endpoint))
        if edit.after:
            endpoint.login_rejected = False
            edit.fields += ("login_rejected",)
        return edit

    def find_shared_addresses(self) -> None:
        """Left to the end, so that two devices can swap theirs."""
        holders = dict(self.places.values())
        for position, endpoint in self.moved:
            place = endpoint.address.lower(), endpoint.port
            if place in holders:
                field = f"{_prefix(endpoint.controller)}address"
                self._refuse(position, field, f"{holders[place]} already has this address.")
            holders.setdefault(place, endpoint.device.name)


def _settle_address(
    device: Device, values: dict[str, Any], reach: dict[int, dict[str, Any]], endpoints: dict[int, Endpoint]
) -> None:
    """An address is either an endpoint's, or else only noted. An unmanaged device has no endpoint."""
    first, noted = reach[1], values.get("noted_address", device.noted_address)
    if not values.get("managed", device.managed):
        if address := first.get("address", endpoints[1].address if 1 in endpoints else ""):
            values["noted_address"] = address
        if device.platform and not values.get("kind"):
            values["kind"] = device.role
        values["platform"] = ""
        reach.update({number: {"address": ""} for number in (*reach, *endpoints)})
        return
    if values.get("kind", device.kind):
        values["kind"] = ""
    if noted and first.get("credential") and not first.get("address") and 1 not in endpoints:
        first["address"] = noted
    if noted and first.get("address", 1 in endpoints):
        values["noted_address"] = ""


def _settle_tags(device: Device, values: dict[str, Any]) -> None:
    """Sorted, and each once whatever its case."""
    added, removed = values.pop("add_tags", ()), values.pop("remove_tags", ())
    tags = values.get("tags", device.tags)
    if not (added or removed or "tags" in values) or not isinstance(tags, list):
        return
    if all(isinstance(tag, str) for tag in tags):
        kept = {tag.strip().casefold(): tag.strip() for tag in (*added, *tags)}
        unwanted = {tag.strip().casefold() for tag in removed}
        values["tags"] = [tag for key, tag in sorted(kept.items()) if key not in unwanted]
