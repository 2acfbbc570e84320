"""Runs in Dropless: builds the estate, and prints it for NetBox to copy."""

import json

from benchmarks import estate
from core import tokens
from core.access import Actor
from core.models import User
from inventory import fabrics, search
from inventory.models import Fabric, Link, Port


def main(devices: int, seed: int) -> None:
    fabric = estate.build(devices, seed=seed)
    search.index(list(fabric.devices.values_list("pk", flat=True)))
    # No device exists. So no worker serves them, and their one reading stays fresh throughout.
    Fabric.objects.update(worker_group="none", poll_interval_seconds=3600)
    # For the worker, which then holds what it would hold in use.
    fabrics.reevaluate(fabric.pk)
    ports = Port.objects.order_by("id").values_list("id", "device", "document")
    copied = ("name", "mac", "speed_mbps", "enabled", "description")
    described = {
        "devices": [
            {name: getattr(each, name) for name in ("id", "name", "platform", "role", "model", "serial")}
            for each in fabric.devices.order_by("id")
        ],
        "ports": [
            {"id": pk, "device": device} | {name: document[name] for name in copied}
            for pk, device, document in ports
        ],
        "cables": list(Link.objects.order_by("id").values_list("a", "b")),
    }
    token = tokens.create(Actor(User.objects.get()))[1]
    print(json.dumps({"fabric": fabric.pk, "token": token, "estate": described}))
