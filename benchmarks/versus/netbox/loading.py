"""Runs in NetBox: stores the estate on standard input, under the ids that it has in Dropless.

Saving 32,000 ports one by one would take a quarter of an hour, so rows are inserted as `save` would leave them.
"""

import json
import sys
from collections import Counter
from typing import Any

from dcim import models
from dcim.utils import compile_path_node
from django.core.management.color import no_style
from django.db import connection, transaction

from core.models import ObjectType


def named(model: Any, names: set[str]) -> dict[str, Any]:
    return {name: model.objects.create(name=name, slug=name.lower()) for name in sorted(names)}


def add_devices(estate: dict[str, Any], site: Any) -> None:
    rows, maker = estate["devices"], models.Manufacturer.objects.create(name="Example", slug="example")
    roles = named(models.DeviceRole, {row["role"] for row in rows})
    platforms = named(models.Platform, {row["platform"] for row in rows})
    types = {
        model: models.DeviceType.objects.create(
            manufacturer=maker, model=model, slug=model.lower().replace(" ", "-"), device_count=count
        )
        for model, count in Counter(row["model"] for row in rows).items()
    }
    ports = Counter(port["device"] for port in estate["ports"])
    models.Device.objects.bulk_create(
        models.Device(
            id=row["id"],
            name=row["name"],
            serial=row["serial"],
            site=site,
            role=roles[row["role"]],
            platform=platforms[row["platform"]],
            device_type=types[row["model"]],
            interface_count=ports[row["id"]],
        )
        for row in rows
    )


def add_ports_and_cables(estate: dict[str, Any], site: Any) -> None:
    port_type, cable_type = (
        ObjectType.objects.get_for_model(each) for each in (models.Interface, models.Cable)
    )
    ports = {
        row["id"]: models.Interface(
            id=row["id"],
            device_id=row["device"],
            name=row["name"],
            type="25gbase-x-sfp28",
            enabled=row["enabled"] is not False,
            speed=row["speed_mbps"] and row["speed_mbps"] * 1000,
            description=row["description"] or "",
            primary_mac_address_id=row["id"],
            _site=site,
        )
        for row in estate["ports"]
    }
    rows: list[Any] = [*ports.values()]
    rows += [
        models.MACAddress(
            id=row["id"], mac_address=row["mac"], assigned_object_type=port_type, assigned_object_id=row["id"]
        )
        for row in estate["ports"]
    ]
    for cable, (a, b) in enumerate(estate["cables"], 1):
        rows.append(models.Cable(id=cable))
        for end, near, far in (("A", a, b), ("B", b, a)):
            port = ports[near]
            port.cable_id, port.cable_end, port._path_id = cable, end, near
            hops = [(port_type.pk, near), (cable_type.pk, cable), (port_type.pk, far)]
            nodes = [compile_path_node(*hop) for hop in hops]
            path = [[node] for node in nodes]
            rows += [
                models.CablePath(id=near, path=path, _nodes=nodes, is_active=True, is_complete=True),
                models.CableTermination(
                    cable_id=cable,
                    cable_end=end,
                    termination_type=port_type,
                    termination_id=near,
                    _device_id=port.device_id,
                    _site=site,
                ),
            ]
    kinds = list(dict.fromkeys(map(type, rows)))
    for model in kinds:
        model.objects.bulk_create([row for row in rows if type(row) is model], batch_size=1000)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [models.Device, *kinds]):
            cursor.execute(statement)


def main() -> None:
    estate = json.load(sys.stdin)
    with transaction.atomic():
        site = models.Site.objects.create(name="DC1", slug="dc1")
        models.Rack.objects.create(name="R1", site=site)
        add_devices(estate, site)
        add_ports_and_cables(estate, site)
    for port in models.Interface.objects.filter(pk__in=estate["cables"][-1]):
        port.full_clean()
        assert models.CablePath.from_origin([port]).path == port._path.path, "NetBox traces another path"
