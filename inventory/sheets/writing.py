"""Devices, ports and cables as sheets that can be imported again. No secret or key is in them."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Prefetch, QuerySet
from django.http import StreamingHttpResponse

from core import exports
from core.access import Actor, Right
from core.exports import Sheet
from inventory import cable_plan
from inventory.device_edits import ENDPOINT_FIELDS
from inventory.models import Credential, Device, Fabric, Link, PlannedCable, Port
from inventory.sheets.columns import CABLES, COLUMNS, DEVICES, PORTS

EVERYTHING = "inventory"
TABLES = (EVERYTHING, *COLUMNS)

_AT_ONCE = 2000


def _sheet(kind: str, rows: Iterator[dict[str, Any]]) -> Sheet:
    written = [column for column in COLUMNS[kind] if column.header]
    cells = ([row.get(column.field) for column in written] for row in rows)
    return Sheet(kind, [column.header for column in written], cells)


def devices(rows: QuerySet[Device]) -> Sheet:
    credential = Prefetch("endpoints__credential", Credential.objects.only("name"))
    whole = rows.defer(None).prefetch_related(None).prefetch_related(credential)
    return _sheet(DEVICES, map(_device, whole.iterator(_AT_ONCE)))


def _device(device: Device) -> dict[str, Any]:
    row = vars(device) | {
        "kind": device.role,
        "tags": ", ".join(device.tags),
        "address": device.noted_address,
    }
    for endpoint in device.endpoints.all():
        prefix = f"controllers.{endpoint.controller}." if endpoint.controller > 1 else ""
        row |= {prefix + name: getattr(endpoint, name) for name in ENDPOINT_FIELDS}
    return row


def ports(rows: QuerySet[Port]) -> Sheet:
    stored = rows.values_list("device__name", "document").iterator(_AT_ONCE)
    return _sheet(
        PORTS, (port | {"device": device, "members": ", ".join(port["members"])} for device, port in stored)
    )


def cables(*some: QuerySet[Link] | QuerySet[PlannedCable]) -> Sheet:
    return _sheet(CABLES, chain.from_iterable(map(_cables, some)))


def _cables(rows: QuerySet[Any]) -> Iterator[dict[str, Any]]:
    ends = ("a__device__name", "a__name", "b__device__name", "b__name")
    seen = rows.model is Link
    for *names, last in rows.values_list(*ends, "observed" if seen else "label").iterator(_AT_ONCE):
        rest = {"known_from": "LLDP" if last else "plan"} if seen else {"known_from": "plan", "label": last}
        yield dict(zip(("a_device", "a", "b_device", "b"), names, strict=True)) | rest


def download(actor: Actor, fabric: Fabric, table: str, kind: str) -> StreamingHttpResponse:
    """One of TABLES. The cables are the planned ones, and those that LLDP shows on the other ports."""
    actor.require(Right.VIEW, fabric.pk)
    if table == EVERYTHING and kind == "csv":
        raise ValidationError({"table": "CSV holds one table. Choose devices, ports or cables, or use xlsx."})
    sheets = [
        devices(fabric.devices.all()),
        ports(Port.objects.filter(device__fabric=fabric).order_by("device__name", "position")),
        cables(fabric.planned_cables.all(), cable_plan.unplanned(fabric.links.all())),
    ]
    chosen = [sheet for sheet in sheets if table in (EVERYTHING, sheet.title)]
    return exports.download(actor, f"{fabric.name} {table}", kind, chosen, fabric_id=fabric.pk)
