"""Describes a stored fabric. Equal fabrics give equal files, whatever their ids."""

from collections import defaultdict
from operator import attrgetter, itemgetter
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse

from core.access import Actor, Right
from core.downloads import download as as_download
from inventory import intents
from inventory.models import Endpoint, Fabric, Port
from lossless.collector import collector_paused
from lossless.intent import Intent
from lossless.values import PortRef
from provisioning.files import text
from provisioning.files.shape import RECORD_FIELDS, FabricEntry, FabricFile, PortEntry

Ends = tuple[PortRef, PortRef]


@collector_paused()
def download(actor: Actor, fabric: Fabric) -> HttpResponse:
    actor.require(Right.VIEW, fabric.pk)
    return as_download(text.write(describe(fabric)), "application/yaml", fabric.name, "yaml")


def describe(fabric: Fabric) -> FabricFile:
    return FabricFile.model_validate(
        {
            "fabric": {name: getattr(fabric, name) for name in FabricEntry.model_fields},
            "credentials": sorted(fabric.credentials.values("name", "username"), key=itemgetter("name")),
            "devices": sorted(_devices(fabric), key=itemgetter("name")),
            "cables": [{"a": a, "b": b, "label": label} for (a, b), label in sorted(cables(fabric).items())],
            "intent": in_order(intents.current(fabric)),
        }
    )


def _devices(fabric: Fabric) -> list[dict[str, Any]]:
    ports = _ports(fabric)
    rows: Any = fabric.devices.values("id", *RECORD_FIELDS)
    devices = {row.pop("id"): row | {"controllers": {}} for row in rows}
    for device_id, device in devices.items():
        device["ports"] = ports[device_id]
    endpoints: Any = Endpoint.objects.filter(device__fabric=fabric).values(
        "device", "controller", "address", "port", "protocol", "legacy_algorithms", "credential__name"
    )
    for reach in endpoints:
        reach["credential"] = reach.pop("credential__name")
        device, controller = devices.get(reach.pop("device"), {"controllers": {}}), reach.pop("controller")
        if controller == 1:
            device |= reach
        else:
            device["controllers"][controller] = reach
    return list(devices.values())


def _ports(fabric: Fabric) -> dict[int, list[dict[str, Any]]]:
    """Of a port that its device reports, only what cables and networks rely on."""
    rows = Port.objects.filter(device__fabric=fabric)
    unusual = rows.exclude(entered=False, kind="physical").values_list("pk", "entered", "document")
    details = {
        pk: {name: document.get(name) for name in (PortEntry.model_fields if entered else ["members"])}
        for pk, entered, document in unusual
    }
    ports = defaultdict(list)
    for pk, device_id, name, kind in rows.values_list("pk", "device_id", "name", "kind"):
        ports[device_id].append(details.get(pk, {}) | {"name": name, "kind": kind})
    return ports


def cables(fabric: Fabric) -> dict[Ends, str]:
    """With their labels: those that are planned, and those seen between ports that have no plan."""
    found = planned_cables(fabric)
    taken = {end for ends in found for end in ends}
    seen = fabric.links.exclude(a__kind__in=("lag", "vnic")).exclude(b__kind__in=("lag", "vnic"))
    for (a, b), _ in _by_ends(seen, "pk").items():
        if taken.isdisjoint((a, b)) and a.device != b.device:
            found[a, b] = ""
    return found


def planned_cables(fabric: Fabric) -> dict[Ends, str]:
    return _by_ends(fabric.planned_cables.all(), "label")


def _by_ends(rows: QuerySet[Any], column: str) -> dict[Ends, Any]:
    values = rows.values_list("a__device__name", "a__name", "b__device__name", "b__name", column)
    return {ends_of(PortRef(*row[:2]), PortRef(*row[2:4])): row[4] for row in values}


def ends_of(a: PortRef, b: PortRef) -> Ends:
    return (a, b) if a < b else (b, a)


def in_order(intent: Intent) -> Intent:
    """By name throughout. A stored intent lists its members and attachments by their devices' ids."""
    networks = (
        network.replace(members=tuple(sorted(network.members, key=attrgetter("device", "port"))))
        for network in intent.networks
    )
    parts = vars(intent) | {"networks": networks}
    return intent.replace(
        **{name: tuple(sorted(part, key=attrgetter("name"))) for name, part in parts.items()}
    )
