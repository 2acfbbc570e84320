"""Works out what the rows of ports and cables would do. A cable adds the ports that it names, if need be."""

from collections.abc import Callable, Iterator
from typing import Any

from inventory import cable_plan, ports, search
from inventory.batches import Row
from inventory.cable_plan import Cable
from inventory.models import Device, FormerName, Port
from inventory.sheets import cells
from inventory.sheets.columns import CABLES, PORTS
from inventory.sheets.device_rows import DeviceRows
from inventory.sheets.preview import Place, Plan
from inventory.sheets.reading import Table, plain

_OWN_WORD = "differ from the port as its device reports it, which is kept"
_NOT_REPORTED = "add a port that its device did not report when it was read"


def _loose(name: str) -> str:
    return "".join(plain(name).casefold().split())


class PortRows:
    def __init__(self, plan: Plan, devices: DeviceRows) -> None:
        self.plan, self.devices, self.fabric = plan, devices, devices.fabric
        # By the device's name and each thing that a sheet may call the port.
        self.known: dict[tuple[str, str], Port] = {}
        # For each row that is checked, where it is and, if a cable made it, which end.
        self.places: list[tuple[Place, str]] = []
        self.cables: list[tuple[Place, Cable, bool]] = []

    def check(self, tables: list[Table]) -> None:
        device_ids = self._load(tables)
        checked = ports.check(self._rows(tables), device_ids)
        for position, name, message in checked.problems:
            place, end = self.places[position]
            self.plan.refuse(place, end or name, message)
        for position, edits in checked.edits.items():
            self.plan.take(self.places[position][0], PORTS, edits)
        if self.cables:
            self._check_cables()

    def _load(self, tables: list[Table]) -> list[int]:
        named = {
            texts[place]
            for table in tables
            for place, name in enumerate(table.fields)
            if name.endswith("device")
            for _, texts in table.rows
        }
        owners = {device.pk: device for name in named if (device := self.devices.find(name)) and device.pk}
        for some in search.in_slices(owners):
            stored = Port.objects.filter(device__in=some).in_bulk()
            # Discovery gives an entered port its real name, and the sheet may still have the old one.
            for port_id, name in FormerName.objects.filter(port__device__in=some).values_list("port", "name"):
                if port := stored.get(port_id):
                    self.known[owners[port.device_id].name, _loose(name)] = port
            for port in stored.values():
                port.device = device = owners[port.device_id]
                for spelling in (*map(_loose, (*port.document.get("aliases", ()), port.name)), port.name):
                    self.known[device.name, spelling] = port
        return list(owners)

    def _find(self, device: Device, name: str) -> Port | None:
        return self.known.get((device.name, name)) or self.known.get((device.name, _loose(name)))

    def _new(self, device: Device, name: str) -> Port:
        port = self.known[device.name, _loose(name)] = Port(device=device, name=name, kind="physical")
        return port

    def _end(
        self, place: Place, given: dict[str, str], of_device: str, of_port: str
    ) -> tuple[Device, str] | None:
        device = self.devices.find(given.get(of_device, ""))
        if of_device not in given:
            self.plan.refuse(place, of_device, "Name the device.")
        elif device is None:
            self.plan.refuse(
                place, of_device, f"There is no device “{given[of_device][:100]}”. Import it first."
            )
        if of_port not in given:
            self.plan.refuse(place, of_port, "Name the port.")
        return (device, given[of_port]) if device and of_port in given else None

    def _row(self, place: Place, port: Port, values: dict[str, Any], end: str = "") -> Row[Port]:
        self.places.append((place, end))
        naming = {} if port.pk else {"device": port.device, "name": port.name}
        return Row(len(self.places) - 1, port, values | naming)

    def _rows(self, tables: list[Table]) -> Iterator[Row[Port]]:
        first: dict[int, tuple[Place, dict[str, Any]]] = {}
        for place, given in self.plan.rows(tables, PORTS):
            end, values = self._end(place, given, "device", "name"), self._values(place, given)
            if end is None:
                continue
            port = self._find(*end) or self._new(*end)
            earlier, same = first.setdefault(id(port), (place, values))
            if earlier is not place and same == values:
                self.plan.tell(place, PORTS, "skipped", str(port), f"It repeats row {earlier.number}.")
            elif earlier is not place:
                self.plan.refuse(place, "name", f"Row {earlier.number} has this port too, with other values.")
            elif port.pk and not port.entered:
                self.plan.remarks[_OWN_WORD] += any(port.document[name] != values[name] for name in values)
                self.plan.tell(place, PORTS, "unchanged")
            else:
                self.plan.remarks[_NOT_REPORTED] += bool(not port.pk and port.device.read_at)
                yield self._row(place, port, values)
        for place, given in self.plan.rows(tables, CABLES):
            yield from self._cable_row(place, given)

    def _values(self, place: Place, given: dict[str, str]) -> dict[str, Any]:
        meanings: dict[str, Callable[[str], Any]] = {
            "kind": lambda text: cells.port_kind(text, place.header("kind")),
            "speed_mbps": lambda text: cells.speed_mbps(text, place.header("speed_mbps")),
            "mac": lambda text: search.mac_of(text) or text,
            "members": cells.names,
            "management": cells.truth,
        }
        described = {name: text for name, text in given.items() if name not in ("device", "name")}
        values = self.plan.values(place, described, meanings)
        if values.pop("management", False):
            values["kind"] = "management"
        return values

    def _cable_row(self, place: Place, given: dict[str, str]) -> Iterator[Row[Port]]:
        if place.table.from_netbox and (why := self._beyond_dropless(given)):
            self.plan.tell(place, CABLES, "skipped", given.get("label", "")[:100], why)
            return
        found = []
        for side in "ab":
            if (end := self._end(place, given, f"{side}_device", side)) is None:
                continue
            if port := self._find(*end):
                found.append(port)
            elif end[0].read_at:
                self.plan.refuse(place, side, f"{end[0]} reports no port “{end[1][:100]}”.")
            else:
                found.append(self._new(*end))
                yield self._row(place, found[-1], {}, side)
        if len(found) == 2:
            label = "" if given.get("label") == cells.CLEAR else given.get("label")
            self.cables.append((place, Cable(found[0], found[1], label), given.get("known_from") == "LLDP"))

    def _beyond_dropless(self, given: dict[str, str]) -> str:
        if given.get("type", "").lower().startswith(("power", "usb")):
            return "It carries no network traffic."
        for side in "ab":
            device, name = self.devices.find(given.get(f"{side}_device", "")), given.get(side, "")
            if f"{side}_device" not in given or not name:
                return "One end is not on a device."
            if "," in name and not (device and self._find(device, name)):
                return "One end has several ports."
            if device and device.read_at and not self._find(device, name):
                return f"{device} reports no port “{name[:100]}”."
        return ""

    def _check_cables(self) -> None:
        for position, name, message in cable_plan.problems(
            self.fabric.pk, [each for _, each, _ in self.cables]
        ):
            self.plan.refuse(self.cables[position][0], name, message)
        stored = cable_plan.with_ends(self.fabric.planned_cables.all())
        planned = {port_id: row for row in stored for port_id in (row.a_id, row.b_id)}
        observed = set(self.fabric.links.filter(observed=True).values_list("a", "b"))
        first: dict[frozenset[int], Place] = {}
        displaced = set()
        for place, cable, from_lldp in self.cables:
            a, b, label = cable
            subject, old = f"{a} to {b}", planned.get(a.pk)
            if (earlier := first.setdefault(frozenset((id(a), id(b))), place)) is not place:
                self.plan.tell(place, CABLES, "skipped", subject, f"It repeats row {earlier.number}.")
            elif old and old is planned.get(b.pk):
                if label in (None, old.label):
                    self.plan.tell(place, CABLES, "unchanged")
                else:
                    self.plan.cables.append(cable)
                    self.plan.tell(
                        place, CABLES, "updated", subject, f"label {old.label or 'none'} → {label or 'none'}"
                    )
            elif from_lldp and not label and observed & {(a.pk, b.pk), (b.pk, a.pk)}:
                self.plan.tell(place, CABLES, "unchanged")
            else:
                self.plan.cables.append(cable)
                self.plan.tell(place, CABLES, "created", subject, f"label {label}" if label else "")
                for other in (old, planned.get(b.pk)):
                    if other and other.pk not in displaced:
                        displaced.add(other.pk)
                        self.plan.tell(
                            place, CABLES, "removed", str(other), "This row takes one of its ports."
                        )
