"""The columns of each kind of sheet, and how a row of headers is recognised."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from drivers.registry import DRIVERS

DEVICES, PORTS, CABLES = "devices", "ports", "cables"


class Column(NamedTuple):
    field: str
    # As exported. Columns that only other programs write have none.
    header: str
    # Other headers, squashed, the best first.
    aliases: str = ""


def _controller(number: int) -> list[Column]:
    names = ("address", "port", "protocol", "credential", "legacy_algorithms")
    return [
        Column(f"controllers.{number}.{name}", f"Controller {number} {name.replace('_', ' ')}")
        for name in names
    ]


FURTHER_CONTROLLERS = range(2, max(driver.controllers for driver in DRIVERS.values()) + 1)
COLUMNS: dict[str, list[Column]] = {
    DEVICES: [
        Column("name", "Name", "device devicename hostname host"),
        Column("platform", "Platform", "os operatingsystem"),
        Column(
            "address",
            "Address",
            "managementaddress managementip mgmtaddress mgmtip ipaddress ip primaryip ipv4address ipv6address",
        ),
        Column("port", "Port", "tcpport sshport"),
        Column("protocol", "Protocol"),
        Column("credential", "Credential", "credentials credentialname"),
        Column("legacy_algorithms", "Legacy algorithms"),
        Column("managed", "Managed"),
        Column("kind", "Role", "kind devicerole"),
        Column("site", "Site"),
        Column("rack", "Rack"),
        Column("tags", "Tags", "tag"),
        Column("model", "Model", "devicetype"),
        Column("serial", "Serial", "serialnumber serialno servicetag"),
        Column("description", "Description", "notes"),
        *(column for number in FURTHER_CONTROLLERS for column in _controller(number)),
    ],
    PORTS: [
        Column("device", "Device", "devicename hostname host switch"),
        Column("name", "Name", "port portname interface interfacename"),
        Column("kind", "Kind", "type"),
        Column("mac", "MAC", "macaddress primarymac"),
        Column("speed_mbps", "Speed (Mbps)", "speedkbps speedgbps speed"),
        Column("members", "Members"),
        Column("description", "Description", "notes"),
        Column("management", "", "managementonly mgmtonly"),
    ],
    CABLES: [
        Column("a_device", "Device A", "adevice fromdevice sourcedevice sideadevice"),
        Column("a", "Port A", "aport terminationa interfacea ainterface fromport sourceport sideaname"),
        Column("b_device", "Device B", "bdevice todevice destinationdevice sidebdevice"),
        Column("b", "Port B", "bport terminationb interfaceb binterface toport destinationport sidebname"),
        Column("label", "Label", "cablelabel"),
        Column("known_from", "Known from"),
        Column("type", "", "type"),
    ],
}
REQUIRED = {CABLES: {"a_device", "a", "b_device", "b"}, PORTS: {"device", "name"}, DEVICES: {"name"}}
NEEDED = (
    "Devices need Name and one more column, such as Platform or Address. Ports need Device and Name. "
    "Cables need Device A, Port A, Device B and Port B."
)
SECRET = re.compile("pass(word|wd|phrase)|pwd|secret|privatekey|community|token")

_NETBOX = {DEVICES: {"manufacturer", "type", "role"}, CABLES: {"terminationa", "terminationb"}}
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def squashed(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text.casefold())


_SPELLINGS = {
    kind: {each.field: f"{squashed(each.header)} {each.aliases}".split() for each in some}
    for kind, some in COLUMNS.items()
}


class Layout(NamedTuple):
    kind: str
    # By field, its column's place.
    places: dict[str, int]
    from_netbox: bool


def layout_of(cells: Sequence[str]) -> Layout | None:
    """What the rows beneath are, if these cells are headers."""
    headers = [squashed(cell) for cell in cells]
    found = {
        kind: {
            field: headers.index(known[0])
            for field, spellings in by_field.items()
            if (known := [each for each in spellings if each in headers])
        }
        for kind, by_field in _SPELLINGS.items()
    }
    # In a sheet of devices, "Device" is the name and "Port" is the one to log in on.
    of_devices = found[DEVICES].keys()
    reached = {"address", "port"} <= of_devices and "mac" not in found[PORTS]
    if reached or of_devices & {"platform", "credential"}:
        del found[PORTS]
    for kind, required in REQUIRED.items():
        places = found.get(kind, {})
        if required <= places.keys() and len(places) > 1:
            from_netbox = kind in _NETBOX and _NETBOX[kind] <= set(headers)
            if from_netbox and kind == DEVICES:
                places.setdefault("model", headers.index("type"))
            return Layout(kind, places, from_netbox)
    return None


def header_of(kind: str, field: str) -> str:
    return next((column.header for column in COLUMNS[kind] if column.field == field), "")
