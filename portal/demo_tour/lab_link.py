"""Asks the `dropless demo` process, which holds the lab, to break or mend it."""

import json
import os
from multiprocessing.connection import Client
from typing import Any

from core import audit
from core.access import Actor, Right
from inventory.models import Fabric
from portal.demo_tour import LAB_SOCKET

INJECTED, MENDED = "lab.fault_injected", "lab.fault_mended"


def faults(**wanted: bool) -> dict[str, dict[str, Any]]:
    """Every fault by name, once those that are named have been made present or absent."""
    with Client(os.environ[LAB_SOCKET], "AF_UNIX") as connection:
        connection.send_bytes(json.dumps(wanted).encode())
        described: dict[str, dict[str, Any]] = json.loads(connection.recv_bytes())
    return described


def set_fault(actor: Actor, fabric: Fabric, name: str, *, present: bool) -> None:
    actor.require(Right.OPERATE, fabric.pk)
    if faults()[name]["present"] != present:
        fault = faults(**{name: present})[name]
        audit.record(actor, INJECTED if present else MENDED, fabric, detail=fault["title"])
