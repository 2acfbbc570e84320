"""Works out what the rows of devices would do."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ValidationError

from inventory import device_edits
from inventory.batches import Row
from inventory.models import Credential, Device, Endpoint, Fabric
from inventory.sheets import cells
from inventory.sheets.columns import DEVICES, FURTHER_CONTROLLERS
from inventory.sheets.preview import Place, Plan
from inventory.sheets.reading import Table, plain

_NO_CREDENTIAL = "have an address but no credential, so they are not contacted until you give them one"
_NO_DRIVER = "run no platform that Dropless reads, so they become unmanaged records"
_OWN_WORD = "differ in model or serial from what the device reports, which is kept"


class DeviceRows:
    def __init__(self, plan: Plan, fabric: Fabric, usual: Credential | None) -> None:
        self.plan, self.fabric, self.usual = plan, fabric, usual
        self.exact = {device.name: device for device in fabric.devices.all()}
        self.folded = {plain(name).casefold(): device for name, device in self.exact.items()}
        credentials = list(fabric.credentials.defer("secrets"))
        self.credentials = {
            name: each for each in credentials for name in (plain(each.name).casefold(), each.name)
        }
        self.reached = set(Endpoint.objects.filter(device__fabric=fabric).values_list("device", "controller"))
        self.places: list[Place] = []
        self.meanings = {
            "platform": cells.platform,
            "address": cells.address,
            "port": cells.whole_number,
            "protocol": cells.protocol,
            "credential": self._credential,
            "legacy_algorithms": cells.truth,
            "managed": cells.truth,
            "kind": cells.role,
            "tags": cells.names,
        }

    def find(self, name: str) -> Device | None:
        """Among those stored and those that this import adds, whatever the case."""
        return self.exact.get(name) or self.folded.get(name.casefold())

    def check(self, tables: list[Table]) -> None:
        checked = device_edits.check(self.fabric, self._rows(tables))
        for position, name, message in checked.problems:
            self.plan.refuse(self.places[position], name.removeprefix("noted_"), message)
        for position, edits in checked.edits.items():
            self.plan.take(self.places[position], DEVICES, edits)

    def _credential(self, text: str) -> Credential:
        if found := self.credentials.get(text) or self.credentials.get(text.casefold()):
            return found
        # The text is not repeated, in case it is a password.
        raise ValidationError("The fabric has no credential of this name. Add it under Credentials first.")

    def _rows(self, tables: list[Table]) -> Iterator[Row[Device]]:
        first: dict[str, tuple[Place, dict[str, str]]] = {}
        for place, given in self.plan.rows(tables, DEVICES):
            if not (name := given.pop("name", "")):
                if place.table.from_netbox:
                    self.plan.tell(place, DEVICES, "skipped", message="The device has no name.")
                else:
                    self.plan.refuse(place, "name", "Give the device a name.")
                continue
            if (device := self.find(name)) is None:
                device = self.exact[name] = self.folded[name.casefold()] = Device(
                    fabric=self.fabric, name=name
                )
            earlier, same = first.setdefault(device.name, (place, given))
            if earlier is place:
                self.places.append(place)
                yield Row(len(self.places) - 1, device, self._values(place, device, dict(given)))
            elif same == given:
                self.plan.tell(place, DEVICES, "skipped", name, f"It repeats row {earlier.number}.")
            else:
                self.plan.refuse(
                    place, "name", f"Row {earlier.number} has this device too, with other values."
                )

    def _values(self, place: Place, device: Device, given: dict[str, str]) -> dict[str, Any]:
        if place.table.from_netbox:
            self._as_netbox_means_it(device, given)
        if given.get("managed", "").lower() in cells.NO:
            given.pop("platform", None)
        values = self.plan.values(place, given, self.meanings)
        for name, value in values.items():
            if value is None and name.endswith(("managed", "legacy_algorithms")):
                values[name] = name == "managed"
            elif value is None and name in (
                "platform",
                "kind",
                "description",
                "model",
                "serial",
                "site",
                "rack",
            ):
                values[name] = ""
        if values.get("description") == plain(device.description).replace("\r\n", "\n"):
            del values["description"]
        if device.read_at:
            stated = {name: values.pop(name) for name in ("model", "serial") if name in values}
            self.plan.remarks[_OWN_WORD] += any(
                getattr(device, name) != text for name, text in stated.items()
            )
        managed = values.get("managed", device.managed)
        if managed:
            values.pop("kind", None)
        controllers = {number: _taken(values, f"controllers.{number}.") for number in FURTHER_CONTROLLERS}
        self._settle_login(device, values, managed)
        for number, reach in controllers.items():
            if reach.get("address") and (device.pk, number) not in self.reached:
                reach.setdefault("credential", values.get("credential", self.usual))
        return values | {"controllers": {number: reach for number, reach in controllers.items() if reach}}

    def _settle_login(self, device: Device, values: dict[str, Any], managed: bool) -> None:
        """An address that has no credential to go with it is only noted."""
        if "address" in values and not values["address"]:
            values["noted_address"] = ""
        elif managed and (device.pk, 1) not in self.reached:
            address = values.get("address", device.noted_address)
            if address and self.usual:
                values.setdefault("credential", self.usual)
            if address and not values.get("credential"):
                values["noted_address"] = values.pop("address", address)
                self.plan.remarks[_NO_CREDENTIAL] += 1

    def _as_netbox_means_it(self, device: Device, given: dict[str, str]) -> None:
        """There a platform is free text, and much of the equipment is none of Dropless's business."""
        text = given.pop("platform", "")
        if device.pk or "managed" in given:
            return
        detectable = not text and "address" in given and cells.role(given.get("kind", "")) != "other"
        if platform := cells.platform_named(text):
            given["platform"] = platform
        elif not detectable:
            given["managed"] = "no"
            self.plan.remarks[_NO_DRIVER] += 1


def _taken(values: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): values.pop(name) for name in list(values) if name.startswith(prefix)}
